package content

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// listingStore has one mount, kv. It lists every path in secrets, and fails the reads of those in failures.
type listingStore struct {
	store.Provider
	secrets  map[string]store.State
	failures map[string]error
	reads    []store.Ref
}

func (s *listingStore) List(_ context.Context, query store.Query) (all []store.Listed, _ error) {
	for _, path := range slices.Sorted(maps.Keys(s.secrets)) {
		name, below := strings.CutPrefix(path, query.Under)
		if listed := (store.Listed{Path: path, Name: name, Full: strings.TrimPrefix(path, "kv/")}); below && query.Wants(listed) {
			all = append(all, listed)
		}
	}
	if len(all) > query.Limit {
		return nil, providers.Errorf(providers.ErrInvalid, "more than %d fit", query.Limit)
	}
	return all, s.failures[query.Under]
}

func (s *listingStore) Observe(_ context.Context, ref store.Ref) (store.State, error) {
	s.reads = append(s.reads, ref)
	return s.secrets[ref.Path], s.failures[ref.Path]
}

func (s *listingStore) content(ctx context.Context, grants grant.Set, format, spec string) (map[string][]byte, error) {
	parsed, err := specIn(format, spec)
	if err != nil {
		return nil, err
	}
	found, _, err := parsed.Read(ctx, s, grants, time.Minute)
	if err != nil {
		return nil, err
	}
	inputs, err := parsed.Inputs(found)
	if err != nil {
		return nil, err
	}
	return inputs.Render(nil, nil)
}

func folders() *listingStore {
	return &listingStore{
		secrets: map[string]store.State{
			"kv/apps/db-a":     fields(`{"p": "MQ==", "x": "<"}`),
			"kv/apps/db-b":     fields(`{"p": "Mg=="}`),
			"kv/apps/eu/caché": {Value: []byte("bytes")},
			"kv/apps/deleted":  {},
			"kv/clash/a/b":     {},
			"kv/clash/a_b":     {},
			"kv/emptied/a":     {},
			"kv/denied/a":      {},
			"kv/denied/b":      {},
			"kv/cut/a":         {},
		},
		failures: map[string]error{
			"kv/apps/deleted": providers.ErrNotFound,
			"kv/emptied/a":    providers.ErrNotFound,
			"kv/denied/b":     providers.ErrRejected,
			"kv/cut/":         providers.ErrUnavailable,
		},
	}
}

func TestFind(t *testing.T) {
	for _, test := range []struct{ why, format, entry, reason, want string }{
		{"each secret is a key, but for a deleted one", "", `path: kv/apps, find: {}`, "", `map[db-a:{"p":"MQ==","x":"<"} db-b:{"p":"Mg=="} eu_cach_:bytes]`},
		{"key and encoding hold for each", "", `path: kv/apps, find: {name: ^db-}, key: p, encoding: base64`, "", "map[db-a:1 db-b:2]"},
		{"patterns see the name below the path", "", `path: kv/apps, find: {}, key: p, include: [db-*], exclude: ["*a"], prefix: X_`, "", "map[X_db-b:Mg==]"},
		{"a rewrite sees its slashes", "", `path: kv/apps, find: {name: /}, rewrite: [{regexp: "(.*)/.*", with: "$1/$1"}]`, "", "map[eu_eu:bytes]"},
		{"External Secrets has full names and escapes", "external-secrets", `path: kv/apps, find: {name: ^apps/db-a}`, "", `map[apps_db-a:{"p":"MQ==","x":"\u003c"}]`},
		{"and rewrites those", "external-secrets", `path: kv/apps, find: {name: b$}, rewrite: [{regexp: apps/db-}]`, "", `map[b:{"p":"Mg=="}]`},
		{"an optional key leaves out who lacks it", "", `path: kv/apps, find: {}, key: x, optional: true`, "", "map[db-a:<]"},
		{"an optional entry may find nothing", "", `path: kv/typo, find: {}, optional: true`, "", "map[]"},
		{"an empty include means none", "", `path: kv/apps, find: {}, include: []`, "", "map[]"},
		{"what is excluded is not read", "", `path: kv/denied, find: {}, exclude: [b]`, "", "map[a:]"},

		{"one lacks the key", "", `path: kv/apps, find: {}, key: x`, "NotFound", `field "x" of "kv/apps/db-b" does not exist`},
		{"nothing is there", "", `path: kv/typo, find: {}`, "NotFound", `selects no secret under "kv/typo/"`},
		{"nothing is left", "", `path: kv/emptied, find: {}`, "NotFound", "selects no secret"},
		{"nothing is included", "", `path: kv/apps, find: {}, include: [typo]`, "NotFound", "selects no secret"},
		{"a read fails", "", `path: kv/denied, find: {}, optional: true`, "BackendRejected", ""},
		{"the listing fails", "", `path: kv/cut, find: {}, optional: true`, "BackendUnavailable", "dataFrom[0]"},
		{"two are spelled alike", "", `path: kv/clash, find: {}`, "InvalidSpec", `the secrets "a/b" and "a_b" would both be the key "a_b"`},
		{"two are rewritten alike", "", `path: kv/apps, find: {}, rewrite: [{regexp: -.}]`, "InvalidSpec", `"db-a" and "db-b"`},
		{"a version", "", `path: kv/apps, find: {}, version: "1"`, "InvalidSpec", "version cannot be set with find"},
		{"a glob in the name", "", `path: kv/apps, find: {name: "*"}`, "InvalidSpec", `dataFrom[0].find.name "*"`},
		{"a glob in the path", "", `path: kv/apps/*, find: {}`, "InvalidSpec", "end it before the *"},
		{"a path that is never read", "", `path: sys/mounts, find: {}`, "Denied", "dataFrom[0]"},
	} {
		data, err := folders().content(t.Context(), grant.All(), test.format, "dataFrom: [{"+test.entry+"}]")
		got, reason := outcome(data, err), ""
		if err != nil {
			reason = failure.Reason(err)
		}
		if reason != test.reason || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s %s, want %s %s", test.why, reason, got, test.reason, test.want)
		}
	}
}

