package vault

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func orderAt(path, method string) store.Order {
	order := store.Order{Path: path}
	if method == post {
		order.Post = &store.Post{}
	}
	return order
}

func TestWhatAnEndpointGives(t *testing.T) {
	for _, test := range []struct {
		engine, method, name string
		want                 store.Lifetime
		refused              error
	}{
		{engine: "database", method: get, name: "creds/app"},
		{engine: "database", method: get, name: "creds/static-creds"},
		{engine: "database", method: get, name: "static-creds/app", want: store.Rotating},
		{engine: "database", method: get, name: "static-creds/config", want: store.Rotating},
		{engine: "database", method: get, name: "static-creds/a/b"},
		{engine: "database", method: get, name: "config/static-creds/app", refused: providers.ErrDenied},
		{engine: "database", method: post, name: "static-creds/app", refused: providers.ErrDenied},
		{engine: "database", method: post, name: "creds/app", refused: providers.ErrDenied},
		{engine: "ldap", method: get, name: "static-cred/org/team/app", want: store.Rotating},
		{engine: "ldap", method: get, name: "creds/static-cred/app"},
		{engine: "ldap", method: get, name: "static-role/static-cred/app", refused: providers.ErrDenied},
		{engine: "ldap", method: post, name: "library/app/check-out", refused: providers.ErrDenied},
		{engine: "ad", method: get, name: "rotate-root", refused: providers.ErrDenied},
		{engine: "aws", method: post, name: "sts/app@shop.example"},
		{engine: "aws", method: get, name: "static-creds/app", want: store.Rotating},
		{engine: "aws", method: post, name: "config/rotate-root", refused: providers.ErrDenied},
		{engine: "aws", method: post, name: "sts/app ", refused: providers.ErrDenied},
		{engine: "gcp", method: get, name: "roleset/app/token", want: store.Expiring},
		{engine: "gcp", method: post, name: "token/app", want: store.Expiring},
		{engine: "gcp", method: post, name: "roleset/token/key"},
		{engine: "gcp", method: get, name: "roleset/token", refused: providers.ErrDenied},
		{engine: "gcp", method: post, name: "roleset/token", refused: providers.ErrDenied},
		{engine: "gcp", method: post, name: "roleset/app/rotate-key", refused: providers.ErrDenied},
		{engine: "kubernetes", method: get, name: "creds/app", refused: providers.ErrInvalid},
		// A plugin's paths are its own, so it gets a GET and must answer with a lease.
		{engine: "artifactory", method: get, name: "token/app"},
		{engine: "artifactory", method: get, name: "static-creds/app"},
		{engine: "artifactory", method: get, name: "roles/app/creds"},
		{engine: "artifactory", method: post, name: "creds/app", refused: providers.ErrDenied},
	} {
		// The mount's own name must count for nothing.
		m := mount{path: "config/static-creds/", kind: test.engine}
		if got, err := m.lifetime(orderAt(m.path+test.name, test.method)); got != test.want || !errors.Is(err, test.refused) {
			t.Errorf("%s %s of %s: got %v, %v; want %v, %v", test.method, test.name, test.engine, got, err, test.want, test.refused)
		}
	}
}

func TestNoPathOfSettingsIsEverAskedFor(t *testing.T) {
	words := []string{"creds", "sts", "static-creds", "static-cred", "roleset", "token", "key", "config", "app"}
	rapid.Check(t, func(t *rapid.T) {
		m := mount{path: "m/", kind: rapid.SampledFrom([]string{"aws", "database", "gcp", "ldap", "kubernetes", "ssh"}).Draw(t, "engine")}
		first := rapid.SampledFrom([]string{"config", "roles", "role", "static-roles", "static-role", "rotate-root", "rotate-role"}).Draw(t, "first")
		rest := rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(t, "rest")
		order := orderAt(m.path+strings.Join(append([]string{first}, rest...), "/"), rapid.SampledFrom([]string{get, post}).Draw(t, "method"))
		order.Unleased = rapid.Bool().Draw(t, "unleased")
		if sent, err := m.order(order); !errors.Is(err, providers.ErrDenied) {
			t.Fatalf("got %+v, %v", sent, err)
		}
	})
}

// The grant was judged for one lifetime, and the mount may have been replaced since.
func TestAnOrderGetsOnlyTheLifetimeThatItAllows(t *testing.T) {
	for _, test := range []struct {
		engine, name   string
		unleased, sent bool
	}{
		{"gcp", "token/app", true, true},
		{"gcp", "token/app", false, false},
		{"artifactory", "token/app", false, true},
		{"artifactory", "token/app", true, false},
		{"database", "static-creds/app", false, false},
		{"database", "static-creds/app", true, false},
	} {
		if _, err := (mount{path: "m/", kind: test.engine}).order(store.Order{Path: "m/" + test.name, Unleased: test.unleased}); (err == nil) != test.sent {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
