// Package restart rolls the workloads in spec.restart when a Secret's content changes.
//
// The write that changes the content also notes on the Secret that a restart is owed, so no kill
// can part the two. The note is dated only once that write has landed: a restart made for another
// Secret while it was under way must not pass for covering it. A little later each workload is
// restarted, unless it has been since that date, and then the note is removed. Both records are
// times, and say nothing of the content.
// Workloads are read when they are needed, and are neither watched nor cached.
package restart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/status"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;patch,roleName=restart

// reasonWorkloadNotFound is that of a warning.
const reasonWorkloadNotFound = "WorkloadNotFound"

// Restarter carries out one object's spec.restart during one pass.
type Restarter struct {
	// NoteSuffix ends the name of the annotation, on a Secret that several objects write.
	NoteSuffix string

	api       client.Client
	secrets   *secret.Session
	wakeAt    func(time.Time)
	warn      func(reason, message string)
	namespace string
	workloads []corev1alpha1.Workload
	settled   bool

	// written is the note as this pass's own writes have left it, if there were any.
	written note
}

// note is what the Secret of that name says about a restart.
type note struct {
	name string
	pending
}

// New returns the Restarter for a pass. api must not be cached.
func New[O corev1alpha1.Object](api client.Client, pass *loop.Pass[O], workloads []corev1alpha1.Workload) *Restarter {
	return &Restarter{
		api: api, secrets: pass.Secrets, wakeAt: pass.WakeAt, warn: pass.Warn, namespace: pass.Object.GetNamespace(), workloads: workloads,
		settled: status.Settled(pass.Object, &pass.Object.SyncStatus().Status),
	}
}

// Write makes a write that leaves the Secret in place, and notes in it any restart that it calls for.
// before is the Secret that the workloads have been using. If it is nil, lost says whether
// there was one: a first creation restarts nothing.
func (r *Restarter) Write(ctx context.Context, write *secret.Write, before *corev1.Secret, lost bool) error {
	if len(r.workloads) == 0 {
		return r.secrets.Apply(ctx, write)
	}
	now, after := time.Now(), write.Result()
	owed, _ := r.pendingOn(before, now)
	changed := before == nil && lost || before != nil && !maps.EqualFunc(before.Data, after.Data, bytes.Equal)
	if changed {
		owed = owed.add(now)
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, r.noteKey(), undated)
	} else if owed.owed() {
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, r.noteKey(), owed.String())
	}
	if err := r.secrets.Apply(ctx, write); err != nil {
		return err
	}
	r.written = note{after.Name, owed}
	// The content is in place whatever comes of dating it, so a failure is left to the next pass.
	if changed && r.renote(ctx, r.written, owed.add(time.Now())) != nil {
		r.wakeAt(now)
	} else if !changed && owed.due().After(now) {
		r.wakeAt(owed.due())
	}
	return nil
}

// Plan appends the steps that a Secret, which may be nil, calls for. It is pure. The steps
// belong at the end of a plan, where their failure holds nothing up.
func (r *Restarter) Plan(plan *loop.Plan, current *corev1.Secret, now time.Time) {
	owed, sound := r.pendingOn(current, now)
	renote := func(text string, next func() pending, needs ...*loop.Step) {
		plan.Add(loop.Step{Text: text, Quiet: true, Independent: true, Needs: needs, Do: func(ctx context.Context) error {
			return r.renote(ctx, cmp.Or(r.written, note{current.Name, owed}), next())
		}})
	}
	none := func() pending { return pending{} }

	switch {
	case !owed.owed():
	case len(r.workloads) == 0:
		renote("drop the pending restart", none)
	case !sound:
		renote("date the pending restart", func() pending { return pending{}.add(time.Now()) })
	case now.Before(owed.due()):
		plan.WakeBy(owed.due())
	default:
		// If the content changes again in this very pass, the restart is for a later one.
		stillDue := func() bool { return r.written == note{} || r.written.String() == owed.String() }
		var restarts []*loop.Step
		for _, ref := range r.workloads {
			restarts = append(restarts, plan.Add(loop.Step{
				Text: "restart " + describe(ref), Independent: true, Cause: loop.CauseApplied, If: stillDue,
				Do: func(ctx context.Context) error { return r.restart(ctx, ref, owed) },
			}))
		}
		renote("note the restarts", none, restarts...)
		return
	}
	// Missing rights and workloads are reported when the spec is applied, and not only at the next change.
	if !r.settled && len(r.workloads) > 0 {
		plan.Add(loop.Step{Text: "use spec.restart", Quiet: true, Independent: true, Do: r.checkWorkloads})
	}
}

