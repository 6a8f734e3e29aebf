package generate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

var keeper = KeeperOf(nil, secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "app", UID: "1"})

func parse(t *testing.T, text string) (*content.Spec, error) {
	t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{}
	if err := yaml.UnmarshalStrict([]byte(text), &definition.Spec); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return content.Parse(definition, store.NamingOf(corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}))
}

// outcome is what one pass makes of a definition.
type outcome struct {
	steps  []loop.Step
	keeper *corev1.Secret
	data   map[string][]byte
	err    error
}

func (o outcome) texts() string {
	var all []string
	for _, step := range o.steps {
		all = append(all, step.Text)
	}
	return strings.Join(all, "; ")
}

// pass takes s for the store, and cached for what a shared read has found in it.
func pass(t *testing.T, text, rotateAt string, have *corev1.Secret, s store.Provider, cached map[store.Ref]store.State) outcome {
	t.Helper()
	spec, err := parse(t, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	o, found := outcome{keeper: have}, content.Found{Secrets: map[store.Ref]store.State{}}
	maps.Copy(found.Secrets, cached)
	if o.steps, o.err = keeper.complete(t.Context(), have, Request{Generators: spec.Generators, RotateAt: rotateAt}, s, &found); o.err != nil {
		return o
	}
	for _, step := range o.steps {
		if step.Secret != nil {
			o.keeper = step.Secret
		}
	}
	inputs, err := spec.Inputs(found)
	if o.err = err; err == nil {
		o.data, o.err = inputs.Render(nil, nil)
	}
	return o
}

func TestAValueIsDrawnOnce(t *testing.T) {
	const a, ab = "generate: {a: {type: Password}}", "generate: {a: {type: UUID}, b: {type: Password}}"
	var last outcome
	for _, test := range []struct {
		why, spec, rotateAt, steps string
		redrawn                    bool
	}{
		{why: "a request that was there first is not one", spec: a, rotateAt: "1", steps: `generate a and create Secret "app-generated"`, redrawn: true},
		{why: "idle", spec: a, rotateAt: "1"},
		{why: "another type changes nothing", spec: ab, rotateAt: "1", steps: `generate b and update Secret "app-generated" (add key b)`},
		{why: "a key that is dropped stays", spec: a},
		{why: "and comes back", spec: ab, rotateAt: "1"},
		{why: "a request draws all and forgets the dropped", spec: a, rotateAt: "2", steps: `generate a and update Secret "app-generated" (change key a; remove key b)`, redrawn: true},
		{why: "once", spec: a, rotateAt: "2"},
		{why: "a restored definition asks for nothing", spec: a, rotateAt: "1"},
	} {
		got := pass(t, test.spec, test.rotateAt, last.keeper, nil, nil)
		if redrawn := !slices.Equal(got.data["a"], last.data["a"]); got.err != nil || got.texts() != test.steps || redrawn != test.redrawn {
			t.Fatalf("%s: got steps %q, error %v, redrawn %v", test.why, got.texts(), got.err, redrawn)
		}
		if len(got.keeper.OwnerReferences) > 0 || !slices.Equal(got.keeper.Data["a"], got.data["a"]) {
			t.Fatalf("%s: the keeper has another value, or the references %v", test.why, got.keeper.OwnerReferences)
		}
		last = got
	}
}

func TestASecretThatIsThere(t *testing.T) {
	there := func(annotations map[string]string, data map[string][]byte) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "app-generated", Annotations: annotations}, Type: corev1.SecretTypeOpaque, Data: data}
	}
	offered, live := map[string]string{corev1alpha1.AdoptAnnotation: "true"}, map[string][]byte{"a": []byte("live")}
	const password, key = "generate: {a: {type: Password}}", "generate: {a: {type: SSHKey}}"

	if got := pass(t, password, "1", there(offered, live), nil, nil); got.texts() != `adopt Secret "app-generated" (metadata)` || !cmp.Equal(got.data, live) {
		t.Errorf("seeded: got %q, %q, %v", got.texts(), got.data, got.err)
	}
	for _, annotations := range []map[string]string{nil, {corev1alpha1.OwnerAnnotation: "SecretDefinition/app"}} {
		if got := pass(t, password, "", there(annotations, live), nil, nil); failure.Reason(got.err) != corev1alpha1.ReasonConflict {
			t.Errorf("annotated %v: got %v, want a Conflict", annotations, got.err)
		}
	}
	if got := pass(t, key, "", there(offered, live), nil, nil); got.err == nil || !strings.Contains(got.err.Error(), "no unencrypted SSH key") {
		t.Errorf("a password for a key: got %v", got.err)
	}
	pair := map[string][]byte{"a": []byte("private"), "a.pub": []byte("public with a comment")}
	if got := pass(t, key, "", there(offered, pair), nil, nil); !cmp.Equal(got.data, pair) {
		t.Errorf("a seeded pair: got %q, %v", got.data, got.err)
	}
	if got := pass(t, key, "", there(offered, map[string][]byte{"a.pub": []byte("stray")}), nil, nil); !strings.HasPrefix(string(got.data["a.pub"]), "ssh-ed25519 ") {
		t.Errorf("half a pair: got %q, %v", got.data["a.pub"], got.err)
	}

	immutable := there(offered, live)
	immutable.Immutable = new(true)
	if got := pass(t, password, "", immutable, nil, nil); !cmp.Equal(got.data, live) {
		t.Errorf("immutable: got %q, %v", got.data, got.err)
	}
	if got := pass(t, "generate: {a: {type: Password}, b: {type: UUID}}", "", immutable, nil, nil); failure.Reason(got.err) != corev1alpha1.ReasonConflict {
		t.Errorf("a key to add to an immutable Secret: got %q, %v, want a Conflict", got.texts(), got.err)
	}
}

