package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// secretStoreSpec is the spec of a SecretStore or ClusterSecretStore of External Secrets.
// Raw fields tune that operator, and mean nothing to a Backend.
type secretStoreSpec struct {
	Provider struct {
		Vault vaultProvider `json:"vault"`
	} `json:"provider"`
	Conditions []struct {
		Namespaces        []string              `json:"namespaces"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	} `json:"conditions"`
	Controller      json.RawMessage `json:"controller"`
	RetrySettings   json.RawMessage `json:"retrySettings"`
	RefreshInterval json.RawMessage `json:"refreshInterval"`
}

type vaultProvider struct {
	Server     string `json:"server"`
	Path       string `json:"path"`
	Version    string `json:"version"`
	Namespace  string `json:"namespace"`
	CABundle   []byte `json:"caBundle"`
	CAProvider *struct {
		keySelector `json:",inline"`

		Type string `json:"type"`
	} `json:"caProvider"`
	TLS struct {
		Cert *keySelector `json:"certSecretRef"`
		Key  *keySelector `json:"keySecretRef"`
	} `json:"tls"`
	Auth        vaultLogin      `json:"auth"`
	CheckAndSet json.RawMessage `json:"checkAndSet"`
}

type vaultLogin struct {
	Namespace string       `json:"namespace"`
	Token     *keySelector `json:"tokenSecretRef"`
	AppRole   *struct {
		Path      string       `json:"path"`
		RoleID    string       `json:"roleId"`
		RoleRef   *keySelector `json:"roleRef"`
		SecretRef keySelector  `json:"secretRef"`
	} `json:"appRole"`
	Kubernetes *struct {
		MountPath string           `json:"mountPath"`
		Role      string           `json:"role"`
		Account   *accountSelector `json:"serviceAccountRef"`
		SecretRef *keySelector     `json:"secretRef"`
	} `json:"kubernetes"`
	JWT *struct {
		Path      string       `json:"path"`
		Role      string       `json:"role"`
		SecretRef *keySelector `json:"secretRef"`
		Minted    struct {
			Account           *accountSelector `json:"serviceAccountRef"`
			Audiences         []string         `json:"audiences"`
			ExpirationSeconds json.RawMessage  `json:"expirationSeconds"`
		} `json:"kubernetesServiceAccountToken"`
	} `json:"jwt"`
	Cert *struct {
		Path       string      `json:"path"`
		ClientCert keySelector `json:"clientCert"`
		SecretRef  keySelector `json:"secretRef"`
	} `json:"cert"`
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

// apiPath is the path that External Secrets reads for a key, which may repeat the mount.
func (v vaultProvider) apiPath(key string) string {
	mount, key := strings.Trim(v.Path, "/"), strings.Trim(key, "/")
	if v.Version == "v1" {
		return strings.TrimPrefix(mount+"/"+strings.TrimPrefix(key, mount+"/"), "/")
	}
	if mount == "" && strings.Contains(key, "/data/") {
		return key
	}
	if mount == "" {
		return strings.Replace(key, "/", "/data/", 1)
	}
	mount = strings.TrimSuffix(mount, "/data")
	if below, ok := strings.CutPrefix(key, mount+"/"); ok {
		key = strings.TrimPrefix(below, "data/")
	}
	return mount + "/data/" + key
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
	var spec secretStoreSpec
	if err := item.decode(&spec); err != nil && spec.Provider.Vault.Server == "" {
		return nil, fmt.Errorf("only stores for Vault are converted (%w)", err)
	} else if err != nil {
		return nil, err
	}
	paths := grantPaths("**")
	if from := spec.Provider.Vault; from.Path != "" {
		paths = grantPaths(from.apiPath("**"))
	}
	return c.vaultBackend(item, spec, paths)
}

// vaultBackend returns the Backend for a store or a generator. If that is shared, it grants paths to the namespaces that the item served.
func (c *converter) vaultBackend(item *Item, spec secretStoreSpec, paths *corev1alpha1.SecretsGrant) (client.Object, error) {
	s := c.convertStore(item)
	from := spec.Provider.Vault
	vault := &corev1alpha1.Vault{URL: corev1alpha1.URL(from.Server), Namespace: from.Namespace, TLS: s.tls(from), Auth: s.login(from.Auth)}
	if from.Auth.Namespace != "" && from.Auth.Namespace != from.Namespace {
		s.fail(errors.New("it logs in to another Vault namespace than it reads from, and a Backend has one"))
	}

	var grants []corev1alpha1.Grant
	grant := func(namespaces ...string) {
		grants = append(grants, corev1alpha1.Grant{Namespaces: namespaces, Secrets: paths})
	}
	switch jwt := cmp.Or(vault.Auth.Kubernetes, vault.Auth.JWT); {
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
	case jwt != nil && jwt.ServiceAccountName != "":
		grant(item.Meta.Namespace)
		if ref := vault.ClientCertSecretRef; ref != nil {
			item.note("copy Secret %q to namespace %s", ref.Name, c.OperatorNamespace)
		}
	}
	return c.newBackend(item, corev1alpha1.BackendSpec{Vault: vault, Grants: grants}), s.problem
}

func (s *storeConversion) fail(err error) { s.problem = cmp.Or(s.problem, err) }

func (s *storeConversion) tls(from vaultProvider) corev1alpha1.TLS {
	tls := corev1alpha1.TLS{CABundle: string(from.CABundle)}
	if ca := from.CAProvider; ca != nil && tls.CABundle == "" {
		if tls.CABundle = s.certificates(s.item, ca.Type, s.namespaceOf(ca.Namespace), ca.Name, ca.Key); tls.CABundle == "" {
			s.fail(fmt.Errorf("the certificates in %s %q were not found; migrate it in the same run, or put them in caBundle", ca.Type, ca.Name))
		}
	}
	if cert, key := from.TLS.Cert, from.TLS.Key; cert != nil && key != nil {
		tls.ClientCertSecretRef = new(s.secret(*cert, "tls.crt"))
		s.alsoIn(*cert, *key, "tls.key")
	}
	return tls
}

// namespaceOf ignores the namespace that a SecretStore gives, as it can only be its own.
func (s *storeConversion) namespaceOf(given string) string {
	if s.clusterWide {
		return given
	}
	return s.item.Meta.Namespace
}

func (s *storeConversion) login(from vaultLogin) (auth corev1alpha1.VaultAuth) {
	switch {
	case from.Token != nil:
		auth.Token = &corev1alpha1.VaultTokenAuth{SecretRef: s.secret(*from.Token, "token")}
	case from.AppRole != nil:
		role := from.AppRole
		auth.AppRole = &corev1alpha1.VaultAppRoleAuth{VaultMount: mount(role.Path), SecretRef: s.secret(role.SecretRef, "secret_id")}
		if role.RoleRef != nil {
			s.alsoIn(role.SecretRef, *role.RoleRef, "role_id")
		} else {
			s.item.note("add the key role_id to Secret %q, with the store's roleId", role.SecretRef.Name)
			s.item.Login = append(s.item.Login, LoginKey{Secret: s.locate(role.SecretRef), Key: "role_id", Value: role.RoleID})
		}
	case from.Kubernetes != nil:
		login := from.Kubernetes
		auth.Kubernetes = s.jwt(login.MountPath, login.Role, login.Account, login.SecretRef, nil)
	case from.JWT != nil:
		login := from.JWT
		auth.JWT = s.jwt(login.Path, login.Role, login.Minted.Account, login.SecretRef, login.Minted.Audiences)
	case from.Cert != nil:
		auth.Cert = &corev1alpha1.VaultCertAuth{VaultMount: mount(from.Cert.Path), SecretRef: s.secret(from.Cert.ClientCert, "tls.crt")}
		s.alsoIn(from.Cert.ClientCert, from.Cert.SecretRef, "tls.key")
	default:
		s.fail(errors.New("it has no login"))
	}
	return auth
}

func (s *storeConversion) jwt(path, role string, account *accountSelector, token *keySelector, audiences []string) *corev1alpha1.VaultJWTAuth {
	auth := &corev1alpha1.VaultJWTAuth{VaultMount: mount(path), Role: role}
	switch {
	case account != nil && (!s.clusterWide || s.perNamespace(account.Namespace)):
		s.fail(asTenant(s.item, auth, account.Name, slices.Compact(slices.Concat(account.Audiences, audiences))))
	case account == nil && token != nil:
		auth.SecretRef = new(s.secret(*token, "token"))
	case s.clusterWide:
		s.item.note("it now logs in as Credkeel's own ServiceAccount; bind Vault's role %q to that", role)
	default:
		s.fail(errors.New("it borrows the operator's own ServiceAccount, which Credkeel lends to no tenant; give it a serviceAccountRef"))
	}
	return auth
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
