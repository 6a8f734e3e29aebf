// Package group reconciles Groups and Memberships.
//
// Several objects may claim members of one group, and IAM cannot say who added whom. So each
// object writes its own claim into the group's record, and a member leaves when the last claim
// has. Start reading at diffContents and diffOwnership, which do no I/O.
package group

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// +kubebuilder:rbac:groups=iam.credkeel.io,resources=groups;memberships,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=iam.credkeel.io,resources=groups/status;memberships/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;create;update;delete,namespace=credkeel-system

// Setup adds the loops for both kinds, and the sweep for blocked users. Unless dropIn is nil,
// Groups are served as its kind, and Memberships not at all.
func Setup(env *loop.Env, dropIn *loop.DropIn[*iamv1alpha1.Group, iam.Provider]) error {
	others := newCluster(env)
	s := &shared{records: record.NewStore(env.API, env.API, env.Scope.OperatorNamespace()), others: others, now: time.Now}
	offboarding := newOffboarding(env, s)

	groups, err := loop.Add(env,
		loop.Config[*iamv1alpha1.Group]{New: func() *iamv1alpha1.Group { return &iamv1alpha1.Group{} }, ServedAs: corev1alpha1.KindGroup, StaysWithSystem: true, ActsOnLiveReads: true},
		groupKind{kind[*iamv1alpha1.Group]{env, s, offboarding}}, dropIn)
	if err != nil {
		return err
	}
	if dropIn != nil {
		others.wakeGroup, others.wakeMembership = groups.Wake, func(client.ObjectKey) {}
		return env.Run(offboarding)
	}
	memberships, err := loop.Add(env,
		loop.Config[*iamv1alpha1.Membership]{New: func() *iamv1alpha1.Membership { return &iamv1alpha1.Membership{} }, ServedAs: corev1alpha1.KindGroup, StaysWithSystem: true, ActsOnLiveReads: true},
		membershipKind{kind[*iamv1alpha1.Membership]{env, s, offboarding}}, nil)
	if err != nil {
		return err
	}
	if err := env.Scope.Index(&iamv1alpha1.Membership{}, joinedGroups); err != nil {
		return err
	}
	others.wakeGroup, others.wakeMembership = groups.Wake, memberships.Wake
	return env.Run(offboarding)
}

type groupKind struct{ kind[*iamv1alpha1.Group] }

func (k groupKind) Sync(_ context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Task[iam.Provider], error) {
	w, err := groupWish(pass.Object)
	if err != nil {
		return nil, err
	}
	// The other operator's kind comes to be in mode Observe only by being marked read-only.
	w.readOnly = pass.DropIn() && pass.Object.Spec.Mode == corev1alpha1.ModeObserve
	w.namesOthers = pass.Preview
	if !w.readOnly {
		pass.Claim(thing(w.name))
	}
	return loop.Adapt(&groupSync{task: k.task(pass, w.name), wish: w, status: &pass.Object.Status}), nil
}

func (k groupKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Task[iam.Provider], error) {
	if done, err := k.retain(ctx, pass); done || err != nil {
		return nil, err
	}
	return loop.Adapt(&groupTeardown{task: k.task(pass), policy: pass.Object.Spec.DeletionPolicy}), nil
}

type membershipKind struct{ kind[*iamv1alpha1.Membership] }

func (k membershipKind) Sync(_ context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Task[iam.Provider], error) {
	m := pass.Object
	return loop.Adapt(&membershipSync{task: k.task(pass, m.Spec.Groups...), user: m.Spec.User, status: &m.Status}), nil
}

func (k membershipKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Task[iam.Provider], error) {
	if done, err := k.retain(ctx, pass); done || err != nil {
		return nil, err
	}
	m := pass.Object
	return loop.Adapt(&membershipSync{task: k.task(pass), user: m.Spec.User, status: &m.Status, deleted: true}), nil
}

// kind is the part of a loop.Kind that is the same for both.
type kind[O corev1alpha1.Object] struct {
	env         *loop.Env
	shared      *shared
	offboarding *offboarding
}

func (k kind[O]) task(pass *loop.Pass[O], groups ...string) *task {
	return &task{
		shared: k.shared, offboarding: k.offboarding, self: objectOf(pass.Object), names: byFold(groups),
		identify: pass.Backend.System, lock: pass.Lock,
		local: pass.Backend.Pin.Scope == corev1alpha1.ScopeLocal, preview: pass.Preview, warn: pass.Warn,
		blockedIn: func(ctx context.Context, provider iam.Provider, system string) (blocklist, error) {
			return k.offboarding.blockedIn(ctx, provider, system, pass.Backend, pass.Object.GetNamespace())
		},
	}
}

func (kind[O]) NeedsFinalizer(*loop.Pass[O]) bool { return true }

func (k kind[O]) Abandon(ctx context.Context, pass *loop.Pass[O]) error {
	records, err := k.shared.records.Of(ctx, objectOf(pass.Object))
	return errors.Join(err, k.withdraw(ctx, pass, records))
}

// retain withdraws a deleted object from the records of the groups that it leaves as they are,
// and reports whether those were all. That takes no request to IAM.
func (k kind[O]) retain(ctx context.Context, pass *loop.Pass[O]) (done bool, err error) {
	self, policy := objectOf(pass.Object), pass.Object.SyncSpec().DeletionPolicy
	k.shared.forget(self)
	records, err := k.shared.records.Of(ctx, self)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(records, func(r record.Record) bool {
		return policy != corev1alpha1.DeletionPolicyRetain && (r.Owner.Object != self || !retains(policy, r.Owner))
	}) {
		return true, k.withdraw(ctx, pass, records)
	}

	system, err := pass.Backend.System(ctx)
	if err != nil {
		return false, err
	}
	elsewhere := slices.DeleteFunc(slices.Clone(records), func(r record.Record) bool { return r.System == system })
	if len(elsewhere) == len(records) {
		return false, failure.New(corev1alpha1.ReasonBackendNotFound,
			"group %q is not in the account that %s now leads to; restore the Backend that this object used", records[0].Group, pass.Backend)
	}
	return false, k.withdraw(ctx, pass, elsewhere)
}

// withdraw takes a deleted object out of records, and leaves their groups as they are.
func (k kind[O]) withdraw(ctx context.Context, pass *loop.Pass[O], records []record.Record) error {
	self := objectOf(pass.Object)
	k.shared.forget(self)
	for _, r := range records {
		// A teardown that failed earlier in this pass may hold the name already.
		if err := pass.LockIn(ctx, r.System, r.Key().Group); err != nil {
			return err
		}
		r, err := k.shared.records.Get(ctx, r.Key())
		if err != nil {
			return err
		}
		k.shared.released.add(r, self)
		err = k.shared.records.Put(ctx, without(r, self))
		k.shared.wakeOwnerOf(r, self)
		if err != nil {
			return err
		}
	}
	return nil
}
