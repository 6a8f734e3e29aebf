// Package iamuser keeps IAM users, and the Secrets with their access keys, equal to IAMUser objects.
// Package principal does all that a user shares with a role, and package credential the rotation.
//
// A Secret is the tenant's to edit, so it proves nothing. Only the record in the operator's
// namespace says which keys are Credkeel's, and no other key is ever deleted or published.
//
// Read the files in this order:
//
//   - kind.go: the wiring.
//   - observe.go: the Secrets, the grant and the read.
//   - keys.go: whose each key is, and the requests that make and end one.
//   - plan.go: the steps for the key, and status.go what is reported.
//   - end.go: expiry and revocation, and teardown.go the deletion.
package iamuser

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/iam"
)

// +kubebuilder:rbac:groups=iam.credkeel.io,resources=iamusers,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=iam.credkeel.io,resources=iamusers/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update;delete,namespace=credkeel-system

// The keys of the Secret, which are the variables that AWS's SDKs read.
const (
	idKey     = "AWS_ACCESS_KEY_ID"
	secretKey = "AWS_SECRET_ACCESS_KEY"
)

type pass = loop.Pass[*iamv1alpha1.IAMUser]

// Setup adds the loop for IAMUsers. It takes over those of the cluster named takeOverFrom, if any.
func Setup(env *loop.Env, clusterName, takeOverFrom string) error {
	_, err := loop.Add(env, loop.Config[*iamv1alpha1.IAMUser]{
		New:             func() *iamv1alpha1.IAMUser { return &iamv1alpha1.IAMUser{} },
		ServedAs:        corev1alpha1.KindGroup,
		Where:           scope.Tenants | scope.Optional,
		StaysWithSystem: true,
		ActsOnLiveReads: true,
		Deadlines:       deadlines,
		Principal:       principal.NameField[*iamv1alpha1.IAMUser],
		AwaitsRevocation: func(_ context.Context, p *pass) bool {
			return p.Object.Status.AccessKey != nil && revocationOf(p.Object).Open() != ""
		},
	}, kind{Kind: principal.NewKind(env, iam.User, clusterName, takeOverFrom), api: env.API}, nil)
	return err
}

type kind struct {
	principal.Kind
	api client.Client
}

var _ loop.Ender[*iamv1alpha1.IAMUser, iam.Provider] = kind{}

func (k kind) Sync(ctx context.Context, p *pass) (loop.Task[iam.Provider], error) {
	t := task{pass: p, restarter: restart.New(k.api, p, p.Object.Spec.Restart)}
	t.Task, t.obstacle = principal.NewTask(principal.TargetOf(k.Kind, p))
	if t.AccessKey = p.Object.Spec.AccessKey != nil; t.obstacle == nil {
		t.secrets, t.obstacle = readSecrets(ctx, p)
	}
	if t.obstacle != nil && !t.mayRevoke() {
		return nil, t.obstacle
	}
	if p.Claim(t.Thing().String()); t.AccessKey {
		p.ClaimSecret(secretName(p.Object))
	}
	return t, nil
}

func (k kind) Teardown(ctx context.Context, p *pass) (loop.Observer[iam.Provider], error) {
	owned, err := ownedSecrets(ctx, p)
	if err != nil && !p.StandsIn { // The namespace of a stand-in may be gone or closed.
		return nil, err
	}
	return teardown{Teardown: principal.TeardownOf(k.Kind, p), pass: p, secrets: owned}, nil
}

func (k kind) End(_ context.Context, p *pass) (loop.Observer[iam.Provider], error) {
	return ending{principal.EndingOf(k.Kind, p)}, nil
}

func (kind) Ended(user *iamv1alpha1.IAMUser) {
	user.Status.AccessKey, user.Status.Rotation = nil, iamv1alpha1.KeyRotationStatus{}
}

func (kind) Abandon(ctx context.Context, p *pass) error {
	owned, err := ownedSecrets(ctx, p)
	if err == nil {
		_, err = loop.Plan{Steps: keep(p, owned)}.Apply(ctx)
	}
	return err
}

func (kind) NeedsFinalizer(*pass) bool { return true }

func secretName(user *iamv1alpha1.IAMUser) string {
	return cmp.Or(ptr.Deref(user.Spec.AccessKey, iamv1alpha1.AccessKey{}).SecretName, credential.SecretName(user.Name, "-access-key"))
}

func scheduleOf(user *iamv1alpha1.IAMUser) credential.Schedule {
	schedule := credential.Schedule{Request: user.Annotations[brokerv1alpha1.RotateAtAnnotation]}
	if spec := user.Spec.Rotation; spec != nil {
		schedule.Declared, schedule.Interval, schedule.Overlap = true, ptr.Deref(spec.Interval, metav1.Duration{}).Duration, spec.Overlap
	}
	return schedule
}

func revocationOf(user *iamv1alpha1.IAMUser) credential.Revocation {
	return credential.Revocation{
		Requested: user.Annotations[brokerv1alpha1.RevokeAtAnnotation],
		Reported:  ptr.Deref(user.Status.Revocation, iamv1alpha1.KeyRevocation{}).Request,
	}
}

// deadlines gives the metrics the next rotation. An access key does not expire.
func deadlines(user *iamv1alpha1.IAMUser) (due, expiry time.Time) {
	status := user.Status.Rotation
	return scheduleOf(user).Due(status.Next, status.OverlapEnds, status.Request), time.Time{}
}

// Access describes an IAMUser to `credkeel status` and `doctor`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	user := object.(*iamv1alpha1.IAMUser)
	name, rights := principal.NameOf(user), principal.Rights(iam.User, user)
	if user.Spec.AccessKey != nil {
		id := ptr.Deref(user.Status.AccessKey, iamv1alpha1.AccessKeyStatus{}).ID
		rights = append(rights, grant.Right{Subject: name, Access: "access-key", Resource: id, Detail: "in Secret " + secretName(user)})
	}
	for _, id := range user.Status.ForeignAccessKeys {
		rights = append(rights, grant.Right{Subject: name, Access: "access-key", Resource: id, Detail: "not made by Credkeel"})
	}
	return rights, user.Spec.Restart
}
