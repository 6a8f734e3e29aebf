package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

type vaultProvider struct {
	authority `json:",inline"`

	Server    string `json:"server"`
	Path      string `json:"path"`
	Version   string `json:"version"`
	Namespace string `json:"namespace"`
	TLS       struct {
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

// apiPath is the path that External Secrets reads for a key, which may repeat the mount.
func (v *vaultProvider) apiPath(key string) string {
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

func (v *vaultProvider) backend(s *storeConversion) (corev1alpha1.BackendSpec, string) {
	vault := &corev1alpha1.Vault{URL: corev1alpha1.URL(v.Server), Namespace: v.Namespace, TLS: s.tls(v), Auth: s.login(v.Auth)}
	if v.Auth.Namespace != "" && v.Auth.Namespace != v.Namespace {
		s.fail(errors.New("it logs in to another Vault namespace than it reads from, and a Backend has one"))
	}
	jwt := cmp.Or(vault.Auth.Kubernetes, vault.Auth.JWT)
	if ref := vault.ClientCertSecretRef; ref != nil && !s.clusterWide && jwt != nil && jwt.ServiceAccountName != "" {
		s.item.note("copy Secret %q to namespace %s", ref.Name, s.OperatorNamespace)
	}
	if v.Path == "" {
		return corev1alpha1.BackendSpec{Vault: vault}, "**"
	}
	return corev1alpha1.BackendSpec{Vault: vault}, v.apiPath("**")
}

func (s *storeConversion) tls(from *vaultProvider) corev1alpha1.TLS {
	tls := corev1alpha1.TLS{CABundle: s.bundle(from.authority)}
	if cert, key := from.TLS.Cert, from.TLS.Key; cert != nil && key != nil {
		tls.ClientCertSecretRef = new(s.secret(*cert, "tls.crt"))
		s.alsoIn(*cert, *key, "tls.key")
	}
	return tls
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

func (v *vaultProvider) source(key, version string) (secretsv1alpha1.Source, error) {
	return secretsv1alpha1.Source{Path: v.apiPath(key), Version: version}, nil
}

func (v *vaultProvider) search(_ *Item, f findRef) (secretsv1alpha1.DataSource, error) {
	from := under(strings.TrimSuffix(v.apiPath(f.Path), "/"), f.byNameElseTags())
	if v.Path == "" {
		return from, errors.New("find names secrets otherwise through a store that has no path; give the store its mount as path")
	}
	for _, tag := range []string{"created_time", "current_version", "delete_version_after"} {
		if _, ok := from.Find.Tags[tag]; ok {
			return from, unsupported("the tag", tag, "find matches only custom metadata")
		}
	}
	return from, nil
}

func (*vaultProvider) field(entry pushedKey) (string, error) {
	if entry.key != "" && entry.property == "" {
		return "", fmt.Errorf("key %q has no property, and so holds the secret's fields as JSON; give the Secret a key for each", entry.key)
	}
	return entry.property, nil
}

func (v *vaultProvider) server() string { return strings.TrimRight(v.Server, "/") + " " + v.Namespace }
