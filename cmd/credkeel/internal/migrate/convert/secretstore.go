package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// secretStoreSpec is the spec of a SecretStore or ClusterSecretStore of External Secrets.
// Raw fields tune that operator, and mean nothing to a Backend.
type secretStoreSpec struct {
	Provider struct {
		Vault      *vaultProvider      `json:"vault"`
		AWS        *awsProvider        `json:"aws"`
		Azure      *azureProvider      `json:"azurekv"`
		GCP        *gcpProvider        `json:"gcpsm"`
		Kubernetes *kubernetesProvider `json:"kubernetes"`
	} `json:"provider"`
	Conditions []struct {
		Namespaces        []string              `json:"namespaces"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	} `json:"conditions"`
	Controller      json.RawMessage `json:"controller"`
	RetrySettings   json.RawMessage `json:"retrySettings"`
	RefreshInterval json.RawMessage `json:"refreshInterval"`
}

// An authority is the certificates that a store trusts.
type authority struct {
	CABundle   []byte `json:"caBundle"`
	CAProvider *struct {
		keySelector `json:",inline"`

		Type string `json:"type"`
	} `json:"caProvider"`
}

type keySelector struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
}

type accountSelector struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Audiences []string `json:"audiences"`
}

// storeConversion is the work on one store. Its first problem is the one that is reported.
type storeConversion struct {
	*converter

	item        *Item
	clusterWide bool
	problem     error
}

func (c *converter) convertStore(item *Item) *storeConversion {
	return &storeConversion{converter: c, item: item, clusterWide: item.Source.ClusterWide}
}

// perNamespace reports whether a login is taken from each namespace that is served. That of a
// ClusterGenerator always is, whatever namespace it gives.
func (s *storeConversion) perNamespace(given string) bool {
	return s.clusterWide && (given == "" || s.item.Kind.Kind == clusterGenerator)
}

func (c *converter) secretStore(item *Item) (client.Object, error) {
	spec, err := decodeStore(item)
	if err != nil {
		return nil, err
	}
	s := c.convertStore(item)
	backend, readable := spec.provider().backend(s)
	return s.granting(backend, spec, grantPaths(readable))
}

// granting returns the Backend for a store or a generator. If that is shared, it grants paths to the namespaces that the item served.
func (s *storeConversion) granting(backend corev1alpha1.BackendSpec, spec secretStoreSpec, paths *corev1alpha1.SecretsGrant) (client.Object, error) {
	if s.problem != nil {
		return nil, s.problem
	}
	var grants []corev1alpha1.Grant
	grant := func(namespaces ...string) {
		grants = append(grants, corev1alpha1.Grant{Namespaces: namespaces, Secrets: paths})
	}
	switch {
	case s.clusterWide && len(spec.Conditions) == 0:
		grant("*")
	case s.clusterWide:
		for _, condition := range spec.Conditions {
			if len(condition.Namespaces) > 0 {
				grant(condition.Namespaces...)
			}
			if condition.NamespaceSelector != nil {
				grants = append(grants, corev1alpha1.Grant{NamespaceSelector: condition.NamespaceSelector, Secrets: paths})
			}
		}
		if grants == nil {
			s.fail(errors.New("its conditions admit no namespace"))
		}
	case backendtype.Of(&backend).PerTenant():
		grant(s.item.Meta.Namespace)
	}
	backend.Grants = grants
	return s.newBackend(s.item, backend), s.problem
}

func (s *storeConversion) fail(err error) { s.problem = cmp.Or(s.problem, err) }

func (s *storeConversion) bundle(from authority) string {
	ca := from.CAProvider
	if ca == nil || len(from.CABundle) > 0 {
		return string(from.CABundle)
	}
	bundle := s.certificates(s.item, ca.Type, s.namespaceOf(ca.Namespace), ca.Name, ca.Key)
	if bundle == "" {
		s.fail(fmt.Errorf("the certificates in %s %q were not found; migrate it in the same run, or put them in caBundle", ca.Type, ca.Name))
	}
	return bundle
}

// namespaceOf ignores the namespace that a SecretStore gives, as it can only be its own.
func (s *storeConversion) namespaceOf(given string) string {
	if s.clusterWide {
		return given
	}
	return s.item.Meta.Namespace
}

// secret refers to a login's Secret, and notes how that must change for a Backend to read key from it.
func (s *storeConversion) secret(from keySelector, key string) corev1alpha1.SecretRef {
	switch {
	case s.perNamespace(from.Namespace):
		s.fail(fmt.Errorf("it takes Secret %q from each namespace; give each a local Backend instead", from.Name))
	case s.clusterWide && from.Namespace != s.OperatorNamespace:
		s.item.note("copy Secret %q from namespace %s to %s", from.Name, from.Namespace, s.OperatorNamespace)
	}
	s.alsoIn(from, from, key)
	return corev1alpha1.SecretRef{Name: from.Name}
}

func (s *storeConversion) locate(secret keySelector) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespaceOf(secret.Namespace), Name: secret.Name}
}

func (s *storeConversion) alsoIn(secret, from keySelector, key string) {
	have := cmp.Or(from.Key, key)
	s.item.Login = append(s.item.Login, LoginKey{Secret: s.locate(secret), Key: key, From: s.locate(from), FromKey: have})
	if have != key || s.locate(from) != s.locate(secret) {
		s.item.note("add the key %s to Secret %q, with the value of %q in Secret %q", key, secret.Name, have, from.Name)
	}
}
