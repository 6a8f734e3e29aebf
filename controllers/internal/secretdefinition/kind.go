// Package secretdefinition keeps Secrets equal to values in a secret store.
//
// A definition becomes a request, whose paths are checked against the grant and read. From
// there everything is pure: content works out the Secret's data, and diff the writes.
package secretdefinition

import (
	"context"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/store"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretdefinitions,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretdefinitions/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete

// Setup runs the SecretDefinition reconciler.
func Setup(env *loop.Env) error {
	_, err := loop.Add(env, loop.Config[*secretsv1alpha1.SecretDefinition]{
		New:      func() *secretsv1alpha1.SecretDefinition { return &secretsv1alpha1.SecretDefinition{} },
		ServedAs: corev1alpha1.KindSecretDefinition,
	}, kind{})
	return err
}

type (
	kind struct{}
	pass = loop.Pass[*secretsv1alpha1.SecretDefinition]
)

func (kind) Sync(_ context.Context, p *pass) (loop.Task[store.Provider], error) {
	r, err := newRequest(p.Object, store.NamingOf(*p.Backend.Spec))
	if err != nil {
		return nil, err
	}
	return &task{pass: p, request: r}, nil
}

// Teardown has nothing to do: the store is only read, and Kubernetes collects the Secret.
func (kind) Teardown(context.Context, *pass) (loop.Task[store.Provider], error) {
	return nil, nil
}

func (kind) Abandon(ctx context.Context, p *pass) error {
	// The last Secret to be written may be too new for Owned to know of.
	target, err := p.Secrets.Get(ctx, secretName(p.Object))
	if err != nil && failure.Reason(err) != corev1alpha1.ReasonDenied {
		return err
	}
	if keep := p.Owner.Keep(target); keep != nil {
		if err := p.Secrets.Apply(ctx, keep); err != nil {
			return err
		}
	}
	owned, err := p.Secrets.Owned(ctx, p.Owner)
	if err != nil {
		return err
	}
	for _, secret := range owned {
		if keep := p.Owner.Keep(secret); keep != nil {
			if err := p.Secrets.Apply(ctx, keep); err != nil {
				return err
			}
		}
	}
	return nil
}

// NeedsFinalizer is true only while a mode forbids the change that collecting the Secret would be.
func (kind) NeedsFinalizer(p *pass) bool {
	// Status stands in for a Secret that the watch has yet to report.
	return p.Mode != corev1alpha1.ModeEnforce && (p.Secrets.OwnsAny(p.Owner) || p.Object.Status.SecretName != "")
}
