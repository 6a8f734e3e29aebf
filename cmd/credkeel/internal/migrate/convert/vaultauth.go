package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// vaultAuthSpec is as much of the Vault Secrets Operator's VaultAuth as can be carried over.
type vaultAuthSpec struct {
	ConnectionRef     string   `json:"vaultConnectionRef"`
	Namespace         string   `json:"namespace"`
	AllowedNamespaces []string `json:"allowedNamespaces"`
	Method            string   `json:"method"`
	Mount             string   `json:"mount"`
	Kubernetes        jwtLogin `json:"kubernetes"`
	JWT               jwtLogin `json:"jwt"`
	AppRole           struct {
		RoleID    string `json:"roleId"`
		SecretRef string `json:"secretRef"`
	} `json:"appRole"`
}

type jwtLogin struct {
	Role           string          `json:"role"`
	SecretRef      string          `json:"secretRef"`
	ServiceAccount string          `json:"serviceAccount"`
	Audiences      []string        `json:"audiences"`
	Expiration     json.RawMessage `json:"tokenExpirationSeconds"`
}

type vaultConnectionSpec struct {
	Address         string `json:"address"`
	CACertSecretRef string `json:"caCertSecretRef"`
	SkipTLSVerify   bool   `json:"skipTLSVerify"`
	Timeout         string `json:"timeout"`
}

// follow finds what a reference, name or namespace/name, leads to. None means the operator's default.
func (c *converter) follow(from *Item, kind, ref string) (*Item, error) {
	namespace, name, qualified := strings.Cut(ref, "/")
	switch {
	case ref == "":
		namespace, name = anyNamespace, "default"
	case !qualified:
		namespace, name = from.Meta.Namespace, ref
	}
	return c.find(from, schema.GroupKind{Group: vaultOperatorGroup, Kind: kind}, namespace, name, true)
}

func (c *converter) vaultAuth(item *Item) (client.Object, error) {
	var old vaultAuthSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	auth, err := old.login(item)
	if err != nil {
		return nil, err
	}
	var grants []corev1alpha1.Grant
	if jwt := cmp.Or(auth.Kubernetes, auth.JWT); jwt != nil && jwt.ServiceAccountName != "" {
		// As before, what each namespace may read is up to Vault's policy for its ServiceAccount.
		namespaces := slices.Compact(slices.Sorted(slices.Values(append(old.AllowedNamespaces, item.Meta.Namespace))))
		grants = []corev1alpha1.Grant{{Namespaces: namespaces, Secrets: grantPaths("**")}}
	}
	backend := c.newBackend(item, corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{Namespace: old.Namespace, Auth: auth}, Grants: grants})

	connection, err := c.follow(item, "VaultConnection", old.ConnectionRef)
	if err != nil {
		return nil, err
	}
	if err := c.connect(connection, &backend.Spec); err != nil {
		return nil, fmt.Errorf("%s cannot be folded in: %w", connection, err)
	}
	takeIn(connection, item)
	return backend, nil
}

func (old vaultAuthSpec) login(item *Item) (auth corev1alpha1.VaultAuth, err error) {
	renamed := func(secret, have, key string) LoginKey {
		at := client.ObjectKey{Namespace: item.Meta.Namespace, Name: secret}
		return LoginKey{Secret: at, Key: key, From: at, FromKey: have}
	}
	jwt := func(from jwtLogin) (*corev1alpha1.VaultJWTAuth, error) {
		login := &corev1alpha1.VaultJWTAuth{VaultMount: mount(old.Mount), Role: from.Role}
		if from.SecretRef == "" {
			return login, asTenant(item, login, cmp.Or(from.ServiceAccount, "default"), from.Audiences)
		}
		login.SecretRef = &corev1alpha1.SecretRef{Name: from.SecretRef}
		item.note(`add the key token to Secret %q, with the value of "jwt"`, from.SecretRef)
		item.Login = []LoginKey{renamed(from.SecretRef, "jwt", "token")}
		return login, nil
	}
	switch old.Method {
	case "kubernetes":
		auth.Kubernetes, err = jwt(old.Kubernetes)
	case "jwt":
		auth.JWT, err = jwt(old.JWT)
	case "appRole":
		auth.AppRole = &corev1alpha1.VaultAppRoleAuth{VaultMount: mount(old.Mount), SecretRef: corev1alpha1.SecretRef{Name: old.AppRole.SecretRef}}
		item.note(`add to Secret %q the key secret_id, with the value of "id", and role_id, with the roleId`, old.AppRole.SecretRef)
		id := renamed(old.AppRole.SecretRef, "id", "secret_id")
		item.Login = []LoginKey{id, {Secret: id.Secret, Key: "role_id", Value: old.AppRole.RoleID}}
	default:
		err = unsupported("method", old.Method, "log in with kubernetes, jwt or appRole")
	}
	return auth, err
}

func (c *converter) connect(item *Item, backend *corev1alpha1.BackendSpec) error {
	var old vaultConnectionSpec
	if err := item.decode(&old); err != nil {
		return err
	}
	if old.SkipTLSVerify {
		return errors.New("a Backend always verifies certificates; give caCertSecretRef in place of skipTLSVerify")
	}
	backend.Vault.URL = corev1alpha1.URL(old.Address)
	if name := old.CACertSecretRef; name != "" {
		if backend.Vault.CABundle = c.certificates(item, "Secret", item.Meta.Namespace, name, "ca.crt"); backend.Vault.CABundle == "" {
			return fmt.Errorf("the certificates in Secret %q were not found; migrate it in the same run, or use --cluster", name)
		}
	}
	if timeout, err := time.ParseDuration(old.Timeout); err == nil {
		backend.Timeout = &metav1.Duration{Duration: min(max(timeout, time.Second), time.Minute)}
	}
	return nil
}
