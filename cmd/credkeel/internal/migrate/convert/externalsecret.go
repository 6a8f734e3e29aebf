package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// externalSecretSpec is as much of an ExternalSecret, in v1beta1 or v1, as can be carried over.
type externalSecretSpec struct {
	StoreRef        storeRef `json:"secretStoreRef"`
	RefreshPolicy   string   `json:"refreshPolicy"`
	RefreshInterval duration `json:"refreshInterval"`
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
		SourceRef sourceRef `json:"sourceRef"`
	} `json:"data"`
	DataFrom []dataFrom `json:"dataFrom"`
}

// A duration is an interval as it was written. Empty means External Secrets' default.
type duration string

func (d duration) never() bool {
	interval, err := time.ParseDuration(string(d))
	return err == nil && interval <= 0
}

func (d duration) convert(item *Item) (*metav1.Duration, error) {
	return refreshInterval(item, cmp.Or(string(d), "1h"))
}

type storeRef struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

type sourceRef struct {
	StoreRef     storeRef      `json:"storeRef"`
	GeneratorRef *generatorRef `json:"generatorRef"`
}

// An externalConversion is the work on one ExternalSecret's spec.
type externalConversion struct {
	*converter

	item *Item
	old  externalSecretSpec
	spec secretsv1alpha1.SecretDefinitionSpec
	// templates holds the text of the old templates by key, as far as it is known.
	templates map[string]string
	inputs    inputs
}

func (c *converter) externalSecret(item *Item) (client.Object, error) {
	var old externalSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	spec, err := c.externalSpec(item, old)
	return spelledLike(secretsv1alpha1.ValueFormatExternalSecrets, newDefinition(item, spec)), err
}

func (c *converter) externalSpec(item *Item, old externalSecretSpec) (secretsv1alpha1.SecretDefinitionSpec, error) {
	e := &externalConversion{converter: c, item: item, old: old, spec: secretsv1alpha1.SecretDefinitionSpec{Name: old.Target.Name}}
	for _, step := range []func() error{e.template, e.keysMap, e.dataFrom, e.ownership, e.refresh, e.whenMissing, e.noteOffers} {
		if err := step(); err != nil {
			return e.spec, err
		}
	}
	if len(old.Data)+len(old.DataFrom) == 0 && old.StoreRef.Name != "" {
		if _, err := e.store(sourceRef{}); err != nil {
			return e.spec, err
		}
	}
	if len(item.Live) > 0 && c.Offline {
		item.note("to keep what is in use under %s, hand over with --cluster --apply before you apply this, which copies it to Secret %q; "+
			`or make that Secret yourself, with the annotation %s: "true". Otherwise Credkeel draws anew`,
			keysNamed(slices.Sorted(maps.Keys(e.spec.Generate))), secretsv1alpha1.GeneratedSecretName(item.Meta.Name), corev1alpha1.AdoptAnnotation)
	}
	err := e.inputs.apply(item, &e.spec)
	return e.spec, err
}

// spelledLike has an object write what is not a string as the old operator does. Manifests do
// not show whether the store holds any such value, or will.
func spelledLike(format string, object client.Object) client.Object {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[secretsv1alpha1.ValueFormatAnnotation] = format
	object.SetAnnotations(annotations)
	return object
}

// findStore returns the SecretStore or ClusterSecretStore that item means.
func (c *converter) findStore(item *Item, ref storeRef) (*Item, error) {
	if ref.Name == "" {
		return nil, errors.New("it names no store")
	}
	kind, namespace := schema.GroupKind{Group: externalSecretsGroup, Kind: cmp.Or(ref.Kind, "SecretStore")}, item.Meta.Namespace
	if sourceOf(kind).ClusterWide {
		namespace = anyNamespace
	}
	return c.find(item, kind, namespace, ref.Name, true)
}

// store makes the spec read from the store of an entry, and returns its settings.
func (e *externalConversion) store(ref sourceRef) (provider, error) {
	store, err := e.findStore(e.item, cmp.Or(ref.StoreRef, e.old.StoreRef))
	if err == nil {
		err = e.use(store)
	}
	if err != nil {
		return nil, err
	}
	return providerOf(store)
}

// use gives the spec the Backend of a store or generator. Two local ones with the same server and login count as one.
func (e *externalConversion) use(store *Item) (err error) {
	first := e.item.Store
	if e.spec.BackendRef, err = backendRef(e.item, store); err != nil || first == nil || first == store {
		return err
	}
	if one, other := first.Object.(*corev1alpha1.Backend).Spec, store.Object.(*corev1alpha1.Backend).Spec; one.Grants != nil || !equality.Semantic.DeepEqual(one, other) {
		return fmt.Errorf("it reads from both %s and %s, and its successor has one Backend; split it in two", first, store)
	}
	return nil
}

