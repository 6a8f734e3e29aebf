package convert

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// pushSecretSpec is as much of a PushSecret as can be carried over.
type pushSecretSpec struct {
	RefreshInterval duration       `json:"refreshInterval"`
	StoreRefs       []pushStoreRef `json:"secretStoreRefs"`
	UpdatePolicy    string         `json:"updatePolicy"`
	DeletionPolicy  string         `json:"deletionPolicy"`
	Selector        struct {
		Secret       corev1alpha1.SecretRef `json:"secret"`
		GeneratorRef *generatorRef          `json:"generatorRef"`
	} `json:"selector"`
	Data []struct {
		Match struct {
			SecretKey string `json:"secretKey"`
			RemoteRef struct {
				RemoteKey string `json:"remoteKey"`
				Property  string `json:"property"`
			} `json:"remoteRef"`
		} `json:"match"`
		ConversionStrategy string          `json:"conversionStrategy"`
		Metadata           json.RawMessage `json:"metadata"`
	} `json:"data"`
	DataTo []struct {
		StoreRef           json.RawMessage `json:"storeRef"`
		RemoteKey          string          `json:"remoteKey"`
		ConversionStrategy string          `json:"conversionStrategy"`
		Metadata           json.RawMessage `json:"metadata"`
	} `json:"dataTo"`
	Template *externalTemplate `json:"template"`
}

type pushStoreRef struct {
	storeRef `json:",inline"`

	LabelSelector *metav1.LabelSelector `json:"labelSelector"`
}

// A remote is a secret in a store, as the objects of one place mean it.
type remote struct{ place, server, path string }

func remoteOf(item *Item, store provider, key string) remote {
	source, _ := store.source(key, "") // A key that names nothing comes out when its object is converted.
	return remote{item.Place, store.server(), source.Path}
}

func (c *converter) clusterPushSecret(*Item) (client.Object, error) {
	return nil, errors.New("a SecretPush is for one namespace; give each a PushSecret of its own")
}

func (c *converter) pushSecret(item *Item) (client.Object, error) {
	var old pushSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	stores, err := c.pushStores(item, old)
	if err != nil {
		return nil, err
	}
	if len(stores) != 1 {
		return nil, fmt.Errorf("it pushes to %d stores; give each a PushSecret of its own", len(stores))
	}
	var sync corev1alpha1.SyncSpec
	if sync.BackendRef, err = backendRef(item, stores[0]); err != nil {
		return nil, err
	}
	store, err := providerOf(stores[0])
	if err := cmp.Or(err, old.check(store), wasPushed(item)); err != nil {
		return nil, err
	}
	fields, err := old.fields(store)
	if err != nil {
		return nil, err
	}
	if !old.RefreshInterval.never() {
		if sync.RefreshInterval, err = old.RefreshInterval.convert(item); err != nil {
			return nil, err
		}
	}
	if old.Selector.GeneratorRef != nil {
		return c.pushedGenerator(item, old, sync, fields)
	}
	for _, entry := range old.entries() {
		at := remoteOf(item, store, entry.remoteKey)
		for _, other := range c.pushersOf(at) {
			if other.String() != item.String() {
				return nil, fmt.Errorf("%s writes to %q too, and a SecretPush owns the whole secret; give each a secret of its own", other, at.path)
			}
		}
	}
	old.noteDifferences(item, store)
	pushes := old.pushes(item, sync, fields, c.Offline)
	item.More, item.Exports = pushes[1:], []string{old.Selector.Secret.Name}
	return pushes[0], nil
}

func (old pushSecretSpec) check(store provider) error {
	vault, _ := store.(*vaultProvider)
	_, aws := store.(*awsProvider)
	switch t := old.Template; {
	case vault == nil && !aws && old.Selector.GeneratorRef != nil:
		return errors.New("a SecretDefinition generates values only in Vault and AWS; push it from an ExternalSecret's Secret")
	case vault != nil && vault.Version == "v1":
		return errors.New("its store is KV version 1, which has no place for the mark of a secret's owner")
	case t != nil && len(t.Data)+len(t.TemplateFrom) > 0:
		return errors.New("it has a template, and a SecretPush copies a Secret's keys as they are; put the result in the Secret")
	case !slices.Contains([]string{"", "Replace", "IfNotExists"}, old.UpdatePolicy):
		return unsupported("updatePolicy", old.UpdatePolicy, "say Replace or IfNotExists")
	case !slices.Contains([]string{"", "None", "Delete"}, old.DeletionPolicy):
		return unsupported("deletionPolicy", old.DeletionPolicy, "say None or Delete")
	case old.Selector.Secret.Name == "" && old.Selector.GeneratorRef == nil:
		return errors.New("its selector names no Secret")
	default:
		return nil
	}
}

// wasPushed fails for a PushSecret that reports a failure. External Secrets writes only secrets that
// it made, so naming somebody else's must not be a way to get the grant to adopt it.
func wasPushed(item *Item) error {
	var live struct {
		Status struct{ Conditions []metav1.Condition }
	}
	_ = json.Unmarshal(item.JSON, &live) // A manifest has no status.
	if meta.IsStatusConditionFalse(live.Status.Conditions, "Ready") {
		return fmt.Errorf("it is not Ready, so nothing shows that the secrets in %s are its own; put that right first", storeName(item))
	}
	return nil
}