// checkWorkloads reads each workload. One that does not exist may be applied later, so it is only warned of.
func (r *Restarter) checkWorkloads(ctx context.Context) error {
	for _, ref := range r.workloads {
		switch _, err := r.get(ctx, ref); {
		case err == nil:
		case errors.Is(err, errNoRollouts):
			r.warn(reasonWorkloadNotFound, fmt.Sprintf("spec.restart names %s, but %v", describe(ref), err))
		case failure.Reason(err) == corev1alpha1.ReasonNotFound:
			r.warn(reasonWorkloadNotFound, fmt.Sprintf("spec.restart names %s, which does not exist; create it, or correct its kind or name", describe(ref)))
		default:
			return err
		}
	}
	return nil
}

// restart patches under a version check, so that of two objects that name a workload one restarts it.
func (r *Restarter) restart(ctx context.Context, ref corev1alpha1.Workload, owed pending) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := r.get(ctx, ref)
		if err != nil {
			return err
		}
		now := time.Now()
		restarted, _ := time.Parse(time.RFC3339Nano, w.restartedAt())
		if owed.coveredBy(restarted, now) || owed.coveredBy(w.object.GetCreationTimestamp().Time, now) {
			return loop.ErrUnchanged
		}
		patch := client.MergeFromWithOptions(w.object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		if err := w.restart(now); err != nil {
			return err
		}
		return explain(ref, r.api.Patch(ctx, w.object, patch))
	})
}

// renote rewrites the Secret's note, unless someone else has since it was read.
func (r *Restarter) renote(ctx context.Context, was note, owed pending) error {
	current, err := r.secrets.Get(ctx, was.name)
	if err != nil {
		return err
	}
	if found, sound := r.pendingOn(current, time.Now()); current == nil || sound && found.String() != was.String() {
		return failure.ErrRaced
	}
	value := ""
	if owed.owed() {
		value = owed.String()
		r.wakeAt(owed.due())
	}
	if err := r.secrets.Apply(ctx, secret.Note(current, map[string]string{r.noteKey(): value})); err != nil {
		return err
	}
	r.written = note{was.name, owed}
	return nil
}

// Unfinished names a restart or rollout after which pods may still use older content, or
// returns "" if there is none. current is the Secret as it was observed.
func (r *Restarter) Unfinished(ctx context.Context, current *corev1.Secret) (string, error) {
	owed, _ := r.pendingOn(current, time.Now())
	if cmp.Or(r.written, note{pending: owed}).owed() && len(r.workloads) > 0 {
		return "the restart of the workloads", nil
	}
	for _, ref := range r.workloads {
		w, err := r.get(ctx, ref)
		// It was there to be restarted, and its pods have gone with it.
		if failure.Reason(err) == corev1alpha1.ReasonNotFound {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", describe(ref), err)
		}
		if !w.rolledOut() {
			return "the rollout of " + describe(ref), nil
		}
	}
	return "", nil
}

func (r *Restarter) get(ctx context.Context, ref corev1alpha1.Workload) (workload, error) {
	w, err := emptyWorkload(ref.Kind)
	if err != nil {
		return w, err
	}
	return w, explain(ref, r.api.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: ref.Name}, w.object))
}

var errNoRollouts = failure.New(corev1alpha1.ReasonNotFound, "the CRD rollouts.argoproj.io is not installed; install Argo Rollouts, or correct spec.restart")

// explain keeps the API server's words for a refusal, which may also be an admission policy's.
func explain(ref corev1alpha1.Workload, err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return errNoRollouts
	case apierrors.IsNotFound(err):
		return failure.New(corev1alpha1.ReasonNotFound, "it does not exist; create it, or correct spec.restart")
	case apierrors.IsForbidden(err):
		return failure.New(corev1alpha1.ReasonDenied,
			"the operator needs the right to get and patch %s, from the chart value rbac.restart or the kustomize component restart: %v", ref.Resource(), err)
	default:
		return err
	}
}