func (e *externalConversion) ownership() error {
	switch policy := e.old.Target.CreationPolicy; policy {
	case "", "Owner":
		e.spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	case "Orphan":
		e.spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain
	case "Merge", "CreateOrMerge":
		if e.old.Target.Immutable {
			return errors.New("it makes a Secret immutable that it shares with others; drop target.immutable")
		}
		e.spec.Ownership, e.spec.DeletionPolicy, e.spec.Type = secretsv1alpha1.OwnershipKeys, corev1alpha1.DeletionPolicyRetain, ""
		if len(e.spec.Labels)+len(e.spec.Annotations) > 0 {
			e.item.note("the labels and annotations of the Secret that it shares are no longer kept up")
		}
		e.spec.Labels, e.spec.Annotations = nil, nil
		e.item.note(`Secret %q must exist, with the annotation %s: "true"; a hand-over sets that and passes on the keys, and the Secret's manifest needs it too`,
			cmp.Or(e.spec.Name, e.item.Meta.Name), secretsv1alpha1.MergeAnnotation)
	default:
		return unsupported("creationPolicy", policy, "a SecretDefinition always writes a Secret")
	}
	return nil
}

func (e *externalConversion) issued() bool {
	return e.spec.Dynamic != nil || e.spec.Certificate != nil || e.spec.RegistryToken != nil
}

func (e *externalConversion) refresh() (err error) {
	policy := secretsv1alpha1.RefreshPolicy(e.old.RefreshPolicy)
	switch {
	case policy == "CreatedOnce", e.old.Target.Immutable:
		policy = secretsv1alpha1.RefreshOnce
	case policy == secretsv1alpha1.RefreshOnChange:
	case policy != "" && policy != secretsv1alpha1.RefreshPeriodic:
		return unsupported("refreshPolicy", e.old.RefreshPolicy, "say Periodic, OnChange or CreatedOnce")
	case e.old.RefreshInterval.never():
		policy = secretsv1alpha1.RefreshOnce
	default:
		policy = ""
	}
	e.spec.Immutable = e.old.Target.Immutable
	reads := len(e.spec.KeysMap)+len(e.spec.DataFrom) > 0
	switch {
	case policy == "":
		if len(e.spec.Generate) > 0 {
			e.item.note("its generated values are no longer drawn anew at each refresh, but only on %s", secretsv1alpha1.RotateAtAnnotation)
		}
		e.spec.RefreshInterval, err = e.old.RefreshInterval.convert(e.item)
	case e.issued():
		e.item.note("it was not refreshed, and is now: what is issued is replaced before it ends")
	case reads || len(e.spec.Generate) == 0:
		// Values that are only generated are drawn once under any policy.
		e.spec.RefreshPolicy = policy
	}
	return err
}

// whenMissing carries over deletionPolicy, under which External Secrets drops the keys of a secret that is gone.
func (e *externalConversion) whenMissing() error {
	policy := cmp.Or(e.old.Target.DeletionPolicy, "Retain")
	switch {
	case policy != "Retain" && policy != "Delete" && policy != "Merge":
		return unsupported("deletionPolicy", policy, "say Retain, Delete or Merge")
	case policy == "Retain", len(e.spec.KeysMap)+len(e.spec.DataFrom) == 0:
		return nil
	case policy == "Merge", e.issued(), len(e.spec.Generate) > 0, e.spec.RefreshPolicy == secretsv1alpha1.RefreshOnce:
	case slices.ContainsFunc(e.spec.DataFrom, func(from secretsv1alpha1.DataSource) bool { return from.Find != nil }):
		e.item.note("the Secret is now emptied, and not deleted, when nothing is found")
	default:
		e.spec.WhenMissing = secretsv1alpha1.WhenMissingDelete
	}
	fields := false
	for key, source := range e.spec.KeysMap {
		source.Optional, fields = true, fields || source.Key != ""
		e.spec.KeysMap[key] = source
	}
	for i := range e.spec.DataFrom {
		e.spec.DataFrom[i].Optional = true
	}
	if fields {
		e.item.note("a key now also leaves the Secret when only its property is deleted from %s", storeName(e.item))
	}
	return nil
}

func unsupported(field, value, advice string) error {
	return fmt.Errorf("%s %q cannot be carried over: %s", field, value, advice)
}
