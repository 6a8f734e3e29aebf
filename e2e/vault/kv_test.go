package vault

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/vault/api"
	"golang.org/x/sync/errgroup"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// mount mounts an engine at a path of its own, two segments deep.
func (f *fixture) mount(engine string) string {
	f.t.Helper()
	path := harness.Name("team") + "/" + engine
	f.Must(f.root.Sys().Mount(path, &api.MountInput{Type: engine}))
	return path
}

// putWhenUp waits out the moment in which a new KV v2 mount refuses requests.
func (f *fixture) putWhenUp(mount, name, value string) {
	f.t.Helper()
	f.Eventually(func() error {
		_, err := f.root.KVv2(mount).Put(f.Context(), name, object{"value": value})
		return err
	})
}

func TestFieldsArriveAsVaultHoldsThem(t *testing.T) {
	f := newFixture(t)
	r := f.open(f.withToken(f.Stack.Vault.Token))
	v1 := f.mount("kv")
	// On KV v1 these names mean nothing, though together they look like a KV v2 reply.
	f.write(v1+"/data/a b+ü", object{"data": object{"n": json.Number("9007199254740993")}, "metadata": object{"version": 1}})
	for path, want := range map[string]map[string]json.RawMessage{
		v1 + "/data/a b+ü":                                          {"data": []byte(`{"n":9007199254740993}`), "metadata": []byte(`{"version":1}`)},
		f.PutKV(f.name+"/empty", object{}):                          {},
		f.PutKV(f.name+"/typed", object{"port": 5432, "tls": true}): {"port": []byte(`5432`), "tls": []byte(`true`)},
	} {
		for range 2 {
			state, err := r.Observe(t.Context(), at(path))
			f.Must(err)
			if diff := cmp.Diff(want, state.Fields); diff != "" {
				t.Errorf("%s (-want +got):\n%s", path, diff)
			}
		}
		f.wantCount("reads of "+path, 2, reads(path))
	}
	f.Must(r.refuses(store.Ref{Path: v1 + "/x", Version: "1"}, providers.ErrInvalid, "keeps no versions"))
}

func TestVersions(t *testing.T) {
	f := newFixture(t)
	r, kv := f.open(f.withToken(f.token(api.TokenCreateRequest{}))), f.root.KVv2("secret")
	version := func(v string) store.Ref { return store.Ref{Path: f.path, Version: v} }
	// This gives live versions a deletion time in the future.
	f.write("secret/metadata/"+f.name, object{"delete_version_after": "24h"})
	f.put("second")
	f.Must(r.holds(at(f.path), "second"))
	f.Must(r.holds(version("1"), "first"))
	f.Must(r.refuses(version("3"), providers.ErrNotFound, "version 3 of"))
	for _, malformed := range []string{"0", "-1", "latest", "1&x=y"} {
		f.Must(r.refuses(version(malformed), providers.ErrInvalid, "not a number"))
	}

	f.Must(kv.Delete(t.Context(), f.name))
	f.Must(r.refuses(at(f.path), providers.ErrNotFound, "was deleted"))
	f.Must(r.holds(version("1"), "first"))
	f.Must(kv.Destroy(t.Context(), f.name, []int{1}))
	f.Must(r.refuses(version("1"), providers.ErrNotFound, "was destroyed"))
	f.Must(kv.Undelete(t.Context(), f.name, []int{2}))
	f.Must(r.holds(at(f.path), "second"))
}

