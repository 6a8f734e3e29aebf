// Package secretdefinition keeps Secrets equal to values in a secret store.
//
// For a plain definition, read kind.go (the wiring), task.go (the grant and the reads), secret.go (the
// plan and status) and writer.go (the steps). Package content works out the Secret's data, and package
// generate draws its random values. refresh.go and missing.go hold refreshPolicy and whenMissing, and
// deletion.go what a deleted definition leaves or takes along. ending.go is for an expiry or a revocation,
// and offered.go is this cluster as a store.
//
// With dynamic, certificate or registryToken, some values are issued and cannot be read again, so package ledger
// keeps a record of them. The files named issued_* are about only that. Read them in this order:
//
//	issued_order.go     checks what is ordered against the Backend and its grant
//	issued_static.go    reads a static role, which needs no record
//	issued_observe.go   finds out which credentials the Secret holds
//	issued_plan.go      decides whether they are kept, renewed, replaced or revoked
//	issued_steps.go     carries that out
//	issued_answer.go    has the store issue, and keeps its answer until the Secret has it
//	issued_registry.go  gives a registry token the shape of such an answer
//	issued_status.go    reports, and times the next pass
//	issued_requests.go  reads the annotations rotate-at and revoke-at, which are called requests
//	issued_cleanup.go   revokes a deleted definition's leases, and deletes old records
package secretdefinition

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/templatefrom"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
	"github.com/credkeel/credkeel/providers/store"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretdefinitions,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretdefinitions/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete

// Setup runs the SecretDefinition reconciler, for the kind of dropIn unless that is nil.
func Setup(env *loop.Env, dropIn *loop.DropIn[*secretsv1alpha1.SecretDefinition, store.Provider]) error {
	k, err := newKind(env)
	if err != nil {
		return err
	}
	l, err := loop.Add(env, loop.Config[*secretsv1alpha1.SecretDefinition]{
		New:                       func() *secretsv1alpha1.SecretDefinition { return &secretsv1alpha1.SecretDefinition{} },
		ServedAs:                  corev1alpha1.KindSecretDefinition,
		NeedsNoBackend:            NeedsNoBackend,
		Release:                   Release,
		Deadlines:                 deadlines,
		LeavesSecretsToKubernetes: true,
		AwaitsRevocation:          k.awaitsRevocation,
	}, k, dropIn)
	// Only Credkeel's own kind has leases to sweep up after.
	if err != nil || dropIn != nil {
		return err
	}
	k.wake = l.Wake
	if err := env.Scope.Watch(&secretsv1alpha1.SecretDefinition{}, scope.Tenants, k.firstSeen.changed); err != nil {
		return err
	}
	return env.Run(manager.RunnableFunc(k.sweep))
}

// New returns what syncs definitions, for a loop that views other objects as such. wake reconciles one of those.
func New(env *loop.Env, wake func(queue.Key)) (loop.Kind[*secretsv1alpha1.SecretDefinition, store.Provider], error) {
	k, err := newKind(env)
	k.wake = wake
	return k, err
}

func newKind(env *loop.Env) (k *kind, err error) {
	k = &kind{env: env, ledger: ledger.Store{API: env.API, Namespace: env.Scope.OperatorNamespace()}}
	k.answers.arrived, k.answers.awaited = map[client.ObjectKey]*answer{}, map[client.ObjectKey]bool{}
	k.firstSeen.requests = map[client.ObjectKey]ledger.Requests{}
	k.templates, err = templatefrom.New(env)
	return k, err
}

// NeedsNoBackend reports whether all of a definition's values come from the cluster. One that has
// nothing but template.data stays under the default Backend's mode and grants, which may be holding it back.
func NeedsNoBackend(definition *secretsv1alpha1.SecretDefinition) bool {
	spec := &definition.Spec
	usesStore := len(spec.KeysMap) > 0 || len(spec.DataFrom) > 0 || issues(definition)
	hasOtherSource := len(spec.Generate) > 0 || spec.Template != nil && len(spec.Template.From) > 0
	return hasOtherSource && !usesStore && spec.BackendRef == nil && !leased(&definition.Status, time.Now())
}

type kind struct {
	env       *loop.Env
	templates *templatefrom.Loader
	ledger    ledger.Store
	answers   pendingAnswers
	firstSeen firstSeen
	wake      func(queue.Key)
}

type pass = loop.Pass[*secretsv1alpha1.SecretDefinition]

func (k *kind) Sync(ctx context.Context, p *pass) (loop.Task[store.Provider], error) {
	var naming store.Naming
	if p.Backend != nil {
		naming = store.NamingOf(*p.Backend.Spec)
	}
	spec, err := content.Parse(p.Object, naming)
	if err != nil {
		return nil, err
	}
	spec = k.templates.Complete(ctx, p, spec)
	if doubt := typed.Misspelling(spec.Secret.Type); doubt != "" {
		p.Warn("UnknownType", doubt)
	}
	// Only a preview stops here: the operator has leases to renew whatever is wrong with the rest.
	if p.Preview {
		if err := spec.CertainFailure(); err != nil {
			return nil, err
		}
	}
	t := newTask(k, p, spec)
	if err := cmp.Or(t.refuseOwnSecret(), t.claim()); err != nil {
		return nil, err
	}
	if spec.Order == nil {
		warnOfIdleRequests(p)
	} else if err := checkOrder(p, spec); err != nil {
		return nil, err
	}
	return t, nil
}

func leased(status *secretsv1alpha1.SecretDefinitionStatus, now time.Time) bool {
	return status.LeasedUntil != nil && now.Before(status.LeasedUntil.Time)
}

func deadlines(definition *secretsv1alpha1.SecretDefinition) (due, expiry time.Time) {
	if status := &definition.Status; status.RenewAt != nil && status.ExpiresAt != nil {
		return status.RenewAt.Time, status.ExpiresAt.Time
	}
	return time.Time{}, time.Time{}
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
