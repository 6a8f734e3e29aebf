package dropin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/store"
)

// +kubebuilder:rbac:groups=secrets-manager.tuenti.io,resources=secretdefinitions,verbs=get;list;watch;patch,roleName=drop-in-secretdefinition
// +kubebuilder:rbac:groups=secrets-manager.tuenti.io,resources=secretdefinitions/status,verbs=update,roleName=drop-in-secretdefinition

const (
	// lastUpdateAnnotation marks secrets-manager's Secrets also where a definition's own
	// managed-by label, such as Helm's, has replaced its label.
	lastUpdateAnnotation = "secrets-manager.tuenti.io/lastUpdateTime"

	maxKeys = 1024
)

type (
	definition     = *secretsv1alpha1.SecretDefinition
	definitionPass = loop.Pass[definition]
	definitionKind struct {
		loop.Kind[definition, store.Provider]
	}
)

// SecretDefinition serves secrets-manager's kind.
func SecretDefinition() *loop.DropIn[definition, store.Provider] {
	return &loop.DropIn[definition, store.Provider]{
		Storage: loop.Storage[definition]{
			New:  func() client.Object { return &secretsmanager.SecretDefinition{} },
			View: viewDefinition,
			WithStatus: func(stored client.Object, view definition) client.Object {
				update := *stored.(*secretsmanager.SecretDefinition)
				update.Status.SyncStatus = view.Status.SyncStatus
				return &update
			},
			Finalizer:   secretsmanager.Finalizer,
			HowToRetain: "remove its finalizer",
		},
		Wrap: func(kind loop.Kind[definition, store.Provider]) loop.Kind[definition, store.Provider] {
			return definitionKind{kind}
		},
	}
}

func viewDefinition(stored client.Object) definition {
	original := stored.(*secretsmanager.SecretDefinition)
	view := &secretsv1alpha1.SecretDefinition{ObjectMeta: original.ObjectMeta, Spec: original.Convert(false)}
	view.Status.SyncStatus = original.Status.SyncStatus
	view.Spec.Labels = map[string]secretsv1alpha1.LabelValue{secretsmanager.ManagedByLabel: secretsmanager.ManagedByValue}
	for key, value := range original.Labels {
		view.Spec.Labels[key] = secretsv1alpha1.LabelValue(value)
	}
	return view
}

func (k definitionKind) Sync(ctx context.Context, pass *definitionPass) (loop.Task[store.Provider], error) {
	spec := &pass.Object.Spec
	if err := checkDefinition(spec); err != nil {
		return nil, err
	}
	// Only now is it known which store this is.
	if pass.Backend.Spec.AzureKeyVault != nil {
		for name, from := range spec.KeysMap {
			from.Key = ""
			spec.KeysMap[name] = from
		}
	}
	// As under secrets-manager, the Secret has no owner reference, and stays when spec.name changes.
	spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain
	if slices.Contains(pass.Object.Finalizers, secretsmanager.Finalizer) {
		pass.Owner.Inherits = leftBySecretsManager
	}
	return k.Kind.Sync(ctx, pass)
}

// Teardown deletes the Secret, also one that has yet to be taken over. This kind has no leases.
func (definitionKind) Teardown(ctx context.Context, pass *definitionPass) (loop.Observer[store.Provider], error) {
	name := pass.Object.Spec.Name
	if !objectName.MatchString(name) {
		return nil, nil
	}
	target, err := pass.Secrets.GetOwnable(ctx, name)
	if err != nil || target == nil || !pass.Owner.Owns(target) && !leftBySecretsManager(target) {
		return nil, err
	}
	step := loop.SecretStep(pass.Secrets, secret.Delete(target))
	step.Removes = fmt.Sprintf("Secret %q", target.Namespace+"/"+target.Name)
	return loop.InKubernetes[store.Provider]{Steps: []*loop.Step{&step}}, nil
}

func (definitionKind) NeedsFinalizer(*definitionPass) bool { return true }

func leftBySecretsManager(s *corev1.Secret) bool {
	_, owned := s.Annotations[corev1alpha1.OwnerAnnotation]
	_, stamped := s.Annotations[lastUpdateAnnotation]
	return !owned && (stamped || s.Labels[secretsmanager.ManagedByLabel] == secretsmanager.ManagedByValue)
}

func checkDefinition(spec *secretsv1alpha1.SecretDefinitionSpec) error {
	if len(spec.KeysMap) > maxKeys {
		return invalid("spec.keysMap has %d entries; keep it to %d", len(spec.KeysMap), maxKeys)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.KeysMap)) {
		switch from := spec.KeysMap[name]; {
		case from.Encoding != "" && from.Encoding != "text" && from.Encoding != secretsv1alpha1.EncodingBase64:
			return invalid("spec.keysMap.%.80s has encoding %.80q; write text or base64", name, from.Encoding)
		case len(from.Path) > 1024 || len(from.Key) > 512:
			return invalid("spec.keysMap.%.80s is too long; keep a path to 1024 characters and a key to 512", name)
		}
	}
	return checkObjectName("spec.name", spec.Name)
}