func (c *converter) pushStores(item *Item, old pushSecretSpec) (stores []*Item, _ error) {
	for _, ref := range old.StoreRefs {
		if ref.LabelSelector == nil {
			store, err := c.findStore(item, ref.storeRef)
			if err != nil {
				return nil, err
			}
			stores = append(stores, store)
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(ref.LabelSelector)
		if err != nil {
			return nil, fmt.Errorf("its labelSelector: %w", err)
		}
		for _, store := range c.items {
			near := store.Source.ClusterWide || store.Meta.Namespace == item.Meta.Namespace && store.Place == item.Place
			if store.Kind.Group == externalSecretsGroup && store.Kind.Kind == cmp.Or(ref.Kind, "SecretStore") && near && selector.Matches(labels.Set(store.Meta.Labels)) {
				stores = append(stores, store)
			}
		}
	}
	return stores, nil
}

// pushersOf returns the PushSecrets that write to a secret, whether or not they can be converted.
func (c *converter) pushersOf(secret remote) []*Item {
	if c.pushers != nil {
		return c.pushers[secret]
	}
	c.pushers = map[remote][]*Item{}
	for _, item := range c.items {
		if item.Kind.Group != externalSecretsGroup || item.Kind.Kind != "PushSecret" {
			continue
		}
		// What is wrong with each comes out when it is converted.
		var old pushSecretSpec
		_ = item.decode(&old)
		stores, _ := c.pushStores(item, old)
		for _, named := range stores {
			store, _ := providerOf(named)
			if store == nil {
				continue
			}
			for _, entry := range old.entries() {
				at := remoteOf(item, store, entry.remoteKey)
				c.pushers[at] = append(c.pushers[at], item)
			}
		}
	}
	return c.pushers[secret]
}

func (old pushSecretSpec) pushes(item *Item, sync corev1alpha1.SyncSpec, fields map[string]map[string]string, offline bool) (pushes []client.Object) {
	spec := secretsv1alpha1.SecretPushSpec{SyncSpec: sync, SecretRef: old.Selector.Secret, Adopt: true}
	if old.DeletionPolicy == "Delete" {
		spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	}
	if old.UpdatePolicy == "IfNotExists" {
		spec.UpdatePolicy = secretsv1alpha1.UpdateIfAbsent
	} else if old.RefreshInterval.never() {
		item.note("it was not refreshed, and now follows its Secret")
	}
	paths := slices.Sorted(maps.Keys(fields))
	for _, path := range paths {
		push := &secretsv1alpha1.SecretPush{TypeMeta: typeMeta(secretsv1alpha1.GroupVersion, "SecretPush"), ObjectMeta: item.meta(), Spec: *spec.DeepCopy()}
		push.Name, push.Spec.Path, push.Spec.Fields = pushName(item.Meta.Name, path, paths), path, fields[path]
		if key, plain := fields[path][""]; plain {
			push.Spec.Value, push.Spec.Fields = key, nil
		}
		// External Secrets keeps the other fields of a secret that it writes single ones to, and only the store shows whether there are any.
		if offline && push.Spec.Fields != nil && push.Spec.UpdatePolicy == "" {
			push.Spec.Adopt = false
			item.note("adopt is left off, since %q may have other fields, which a SecretPush would remove; --cluster --apply checks that and adopts it", path)
		}
		pushes = append(pushes, push)
	}
	return pushes
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// pushName is the PushSecret's name, followed by the last part of the path if there are several, or by a digest if that does not tell them apart.
func pushName(name, path string, paths []string) string {
	if len(paths) == 1 {
		return name
	}
	last := func(path string) string {
		return strings.Trim(notInName.ReplaceAllString(strings.ToLower(path[strings.LastIndex(path, "/")+1:]), "-"), "-")
	}
	suffix := last(path)
	if suffix == "" || len(suffix) > 40 || slices.ContainsFunc(paths, func(other string) bool { return other != path && last(other) == suffix }) {
		suffix = fmt.Sprintf("%.4x", sha256.Sum256([]byte(path)))
	}
	return name + "-" + suffix
}

// pushedGenerator returns a SecretDefinition that keeps a generator's values in the store, where they are read if they exist.
func (c *converter) pushedGenerator(item *Item, old pushSecretSpec, sync corev1alpha1.SyncSpec, fields map[string]map[string]string) (client.Object, error) {
	from, g, err := c.generatorFor(item, *old.Selector.GeneratorRef)
	if err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("only a Password that is raw or hex, or a UUID, is generated in a store as %s has it; push it from an ExternalSecret's Secret", from)
	if g.Password == nil && g.UUID == nil {
		return nil, refusal
	}
	draws, err := g.draws(item)
	if err != nil {
		return nil, err
	}
	spec := secretsv1alpha1.SecretDefinitionSpec{SyncSpec: sync, KeysMap: map[string]secretsv1alpha1.KeySource{}}
	for _, d := range draws {
		if d.encode != "" {
			return nil, refusal
		}
		var places []secretsv1alpha1.KeySource
		for path, keys := range fields {
			if keys == nil {
				keys = map[string]string{d.name: d.name}
			}
			for property, key := range keys {
				if key == d.name {
					places = append(places, secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path}, Key: property, Generate: &d.Generator})
				}
			}
		}
		if len(places) > 1 {
			return nil, fmt.Errorf("it pushes the generated %q to %d places, and Credkeel keeps it in one; push it from an ExternalSecret's Secret", d.name, len(places))
		} else if len(places) == 1 {
			spec.KeysMap[d.name] = places[0]
		}
	}
	item.note("the values in %s are kept, and drawn only if they never existed there; they also go into a new Secret %q, so a hand-over needs --allow-changes", storeName(item), item.Meta.Name)
	if old.DeletionPolicy == "Delete" {
		item.note("deleting it now leaves the values in %s", storeName(item))
	}
	return newDefinition(item, spec), nil
}
