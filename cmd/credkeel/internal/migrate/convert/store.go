package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// A LoginKey is a key that a Backend reads from a Secret, and where its store had the value.
type LoginKey struct {
	// Secret is the store's. The Backend reads the one of that name in its own namespace.
	Secret client.ObjectKey
	Key    string
	// The value is under FromKey in the Secret From or, if the store spelt it out, in Value.
	From           client.ObjectKey
	FromKey, Value string
}

// newBackend returns a store's Backend: a local one, or with grants a shared one.
func (c *converter) newBackend(item *Item, spec corev1alpha1.BackendSpec) *corev1alpha1.Backend {
	backend := &corev1alpha1.Backend{TypeMeta: typeMeta(corev1alpha1.GroupVersion, "Backend"), ObjectMeta: item.meta(), Spec: spec}
	if spec.Grants == nil {
		return backend
	}
	if backend.Namespace = c.OperatorNamespace; !item.Source.ClusterWide {
		// No namespace has a dot in its name, so two stores cannot end up with one name.
		backend.Name = item.Meta.Namespace + "." + item.Meta.Name
	}
	item.note("it is a shared Backend, so it must be applied to namespace %s; review its address and grants", c.OperatorNamespace)
	return backend
}

// namesakes returns the Backends in the input that applying this one would replace.
func (c *converter) namesakes(backend client.Object) []*Item {
	named := c.byName[name{corev1alpha1.GroupVersion.WithKind("Backend").GroupKind(), backend.GetName()}]
	return slices.DeleteFunc(slices.Clone(named), func(other *Item) bool { return other.Meta.Namespace != backend.GetNamespace() })
}

// checkNamesakes keeps a store's Backend from taking the name of one for another server, whose
// objects would then read from the store's, or the other way round.
func (c *converter) checkNamesakes(store *Item, backend *corev1alpha1.Backend) error {
	for _, item := range c.namesakes(backend) {
		var other corev1alpha1.Backend
		_ = json.Unmarshal(item.JSON, &other) // One that cannot be read leads nowhere.
		if item.Place == store.Place && serverOf(other.Spec) != serverOf(backend.Spec) {
			return fmt.Errorf("it would become %s, which is in the input and leads elsewhere; rename one", item)
		}
	}
	return nil
}

func serverOf(spec corev1alpha1.BackendSpec) string {
	switch {
	case spec.Vault != nil:
		return string(spec.Vault.URL)
	case spec.AWS != nil:
		return spec.AWS.Region + " " + spec.AWS.RoleARN
	case spec.AzureKeyVault != nil:
		return string(spec.AzureKeyVault.URL)
	case spec.GCP != nil:
		return "gcp " + spec.GCP.Project + " " + spec.GCP.Location
	case spec.Kubernetes != nil:
		return "kubernetes " + string(spec.Kubernetes.URL)
	default:
		return ""
	}
}

// backendRef makes item read from the Backend that store became.
func backendRef(item, store *Item) (*corev1alpha1.BackendRef, error) {
	backend, ok := store.Object.(*corev1alpha1.Backend)
	if !ok {
		return nil, fmt.Errorf("%s stays: %w", store, cmp.Or(store.Problem, errors.ErrUnsupported))
	}
	item.Store = store
	if backend.Spec.Grants == nil {
		return &corev1alpha1.BackendRef{Name: backend.Name, Scope: corev1alpha1.ScopeLocal}, nil
	}
	return &corev1alpha1.BackendRef{Name: backend.Name}, nil
}

var errNoNamespace = errors.New("a ServiceAccount login needs a shared Backend, whose grant must name this namespace; set metadata.namespace")

