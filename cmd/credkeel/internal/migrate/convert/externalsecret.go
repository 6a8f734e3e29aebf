package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// externalSecretSpec is as much of an ExternalSecret, in v1beta1 or v1, as can be carried over.
type externalSecretSpec struct {
	StoreRef struct {
		Name string `json:"name"`
		Kind string `json:"kind"`
	} `json:"secretStoreRef"`
	RefreshPolicy   string `json:"refreshPolicy"`
	RefreshInterval string `json:"refreshInterval"`
	Target          struct {
		Name           string            `json:"name"`
		CreationPolicy string            `json:"creationPolicy"`
		DeletionPolicy string            `json:"deletionPolicy"`
		Immutable      bool              `json:"immutable"`
		Template       *externalTemplate `json:"template"`
	} `json:"target"`
	Data []struct {
		SecretKey string    `json:"secretKey"`
		RemoteRef remoteRef `json:"remoteRef"`
	} `json:"data"`
	DataFrom []struct {
		Extract remoteRef `json:"extract"`
		Rewrite []rewrite `json:"rewrite"`
	} `json:"dataFrom"`
}

type externalTemplate struct {
	Type          corev1.SecretType `json:"type"`
	EngineVersion string            `json:"engineVersion"`
	MergePolicy   string            `json:"mergePolicy"`
	Data          map[string]string `json:"data"`
	Metadata      struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
}

type remoteRef struct {
	Key                string `json:"key"`
	Property           string `json:"property"`
	Version            string `json:"version"`
	MetadataPolicy     string `json:"metadataPolicy"`
	ConversionStrategy string `json:"conversionStrategy"`
	DecodingStrategy   string `json:"decodingStrategy"`
	NullBytePolicy     string `json:"nullBytePolicy"`
}

type rewrite struct {
	Regexp struct {
		Source string `json:"source"`
		Target string `json:"target"`
	} `json:"regexp"`
}

func (c *converter) externalSecret(item *Item) (client.Object, error) {
	var old externalSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	kind, namespace := cmp.Or(old.StoreRef.Kind, "SecretStore"), item.Meta.Namespace
	if kind == "ClusterSecretStore" {
		namespace = anyNamespace
	}
	store, err := c.find(item, schema.GroupKind{Group: externalSecretsGroup, Kind: kind}, namespace, old.StoreRef.Name, true)
	if err != nil {
		return nil, err
	}
	spec := secretsv1alpha1.SecretDefinitionSpec{Name: old.Target.Name}
	if spec.BackendRef, err = backendRef(item, store); err != nil {
		return nil, err
	}
	var from secretStoreSpec
	err = cmp.Or(store.decode(&from), old.lifecycle(item, &spec), old.Target.Template.convert(&spec))
	if err == nil {
		err = old.sources(from.Provider.Vault, &spec)
	}
	return spelledLike(secretsv1alpha1.ValueFormatExternalSecrets, newDefinition(item, spec)), err
}

// spelledLike has a definition write what is not a string as the old operator does. Manifests do
// not show whether the store holds any such value, or will.
func spelledLike(format string, definition *secretsv1alpha1.SecretDefinition) *secretsv1alpha1.SecretDefinition {
	metav1.SetMetaDataAnnotation(&definition.ObjectMeta, secretsv1alpha1.ValueFormatAnnotation, format)
	return definition
}

func (old externalSecretSpec) lifecycle(item *Item, spec *secretsv1alpha1.SecretDefinitionSpec) (err error) {
	switch policy := old.Target.CreationPolicy; policy {
	case "", "Owner":
		spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	case "Orphan":
		spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain
	default:
		return unsupported("creationPolicy", policy, "a SecretDefinition owns the whole of its Secret")
	}
	if policy := cmp.Or(old.RefreshPolicy, "Periodic"); policy != "Periodic" {
		return unsupported("refreshPolicy", policy, "a SecretDefinition is always refreshed")
	}
	if old.Target.Immutable {
		return errors.New("its Secret never changes, and Credkeel replaces an immutable Secret when the store does; drop target.immutable, and pin a version")
	}
	if cmp.Or(old.Target.DeletionPolicy, "Retain") != "Retain" {
		item.note("the Secret now keeps its content when the secret is deleted from Vault")
	}
	spec.RefreshInterval, err = refreshInterval(item, cmp.Or(old.RefreshInterval, "1h"))
	return err
}