func TestOnlyKVSecretsAreEverRead(t *testing.T) {
	f := newFixture(t)
	r, other := f.open(f.withToken(f.Stack.Vault.Token)), f.mount("rabbitmq")
	for _, tc := range []struct {
		path  string
		class error
		text  string
	}{
		{"secret/" + f.name, providers.ErrInvalid, fmt.Sprintf("write %q", f.path)},
		{"secret/metadata/" + f.name, providers.ErrInvalid, fmt.Sprintf("write %q", f.path)},
		{"secret/config", providers.ErrInvalid, "under data/"},
		{"secret/data", providers.ErrInvalid, "names a mount"},
		{other + "/creds/app", providers.ErrDenied, "not on a KV mount"},
		{"auth/token/lookup", providers.ErrDenied, "never reads"},
		{"secret/data/../../auth/token/lookup", providers.ErrInvalid, ".. segment"},
		{"nowhere/x", providers.ErrRejected, "no mount"},
	} {
		f.Must(r.refuses(at(tc.path), tc.class, tc.text))
	}
	f.wantCount("requests besides those about the token and the mounts", 0,
		harness.Not(harness.Path("/sys/internal/ui/mounts/")), harness.Not(reads("auth/token/lookup-self")))
}

func TestAPolicyThatFallsShortIsNamed(t *testing.T) {
	f := newFixture(t)
	mount, closed := f.enable("approle"), f.mount("kv")
	r := f.open(f.withAppRole(mount, f.appRole(mount, nil)))
	f.write(closed+"/x", object{"value": "opened"})
	f.Must(r.refuses(at(f.path+"-other"), providers.ErrRejected, "denies reading"))
	f.Must(r.refuses(at(closed+"/x"), providers.ErrRejected, "give the token's policy read"))

	f.allow(f.name, closed+"/x")
	f.Must(r.holds(at(closed+"/x"), "opened"))
	f.wantCount("logins, since a denied path is no dead token", 1, logins)
}

func TestARemountHeals(t *testing.T) {
	f := newFixture(t)
	r, mount := f.open(f.withToken(f.Stack.Vault.Token)), f.mount("kv")
	path := mount + "/data/x"
	remount := func(input *api.MountInput) {
		f.Must(f.root.Sys().Unmount(mount))
		f.Must(f.root.Sys().Mount(mount, input))
	}
	f.write(path, object{"value": "v1"})
	f.Must(r.holds(at(path), "v1"))

	remount(&api.MountInput{Type: "kv-v2"})
	f.putWhenUp(mount, "x", "v2")
	f.Must(r.holds(at(path), "v2"))

	remount(&api.MountInput{Type: "kv"})
	f.write(path, object{"value": "v1 again"})
	f.Must(r.holds(at(path), "v1 again"))

	// A missing mount is no missing secret, which would cost a Secret its optional keys.
	f.Must(f.root.Sys().Unmount(mount))
	f.Must(r.refuses(at(path), providers.ErrRejected, "no mount"))

	f.Must(f.root.Sys().Mount(mount, &api.MountInput{Type: "totp"}))
	f.Must(r.refuses(at(path), providers.ErrDenied, "not on a KV mount"))
	remount(&api.MountInput{Type: "kv"})
	f.write(mount+"/x", object{"value": "plain"})
	f.Must(r.holds(at(mount+"/x"), "plain"))

	f.write("sys/mounts/"+mount+"/tune", object{"options": object{"version": "2"}})
	f.Eventually(func() error { return r.refuses(at(mount+"/x"), providers.ErrInvalid, path) })
	f.Eventually(func() error { return r.holds(at(path), "plain") })
}

func TestAThousandPathsCostOneRequestEach(t *testing.T) {
	const paths = 1000
	f := newFixture(t)
	auth, mount := f.enable("approle"), f.mount("kv")
	f.allow(f.name, mount+"/*")
	r := f.open(f.withAppRole(auth, f.appRole(auth, nil)))
	forEachPath := func(do func(path string) error) {
		var workers errgroup.Group
		workers.SetLimit(16)
		for i := range paths {
			workers.Go(func() error { return do(fmt.Sprint(mount, "/", i)) })
		}
		f.Must(workers.Wait())
	}
	forEachPath(func(path string) error {
		_, err := f.root.Logical().Write(path, object{"value": path})
		return err
	})
	forEachPath(func(path string) error { return r.holds(at(path), path) })

	f.wantCount("logins", 1, logins)
	if got := f.proxy.Count(); got > paths+17 {
		t.Errorf("%d requests for %d paths", got, paths)
	}
}
