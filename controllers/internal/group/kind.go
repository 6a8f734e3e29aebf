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

// Setup adds the loops for both kinds, and the sweep for blocked users. Unless edge is nil,
// Groups are served behind it, and Memberships not at all.
func Setup(env *loop.Env, edge *loop.Edge[*iamv1alpha1.Group, iam.Provider]) error {
	others := newCluster(env)
	s := &shared{records: record.NewStore(env.API, env.API, env.Scope.OperatorNamespace()), others: others, now: time.Now}
	offboarding := newOffboarding(env, s)

	groups, err := loop.AddBehind(env,
		loop.Config[*iamv1alpha1.Group]{New: func() *iamv1alpha1.Group { return &iamv1alpha1.Group{} }, ServedAs: corev1alpha1.KindGroup, WritesBackend: true},
		groupKind{kind[*iamv1alpha1.Group]{env, s, offboarding}}, edge)
	if err != nil {
		return err
	}
	if edge != nil {
		others.wakeGroup, others.wakeMembership = groups.Wake, func(client.ObjectKey) {}
		return env.Run(offboarding)
	}
	memberships, err := loop.Add(env,
		loop.Config[*iamv1alpha1.Membership]{New: func() *iamv1alpha1.Membership { return &iamv1alpha1.Membership{} }, ServedAs: corev1alpha1.KindGroup, WritesBackend: true},
		membershipKind{kind[*iamv1alpha1.Membership]{env, s, offboarding}})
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
	return &groupSync{task: k.task(pass, w.name), wish: w, status: &pass.Object.Status}, nil
}

func (k groupKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Task[iam.Provider], error) {
	if done, err := k.retain(ctx, pass); done || err != nil {
		return nil, err
	}
	return &groupTeardown{task: k.task(pass), policy: pass.Object.Spec.DeletionPolicy}, nil
}

type membershipKind struct{ kind[*iamv1alpha1.Membership] }

func (k membershipKind) Sync(_ context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Task[iam.Provider], error) {
	m := pass.Object
	return &membershipSync{task: k.task(pass, m.Spec.Groups...), user: m.Spec.User, status: &m.Status}, nil
}

func (k membershipKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Task[iam.Provider], error) {
	if done, err := k.retain(ctx, pass); done || err != nil {
		return nil, err
	}
	m := pass.Object
	return &membershipSync{task: k.task(pass), user: m.Spec.User, status: &m.Status, deleted: true}, nil
}

// kind is the part of a loop.Kind that is the same for both.
type kind[O corev1alpha1.Object] struct {
	env         *loop.Env
	shared      *shared
	offboarding *offboarding
}

func (k kind[O]) task(pass *loop.Pass[O], groups ...string) *task {
	return &task{
		shared: k.shared, self: objectOf(pass.Object), names: byFold(groups), lock: pass.Lock,
		local: pass.Backend.Pin.Scope == corev1alpha1.ScopeLocal,
		identify: func(ctx context.Context, provider iam.Provider) (string, record.Names, error) {
			return k.offboarding.identify(ctx, provider, pass.Backend, pass.Object.GetNamespace())
		},
	}
}

func (kind[O]) NeedsFinalizer(*loop.Pass[O]) bool { return true }

func (k kind[O]) Abandon(ctx context.Context, pass *loop.Pass[O]) error {
	self := objectOf(pass.Object)
	records, err := k.shared.records.Of(ctx, self)
	return errors.Join(err, k.withdraw(ctx, self, records))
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
		return true, k.withdraw(ctx, self, records)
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
	return false, k.withdraw(ctx, self, elsewhere)
}

func (k kind[O]) withdraw(ctx context.Context, self record.Object, records []record.Record) error {
	k.shared.forget(self)
	for _, r := range records {
		if err := k.withdrawFrom(ctx, self, r.Key()); err != nil {
			return err
		}
	}
	return nil
}

func (k kind[O]) withdrawFrom(ctx context.Context, self record.Object, key record.Key) error {
	unlock, err := k.env.Locks.Lock(ctx, key.System+"/"+key.Group)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := k.shared.records.Get(ctx, key)
	if err != nil {
		return err
	}
	defer k.shared.wakeOwnerOf(r, self)
	return k.shared.records.Put(ctx, without(r, self))
}