func TestAFoundSecretIsReadOnceAndMayComeFromTheCache(t *testing.T) {
	s := folders()
	const spec = `{keysMap: {a: {path: kv/apps/db-a, key: x}}, dataFrom: [{path: kv/apps, find: {name: db}}, {path: kv, find: {name: db}, key: p}]}`
	if _, err := s.content(t.Context(), grant.All(), "", spec); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]store.Ref{{Path: "kv/apps/db-a", MaxAge: time.Minute}, {Path: "kv/apps/db-b", MaxAge: time.Minute}}, s.reads); diff != "" {
		t.Errorf("reads (-want +got):\n%s", diff)
	}
}

func TestAStoreThatCannotListRefusesFind(t *testing.T) {
	s, err := specFor(`dataFrom: [{path: kv/apps, find: {}, optional: true}]`)
	if err == nil {
		_, _, err = s.Read(t.Context(), &uniformStore{}, grant.All(), 0)
	}
	if !says(message(err), "cannot list") {
		t.Errorf("got %v", err)
	}
}

// mayList grants a listing of everything, and reads of paths.
func mayList(paths ...string) grant.Set {
	return grant.For(&corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}, Grants: []corev1alpha1.Grant{
		{Namespaces: []string{"shop"}, Secrets: &corev1alpha1.SecretsGrant{FindPaths: []string{"**"}, Paths: paths}},
	}}}, "shop", nil)
}

func TestFindingStopsAtItsLimitsBeforeAnyRead(t *testing.T) {
	secrets := map[string]store.State{"kv/b/one": {}}
	for i := range maxFound {
		secrets[fmt.Sprintf("kv/a/%040d", i)] = store.State{}
	}
	const costly = `{path: kv, find: {name: "x{1000}|one"}}`
	for _, test := range []struct{ why, granted, entries, want string }{
		{"at the limit, twice over", "**", `{path: kv/a, find: {}}, {path: kv/a, find: {}}`, ""},
		{"past it", "**", `{path: kv, find: {}}`, "more than 1024"},
		{"past it together", "**", `{path: kv/a, find: {}}, {path: kv/b, find: {}}`, "more than 1024"},
		{"much to match", "**", costly, "32 MiB of work"},
		{"what is not granted is not counted", "kv/b/*", `{path: kv, find: {}}, ` + costly, ""},
	} {
		s := &listingStore{secrets: secrets}
		_, err := s.content(t.Context(), mayList(test.granted), "", "dataFrom: ["+test.entries+"]")
		if !says(message(err), test.want) || (err != nil) != (len(s.reads) == 0) {
			t.Errorf("%s: got %v after %d reads, want %q", test.why, err, len(s.reads), test.want)
		}
	}
}

func TestSecretsOutsideTheGrantMakeNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, own := &listingStore{secrets: map[string]store.State{}}, &listingStore{secrets: map[string]store.State{}}
		for _, path := range rapid.SliceOf(rapid.StringMatching(`kv/(shop|shopping|other)/[ab]([/_][ab])?`)).Draw(t, "paths") {
			if all.secrets[path] = (store.State{Value: []byte(path)}); strings.HasPrefix(path, "kv/shop/") {
				own.secrets[path] = all.secrets[path]
			}
		}
		spec := "dataFrom: [{path: kv, find: {}" + rapid.SampledFrom([]string{"", ", key: k", ", optional: true", `, rewrite: [{regexp: "^[a-z]*/"}]`}).Draw(t, "more") + "}]"
		got := outcome(all.content(t.Context(), mayList("kv/{namespace}/**"), "", spec))
		want := outcome(own.content(t.Context(), grant.All(), "", spec))
		if got != want || !slices.Equal(all.reads, own.reads) {
			t.Fatalf("got %s after %v, want %s after %v", got, all.reads, want, own.reads)
		}
	})
}

func TestCertainFailuresWhereNamesChange(t *testing.T) {
	for entry, want := range map[string]string{
		`find: {name: ^x}`:           "",
		`find: {}, include: [a/b]`:   "",
		`find: {}, prefix: DB_`:      "does not exist",
		`include: [x], rewrite: [R]`: "",
		`prefix: DB_, rewrite: [R]`:  "does not exist",
	} {
		s, err := specFor(`{dataFrom: [{path: p, ` + strings.Replace(entry, "R", "{regexp: x, with: a_b}", 1) + `}], template: {data: {t: "{{ .a_b }}"}}}`)
		if err != nil {
			t.Fatalf("%s: %v", entry, err)
		}
		if got := message(s.CertainFailure()); !says(got, want) {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
