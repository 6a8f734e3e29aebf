package loop

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// admit records what a sync is about to give, if that has to end one day. It returns what to call
// once the backend has all of it, and nothing else.
func (l *Loop[O, P]) admit(ctx context.Context, pass *Pass[O]) (synced func() error, err error) {
	nothing := func() error { return nil }
	// Without its grant a kind plans only to take away, as revoke-at does.
	if l.ender == nil || pass.Backend != nil && !pass.Backend.Grants.Granted() {
		return nothing, nil
	}
	key, facts := client.ObjectKeyFromObject(pass.Object), l.factsOf(pass.Object, pass.Backend)
	next := tenure.Holding{Request: pass.request.Request}.Revise(facts)
	bound := next.Bound(facts)
	if !bound && len(l.holdings(key)) == 0 {
		pass.admitted = true
		return nothing, nil
	}
	if next, err = l.locate(ctx, next, pass.Object, pass.Backend); err != nil {
		return nil, err
	}
	synced = func() error {
		return l.editRecord(ctx, key, func(all tenure.Holdings) tenure.Holdings { return all.Synced(next) })
	}
	err = l.editRecord(ctx, key, func(all tenure.Holdings) tenure.Holdings { return all.Admit(next, bound) })
	pass.admitted = err == nil
	return synced, err
}

// recordLate records access that was given before it had to be on record, for an object that is not
// being synced. Only the backend can say whether there is any: the object is the tenant's.
func (l *Loop[O, P]) recordLate(ctx context.Context, pass *Pass[O]) error {
	key := client.ObjectKeyFromObject(pass.Object)
	if l.ender == nil || len(l.holdings(key).Own()) > 0 {
		return nil
	}
	binding, unbound := l.whereItsThingsAre(ctx, pass)
	facts := l.factsOf(pass.Object, binding)
	mayCleanUp := facts.CleansUp && facts.Terms.Grants.MayDemandCleanUp(l.gvk.Kind)
	switch {
	case facts.ExpiresAt.IsZero() && !facts.Terms.Revokes && !mayCleanUp:
		return nil
	case unbound != nil && !l.config.LeavesSecretsToKubernetes:
		return unbound
	case isSuspended(binding):
		return heldBack(binding)
	}
	held := tenure.Holding{Request: l.heldRequest(ctx, pass), MustCleanUp: mayCleanUp}.Revise(facts)
	if !held.Bound(facts) {
		return nil
	}
	if pin := pass.Object.SyncStatus().Backend; unbound != nil && pin != nil {
		held.Backend = *pin
	}
	held, err := l.locate(ctx, held, pass.Object, binding)
	if err != nil {
		return err
	}
	pass.unlockAll()
	if holds, err := l.holdsAny(ctx, judged{Holding: held, key: key, object: pass.stored, binding: binding, unbound: unbound}, !pass.settled); err != nil || !holds {
		return err
	}
	return l.editRecord(ctx, key, func(all tenure.Holdings) tenure.Holdings { return all.Found(held) })
}

// whereItsThingsAre returns the Backend that an object is pinned to, or else the one that it names.
func (l *Loop[O, P]) whereItsThingsAre(ctx context.Context, pass *Pass[O]) (*backend.Binding, error) {
	request := l.request(pass.reported)
	if pass.Backend == nil && l.needsNoBackend(pass.Object) || pass.Backend != nil && pass.pinnedTo(request.Pin) {
		return pass.Backend, nil
	}
	if binding, err := l.env.Backends.Resolve(ctx, request.Pinned()); err == nil {
		return binding, nil
	}
	return l.env.Backends.Resolve(ctx, request)
}

// heldRequest returns what an object asks for, if that is what it can be taken to hold. A request
// that was never granted may be a typo.
func (l *Loop[O, P]) heldRequest(ctx context.Context, pass *Pass[O]) grant.Request {
	if pass.Backend == nil {
		return grant.Request{}
	}
	if !pass.request.Any {
		_, _ = l.authorize(ctx, pass) // All that matters is what it asks for.
	}
	if pass.settled || pass.Backend.Grants.Granted() {
		return pass.request.Request
	}
	return grant.Request{}
}

// locate fills in where an object's things are. binding is nil for one that needs no Backend.
func (l *Loop[O, P]) locate(ctx context.Context, h tenure.Holding, object O, binding *backend.Binding) (_ tenure.Holding, err error) {
	if l.config.Principal != nil {
		h.Principal = *l.config.Principal(object)
	}
	if binding != nil {
		h.Backend = binding.Pin
	}
	if l.config.StaysWithSystem {
		h.Backend.System, err = binding.System(ctx)
	}
	return h, err
}

// factsOf returns the facts about an object that is there. binding is nil for one that needs no Backend.
func (l *Loop[O, P]) factsOf(object O, binding *backend.Binding) tenure.Facts {
	lifetime := LifetimeOf(object)
	facts := tenure.Facts{
		Now: lifetime.Now, Kind: l.gvk.Kind, CanExpire: lifetime.CanExpire, CleansUp: !l.config.LeavesSecretsToKubernetes,
		Presence: tenure.Present, ExpiresAt: lifetime.ExpiresAt, Terms: &tenure.Terms{Grants: grant.All()},
	}
	if binding != nil {
		facts.Terms = tenure.TermsOf(binding.Spec, binding.Grants.Lasting(nil))
	}
	return facts
}

// Revocable reports whether the object's access would be revoked without its grant.
func (p *Pass[O]) Revocable() bool {
	return p.Backend != nil && p.Backend.Spec != nil && tenure.TermsOf(p.Backend.Spec, p.Backend.Grants).Revokes
}

// LifetimeOf returns how long an object wants its access for, as of now.
func LifetimeOf(object corev1alpha1.Object) *grant.Lifetime {
	expiring, can := object.(corev1alpha1.Expiring)
	lifetime := &grant.Lifetime{CanExpire: can, Now: time.Now()}
	if can && expiring.Expiry() != nil {
		lifetime.ExpiresAt = expiring.Expiry().UTC()
	}
	return lifetime
}

func (l *Loop[O, P]) recordOf(key client.ObjectKey) tenure.Object {
	return tenure.Object{Kind: l.recordedAs, Namespace: key.Namespace, Name: key.Name}
}

func (l *Loop[O, P]) holdings(key client.ObjectKey) tenure.Holdings {
	return l.env.Tenure.Of(l.recordOf(key))
}

// editRecord does not wait for a sweep, which may be waiting for a name that the caller has locked.
func (l *Loop[O, P]) editRecord(ctx context.Context, key client.ObjectKey, edit func(tenure.Holdings) tenure.Holdings) error {
	return l.env.Tenure.Edit(ctx, l.recordOf(key), edit)
}
