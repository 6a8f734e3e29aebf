package loop

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// Pass is one reconcile of one object. It is not for concurrent use.
type Pass[O corev1alpha1.Object] struct {
	// Object is a private copy. Only changes to its status are ever written.
	Object O
	// Backend is what the object was resolved to. It is nil for one that needs none.
	Backend *backend.Binding
	// Mode is the stricter of the object's and the Backend's.
	Mode corev1alpha1.Mode
	// Forced is set when the reconcile-at annotation asked for this pass.
	Forced bool
	// Preview is set for the command line, which applies nothing. Its user reads the backend
	// with rights of their own, so nothing that the backend says need be withheld.
	Preview bool
	// StandsIn is set if Object is made from the record of what an object holds; see Ender.
	StandsIn bool
	// Ends is ReasonExpired or ReasonRevoked while the pass ends access.
	Ends string
	// Superseded is the Backend of a stand-in whose object has moved on to another, or to none. Only
	// what came through it is to end.
	Superseded *corev1alpha1.BackendPin
	// OnRecord is what a sync's object, or an earlier one of its name, is on record as holding.
	// Unlike its status, a tenant cannot shed that.
	OnRecord tenure.Holdings
	// KeepsMarks has a teardown leave its marks of ownership, and its records, on what it retains.
	// That access has yet to expire or may be revoked, and Ender must then find it.
	KeepsMarks bool
	// Secrets reads and writes the Secrets of the object's namespace, and has them watched.
	Secrets *secret.Session
	// Owner stands for the object in the Secrets that it writes.
	Owner secret.Owner

	env *Env
	log logr.Logger
	memory
	waiter queue.Waiter
	// bound is the Backend that was resolved, also where the pass then does without it.
	bound *backend.Binding
	// asker names the pass to the Backend's removalLimit, unless unbraked exempts it.
	asker    string
	unbraked bool
	// stored is the object as the API server last returned it, and reported is Object as of
	// the last status write. Both may share memory with the cache.
	stored   client.Object
	reported O
	storage  Storage[O]
	settled  bool
	interval time.Duration
	asOf     time.Time
	steps    []*Step
	leaves   []string
	coming   func(thing string) bool
	// request is what the object has asked of its Backend's grants, and admitted whether a sync went ahead on that.
	request  grant.Asked
	admitted bool
	asked
	// outer is set for a view, and stands in for its own.
	outer *asked
}

// asked is what a kind has asked of a pass. A view shares it with the pass that it is of.
type asked struct {
	wakeAt   time.Time
	warnings []Warning
	claims   []Claim
	locked   []string
	notes    map[string]string
	unlock   func()
}

func newPass[O corev1alpha1.Object](env *Env, kind schema.GroupVersionKind, storage Storage[O], waiter queue.Waiter, stored client.Object, m memory) *Pass[O] {
	object := storage.View(stored)
	spec, current := object.SyncSpec(), &object.SyncStatus().Status
	p := &Pass[O]{
		Object:   clone(object),
		Mode:     cmp.Or(spec.Mode, corev1alpha1.ModeEnforce),
		Forced:   status.Forced(object, current),
		Owner:    secret.Owner{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()},
		env:      env,
		log:      env.Log.WithValues("kind", kind.Kind, "namespace", object.GetNamespace(), "name", object.GetName()),
		memory:   m,
		waiter:   waiter,
		asker:    askerOf(kind.Kind, waiter.Key),
		stored:   stored,
		storage:  storage,
		reported: object,
		settled:  status.Settled(object, current),
		interval: env.RefreshInterval,
		asked:    asked{unlock: func() {}},
	}
	if spec.RefreshInterval != nil {
		p.interval = spec.RefreshInterval.Duration
	}
	p.recoverPin()
	p.Secrets = env.Secrets.Begin(waiter, object.GetNamespace(), p.Forced)
	return p
}

// View returns the pass as one over another object, so that a kind can leave a part of its work
// to another kind. The view's events, warnings, locks and Secrets are the pass's own. Its status
// is never written, not even by Checkpoint.
func View[V, O corev1alpha1.Object](p *Pass[O], object V) *Pass[V] {
	return &Pass[V]{
		Object: object, Backend: p.Backend, Mode: p.Mode, Forced: p.Forced, Preview: p.Preview, Secrets: p.Secrets, Owner: p.Owner,
		env: p.env, waiter: p.waiter, bound: p.bound, log: p.log, stored: p.stored, settled: p.settled, interval: p.interval, outer: p.asks(),
		storage: Storage[V]{WithStatus: func(stored client.Object, _ V) client.Object { return stored }},
	}
}

func (p *Pass[O]) asks() *asked { return cmp.Or(p.outer, &p.asked) }

func clone[O client.Object](object O) O { return object.DeepCopyObject().(O) }

func (p *Pass[O]) end() {
	p.unlock()
	p.Secrets.End()
}

// WakeAt brings the next pass forward to at, if it would otherwise come later.
func (p *Pass[O]) WakeAt(at time.Time) { p.asks().wakeAt = earlier(p.asks().wakeAt, at) }

// Pause waits without holding a worker. It keeps the pass's locks.
func (p *Pass[O]) Pause(ctx context.Context, length time.Duration) error {
	return p.waiter.Pause(ctx, length)
}

func (p *Pass[O]) use(binding *backend.Binding) {
	p.Backend, p.bound, p.request = binding, binding, grant.Asked{}
	binding.Grants = binding.Grants.Lasting(LifetimeOf(p.Object)).Noting(&p.request)
	if p.Mode == corev1alpha1.ModeEnforce || binding.Mode() == corev1alpha1.ModeSuspend {
		p.Mode = binding.Mode()
	}
}

// suspended is the verdict on an object that a mode holds back.
func (p *Pass[O]) suspended(effect string) status.Verdict {
	cause := "spec.mode is Suspend"
	if p.Object.SyncSpec().Mode != corev1alpha1.ModeSuspend {
		cause = fmt.Sprintf("%s has mode %s", p.Backend, p.Backend.Mode())
	}
	return status.Verdict{Reason: corev1alpha1.ReasonSuspended, Message: fmt.Sprintf("%s while %s; set it to Enforce to resume", effect, cause)}
}
