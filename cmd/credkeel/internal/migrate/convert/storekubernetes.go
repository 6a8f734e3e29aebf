package convert

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

type kubernetesProvider struct {
	Namespace string `json:"remoteNamespace"`
	Server    struct {
		authority `json:",inline"`

		URL string `json:"url"`
	} `json:"server"`
	Auth struct {
		Account *accountSelector `json:"serviceAccount"`
		Token   *struct {
			Secret keySelector `json:"bearerToken"`
		} `json:"token"`
		Cert *struct {
			Cert keySelector `json:"clientCert"`
			Key  keySelector `json:"clientKey"`
		} `json:"cert"`
	} `json:"auth"`
}

var thisCluster = regexp.MustCompile(`^https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?$`)

func (k *kubernetesProvider) namespace() string { return cmp.Or(k.Namespace, "default") }

func (k *kubernetesProvider) backend(s *storeConversion) (corev1alpha1.BackendSpec, string) {
	if validation.IsDNS1123Label(k.namespace()) != nil {
		s.fail(unsupported("remoteNamespace", k.Namespace, "name one namespace"))
	}
	spec := &corev1alpha1.Kubernetes{}
	switch auth := k.Auth; {
	case auth.Token != nil:
		spec.URL, spec.CABundle = corev1alpha1.URL(k.server()), s.bundle(k.Server.authority)
		spec.SecretRef = new(s.secret(auth.Token.Secret, "token"))
	case auth.Account == nil && auth.Cert != nil:
		spec.URL, spec.CABundle = corev1alpha1.URL(k.server()), s.bundle(k.Server.authority)
		spec.ClientCertSecretRef = new(s.secret(auth.Cert.Cert, "tls.crt"))
		s.alsoIn(auth.Cert.Cert, auth.Cert.Key, "tls.key")
	case auth.Account == nil:
		s.fail(errors.New("it has no login"))
	case !thisCluster.MatchString(k.server()):
		s.fail(errors.New("it sends a ServiceAccount's token to an address of its own choice, which no Backend does; give it a token, or drop server.url if that is this cluster"))
	case !s.clusterWide:
		s.fail(errors.New("a Backend for this cluster reads as the operator, whose identity Credkeel lends to no tenant; give it a token, or use a ClusterSecretStore"))
	default:
		s.item.note("it now reads as Credkeel, and only the Secrets of namespace %s that are offered; Credkeel must watch that namespace", k.namespace())
	}
	return corev1alpha1.BackendSpec{Kubernetes: spec}, k.namespace() + "/*"
}

// source ignores the version, as External Secrets does.
func (k *kubernetesProvider) source(key, _ string) (secretsv1alpha1.Source, error) {
	return checkedSource(corev1alpha1.BackendSpec{Kubernetes: &corev1alpha1.Kubernetes{}}, k.namespace()+"/"+key, "")
}

// search ignores the path, and the name beside tags, as External Secrets does.
func (k *kubernetesProvider) search(_ *Item, f findRef) (secretsv1alpha1.DataSource, error) {
	if f.Tags != nil {
		return under(k.namespace(), &secretsv1alpha1.Find{Tags: f.Tags}), nil
	}
	return under(k.namespace(), f.byNameElseTags()), f.needsCondition()
}

func (*kubernetesProvider) field(pushedKey) (string, error) {
	return "", errors.New("a Kubernetes store is only read; let the other side read the Secret with a SecretDefinition")
}

func (k *kubernetesProvider) server() string {
	address := strings.TrimRight(cmp.Or(k.Server.URL, "kubernetes.default"), "/")
	if !strings.Contains(address, "://") {
		return "https://" + address
	}
	return address
}

// noteOffers names the Secrets of this cluster that have to be offered. A hand-over offers none: that
// is for their owners to do, and naming a Secret does not show that the old login could read it.
func (e *externalConversion) noteOffers() error {
	if e.item.Store == nil {
		return nil
	}
	if cluster := e.item.Store.Object.(*corev1alpha1.Backend).Spec.Kubernetes; cluster == nil || cluster.URL != "" {
		return nil
	}
	sources := map[string]bool{}
	for _, source := range e.spec.KeysMap {
		sources["Secret "+source.Path] = true
	}
	for _, from := range e.spec.DataFrom {
		if from.Find != nil {
			sources["each Secret to find in "+from.Path] = true
		} else {
			sources["Secret "+from.Path] = true
		}
	}
	reader := cmp.Or(e.item.Meta.Namespace, "its namespace")
	if e.item.Source.ClusterWide {
		reader = e.OperatorNamespace
	}
	for _, source := range slices.Sorted(maps.Keys(sources)) {
		e.item.note("the owner of %s must first offer it, by adding %s to its annotation %s", source, reader, secretsv1alpha1.ReadableByAnnotation)
	}
	return nil
}
