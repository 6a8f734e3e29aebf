package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/rabbitref"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/backendtype"
)

const checkTimeout = 2 * time.Minute

// health is what one check of a Backend leaves for the next. Nothing else touches it.
type health struct {
	// down is set while the backend fails its check.
	down bool
	// failures counts the checks in a row that failed or could not be reported, for the back-off.
	failures int
	// held is the message of the Held condition, if removals are held.
	held string
	// warning tells of the limits in the spec that do not hold. It is slow to work out, and so is kept with the state that it is about.
	warning   string
	warningOf specVersion
	// written is what was last written to status.
	written *findings
}

type specVersion struct {
	uid        types.UID
	generation int64
}

type findings struct {
	verdict status.Verdict
	held    string
}

// check reconciles a Backend: it tries the address and credentials, writes status, and times the next check.
func (r *Registry) check(ctx context.Context, key queue.Key) {
	b := r.lookup(key)
	if b == nil || r.dropIfUnused(b) {
		r.config.Secrets.Forget(queue.Waiter{Queue: r.queue, Key: key})
		r.config.Metrics.ForgetBackend(key.String())
		r.config.Metrics.ForgetObject("Backend", key)
		return
	}
	b.closeUnused()
	backend := b.object.Load()
	checking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// A release does not wait for a slow backend's answer.
	uncounted := r.reviewRemovals(checking, b, backend)
	verdict, err := r.diagnose(checking, b, backend)
	if ctx.Err() != nil {
		return
	}
	if !failure.Raced(err) {
		if err != nil {
			verdict = status.Failed(err)
		} else if b.health.down {
			r.notify(b.key, backend.Spec.DefaultFor)
		}
		b.health.down = err != nil
		err = errors.Join(err, r.report(ctx, b, backend, verdict))
	}

	if err != nil || uncounted != nil {
		b.health.failures++
		r.queue.AddAfter(key, min(failure.Backoff(b.health.failures), r.config.CheckInterval))
		return
	}
	b.health.failures = 0
	r.queue.AddAfter(key, wait.Jitter(r.config.CheckInterval, 0.1))
}

func (r *Registry) diagnose(ctx context.Context, b *liveBackend, backend *corev1alpha1.Backend) (_ status.Verdict, err error) {
	defer failure.Contain(r.config.Log.WithValues("backend", b.label), &err)
	if backend.Spec.Mode == corev1alpha1.ModeSuspend {
		return status.Verdict{Reason: corev1alpha1.ReasonSuspended, Message: "nothing is sent to this backend; set spec.mode to Enforce to resume"}, nil
	}
	t := backendtype.Of(&backend.Spec)
	if len(t.Serves) == 0 {
		return status.Verdict{}, failure.New(corev1alpha1.ReasonInvalidSpec, "this version of the operator does not know this type of backend; upgrade it")
	}
	c, err := b.connect(ctx, backend)
	if err != nil {
		return status.Verdict{}, err
	}
	live, err := c.client(t.Serves[0], "")
	if err != nil {
		return status.Verdict{}, err
	}
	if err := live.Check(ctx); err != nil {
		return status.Verdict{}, err
	}
	if flaws := r.flaws(ctx, b, &backend.Spec); len(flaws) > 0 {
		return status.Verdict{Reason: corev1alpha1.ReasonInvalidSpec, Message: text.Sample(flaws, "; ")}, nil
	}
	if t.PerTenant() {
		return status.Verdict{Reason: corev1alpha1.ReasonSynced, Message: "the backend is up; each namespace logs in for itself"}, nil
	}
	return status.Verdict{Reason: corev1alpha1.ReasonSynced, Message: "the backend is up and accepts the credentials"}, nil
}

// flaws describes the parts of a spec that have no effect. The rest of it still works.
func (r *Registry) flaws(ctx context.Context, b *liveBackend, spec *corev1alpha1.BackendSpec) []string {
	if b.scope == corev1alpha1.ScopeLocal {
		if len(spec.Grants) > 0 || len(spec.DefaultFor) > 0 {
			return []string{"grants and defaultFor have no effect on a local Backend, which serves its own namespace by backendRef; remove them"}
		}
		return nil
	}
	flaws := grant.Flaws(spec)
	if grant.UsesLabels(spec) {
		if _, err := r.config.Scope.Labels(ctx, b.key.Namespace); errors.Is(err, scope.ErrNoLabels) {
			flaws = append(flaws, err.Error())
		}
	}
	for _, kind := range spec.DefaultFor {
		if names := r.defaultsFor(kind); len(names) > 1 {
			flaws = append(flaws, fmt.Sprintf("%s all claim to be the default for %s; keep one", strings.Join(names, ", "), kind))
		}
	}
	return flaws
}

func (b *liveBackend) warning(backend *corev1alpha1.Backend) string {
	if version := (specVersion{backend.UID, backend.Generation}); b.health.warningOf != version {
		b.health.warning, b.health.warningOf = text.Sample(grant.Warnings(&backend.Spec, b.scope == corev1alpha1.ScopeLocal), "; "), version
	}
	return b.health.warning
}

func (r *Registry) report(ctx context.Context, b *liveBackend, cached *corev1alpha1.Backend, verdict status.Verdict) error {
	if rabbitref.IsBackendName(cached.Name) {
		return nil // An in-memory Backend has no status. The objects that use it report its failures.
	}
	backend := cached.DeepCopy()
	backend.Status.Type = backendtype.Of(&backend.Spec).Name
	late := verdict.Ready() && r.config.Metrics.LateObjects(b.label) > 0
	if late {
		verdict.Message = "the backend is up, but cannot keep its objects' refresh intervals; raise spec.qps or --concurrency, or lengthen the intervals"
	}
	warns := verdict.Ready() && b.warning(backend) != ""
	if warns {
		verdict.Message += "; warning: " + b.warning(backend)
	}
	news := verdict.Record(backend, &backend.Status.Status)
	status.SetLate(&backend.Status.Status, late)
	newlyHeld := status.SetHeld(&backend.Status.Status, b.health.held)
	r.config.Metrics.SetObject("Backend", client.ObjectKeyFromObject(backend), metrics.Readiness{Reason: verdict.Reason, Ready: verdict.Ready(), Backend: b.label})
	// The cache may not show the last write yet. Writing then conflicts, and the check is repeated.
	found := findings{verdict, b.health.held}
	if written := b.health.written; (written == nil || *written == found) && equality.Semantic.DeepEqual(cached.Status, backend.Status) {
		return nil
	}
	log := r.config.Log.WithValues("backend", client.ObjectKeyFromObject(backend).String())
	if err := r.config.API.Status().Update(ctx, backend); client.IgnoreNotFound(err) != nil {
		if !failure.Raced(err) {
			log.Error(err, "Writing status failed")
		}
		return err
	}
	b.health.written = &found
	if news {
		r.config.Events.Record(backend, verdict.EventType(), verdict.Reason, verdict.Message)
	}
	if news && warns {
		r.config.Events.Record(backend, corev1.EventTypeWarning, grant.ReasonIneffective, b.warning(backend))
	}
	if newlyHeld {
		r.config.Events.Record(backend, corev1.EventTypeWarning, corev1alpha1.ReasonHeld, b.health.held)
	}
	return nil
}
