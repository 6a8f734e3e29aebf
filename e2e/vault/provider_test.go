package vault

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
	"github.com/credkeel/credkeel/providers/vault"
)

func (f *fixture) connection(auth corev1alpha1.VaultAuth, credentials map[string]string) providers.Connection {
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(f.proxy.URL), Auth: auth}},
		Credentials: credentials,
		HTTP:        &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}},
	}
}

func (f *fixture) withToken(token string) providers.Connection {
	return f.connection(corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{}}, map[string]string{"token": token})
}

func (f *fixture) withAppRole(mount string, credentials map[string]string) providers.Connection {
	auth := &corev1alpha1.VaultAppRoleAuth{VaultMount: corev1alpha1.VaultMount{MountPath: mount}}
	return f.connection(corev1alpha1.VaultAuth{AppRole: auth}, credentials)
}

// reader makes live reads through one client.
type reader struct {
	store.Provider

	t *testing.T
}

// open returns a client that shares nothing with any other, as one in another process would.
func (f *fixture) open(conn providers.Connection) reader {
	f.t.Helper()
	provider, err := new(vault.Logins).Open(conn)
	f.Must(err)
	f.t.Cleanup(func() { f.Must(provider.Close()) })
	return reader{provider, f.t}
}

// holds returns nil if the field "value" is the string want.
func (r reader) holds(ref store.Ref, want string) error {
	state, err := r.Observe(r.t.Context(), ref)
	if got := string(state.Fields["value"]); err == nil && got != `"`+want+`"` {
		return fmt.Errorf("%+v holds %s, want %q", ref, state.Fields, want)
	}
	return err
}

func (r reader) refuses(ref store.Ref, class error, text string) error {
	if _, err := r.Observe(r.t.Context(), ref); !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		return errors.Join(fmt.Errorf("reading %+v should be %q with %q", ref, class.Error(), text), err)
	}
	return nil
}

func at(path string) store.Ref { return store.Ref{Path: path} }

func TestAddressesAndCredentialsAsPeopleTypeThem(t *testing.T) {
	f := newFixture(t)
	mount := f.enable("approle")
	credentials := f.appRole(mount, nil)
	credentials["secret_id"] += "\n"
	for suffix, mountPath := range map[corev1alpha1.URL]string{"/": "/" + mount + "/", "/v1/": "auth/" + mount} {
		conn := f.withAppRole(mountPath, credentials)
		conn.Spec.Vault.URL += suffix
		f.Must(f.open(conn).holds(at("/"+strings.ReplaceAll(f.path, "/", "//")+"/"), "first"))
	}
}

func TestThrottlingIsReportedAndNotRetried(t *testing.T) {
	f := newFixture(t)
	mount := f.mount("kv")
	f.write(mount+"/x", object{"value": "v"})
	r := f.open(f.withToken(f.Stack.Vault.Token))
	f.write("sys/quotas/rate-limit/"+f.name, object{"path": mount, "rate": 1, "interval": "1h"})
	attempts := 0
	f.Eventually(func() error {
		attempts++
		return r.refuses(at(mount+"/x"), providers.ErrUnavailable, "throttling")
	})
	f.wantCount("reads", attempts, reads(mount+"/x"))
}

func TestSealedVault(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, harness.New(t).PrivateVault())
	mount := f.enable("approle")
	r := f.open(f.withAppRole(mount, f.appRole(mount, nil)))
	// Without a tenant there is nobody to log in as, and only Vault's health to ask for.
	perTenant := f.open(f.connection(corev1alpha1.VaultAuth{Kubernetes: &corev1alpha1.VaultJWTAuth{ServiceAccountName: "reader"}}, nil))
	f.Must(errors.Join(r.holds(at(f.path), "first"), perTenant.Check(t.Context())))

	f.Must(f.root.Sys().Seal())
	f.Must(r.refuses(at(f.path), providers.ErrUnavailable, "sealed"))
	for _, client := range []reader{r, perTenant} {
		if err := client.Check(t.Context()); !errors.Is(err, providers.ErrUnavailable) {
			t.Errorf("Check of a sealed Vault gave %v", err)
		}
	}

	_, err := f.root.Sys().UnsealWithOptions(&api.UnsealOpts{Key: f.Stack.Vault.UnsealKey})
	f.Must(err)
	f.Eventually(func() error { return r.holds(at(f.path), "first") })
	f.wantCount("logins", 1, logins)
}
