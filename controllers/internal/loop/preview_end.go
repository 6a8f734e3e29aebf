package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// Standing is how the Backends treat an object.
type Standing struct {
	// Backend is the one that it gets, or nil.
	Backend *client.ObjectKey
	// Refusal is why no Backend serves it, or no grant covers it.
	Refusal error
	// Revocation is set if the access that it holds has lost its grant for good.
	Revocation *Revocation
	// Err is what kept any of this from being known.
	Err error
}

// Revocation is one that is coming.
type Revocation struct {
	Backend client.ObjectKey
	// In is how long it has left. At is set if the time is already running.
	In time.Duration
	At time.Time
	// HeldBack says why the Backend does not carry it out.
	HeldBack error
	Removals []Removal
}

func (r Revocation) String() string {
	when := "at once"
	switch {
	case r.In > 0 && r.At.IsZero():
		when = r.In.String() + " after this is applied"
	case r.In > 0:
		when = "at " + stamp(r.At)
	}
	if r.HeldBack != nil {
		return fmt.Sprintf("its access is due to be revoked %s, but %v", when, r.HeldBack)
	}
	return "its access is revoked " + when
}

// Judge implements Previewer.
func (l *Loop[O, P]) Judge(ctx context.Context, object client.Object) (standing Standing) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	pass := l.previewPass(object)
	defer pass.end()
	err := l.bind(ctx, pass, l.request(pass.Object))
	unbound, started := backend.Gone(err) || err != nil && failure.Stalls(failure.Reason(err)), time.Now()
	if err == nil && pass.Backend != nil {
		standing.Backend = new(pass.Backend.Key())
		_, err = l.authorize(ctx, pass)
	}
	switch {
	case err == nil && pass.Mode == corev1alpha1.ModeEnforce:
		// Its next sync leaves it holding only what is granted.
		return standing
	case unbound, failure.Reason(err) == corev1alpha1.ReasonDenied:
		standing.Refusal = err
	case failure.Interrupted(err), apierrors.IsForbidden(err), pass.Backend == nil && err != nil:
		standing.Err = err
	}
	held, err := l.held(ctx, pass, tenure.Present)
	if standing.Revocation = l.revocation(ctx, held, started); !unbound {
		standing.Err = cmp.Or(standing.Err, err)
	}
	return standing
}

// held returns an object's holdings as a sweep would judge them, also those that are not on record yet.
func (l *Loop[O, P]) held(ctx context.Context, pass *Pass[O], presence tenure.Presence) (all []judged, err error) {
	if l.ender == nil || pass.stored.GetUID() == "" {
		return nil, nil
	}
	if err := l.env.Tenure.Load(ctx); err != nil {
		return nil, err
	}
	if !isSuspended(pass.Backend) && presence != tenure.Gone {
		err = l.recordLate(ctx, pass)
	}
	pass.unlockAll()
	key := client.ObjectKeyFromObject(pass.Object)
	for _, h := range l.holdings(key).Own() {
		if j := l.judge(ctx, judged{Holding: h, key: key, object: pass.stored}, presence); j.Bound(j.facts) {
			all = append(all, j)
		}
	}
	return all, err
}

// revocation returns the first to come, or nil. A denial that is older than the preview is on record.
func (l *Loop[O, P]) revocation(ctx context.Context, held []judged, started time.Time) (first *Revocation) {
	for _, j := range held {
		end, at := j.Coming(j.facts)
		if end != tenure.Revoked || first != nil && first.In <= at.Sub(j.facts.Now) {
			continue
		}
		first = &Revocation{Backend: j.binding.Key(), In: j.facts.Terms.After, HeldBack: heldBack(j.binding)}
		if j.DeniedSince.Before(started) {
			first.In, first.At = at.Sub(j.facts.Now), at
		}
		if j.binding.Spec.RemovalLimit != nil {
			var steps Preview
			l.previewEnd(ctx, j, end, &steps)
			first.Removals = steps.Removals
		}
	}
	return first
}

// previewEnd adds the plan of one end to a preview. The object's own mode has no say in it.
func (l *Loop[O, P]) previewEnd(ctx context.Context, j judged, end tenure.End, preview *Preview) {
	if err := heldBack(j.binding); err != nil {
		preview.note("its access is due to end, but %v", err)
		return
	}
	pass := l.standIn(j, true)
	defer pass.end()
	pass.Preview, preview.Mode = true, corev1alpha1.ModeEnforce
	pass.asker, pass.unbraked = l.askerFor(j), j.Ended == end || l.awaitsRevocation(ctx, j.object)
	plan, err := l.planEnd(ctx, pass, j, end)
	pass.show(preview, plan, err)
}

// previewExpiry is for an object whose expiresAt has passed. That is no error, or its manifest would fail every plan from then on.
func (l *Loop[O, P]) previewExpiry(ctx context.Context, pass *Pass[O], expired error) Preview {
	pass.Warn(corev1alpha1.ReasonExpired, expired.Error())
	held, err := l.held(ctx, pass, tenure.Present)
	preview := pass.preview(Plan{}, err)
	preview.Claims = nil
	for _, j := range places(held) {
		for _, end := range j.Due(j.facts) {
			l.previewEnd(ctx, j, end, &preview)
		}
	}
	return preview
}

// places keeps one of the holdings that end together.
func places(held []judged) (distinct []judged) {
	for _, j := range held {
		if !slices.ContainsFunc(distinct, func(other judged) bool { return other.SamePlace(j.Holding) }) {
			distinct = append(distinct, j)
		}
	}
	return distinct
}