func TestARestoredObjectDrawsNothingWithoutItsKeeper(t *testing.T) {
	for noted, want := range map[string]bool{"": false, "app/2": false, "app/1": true, "application/1": false} {
		object := &metav1.ObjectMeta{Name: "app", UID: "2", Annotations: map[string]string{DrawnForAnnotation: noted}}
		if got := Restored(object); got != want {
			t.Errorf("drawn for %q: restored is %v", noted, got)
		}
	}

	const kept, stored = "generate: {a: {type: Password}}", "keysMap: {a: {path: kv/db, key: a, generate: {type: Password}}}"
	fields := store.State{Fields: map[string]json.RawMessage{"a": []byte(`"live"`)}}
	for _, test := range []struct {
		why, spec string
		keeper    *corev1.Secret
		presence  store.Presence
		waits     bool
	}{
		{why: "the keeper may be on its way", spec: kept, waits: true},
		{why: "so may the store's value", spec: stored, waits: true},
		{why: "the store has all there is to restore", spec: stored, presence: store.Present},
		{why: "a key that was added since is drawn", spec: kept, keeper: pass(t, "generate: {b: {type: UUID}}", "", nil, nil, nil).keeper},
	} {
		spec, err := parse(t, test.spec)
		if err != nil {
			t.Fatal(err)
		}
		s := &oneSecret{seen: store.Stored{Presence: test.presence, Abilities: store.Abilities{Fields: true, CreateOnly: true}}}
		if test.presence == store.Present {
			s.seen.State = fields
		}
		found := content.Found{Secrets: map[store.Ref]store.State{}}
		_, err = keeper.complete(t.Context(), test.keeper, Request{Generators: spec.Generators, Restored: true}, s, &found)
		if (err != nil) != test.waits || test.waits && failure.Reason(err) != corev1alpha1.ReasonNotFound {
			t.Errorf("%s: got %v", test.why, err)
		}
	}
}

// oneSecret is a store that has only the path kv/db.
type oneSecret struct {
	store.Provider
	store.Writer
	seen      store.Stored
	err       error
	inspected bool
	put       string
}

func (s *oneSecret) Inspect(_ context.Context, path string) (store.Stored, error) {
	s.inspected, s.seen.Path = true, path
	return s.seen, s.err
}

func (s *oneSecret) Put(_ context.Context, _ store.Stored, next store.State, _ string) error {
	if next.Fields != nil {
		next.Value = text.JSON(next.Fields)
	}
	s.put = string(next.Value)
	return nil
}

