package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// vaultSecretSpec is what the Vault Secrets Operator's kinds of secret have in common.
type vaultSecretSpec struct {
	AuthRef     string `json:"vaultAuthRef"`
	Namespace   string `json:"namespace"`
	Mount       string `json:"mount"`
	Destination struct {
		Name           string            `json:"name"`
		Create         bool              `json:"create"`
		Overwrite      bool              `json:"overwrite"`
		Type           corev1.SecretType `json:"type"`
		Labels         map[string]string `json:"labels"`
		Annotations    map[string]string `json:"annotations"`
		Transformation transformation    `json:"transformation"`
	} `json:"destination"`
	RestartTargets []corev1alpha1.Workload `json:"rolloutRestartTargets"`
}

type transformation struct {
	Includes   []string `json:"includes"`
	Excludes   []string `json:"excludes"`
	ExcludeRaw bool     `json:"excludeRaw"`
	Templates  map[string]struct {
		Name string `json:"name"`
		Text string `json:"text"`
	} `json:"templates"`
}

// destination returns a spec with the Secret's name, metadata and templates, and as yet no values.
func (old vaultSecretSpec) destination(item *Item) (spec secretsv1alpha1.SecretDefinitionSpec, err error) {
	to := old.Destination
	if !to.Create {
		return spec, errors.New("it writes into a Secret that something else makes, and a SecretDefinition owns its Secret; set destination.create")
	}
	spec.Name, spec.Type, spec.DeletionPolicy = to.Name, to.Type, corev1alpha1.DeletionPolicyDelete
	setMetadata(&spec, to.Labels, to.Annotations)
	if !to.Transformation.ExcludeRaw {
		item.note("the Secret loses the key _raw")
	}
	if len(to.Transformation.Templates) > 0 {
		spec.Template = &secretsv1alpha1.Template{Data: map[string]string{}, IncludeInputs: new(true)}
	}
	for key, template := range to.Transformation.Templates {
		if spec.Template.Data[key], err = unwrapSecrets(template.Text); err != nil {
			break
		}
	}
	return spec, err
}

// allOrNone carries over filters that pass every field, or only the templates' keys.
func (t transformation) allOrNone(spec *secretsv1alpha1.SecretDefinitionSpec, refusal string) error {
	exclude, err := fieldPatterns(t.Excludes)
	switch {
	case err != nil:
		return err
	case slices.Contains(exclude, "*") && spec.Template != nil:
		spec.Template.IncludeInputs = new(false)
	case len(t.Includes)+len(t.Excludes) > 0:
		return errors.New(refusal)
	}
	return nil
}

// vaultDefinition completes spec with its Backend and the workloads to restart.
func (c *converter) vaultDefinition(item *Item, old vaultSecretSpec, spec secretsv1alpha1.SecretDefinitionSpec) (_ client.Object, err error) {
	for _, target := range old.RestartTargets {
		if target.Kind = strings.TrimPrefix(target.Kind, "argo."); !slices.Contains(spec.Restart, target) {
			spec.Restart = append(spec.Restart, target)
		}
	}
	if spec.Restart != nil {
		item.note("let Credkeel restart workloads (rbac.restart), or it reports Denied")
	}
	spec.BackendRef, err = c.authFor(item, old)
	return spelledLike(secretsv1alpha1.ValueFormatVaultSecretsOperator, newDefinition(item, spec)), err
}

func (c *converter) authFor(item *Item, old vaultSecretSpec) (*corev1alpha1.BackendRef, error) {
	auth, err := c.follow(item, "VaultAuth", old.AuthRef)
	if err != nil {
		return nil, err
	}
	ref, err := backendRef(item, auth)
	if err != nil {
		return nil, err
	}
	backend, namespace := auth.Object.(*corev1alpha1.Backend), item.Meta.Namespace
	elsewhere := auth.Meta.Namespace != namespace && (old.AuthRef == "" || strings.Contains(old.AuthRef, "/"))
	switch {
	case cmp.Or(old.Namespace, backend.Spec.Vault.Namespace) != backend.Spec.Vault.Namespace:
		return nil, fmt.Errorf("it reads from another Vault namespace than %s logs in to, and a Backend has one", auth)
	case elsewhere && ref.Scope == corev1alpha1.ScopeLocal:
		return nil, fmt.Errorf("%s logs in with a Secret of each namespace; give this one a VaultAuth of its own", auth)
	case elsewhere && old.AuthRef == "" && namespace == "":
		return nil, fmt.Errorf("the grant for %s must name this namespace; set metadata.namespace", auth)
	case elsewhere && old.AuthRef == "":
		// The default is open to every namespace, and stays so for those that use it.
		if granted := &backend.Spec.Grants[0].Namespaces; !slices.Contains(*granted, namespace) {
			*granted = append(*granted, namespace)
			if c.Check(backend) != nil {
				*granted = corev1alpha1.Patterns{"*"}
			}
		}
	}
	return ref, nil
}
