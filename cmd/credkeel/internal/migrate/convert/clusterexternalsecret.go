package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// ParentAnnotation names the ClusterExternalSecret that made an ExternalSecret, once a hand-over has removed the owner reference.
const ParentAnnotation = "credkeel.io/made-by"

// clusterExternalSecretSpec is as much of a ClusterExternalSecret as can be carried over.
type clusterExternalSecretSpec struct {
	Spec        externalSecretSpec     `json:"externalSecretSpec"`
	Name        string                 `json:"externalSecretName"`
	Metadata    externalMetadata       `json:"externalSecretMetadata"`
	Selector    *metav1.LabelSelector  `json:"namespaceSelector"`
	Selectors   []metav1.LabelSelector `json:"namespaceSelectors"`
	Namespaces  []string               `json:"namespaces"`
	RefreshTime json.RawMessage        `json:"refreshTime"`
}

func (c *converter) clusterExternalSecret(item *Item) (client.Object, error) {
	var old clusterExternalSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	if err := old.Spec.sameEverywhere(); err != nil {
		return nil, err
	}
	// A fanout has no whenMissing, so it must not drop the keys of missing secrets either.
	deletes := cmp.Or(old.Spec.Target.DeletionPolicy, "Retain") != "Retain"
	old.Spec.Target.DeletionPolicy = ""
	spec, err := c.externalSpec(item, old.Spec)
	switch {
	case err != nil:
		return nil, err
	case len(spec.Generate) > 0:
		return nil, errors.New("each namespace has generated values of its own, and a SecretFanout gives all the same; give each an ExternalSecret")
	case spec.Dynamic != nil || spec.Certificate != nil:
		return nil, errors.New("each namespace has credentials of its own issued, which a SecretFanout does not do; give each an ExternalSecret")
	case spec.Ownership != "":
		return nil, unsupported("creationPolicy", old.Spec.Target.CreationPolicy, "a SecretFanout owns the whole of its Secrets")
	case spec.RefreshPolicy != "":
		return nil, errors.New("it is not refreshed, and a SecretFanout always is; give it an interval, and pin a version if need be")
	}
	if deletes {
		item.Notes = slices.Insert(item.Notes, 0, "the Secrets now keep their content when the secret is deleted from "+storeName(item))
	}
	if old.Spec.Target.Template == nil {
		setMetadata(&spec, old.Metadata.Labels, old.Metadata.Annotations)
	}
	fanout := &secretsv1alpha1.SecretFanout{TypeMeta: typeMeta(secretsv1alpha1.GroupVersion, "SecretFanout"), ObjectMeta: item.meta()}
	fanout.Namespace, fanout.Spec.SyncSpec = c.OperatorNamespace, spec.SyncSpec
	fanout.Spec.Secret = secretsv1alpha1.FanoutSecret{
		Name: cmp.Or(spec.Name, old.Name), Type: spec.Type, KeysMap: spec.KeysMap, DataFrom: spec.DataFrom, RegistryToken: spec.RegistryToken,
		Template: spec.Template, Labels: spec.Labels, Annotations: spec.Annotations, Immutable: spec.Immutable,
	}
	if err := old.audience(&fanout.Spec); err != nil {
		return nil, err
	}
	item.note("it is a SecretFanout, so it must be applied to namespace %s", c.OperatorNamespace)
	if item.Store != nil {
		noteReader(item, item.Store.Object.(*corev1alpha1.Backend))
	}
	return spelledLike(secretsv1alpha1.ValueFormatExternalSecrets, fanout), nil
}

// noteReader says what follows from reading once, as the operator's namespace.
func noteReader(item *Item, backend *corev1alpha1.Backend) {
	if !slices.ContainsFunc(backend.Spec.Grants, func(grant corev1alpha1.Grant) bool { return slices.Contains(grant.Namespaces, "*") }) {
		item.note("every namespace that it selects gets the Secret, also one that the conditions of %s keep out", item.Store)
	}
	if vault := backend.Spec.Vault; vault != nil {
		if jwt := cmp.Or(vault.Auth.Kubernetes, vault.Auth.JWT); jwt != nil && jwt.ServiceAccountName != "" {
			item.note("it logs in once, as ServiceAccount %q of namespace %s; bind Vault's role %q to that", jwt.ServiceAccountName, backend.Namespace, jwt.Role)
		}
	} else if account := backendtype.Of(&backend.Spec).Tenant.ServiceAccountName; account != "" {
		item.note("it logs in once, as ServiceAccount %q of namespace %s; let the cloud trust that", account, backend.Namespace)
	}
}

