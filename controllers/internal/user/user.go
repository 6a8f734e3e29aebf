// Package user keeps RabbitMQ users, and the Secrets with their credentials, equal to User objects.
//
// When a User or one of its Secrets changes, or a drift check falls due, package loop calls Sync,
// Authorize, Observe and Plan, applies the steps, and calls the plan's Report. The files follow
// that order:
//
//  1. user.go: Sync builds the task.
//  2. secrets.go: which Secrets a User has, and what the generated one holds.
//  3. credentials.go: the username and password, derived from those Secrets. Read package
//     credential before it.
//  4. revoked.go: the record of revoked passwords.
//  5. observe.go: Authorize checks the grant, and Observe reads the broker.
//  6. diff.go: how one broker user differs from what is wanted.
//  7. writer.go: the steps that remove that difference.
//  8. plan.go: Plan puts all steps in order.
//  9. slots.go: the steps of a rotation and of a lock. credential.Decide decides when to rotate.
//  10. status.go: what the User reports afterwards.
//
// A deleted User takes teardown.go in place of 3 to 10, and one whose access ends takes end.go.
// The other files are for looking things up: access in the spec (declared.go), the safe order of
// its changes (access.go), exchanges that do not exist yet (exchanges.go), how a broker user is
// closed (closed.go), a password that only the broker knows (kept.go), and mistakes in a spec (checks.go).
package user

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/providers/broker"
)

// +kubebuilder:rbac:groups=broker.credkeel.io,resources=users,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=broker.credkeel.io,resources=users/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=rabbitmq.com,resources=rabbitmqclusters,verbs=get
// +kubebuilder:rbac:groups="",resources=services,verbs=get
// +kubebuilder:rbac:groups=rabbitmq.com,resources=rabbitmqclusters,verbs=get,namespace=credkeel-system
// +kubebuilder:rbac:groups="",resources=services,verbs=get,namespace=credkeel-system

type pass = loop.Pass[*brokerv1alpha1.User]

// Setup adds the User reconciler, for the kind of dropIn unless that is nil. It takes over the users of the cluster named takeOverFrom, if any.
func Setup(env *loop.Env, clusterName, takeOverFrom string, dropIn *loop.DropIn[*brokerv1alpha1.User, broker.Provider]) error {
	_, err := loop.Add(env, loop.Config[*brokerv1alpha1.User]{
		New:              func() *brokerv1alpha1.User { return &brokerv1alpha1.User{} },
		ServedAs:         corev1alpha1.KindUser,
		StaysWithSystem:  true,
		ActsOnLiveReads:  true,
		Deadlines:        deadlines,
		AwaitsRevocation: revocationWaits,
		WaitsFor:         waitsFor,
	}, kind{api: env.API, cluster: clusterName, predecessor: takeOverFrom, lastPasswords: &sync.Map{}}, dropIn)
	return err
}

func waitsFor(user *brokerv1alpha1.User, thing loop.Thing) bool {
	name := brokerv1alpha1.Name(thing.Name)
	return thing.What == loop.VHost && (slices.ContainsFunc(user.Spec.Permissions, func(p brokerv1alpha1.Permission) bool { return p.VHost == name }) ||
		slices.ContainsFunc(user.Spec.TopicPermissions, func(p brokerv1alpha1.TopicPermission) bool { return p.VHost == name }))
}

type kind struct {
	api                  client.Client
	cluster, predecessor string
	// lastPasswords holds, by UID, the salted hash of the password that each User last put in
	// service. When a Secret and the broker disagree, that tells which of them has changed.
	lastPasswords *sync.Map
}

func (k kind) Sync(ctx context.Context, pass *pass) (loop.Task[broker.Provider], error) {
	user := pass.Object
	t := task{
		pass: pass, user: user, owner: k.ownership(user), declared: declaredAccess(user.Spec),
		restarter: restart.New(k.api, pass, user.Spec.Restart), lastPasswords: k.lastPasswords,
	}
	warnOfSpec(pass, t.declared)

	var err error
	if t.secrets, err = readSecrets(ctx, pass); err == nil {
		t.credentials, err = resolveCredentials(user, t.secrets)
	}
	if err == nil && pass.Preview {
		pass.Claim(fmt.Sprintf("broker user %q", baseName(t.credentials.username)))
		if t.secrets.generates {
			pass.ClaimSecret(generatedName(user))
		}
	}
	// A leaked password must stop working even if the User cannot be synced.
	if (err == nil || isObstacle(err)) && mustRevoke(ctx, pass) {
		t.mustRevoke, t.obstacle, err = true, err, nil
	}
	return &t, err
}

func (k kind) Teardown(ctx context.Context, pass *pass) (loop.Observer[broker.Provider], error) {
	k.lastPasswords.Delete(pass.Object.UID)
	secrets, err := ownedSecrets(ctx, pass)
	if err != nil && !pass.StandsIn { // The namespace of a stand-in may be gone, or closed to the operator.
		return nil, err
	}
	return teardown{pass: pass, owner: k.ownership(pass.Object), secrets: secrets}, nil
}

func (k kind) Abandon(ctx context.Context, pass *pass) error {
	k.lastPasswords.Delete(pass.Object.UID)
	secrets, err := ownedSecrets(ctx, pass)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if write := pass.Owner.Keep(secret); write != nil {
			if err := pass.Secrets.Apply(ctx, write); err != nil {
				return err
			}
		}
	}
	return nil
}

func (kind) NeedsFinalizer(*pass) bool { return true }

func (k kind) ownership(user *brokerv1alpha1.User) ownertag.Owner {
	return ownertag.Owner{Cluster: k.cluster, Predecessor: k.predecessor, Namespace: user.Namespace, Name: user.Name}
}