func (old externalSecretSpec) sources(vault vaultProvider, spec *secretsv1alpha1.SecretDefinitionSpec) error {
	spec.KeysMap = map[string]secretsv1alpha1.KeySource{}
	for _, entry := range old.Data {
		source, key, err := entry.RemoteRef.convert(vault)
		if err != nil {
			return err
		}
		if key == "" {
			return fmt.Errorf("key %q has no property, and so is the whole secret as JSON; name one, or use dataFrom", entry.SecretKey)
		}
		spec.KeysMap[entry.SecretKey] = secretsv1alpha1.KeySource{Source: source, Key: key}
	}
	for _, entry := range old.DataFrom {
		source, key, err := entry.Extract.convert(vault)
		if err != nil {
			return err
		}
		prefix, err := prefixOf(entry.Rewrite)
		if err != nil {
			return err
		}
		spec.DataFrom = append(spec.DataFrom, secretsv1alpha1.DataSource{Source: source, Key: key, Prefix: prefix})
	}
	return nil
}

func (r remoteRef) convert(vault vaultProvider) (source secretsv1alpha1.Source, key string, err error) {
	source = secretsv1alpha1.Source{Path: vault.apiPath(r.Key), Version: r.Version}
	key = strings.ReplaceAll(r.Property, `\.`, ".")
	switch {
	case r.Key == "":
		err = errors.New("an entry has no key")
	case cmp.Or(r.MetadataPolicy, "None") != "None":
		err = unsupported("metadataPolicy", r.MetadataPolicy, "a SecretDefinition reads values only")
	case cmp.Or(r.ConversionStrategy, "Default") != "Default":
		err = unsupported("conversionStrategy", r.ConversionStrategy, "name such keys in data")
	case cmp.Or(r.NullBytePolicy, "Ignore") != "Ignore":
		err = unsupported("nullBytePolicy", r.NullBytePolicy, "values are copied as they are")
	case strings.ContainsAny(key, `#*?|@\`):
		err = unsupported("property", r.Property, "a key is a name or a dotted path, and no query")
	case r.DecodingStrategy == "Base64", r.DecodingStrategy == "Base64URL":
		source.Encoding = secretsv1alpha1.EncodingBase64
	case cmp.Or(r.DecodingStrategy, "None") != "None":
		err = unsupported("decodingStrategy", r.DecodingStrategy, "say Base64 or None")
	}
	return source, key, err
}

// prefixOf accepts the rewrites that only put something before each key.
func prefixOf(rewrites []rewrite) (prefix string, err error) {
	for _, r := range rewrites {
		target := regexp.MustCompile(`^([^$]*)\$(?:1|\{1\})$`).FindStringSubmatch(r.Regexp.Target)
		if target == nil || !regexp.MustCompile(`^\^?\(\.[*+]\)\$?$`).MatchString(r.Regexp.Source) {
			return "", unsupported("rewrite", r.Regexp.Source, "only a prefix can be added; name other keys in data")
		}
		prefix = target[1] + prefix
	}
	return prefix, nil
}

func (t *externalTemplate) convert(spec *secretsv1alpha1.SecretDefinitionSpec) error {
	if t == nil {
		return nil
	}
	if version := cmp.Or(t.EngineVersion, "v2"); version != "v2" {
		return unsupported("engineVersion", version, "move to v2 first")
	}
	for _, entries := range []map[string]string{t.Metadata.Labels, t.Metadata.Annotations} {
		for key, value := range entries {
			if strings.Contains(key+value, "{{") {
				return errors.New("its Secret's labels or annotations are templates, and Credkeel puts no secret there")
			}
		}
	}
	spec.Type = t.Type
	setMetadata(spec, t.Metadata.Labels, t.Metadata.Annotations)
	if len(t.Data) > 0 {
		spec.Template = &secretsv1alpha1.Template{Data: t.Data, IncludeInputs: new(t.MergePolicy == "Merge")}
	}
	return checkTemplates(t.Data)
}

// setMetadata gives the Secret these entries alone, and none of the definition's.
func setMetadata(spec *secretsv1alpha1.SecretDefinitionSpec, labels, annotations map[string]string) {
	spec.Labels, spec.Annotations = map[string]secretsv1alpha1.LabelValue{}, map[string]string{}
	for key, value := range labels {
		spec.Labels[key] = secretsv1alpha1.LabelValue(value)
	}
	maps.Copy(spec.Annotations, annotations)
}

func unsupported(field, value, advice string) error {
	return fmt.Errorf("%s %q cannot be carried over: %s", field, value, advice)
}
