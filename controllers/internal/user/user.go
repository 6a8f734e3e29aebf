// Package user keeps broker users equal to User objects.
//
// A pass reads the object's Secrets (secrets.go), works out its credentials (credentials.go),
// compares them and the declared access with the broker (diff.go), and orders the writes so
// that a kill between any two of them is repaired by the next pass (plan.go). A rotation
// (rotation.go) switches to a second user (rotate.go), and keeps the first for a while (overlap.go).
// A revocation (revocation.go) that cannot be carried out locks the user meanwhile (lockout.go), and
// one that was is remembered (record.go).
package user

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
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
		AwaitsRevocation: func(user *brokerv1alpha1.User) bool { return openRequest(user) != "" },
	}, kind{api: env.API, cluster: clusterName, predecessor: takeOverFrom, last: &lastPasswords{}}, dropIn)
	return err
}

type kind struct {
	api                  client.Client
	cluster, predecessor string
	last                 *lastPasswords
}

func (k kind) Sync(ctx context.Context, pass *pass) (loop.Task[broker.Provider], error) {
	if declared := declaredAccess(pass.Object.Spec); declared.Permissions != nil {
		warnOfVHost(pass, declared)
	}
	if pass.Preview {
		warnOfLimits(pass)
	}
	t, err := k.newTask(ctx, pass)
	if err == nil {
		if pass.Claim(fmt.Sprintf("broker user %q", baseName(t.intent.name))); t.secrets.generates {
			pass.ClaimSecret(generatedName(pass.Object))
		}
	}
	if (err == nil || blocks(err)) && awaitsRevocation(ctx, pass) {
		return loop.Adapt(&lockout{pass: pass, owner: k.soleOwner(pass), task: t, refusal: err}), nil
	}
	if err != nil {
		return nil, err
	}
	return loop.Adapt(t), nil
}

// soleOwner leaves out the predecessor: a user that still carries its tag was never taken over.
func (k kind) soleOwner(pass *pass) ownership {
	return ownership{cluster: k.cluster, namespace: pass.Object.Namespace, name: pass.Object.Name}
}

func (k kind) newTask(ctx context.Context, pass *pass) (*task, error) {
	user := pass.Object
	secrets, err := readSecrets(ctx, pass)
	if err != nil {
		return nil, err
	}
	credentials, err := resolveCredentials(user, secrets)
	if err != nil {
		return nil, err
	}
	in := intent{
		owner:         ownership{cluster: k.cluster, predecessor: k.predecessor, namespace: user.Namespace, name: user.Name},
		name:          credentials.username,
		tags:          user.Spec.Tags,
		declared:      declaredAccess(user.Spec),
		adopt:         user.Spec.Adopt,
		proveAdoption: pass.DropIn(),
		server:        serverOf(pass),
		current:       user.Status.Username,
		managed:       managedAccess(user.Status.Managed),
		wasAdopted:    user.Status.Adopted,
	}
	return &task{
		pass: pass, secrets: secrets, resolved: credentials, now: time.Now(), last: k.last,
		restarter: restart.New(k.api, pass, user.Spec.Restart),
		account:   account{intent: in, pendingDisconnect: &user.Status.PendingDisconnect},
	}, nil
}

func (k kind) Teardown(ctx context.Context, pass *pass) (loop.Task[broker.Provider], error) {
	k.last.forget(pass.Object)
	secrets, err := ownedSecrets(ctx, pass)
	if err != nil {
		return nil, err
	}
	return loop.Adapt(&teardown{pass: pass, owner: k.soleOwner(pass), secrets: secrets}), nil
}

func (k kind) Abandon(ctx context.Context, pass *pass) error {
	k.last.forget(pass.Object)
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

// server says how far a Backend's replies may be repeated.
type server struct {
	trusted bool
}

func serverOf(pass *pass) server {
	return server{trusted: pass.Preview || pass.Backend.Pin.Scope != corev1alpha1.ScopeLocal}
}

// quote returns a name that only the server knows, in a form fit for status. A tenant's Backend
// may point anywhere, so status must not become a way to read its replies.
func (s server) quote(name string) string {
	if s.trusted {
		return name
	}
	return "(withheld)"
}

// shownName is quote for the name of one of the object's users.
func shownName(pass *pass, name string) string {
	if name == pass.Object.Status.Username {
		return name
	}
	return serverOf(pass).quote(name)
}

// step is one write, with its description.
type step struct {
	text string
	do   func(ctx context.Context, provider broker.Provider) error
}

func (s step) String() string { return s.text }

func brokerStep(text string, change broker.Change) step {
	return step{text, func(ctx context.Context, provider broker.Provider) error { return provider.Apply(ctx, change) }}
}