func TestCreatingInTheStore(t *testing.T) {
	entry := func(more string) string {
		return "keysMap: {a: {path: kv/db, generate: {type: Password, length: 4, alphabet: xy}, " + more + "}}"
	}
	fields := func(text string) (state store.State) {
		if err := json.Unmarshal([]byte(text), &state.Fields); err != nil {
			t.Fatal(err)
		}
		return state
	}
	present := func(state store.State, can store.Abilities) store.Stored {
		return store.Stored{Presence: store.Present, State: state, Abilities: can}
	}
	var (
		kv2, flat = store.Abilities{Fields: true, CreateOnly: true, CheckAndSet: true}, store.Abilities{CreateOnly: true, CheckAndSet: true}
		pw, has   = entry("key: pw"), fields(`{"pw":"theirs"}`)
		synced    = map[store.Ref]store.State{{Path: "kv/db"}: has}
		hasRead   = pass(t, pw, "", nil, &oneSecret{}, synced).keeper
	)
	for _, test := range []struct {
		why, spec string
		keeper    *corev1.Secret
		cached    map[store.Ref]store.State
		seen      store.Stored
		failure   error

		put, value, reason string
		unasked            bool
	}{
		{why: "a new secret", spec: pw, seen: store.Stored{Abilities: kv2}, put: `{"pw":"[xy]{4}"}`, value: "[xy]{4}"},
		{why: "the default field", spec: entry(""), seen: store.Stored{Abilities: kv2}, put: `{"data":"[xy]{4}"}`, value: "[xy]{4}"},
		{why: "base64", spec: entry("encoding: base64"), seen: store.Stored{Abilities: flat}, put: `e.{5}==`, value: "[xy]{4}"},
		{why: "other fields stay", spec: pw, seen: present(fields(`{"n":12345678901234567890.10,"z":null}`), kv2), put: `{"n":12345678901234567890.10,"pw":"[xy]{4}","z":null}`, value: "[xy]{4}"},
		{why: "also in a JSON value", spec: pw, seen: present(store.State{Value: []byte(`{"a": "<", "n": 1e3}`)}, flat), put: `{"a":"<","n":1e3,"pw":"[xy]{4}"}`, value: "[xy]{4}"},
		{why: "a name with a dot", spec: entry("key: tls.key"), seen: present(fields(`{"tls":"on"}`), kv2), put: `{"tls":"on","tls.key":"[xy]{4}"}`, value: "[xy]{4}"},
		{why: "idle", spec: pw, keeper: hasRead, cached: synced, value: "theirs", unasked: true},
		{why: "another cluster was first", spec: pw, seen: present(has, kv2), value: "theirs"},
		{why: "gone after it was read", spec: pw, keeper: hasRead, seen: store.Stored{Abilities: kv2}, reason: corev1alpha1.ReasonNotFound, unasked: true},
		{why: "and optional", spec: entry("key: pw, optional: true"), keeper: hasRead, seen: store.Stored{Abilities: kv2}, unasked: true},
		{why: "another field has not been read", spec: entry("key: next"), keeper: hasRead, seen: store.Stored{Abilities: kv2}, put: `{"next":"[xy]{4}"}`, value: "[xy]{4}"},
		{why: "softly deleted", spec: pw, seen: store.Stored{Presence: store.Deleted, Abilities: kv2}, reason: corev1alpha1.ReasonNotFound},
		{why: "null is a value that was blanked", spec: pw, seen: present(fields(`{"pw":null}`), kv2), reason: corev1alpha1.ReasonNotFound},
		{why: "a refused read", spec: pw, failure: providers.ErrRejected, reason: corev1alpha1.ReasonBackendRejected},
		{why: "a pushed secret", spec: pw, seen: store.Stored{Mark: "owned:a/b/c", Abilities: kv2}, reason: corev1alpha1.ReasonConflict},
		{why: "no create-only write", spec: pw, seen: store.Stored{Abilities: store.Abilities{Fields: true}}, reason: corev1alpha1.ReasonInvalidSpec},
		{why: "no check-and-set", spec: pw, seen: present(store.State{Value: []byte("{}")}, store.Abilities{CreateOnly: true}), reason: corev1alpha1.ReasonInvalidSpec},
		{why: "a value that is no object", spec: pw, seen: present(store.State{Value: []byte("text")}, flat), reason: corev1alpha1.ReasonInvalidSpec},
		{why: "a key into another field", spec: entry("key: db.pw"), seen: present(fields(`{"db":{"user":"app"}}`), kv2), reason: corev1alpha1.ReasonInvalidSpec},
	} {
		s := &oneSecret{seen: test.seen, err: test.failure}
		got := pass(t, test.spec, "", test.keeper, s, test.cached)
		for _, step := range got.steps {
			if step.Secret == nil {
				got.err = errors.Join(got.err, step.Do(t.Context()))
			}
		}
		reason := ""
		if got.err != nil {
			reason = failure.Reason(got.err)
		}
		matches := func(pattern, text string) bool { return regexp.MustCompile("^" + pattern + "$").MatchString(text) }
		if reason != test.reason || !matches(test.put, s.put) || !matches(test.value, string(got.data["a"])) || s.inspected == test.unasked {
			t.Errorf("%s: wrote %s and got %q, %v; inspected: %v", test.why, s.put, got.data["a"], got.err, s.inspected)
		}
		if test.keeper != nil && test.put == "" && len(got.steps) > 0 {
			t.Errorf("%s: got the steps %q", test.why, got.texts())
		}
	}
}

