// Package group reconciles Groups and Memberships.
//
// Several objects may claim members of one group, and IAM cannot say who added whom. So each
// object writes its own claim into the group's record, and a member leaves when the last claim has.
//
// Read the files in this order:
//
//   - kind.go and desired.go turn an object into a task.
//   - observe.go reads IAM and the records, and observed.go says what follows from them.
//     preview.go reads more for `credkeel plan`.
//   - plan.go starts a plan. group.go with ownership.go, or else membership.go, decides on its steps.
//     end.go does for a revoked Group, and teardown.go starts a deletion.
//   - diff.go compares members and policies, and update.go makes steps of the difference.
//   - writer.go makes the requests.
//   - cluster.go, notes.go and recent.go hold what the objects share between passes.
//   - blocked.go, sweep.go and eviction.go enforce a Backend's blockedUsers.
package group

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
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
	s := &shared{records: record.NewStore(env.API, env.API, env.Scope.OperatorNamespace()), others: others, notes: newNotes(), now: time.Now}
	s.sweeper = newSweeper(env, s)

	groups, err := loop.Add(env,
		loop.Config[*iamv1alpha1.Group]{
			New: func() *iamv1alpha1.Group { return &iamv1alpha1.Group{} }, ServedAs: corev1alpha1.KindGroup, StaysWithSystem: true, ActsOnLiveReads: true,
			WaitsFor: func(group *iamv1alpha1.Group, thing loop.Thing) bool { return isAmong(thing, group.Spec.Users...) },
		},
		groupKind{kind[*iamv1alpha1.Group]{s}}, dropIn)
	if err != nil {
		return err
	}
	if dropIn != nil {
		others.wakeGroup, others.wakeMembership = groups.Wake, func(client.ObjectKey) {}
		return env.Run(s.sweeper)
	}
	memberships, err := loop.Add(env,
		loop.Config[*iamv1alpha1.Membership]{
			New: func() *iamv1alpha1.Membership { return &iamv1alpha1.Membership{} }, ServedAs: corev1alpha1.KindGroup, StaysWithSystem: true, ActsOnLiveReads: true,
			WaitsFor: func(m *iamv1alpha1.Membership, thing loop.Thing) bool { return isAmong(thing, m.Spec.User) },
		},
		membershipKind{kind[*iamv1alpha1.Membership]{s}}, nil)
	if err != nil {
		return err
	}
	if err := env.Scope.Index(&iamv1alpha1.Membership{}, joinedGroups); err != nil {
		return err
	}
	others.wakeGroup, others.wakeMembership = groups.Wake, memberships.Wake
	return env.Run(s.sweeper)
}

func isAmong(thing loop.Thing, users ...string) bool {
	return thing.What == loop.IAMUser && slices.ContainsFunc(users, func(user string) bool { return iam.Fold(user) == thing.Name })
}

type groupKind struct{ kind[*iamv1alpha1.Group] }

func (k groupKind) Sync(_ context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Task[iam.Provider], error) {
	want, err := desiredByGroup(pass.Object)
	if err != nil {
		return nil, err
	}
	// An object of the other operator's kind is in mode Observe only if it is marked read-only.
	want.readOnly = pass.DropIn() && pass.Object.Spec.Mode == corev1alpha1.ModeObserve
	if !want.readOnly {
		pass.Claim(previewClaim(want.name))
	}
	return k.task(pass, want, groupSync{grants: pass.Backend.Grants, status: &pass.Object.Status}), nil
}

func (k groupKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Observer[iam.Provider], error) {
	return k.teardown(ctx, pass, groupDeletion{policy: pass.Object.Spec.DeletionPolicy, keepsMarks: pass.KeepsMarks})
}

func (k groupKind) End(_ context.Context, pass *loop.Pass[*iamv1alpha1.Group]) (loop.Observer[iam.Provider], error) {
	return k.end(pass, groupEnd{}), nil
}

func (groupKind) Ended(group *iamv1alpha1.Group) { group.Status.MemberCount = nil }

type membershipKind struct{ kind[*iamv1alpha1.Membership] }

func (k membershipKind) Sync(_ context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Task[iam.Provider], error) {
	m := pass.Object
	return k.task(pass, desiredByMembership(m), membershipSync{user: m.Spec.User, status: &m.Status}), nil
}

func (k membershipKind) Teardown(ctx context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Observer[iam.Provider], error) {
	return k.teardown(ctx, pass, membershipSync{status: &pass.Object.Status})
}

func (k membershipKind) End(_ context.Context, pass *loop.Pass[*iamv1alpha1.Membership]) (loop.Observer[iam.Provider], error) {
	return k.end(pass, membershipSync{status: &pass.Object.Status}), nil
}

func (membershipKind) Ended(m *iamv1alpha1.Membership) { m.Status.Groups = nil }

var (
	_ loop.Ender[*iamv1alpha1.Group, iam.Provider]      = groupKind{}
	_ loop.Ender[*iamv1alpha1.Membership, iam.Provider] = membershipKind{}
)

// kind is the part of a loop.Kind that is the same for both.
type kind[O corev1alpha1.Object] struct{ *shared }

func (k kind[O]) task(pass *loop.Pass[O], want desired, goal goal) task {
	return task{
		shared: k.shared, want: want, goal: goal, preview: pass.Preview,
		local: pass.Backend.Pin.Scope == corev1alpha1.ScopeLocal, system: pass.Backend.System, lock: pass.Lock,
		blocked: func(ctx context.Context, provider iam.Provider, system string) (blocklist, error) {
			return k.sweeper.blockedIn(ctx, provider, system, pass.Backend, want.self.Namespace)
		},
	}
}

// end is the task of an object whose access has ended. Like a deleted one, it asks for nothing.
func (k kind[O]) end(pass *loop.Pass[O], goal goal) task {
	return k.task(pass, desired{self: objectOf(pass.Object), leaving: true, ends: true, limited: pass.Ends == corev1alpha1.ReasonRevoked}, goal)
}
