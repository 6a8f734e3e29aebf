package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

type writer interface {
	store.Writer
	store.Lister
}

func (f *fixture) writer(token string) writer { return f.open(f.withToken(token)).Provider.(writer) }

func (f *fixture) inspect(w writer, path string) store.Stored {
	f.t.Helper()
	seen, err := w.Inspect(f.t.Context(), path)
	f.Must(err)
	return seen
}

func (f *fixture) wantRefusal(err, class error, parts ...string) {
	f.t.Helper()
	if !errors.Is(err, class) || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		f.t.Errorf("got %v, want class %q and %q", err, class, parts)
	}
}

func oneField() store.State {
	return store.State{Fields: map[string]json.RawMessage{"value": []byte(`"ours"`)}}
}

// Each case lives through create, update, find and delete, with the manual's policy less one capability.
func TestAMissingCapabilityIsNamed(t *testing.T) {
	for _, tc := range []struct{ under, lacks, mark string }{
		{"nothing", "", "mark"}, {"data", "read", "mark"}, {"data", "create", ""}, {"data", "update", "mark"}, {"data", "delete", "mark"},
		{"metadata", "read", "mark"}, {"metadata", "create", "mark"}, {"metadata", "patch", "mark"}, {"metadata", "list", "mark"},
	} {
		t.Run(tc.under+" "+tc.lacks, func(t *testing.T) {
			f := newFixture(t)
			var policy strings.Builder
			for under, capabilities := range map[string][]string{"data": {"create", "read", "update", "delete"}, "metadata": {"create", "read", "update", "patch", "list"}} {
				capabilities = slices.DeleteFunc(capabilities, func(c string) bool { return under == tc.under && c == tc.lacks })
				fmt.Fprintf(&policy, "path \"secret/%s/%s/*\" { capabilities = [\"%s\"] }\n", under, f.name, strings.Join(capabilities, `", "`))
			}
			f.Must(f.root.Sys().PutPolicy(f.name, policy.String()))
			w, ctx := f.writer(f.token(api.TokenCreateRequest{})), t.Context()
			put := func(seen store.Stored) error { return w.Put(ctx, seen, oneField(), tc.mark) }
			find := func(store.Stored) error {
				_, err := w.List(ctx, store.Query{Under: f.path, Tags: map[string]string{store.MarkKey: tc.mark}, Limit: 1})
				return err
			}
			var err error
			for _, step := range []func(store.Stored) error{put, put, find, func(seen store.Stored) error { return w.Delete(ctx, seen) }} {
				var seen store.Stored
				if seen, err = w.Inspect(ctx, f.path+"/db"); err == nil {
					err = step(seen)
				}
				if err != nil {
					break
				}
			}
			if tc.lacks == "" {
				f.Must(err)
			} else {
				f.wantRefusal(err, providers.ErrRejected, "secret/"+tc.under+"/", " "+tc.lacks+" ")
			}
		})
	}
}

func TestAWriteWithoutAMarkNeedsNoRightOnMetadata(t *testing.T) {
	f := newFixture(t)
	f.Must(f.root.Sys().PutPolicy(f.name, fmt.Sprintf(`path "%s/*" { capabilities = ["create", "read", "update"] }`, f.path)))
	w := f.writer(f.token(api.TokenCreateRequest{}))
	for range 2 {
		f.Must(w.Put(t.Context(), f.inspect(w, f.path+"/db"), oneField(), ""))
	}
	if seen := f.inspect(w, f.path+"/db"); seen.Revision != "2" {
		t.Errorf("got %+v, want the second version", seen)
	}
}

func TestWhatIsLeftOfASecret(t *testing.T) {
	f := newFixture(t)
	w, kv, ctx := f.writer(f.Stack.Vault.Token), f.root.KVv2("secret"), t.Context()
	f.Must(kv.Destroy(ctx, f.name, []int{1}))
	destroyed := f.inspect(w, f.path)
	f.Must(w.Recover(ctx, destroyed, oneField(), "ours"))
	if again := f.inspect(w, f.path); destroyed.Presence != store.Deleted || again.Presence != store.Present || again.Mark != "ours" {
		t.Errorf("destroyed: %+v, and written again: %+v", destroyed, again)
	}

	f.write("secret/metadata/"+f.name+"/shell", object{"max_versions": 3, "custom_metadata": object{store.MarkKey: "ours", "team": "shop"}})
	shell := f.inspect(w, f.path+"/shell")
	f.Must(w.Put(ctx, shell, oneField(), "ours"))
	metadata, err := kv.GetMetadata(ctx, f.name+"/shell")
	f.Must(err)
	if shell.Presence != store.Absent || shell.Mark != "ours" || metadata.MaxVersions != 3 || len(metadata.CustomMetadata) != 2 {
		t.Errorf("only metadata: %+v, and after a write: %+v", shell, metadata)
	}
}

func TestOnlyKVIsWrittenOrListed(t *testing.T) {
	f := newFixture(t)
	w, ctx, mount := f.writer(f.Stack.Vault.Token), t.Context(), harness.Name("replaced")
	f.Must(f.root.Sys().Mount(mount, &api.MountInput{Type: "kv"}))
	seen := f.inspect(w, mount+"/keys/db")
	f.wantRefusal(w.Put(ctx, seen, oneField(), "mark"), providers.ErrInvalid, "cannot carry a mark")
	f.wantRefusal(w.Put(ctx, seen, store.State{Fields: map[string]json.RawMessage{}}, ""), providers.ErrInvalid, "without fields")
	_, err := w.List(ctx, store.Query{Under: mount, Tags: map[string]string{"a": "b"}})
	f.wantRefusal(err, providers.ErrInvalid, "remove tags")

	f.Must(f.root.Sys().Unmount(mount))
	f.Must(f.root.Sys().Mount(mount, &api.MountInput{Type: "transit"}))
	before := f.proxy.Count(harness.Path("/v1/" + mount))
	f.wantRefusal(w.Put(ctx, seen, oneField(), ""), providers.ErrDenied, "not on a KV mount")
	_, err = w.List(ctx, store.Query{Under: mount + "/keys"})
	f.wantRefusal(err, providers.ErrDenied, "not on a KV mount")
	f.wantCount("requests to the mount", before, harness.Path("/v1/"+mount))
}

func TestListingsThatAreRefused(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.Stack.Vault.Token)
	f.PutKV(f.name+"/deep/"+strings.Repeat("a/", 33)+"db", object{"value": "x"})
	f.PutKV(f.name+"/odd/a#b", object{"value": "x"})
	for under, text := range map[string]string{
		f.path + "/deep":            "limit of 32",
		f.path + "/odd":             "no path can spell",
		"secret":                    `write "secret/data/"`,
		"secret/metadata/" + f.name: `write "` + f.path + `/"`,
	} {
		_, err := w.List(t.Context(), store.Query{Under: under, Limit: 1})
		f.wantRefusal(err, providers.ErrInvalid, text)
	}

	f.Must(f.root.Sys().PutPolicy(f.name, fmt.Sprintf(`path "secret/metadata/%s/" { capabilities = ["list"] }`, f.name)))
	_, err := f.writer(f.token(api.TokenCreateRequest{})).List(t.Context(), store.Query{Under: f.path, Limit: 1})
	f.wantRefusal(err, providers.ErrRejected, `"secret/metadata/`+f.name+`/*"`)
}