func TestRefusedGenerators(t *testing.T) {
	for spec, want := range map[string]string{
		`generate: {a: {type: Password, alphabet: aaa}}`:                   "only one character",
		`generate: {a: {type: Password, alphabet: "A-Za-z0-9"}}`:           "no ranges",
		`generate: {a: {type: Password, alphabet: "abc\n"}}`:               "U+000A",
		`generate: {a: {type: Password, alphabet: "ae\u0301"}}`:            "U+0301",
		`generate: {a: {type: SSHKey}, a.pub: {type: UUID}}`:               "public half",
		`generate: {` + strings.Repeat("a", 250) + `: {type: SSHKey}}`:     "253",
		`{generate: {a: {type: UUID}}, keysMap: {a: {path: kv/db}}}`:       "both",
		`keysMap: {a: {path: kv/db, whole: true, generate: {type: UUID}}}`: "whole and version",
		`keysMap: {a: {path: a/b, version: "1", generate: {type: UUID}}}`:  "whole and version",
	} {
		if _, err := parse(t, spec); failure.Reason(err) != corev1alpha1.ReasonInvalidSpec || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want a refusal with %q", spec, err, want)
		}
	}
}

func passwordOf(t rapid.TB, alphabet string, length int32) string {
	value, err := draw(content.Generator{Generator: secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorPassword, Alphabet: alphabet, Length: length}})
	if err != nil {
		t.Fatal(err)
	}
	return string(value)
}

func TestAPasswordHasItsLengthInCharactersOfItsAlphabet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet, length := rapid.StringN(2, 256, -1).Draw(t, "alphabet"), rapid.Int32Range(1, 1024).Draw(t, "length")
		if got := passwordOf(t, alphabet, length); utf8.RuneCountInString(got) != int(length) || strings.Trim(got, alphabet) != "" {
			t.Fatalf("got %q", got)
		}
	})
}

// The bounds lie nine standard deviations out. Taking a byte modulo the size would halve some counts.
func TestNoCharacterIsLikelierThanAnother(t *testing.T) {
	const size, each = 200, 1000
	alphabet := []rune("一一一")
	for i := range rune(size) {
		alphabet = append(alphabet, '一'+i)
	}
	counts := map[rune]int{}
	for _, r := range passwordOf(t, string(alphabet), size*each) {
		counts[r]++
	}
	for _, r := range alphabet {
		if counts[r] < each-285 || counts[r] > each+285 {
			t.Errorf("%c was drawn %d times, want about %d", r, counts[r], each)
		}
	}
}

func TestTheKeepersNameIsValidAndItsOwn(t *testing.T) {
	taken := map[string]bool{}
	for _, name := range []string{"app", strings.Repeat("a", 243), strings.Repeat("a", 244), strings.Repeat("a", 253), strings.Repeat("a", 233) + "." + strings.Repeat("b", 19)} {
		got := secretsv1alpha1.GeneratedSecretName(name)
		if problems := validation.IsDNS1123Subdomain(got); len(problems) > 0 || taken[got] || len(name) <= 243 && got != name+"-generated" {
			t.Errorf("%s: got %s, %v", name, got, problems)
		}
		taken[got] = true
	}
}
