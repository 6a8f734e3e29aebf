// Package iamrole keeps IAM roles equal to IAMRole objects. Package principal does all that a role
// shares with a user. This file adds the trust policy, which trust.go writes, and the length of sessions.
// end.go holds expiry and revocation.
package iamrole

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/iam"
)

// +kubebuilder:rbac:groups=iam.credkeel.io,resources=iamroles,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=iam.credkeel.io,resources=iamroles/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update;delete,namespace=credkeel-system

type pass = loop.Pass[*iamv1alpha1.IAMRole]

// Setup adds the loop for IAMRoles. It takes over those of the cluster named takeOverFrom, if any.
func Setup(env *loop.Env, clusterName, takeOverFrom string) error {
	_, err := loop.Add(env, loop.Config[*iamv1alpha1.IAMRole]{
		New:             func() *iamv1alpha1.IAMRole { return &iamv1alpha1.IAMRole{} },
		ServedAs:        corev1alpha1.KindGroup,
		Where:           scope.Tenants | scope.Optional,
		StaysWithSystem: true,
		ActsOnLiveReads: true,
		Principal:       principal.NameField[*iamv1alpha1.IAMRole],
	}, kind{principal.NewKind(env, iam.Role, clusterName, takeOverFrom)}, nil)
	return err
}

type kind struct{ principal.Kind }

var _ loop.Ender[*iamv1alpha1.IAMRole, iam.Provider] = kind{}

func (k kind) Sync(_ context.Context, p *pass) (loop.Task[iam.Provider], error) {
	common, err := principal.NewTask(principal.TargetOf(k.Kind, p))
	if err != nil {
		return nil, err
	}
	p.Claim(common.Thing().String())
	return newTask(common, p.Object), nil
}

func (k kind) Teardown(_ context.Context, p *pass) (loop.Observer[iam.Provider], error) {
	return teardown{principal.TeardownOf(k.Kind, p)}, nil
}

func (k kind) End(_ context.Context, p *pass) (loop.Observer[iam.Provider], error) {
	return ending{principal.EndingOf(k.Kind, p)}, nil
}

// Ended leaves status as it is, since that only names the role.
func (kind) Ended(*iamv1alpha1.IAMRole) {}

func (kind) Abandon(context.Context, *pass) error { return nil }

func (kind) NeedsFinalizer(*pass) bool { return true }

// task is one sync of one IAMRole. Observe returns a copy with the target read, which is the observation.
type task struct {
	principal.Task
	// untrustable is why there is no trust policy. A lack of grants is told first.
	untrustable error
}

func newTask(common principal.Task, role *iamv1alpha1.IAMRole) task {
	t := task{Task: common}
	if t.Session = grant.DefaultSession; role.Spec.MaxSessionDuration != nil {
		t.Session = role.Spec.MaxSessionDuration.Truncate(time.Second)
	}
	t.TrustPolicy, t.untrustable = trustPolicy(t.Backend.Spec.AWS, role.Namespace, role.Spec.ServiceAccounts)
	return t
}

func (t task) Authorize(grants grant.Set) error {
	if err := t.Task.Authorize(grants); err != nil {
		return err
	}
	return t.untrustable
}

func (t task) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	err := t.Open(ctx, provider, read)
	if err == nil {
		err = t.Read(ctx, iam.PrincipalRef{MaxAge: read.MaxAge})
	}
	return t, t.Have.AsOf, err
}

func (t task) Plan(now time.Time) (loop.Plan, error) {
	var own principal.Own
	switch trust := t.Step(iam.SetTrustPolicy{Document: t.TrustPolicy}, "set the trust policy"); {
	case t.IsEnded():
		own.Reopen = append(own.Reopen, trust)
	case t.Have.Exists() && !policy.Equal(t.Have.TrustPolicy, t.TrustPolicy):
		own.Narrow = append(own.Narrow, trust)
	}
	if t.Have.Exists() && t.Have.MaxSessionDuration != t.Session {
		own.Narrow = append(own.Narrow, t.Step(iam.SetMaxSessionDuration{Duration: t.Session}, "set the longest session to %s", t.Session))
	}
	return t.Task.Plan(now, own)
}

type teardown struct{ principal.Teardown }

func (t teardown) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	err := t.Teardown.Observe(ctx, provider, read)
	return t, t.Have.AsOf, err
}

// Plan leaves a role that cannot be deleted yet trusting nobody.
func (t teardown) Plan(now time.Time) (loop.Plan, error) {
	var end []loop.Step
	switch {
	case len(t.Have.Attachments) == 0:
	case t.Enforced:
		end = t.Close(now, closing(t.Target))
	case !trustsNobody(t.Target):
		end = append(end, distrust(t.Target))
	}
	return t.Teardown.Plan(now, end, nil), nil
}

// Access describes an IAMRole to `credkeel status`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	role := object.(*iamv1alpha1.IAMRole)
	rights := principal.Rights(iam.Role, role)
	for _, account := range role.Spec.ServiceAccounts {
		rights = append(rights, grant.Right{Subject: principal.NameOf(role), Access: "trusts", Resource: "ServiceAccount " + role.Namespace + "/" + account})
	}
	return rights, nil
}
