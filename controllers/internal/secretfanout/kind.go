// Package secretfanout keeps one Secret in many namespaces.
//
// A fanout is synced in two parts. Viewed as a SecretDefinition, and by that kind's own code, it
// writes one Secret in the operator's namespace: the original. Every other Secret is a copy of
// that, so nothing that a tenant can write is ever a source.
//
// Read kind.go (the wiring), original.go (the first part), selection.go (which namespaces),
// observe.go, plan.go and spread.go (the second part), and deletion.go, in that order.
package secretfanout

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition"
	"github.com/credkeel/credkeel/providers/store"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts/status,verbs=update
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts,verbs=get;list;watch;patch,namespace=credkeel-system
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts/status,verbs=update,namespace=credkeel-system
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete,namespace=credkeel-system
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch,namespace=credkeel-system

type (
	fanout = secretsv1alpha1.SecretFanout
	pass   = loop.Pass[*fanout]
)

// Setup runs the loop for SecretFanout.
func Setup(env *loop.Env) error {
	where := scope.Operator | scope.Optional
	// Telling those in other namespaces that they are not served is worth one watch, but not one for each.
	if env.Scope.ClusterWide() {
		where |= scope.Tenants
	}
	k := &kind{scope: env.Scope}
	l, err := loop.Add(env, loop.Config[*fanout]{
		New:                   func() *fanout { return &fanout{} },
		ServedAs:              corev1alpha1.KindSecretDefinition,
		Where:                 where,
		NeedsNoBackend:        func(f *fanout) bool { return !k.serves(f) || secretdefinition.NeedsNoBackend(definitionOf(f)) },
		TearsDownInKubernetes: true,
		Deadlines:             deadlines,
	}, k, nil)
	if err != nil {
		return err
	}
	env.Scope.OnNamespaceChange(func(string) {
		env.Scope.Each(&fanout{}, env.Scope.OperatorNamespace(), func(f client.Object) { l.Wake(client.ObjectKeyFromObject(f)) })
	})
	k.definitions, err = secretdefinition.New(env, l.Wake)
	return err
}

type kind struct {
	scope       *scope.Scope
	definitions loop.Kind[*secretsv1alpha1.SecretDefinition, store.Provider]
}

func (k *kind) serves(f *fanout) bool { return f.Namespace == k.scope.OperatorNamespace() }

func (k *kind) Sync(ctx context.Context, p *pass) (loop.Task[store.Provider], error) {
	if !k.serves(p.Object) {
		return nil, failure.New(corev1alpha1.ReasonDenied,
			"a SecretFanout is served only in the operator's namespace, %s; for a Secret in namespace %s, use a SecretDefinition",
			k.scope.OperatorNamespace(), p.Object.Namespace)
	}
	selection, err := parseSelection(&p.Object.Spec, k.scope.Namespaces, p.Warn)
	if err != nil {
		return nil, err
	}
	want, err := copyOf(p.Object)
	if err != nil {
		return nil, err
	}
	view := loop.View(p, definitionOf(p.Object))
	source, err := k.definitions.Sync(ctx, view)
	if err != nil {
		return nil, err
	}
	return &task{scope: k.scope, pass: p, view: view, source: source, selection: selection, want: want}, nil
}

// Teardown deletes the copies and the generated values. Kubernetes collects the original.
func (k *kind) Teardown(ctx context.Context, p *pass) (loop.Observer[store.Provider], error) {
	if p.Object.Spec.DeletionPolicy == corev1alpha1.DeletionPolicyRetain {
		return nil, k.Abandon(ctx, p)
	}
	return deletion{&task{scope: k.scope, pass: p, view: loop.View(p, definitionOf(p.Object))}}, nil
}

// Abandon has nothing to do for the copies, which have no owner reference.
func (k *kind) Abandon(ctx context.Context, p *pass) error {
	if !k.serves(p.Object) {
		return nil
	}
	return k.definitions.Abandon(ctx, loop.View(p, definitionOf(p.Object)))
}

// NeedsFinalizer is true because an owner reference cannot reach into another namespace.
func (k *kind) NeedsFinalizer(p *pass) bool { return k.serves(p.Object) }

func deadlines(f *fanout) (due, expiry time.Time) {
	if status := &f.Status; status.RenewAt != nil && status.ExpiresAt != nil {
		return status.RenewAt.Time, status.ExpiresAt.Time
	}
	return time.Time{}, time.Time{}
}

// Access describes a SecretFanout to `credkeel status` and `doctor`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	f := object.(*fanout)
	definition := definitionOf(f)
	definition.Spec.Name = copyName(f)
	rights, _ := secretdefinition.Access(definition)
	for _, pattern := range f.Spec.Namespaces {
		rights = append(rights, grant.Right{Subject: copyName(f), Access: "copy", Resource: pattern, Detail: "namespaces by name"})
	}
	if f.Spec.NamespaceSelector != nil {
		rights = append(rights, grant.Right{Subject: copyName(f), Access: "copy", Resource: describeSelector(f.Spec.NamespaceSelector), Detail: "namespaces by label"})
	}
	return rights, nil
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
