// Package removal enforces each Backend's removalLimit.
//
// tally.go has the rules, ledger.go keeps a Backend's tally in the operator's namespace, and
// brake.go is what the loop and the Backend's health check call.
package removal

import (
	"context"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update;delete,namespace=credkeel-system

const (
	reviewDelay = time.Second
	// silence is how long, after a start, a hold waits for its object to ask again.
	silence = 5 * time.Minute
)

// Asker is who wants things removed.
type Asker struct {
	// Name is the same after a restart.
	Name string
	// Wake has it ask again.
	Wake func()
}

// Brake is safe for concurrent use.
type Brake struct {
	store  records.Store[tally]
	review func(client.ObjectKey)
	// ledgers is by Backend, and askers leads from the digest of each asker that one of them lists to that ledger.
	ledgers, askers sync.Map
}

// New returns a brake that keeps its records in a namespace. It calls review when a Backend is due for Review.
func New(api client.Client, namespace string, review func(client.ObjectKey)) *Brake {
	return &Brake{review: review, store: records.Store[tally]{
		Reader: api, Writer: api, Namespace: namespace, Kind: "removals", Key: func(t tally) string { return t.Backend },
	}}
}

// lock returns a Backend's ledger, locked.
func (b *Brake) lock(key client.ObjectKey) *ledger {
	found, _ := b.ledgers.LoadOrStore(key, &ledger{brake: b, key: key, tally: newTally(key.String()), wakes: map[digest]func(){}})
	l := found.(*ledger)
	l.Lock()
	return l
}

// Ask returns those of the removals that have to wait, which replace the asker's earlier holds. The others
// are on record by then. latest returns the Backend as it is now: an older release-at would leave a newer one
// to release what came after it.
func (b *Brake) Ask(ctx context.Context, latest func() *corev1alpha1.Backend, asker Asker, removals []string) (held []string, _ error) {
	backend, who := latest(), digestOf(asker.Name)
	key, limit := client.ObjectKeyFromObject(backend), backend.Spec.RemovalLimit
	if l := b.ledgerOf(who); limit == nil || l != nil && l.key != key {
		b.Forget(asker.Name)
	}
	if limit == nil {
		return nil, nil
	}
	l := b.lock(key)
	defer l.Unlock()
	if err := l.refresh(ctx, latest()); err != nil {
		return nil, err
	}
	if l.wakes[who] == nil && len(l.Held[who])+len(l.Allowed[who]) > 0 {
		l.lastHeard = time.Now()
	}
	l.wakes[who] = asker.Wake
	b.askers.Store(who, l)

	digests := make([]digest, len(removals))
	for i, removal := range removals {
		digests[i] = digestOf(removal)
	}
	wasEngaged, heldBefore := len(l.Held) > 0, l.Held[who]
	waiting, allowed := l.ask(*limit, who, digests, time.Now())
	if !slices.Equal(heldBefore, l.Held[who]) {
		l.changed()
	}
	if l.owesWrite = l.owesWrite || allowed || !wasEngaged && len(waiting) > 0; l.owesWrite {
		if err := l.save(ctx); err != nil {
			return nil, err
		}
	}
	waits := setOf(waiting)
	for i, removal := range removals {
		if waits[digests[i]] {
			held = append(held, removal)
		}
	}
	return held, nil
}

// Withdraw ends an asker's holds. What it has been allowed, it keeps.
func (b *Brake) Withdraw(asker string) {
	who := digestOf(asker)
	if l := b.ledgerOf(who); l != nil {
		l.Lock()
		defer l.Unlock()
		if len(l.Held[who]) > 0 {
			delete(l.Held, who)
			l.changed()
		}
	}
}

// Forget is for an asker that has nothing left to remove. Whatever it asks for later is a new removal.
func (b *Brake) Forget(asker string) {
	who := digestOf(asker)
	if l := b.ledgerOf(who); l != nil {
		l.Lock()
		defer l.Unlock()
		l.forget(who)
		l.changed()
	}
}

func (b *Brake) ledgerOf(asker digest) *ledger {
	found, _ := b.askers.Load(asker)
	l, _ := found.(*ledger)
	return l
}

// Review acts on a Backend's release-at, brings its record up to date, and returns how many removals are held.
// working says whether its objects can get as far as asking.
func (b *Brake) Review(ctx context.Context, backend *corev1alpha1.Backend, working bool) (held int, _ error) {
	key := client.ObjectKeyFromObject(backend)
	if backend.Spec.RemovalLimit == nil {
		return 0, b.Drop(ctx, key)
	}
	l := b.lock(key)
	defer l.Unlock()
	l.reviewDue = false
	if err := l.refresh(ctx, backend); err != nil {
		return l.held(), err
	}
	if !working {
		l.lastHeard = time.Now()
	}
	l.forgetSilent()
	return l.held(), l.save(ctx)
}

// Drop deletes the record of a Backend that is gone, or has no limit any more.
func (b *Brake) Drop(ctx context.Context, key client.ObjectKey) error {
	found, known := b.ledgers.LoadAndDelete(key)
	if !known {
		return nil
	}
	l := found.(*ledger)
	l.Lock()
	defer l.Unlock()
	l.wakeAll()
	for _, asker := range l.askers() {
		l.forget(asker)
	}
	return b.store.Delete(ctx, l.Backend, l.stored.ResourceVersion)
}
