package secretfanout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	originalSuffix = "-original"
	// madeForAnnotation on the original names the spec that it was made for. One from an earlier
	// spec is never copied: that spec may have had other values, for other namespaces.
	madeForAnnotation = "secrets.credkeel.io/made-for"
)

func originalName(f *fanout) string { return f.Name + originalSuffix }

func copyName(f *fanout) string { return cmp.Or(f.Spec.Secret.Name, f.Name) }

// madeFor returns a digest of the part of the spec that says who gets what.
func madeFor(f *fanout) string {
	spec := f.Spec
	spec.SyncSpec = corev1alpha1.SyncSpec{BackendRef: spec.BackendRef}
	encoded, _ := json.Marshal(spec) // It came from JSON.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// definitionOf returns the definition of the original, which shares memory with the fanout. It lacks
// the copies' labels and annotations, which may have other controllers act on a Secret.
func definitionOf(f *fanout) *secretsv1alpha1.SecretDefinition {
	from := &f.Spec.Secret
	return &secretsv1alpha1.SecretDefinition{
		ObjectMeta: f.ObjectMeta,
		Spec: secretsv1alpha1.SecretDefinitionSpec{
			SyncSpec:      f.Spec.SyncSpec,
			Name:          originalName(f),
			Type:          from.Type,
			KeysMap:       from.KeysMap,
			DataFrom:      from.DataFrom,
			Generate:      from.Generate,
			RegistryToken: from.RegistryToken,
			Template:      from.Template,
			Labels:        map[string]secretsv1alpha1.LabelValue{},
			Annotations:   map[string]string{madeForAnnotation: madeFor(f)},
		},
		Status: secretsv1alpha1.SecretDefinitionStatus{
			SyncStatus: f.Status.SyncStatus,
			RenewAt:    f.Status.RenewAt,
			ExpiresAt:  f.Status.ExpiresAt,
			Rotation:   f.Status.Rotation,
		},
	}
}

// copyOf returns what each copy should be, but for the type and the data, which are the original's.
func copyOf(f *fanout) (secret.Want, error) {
	if limit := validation.DNS1123SubdomainMaxLength - len(originalSuffix); len(f.Name) > limit {
		return secret.Want{}, invalid("the name is too long for its Secret <name>%s; keep it to %d characters", originalSuffix, limit)
	}
	from := &f.Spec.Secret
	spec, err := content.Parse(&secretsv1alpha1.SecretDefinition{ObjectMeta: f.ObjectMeta, Spec: secretsv1alpha1.SecretDefinitionSpec{
		SyncSpec: f.Spec.SyncSpec, Name: from.Name, Labels: from.Labels, Annotations: from.Annotations, Immutable: from.Immutable,
	}}, store.Naming{})
	if err != nil {
		return secret.Want{}, err
	}
	return spec.Secret, nil
}

// readOriginal returns nil unless the original is the fanout's, and was made for its present spec.
func (t *task) readOriginal(ctx context.Context) (*corev1.Secret, error) {
	f := t.pass.Object
	original, err := t.pass.Secrets.GetOwnable(ctx, originalName(f))
	if err != nil || !t.pass.Owner.Owns(original) || original.Annotations[madeForAnnotation] != madeFor(f) {
		return nil, err
	}
	original.Data = t.copies.Share(original.Data)
	return original, nil
}

// reportOriginal takes over what the definition's report has said of issued and generated values.
func (t *task) reportOriginal() {
	from, to := &t.view.Object.Status, &t.pass.Object.Status
	to.RenewAt, to.ExpiresAt, to.Rotation = from.RenewAt, from.ExpiresAt, from.Rotation
}