// asTenant makes a login use a ServiceAccount of each namespace that it serves.
func asTenant(item *Item, auth *corev1alpha1.VaultJWTAuth, account string, audiences []string) error {
	switch {
	case len(audiences) > 1:
		return errors.New("a Backend asks for one audience; keep the one that Vault's role checks")
	case item.Meta.Namespace == "" && !item.Source.ClusterWide:
		return errNoNamespace
	case len(audiences) == 1:
		auth.Audience = audiences[0]
	}
	auth.ServiceAccountName = account
	item.note("let Credkeel mint tokens for ServiceAccount %q (rbac.tenantServiceAccounts), and Vault's role %q accept their audience %q",
		account, auth.Role, cmp.Or(auth.Audience, "vault"))
	return nil
}

func mount(path string) corev1alpha1.VaultMount {
	return corev1alpha1.VaultMount{MountPath: strings.Trim(path, "/")}
}

func grantPaths(pattern string) *corev1alpha1.SecretsGrant {
	return &corev1alpha1.SecretsGrant{Paths: corev1alpha1.Patterns{pattern}}
}

func refreshInterval(item *Item, written string) (*metav1.Duration, error) {
	const shortest = 5 * time.Second
	interval, err := time.ParseDuration(written)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the refresh interval %q is no duration such as 90s or 1h", written)
	case interval <= 0:
		return nil, errors.New("it is never refreshed, and its successor would be; give it an interval")
	case interval < shortest:
		item.note("its refresh interval is raised to %s", shortest)
	}
	return &metav1.Duration{Duration: max(interval, shortest)}, nil
}

// settleStores keeps each object that serves others if something which stays may name it, be that
// of a kind that is never converted. A default is used without being named, and so is a store that
// is chosen by its labels.
func (c *converter) settleStores() {
	var staying []*Item
	for _, item := range c.items {
		if operatorOf(item) != "" && item.Object == nil && item.Into == nil && !item.Source.Serves {
			staying = append(staying, item)
		}
	}
	for _, source := range Sources() {
		if !source.Serves {
			continue
		}
		for _, store := range c.all(source.Group, source.Kind) {
			c.settleStore(store, staying)
		}
		// A VaultAuth that stays needs its VaultConnection, which is the next row.
		for _, item := range c.items {
			if item.Kind.GroupKind() == source.GroupKind && source.Kind == "VaultAuth" && (item.Object == nil || item.Shared) {
				staying = append(staying, item)
			}
		}
	}
}

func (c *converter) settleStore(store *Item, staying []*Item) {
	if store.Into != nil && store.Into.Object == nil {
		store.Into = nil
	}
	if store.Object == nil && store.Into == nil {
		store.Problem = fmt.Errorf("no %s that was converted uses it", store.Source.users)
		return
	}
	if backend := store.Object; backend != nil {
		store.Present = slices.ContainsFunc(c.namesakes(backend), func(other *Item) bool { return other.Directory == store.Directory })
	}
	store.Shared = slices.ContainsFunc(staying, func(user *Item) bool {
		return operatorOf(user) == operatorOf(store) &&
			(store.Meta.Name == "default" || bytes.Contains(user.JSON, []byte(store.Meta.Name+`"`)) || bytes.Contains(user.JSON, []byte(`"labelSelector"`)))
	})
}

// operatorOf returns the main API group of the Vault operator that an item belongs to, if it does.
func operatorOf(item *Item) string {
	if item.Kind.Group == vaultOperatorGroup {
		return vaultOperatorGroup
	}
	if item.Kind.Group == externalSecretsGroup || item.Kind.Group == generatorsGroup {
		return externalSecretsGroup
	}
	return ""
}

// takeIn makes part go into item, unless it has gone into another.
func takeIn(part, item *Item) {
	if part.Into == nil || part.Into.Object == nil {
		part.Into = item
	}
}

// certificates returns the certificates under a key, and nothing else that a Secret may hold there.
func (c *converter) certificates(from *Item, kind, namespace, called, key string) string {
	if kind != "Secret" && kind != "ConfigMap" {
		return ""
	}
	var bundle []byte
	for block, rest := pem.Decode([]byte(c.data(from, kind, namespace, called)[key])); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			bundle = append(bundle, pem.EncodeToMemory(block)...)
		}
	}
	return string(bundle)
}