// sameEverywhere fails if the spec refers to something of each namespace.
func (old externalSecretSpec) sameEverywhere() error {
	var refs []sourceRef
	for _, entry := range old.Data {
		refs = append(refs, entry.SourceRef)
	}
	for _, entry := range old.DataFrom {
		refs = append(refs, entry.SourceRef)
	}
	for _, ref := range refs {
		store := cmp.Or(ref.StoreRef, old.StoreRef)
		kind, name := cmp.Or(store.Kind, "SecretStore"), store.Name
		if ref.GeneratorRef != nil {
			kind, name = ref.GeneratorRef.Kind, ref.GeneratorRef.Name
		}
		if kind != "ClusterSecretStore" && kind != clusterGenerator {
			return fmt.Errorf("it uses the %s %q of each namespace, and a SecretFanout reads once for all; use a ClusterSecretStore or ClusterGenerator", kind, name)
		}
	}
	if t := old.Target.Template; t != nil && len(t.TemplateFrom) > 0 {
		return errors.New("it takes templates from each namespace, and a SecretFanout renders once for all; move them to template.data")
	}
	return nil
}

// audience carries over a union of names and selectors, if one list or one selector can say it.
func (old clusterExternalSecretSpec) audience(spec *secretsv1alpha1.SecretFanoutSpec) error {
	selectors := slices.Clone(old.Selectors)
	if old.Selector != nil {
		selectors = append(selectors, *old.Selector)
	}
	for _, name := range old.Namespaces {
		selectors = append(selectors, metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}})
	}
	values := map[string][]string{}
	for _, selector := range selectors {
		if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			spec.Namespaces = corev1alpha1.Patterns{"*"}
			return nil
		}
		key, some := oneLabel(selector)
		values[key] = append(values[key], some...)
	}
	keys := slices.Collect(maps.Keys(values))
	switch {
	case len(selectors) == 0:
		return errors.New("it selects no namespace")
	case len(keys) == 1 && keys[0] == corev1.LabelMetadataName:
		spec.Namespaces = slices.Compact(slices.Sorted(slices.Values(values[keys[0]])))
	case len(selectors) == 1:
		spec.NamespaceSelector = &selectors[0]
	case len(keys) == 1 && keys[0] != "":
		spec.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: keys[0], Operator: metav1.LabelSelectorOpIn, Values: values[keys[0]]},
		}}
	default:
		return errors.New("it selects namespaces in several ways, and a SecretFanout in one; give them a label in common")
	}
	return nil
}

// oneLabel returns the label and the values that a selector asks for, if it asks for no more.
func oneLabel(selector metav1.LabelSelector) (key string, values []string) {
	if len(selector.MatchLabels)+len(selector.MatchExpressions) != 1 {
		return "", nil
	}
	for key, value := range selector.MatchLabels {
		return key, []string{value}
	}
	if only := selector.MatchExpressions[0]; only.Operator == metav1.LabelSelectorOpIn {
		return only.Key, only.Values
	}
	return "", nil
}

// Parent returns the name of the ClusterExternalSecret that made an item, or "".
func (i *Item) Parent() string {
	if i.Kind.Group != externalSecretsGroup || i.Kind.Kind != "ExternalSecret" {
		return ""
	}
	if controller := metav1.GetControllerOf(&i.Meta); controller != nil && controller.Kind == "ClusterExternalSecret" {
		return controller.Name
	}
	return i.Meta.Annotations[ParentAnnotation]
}

// foldChildren makes the ExternalSecrets that a ClusterExternalSecret made share its fate.
func (c *converter) foldChildren() {
	parents := map[string]*Item{}
	for _, item := range c.items {
		if !item.Source.Children.Empty() {
			parents[item.Meta.Name] = item
		}
	}
	for _, item := range c.items {
		switch parent := parents[item.Parent()]; {
		case parent == nil || item.Parent() == "":
		case parent.Object != nil:
			item.Into = parent
		default:
			item.Problem = fmt.Errorf("%s stays", parent)
		}
	}
}
