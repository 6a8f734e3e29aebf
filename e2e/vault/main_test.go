// Package vault tests Credkeel against a real Vault: its logins through the binary, and the
// finer points of tokens and mounts through the provider.
package vault

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = map[string]any

// fixture is one test's share of Vault: a secret, a policy that reads it and no more, and a
// proxy that records what Credkeel sends.
type fixture struct {
	*harness.Harness

	t     *testing.T
	root  *api.Client
	proxy *harness.Proxy
	// name is that of the policy and of the secret, whose field "value" holds "first".
	name string
	path string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureOn(t, harness.New(t))
}

func fixtureOn(t *testing.T, h *harness.Harness) *fixture {
	f := &fixture{Harness: h, t: t, root: h.Vault(), proxy: h.Proxy(h.Stack.Vault.URL), name: harness.Name("vault")}
	f.path = f.put("first")
	f.allow(f.name, f.path)
	return f
}

func (f *fixture) put(value string) string {
	f.t.Helper()
	return f.PutKV(f.name, object{"value": value})
}

func (f *fixture) write(path string, data object) *api.Secret {
	f.t.Helper()
	secret, err := f.root.Logical().Write(path, data)
	f.Must(err)
	return secret
}

func (f *fixture) allow(policy, path string) {
	f.t.Helper()
	f.Must(f.root.Sys().PutPolicy(policy, fmt.Sprintf(`path %q { capabilities = ["read"] }`, path)))
}

// enable mounts an auth method at a path of its own, two segments deep.
func (f *fixture) enable(method string) string {
	f.t.Helper()
	mount := harness.Name("team") + "/" + method
	f.Must(f.root.Sys().EnableAuthWithOptions(mount, &api.EnableAuthOptions{Type: method}))
	return mount
}

// appRole makes a role with the fixture's policy and any further settings, and returns its credentials.
func (f *fixture) appRole(mount string, settings object) map[string]string {
	f.t.Helper()
	role, all := "auth/"+mount+"/role/"+f.name, object{"token_policies": f.name}
	maps.Copy(all, settings)
	f.write(role, all)
	roleID, err := f.root.Logical().Read(role + "/role-id")
	f.Must(err)
	return map[string]string{
		"role_id":   roleID.Data["role_id"].(string),
		"secret_id": f.write(role+"/secret-id", nil).Data["secret_id"].(string),
	}
}

func (f *fixture) token(request api.TokenCreateRequest) string {
	f.t.Helper()
	request.Policies = []string{f.name}
	created, err := f.root.Auth().Token().Create(&request)
	f.Must(err)
	return created.Auth.ClientToken
}

// tokensFor lists the tokens that path was read with, in order of first use.
func (f *fixture) tokensFor(path string) []string {
	var tokens []string
	seen := map[string]bool{}
	for _, request := range f.proxy.Requests(reads(path)) {
		if token := request.Header.Get(api.AuthHeaderName); !seen[token] {
			tokens, seen[token] = append(tokens, token), true
		}
	}
	return tokens
}

func reads(path string) harness.Match {
	return func(r harness.Request) bool { return r.Path == "/v1/"+path }
}

func logins(r harness.Request) bool   { return strings.HasSuffix(r.Path, "/login") }
func renewals(r harness.Request) bool { return strings.HasSuffix(r.Path, "/renew-self") }

func (f *fixture) wantCount(what string, want int, match ...harness.Match) {
	f.t.Helper()
	if got := f.proxy.Count(match...); got != want {
		f.t.Errorf("%d %s, want %d", got, what, want)
	}
}

func (f *fixture) waitCount(what string, least int, match ...harness.Match) {
	f.t.Helper()
	f.Eventually(func() error {
		if got := f.proxy.Count(match...); got < least {
			return fmt.Errorf("%d %s, want %d or more", got, what, least)
		}
		return nil
	})
}
