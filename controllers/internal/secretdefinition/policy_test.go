package secretdefinition

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const userKey = "keysMap: {user: {path: kv/db, key: user}}\n"

func TestWhenTheStoreStaysUnread(t *testing.T) {
	const (
		onChange, once = userKey + "refreshPolicy: OnChange\n", userKey + "refreshPolicy: Once\n"
		generating     = "generate: {id: {type: UUID}}\n"
		blank          = "template: {data: {blank: ''}}\n"
		reconcileAt    = corev1alpha1.ReconcileAtAnnotation
	)
	for _, test := range []struct {
		why, before, after, annotation string
		edit                           func(*corev1.Secret)
		answered, unread               bool
	}{
		{why: "nothing has changed", before: onChange, after: onChange, unread: true},
		{why: "the mode has", before: onChange, after: onChange + "mode: Observe", unread: true},
		{why: "another annotation has", before: onChange, after: onChange, annotation: "team", unread: true},
		{why: "a value is empty", before: onChange + blank, after: onChange + blank, unread: true},
		{why: "the spec has", before: onChange, after: onChange + "labels: {a: b}"},
		{why: "the policy has", before: userKey, after: onChange},
		{why: "reconcile-at has", before: onChange, after: onChange, annotation: reconcileAt},
		{why: "rotate-at has", before: onChange + generating, after: onChange + generating, annotation: rotateAt},
		{why: "the Secret was edited", before: onChange, after: onChange, edit: func(s *corev1.Secret) { s.Data["user"] = []byte("other") }},

		{why: "Once heeds no spec", before: once, after: once + "dataFrom: [{path: kv/db}]", unread: true},
		{why: "nor reconcile-at", before: once, after: once, annotation: reconcileAt, unread: true},
		{why: "nor an edit", before: once, after: once, edit: func(s *corev1.Secret) { clear(s.Data) }, unread: true},
		{why: "it keeps what another policy wrote", before: onChange, after: once, unread: true},
		{why: "and what it adopts", before: once, after: once, edit: func(s *corev1.Secret) { s.Annotations = nil }, unread: true},
		{why: "but fills a placeholder", before: once, after: once, edit: func(s *corev1.Secret) { s.Annotations, s.Data = nil, nil }},
		{why: "rotate-at needs something to draw", before: once, after: once, annotation: rotateAt, unread: true},
		{why: "and then is heeded", before: once + generating, after: once + generating, annotation: rotateAt},
		{why: "also if it comes with the policy", before: userKey + generating, after: once + generating, annotation: rotateAt},
		{why: "unless it came before", before: userKey + generating, after: once + generating, annotation: rotateAt, answered: true, unread: true},
		{why: "or before an adoption", before: once, after: once + generating, annotation: rotateAt, edit: func(s *corev1.Secret) { s.ObjectMeta = metav1.ObjectMeta{} }, unread: true},
	} {
		before := observed(t, test.before)
		before.salt, before.found.Generated = saltOf(""), map[string][]byte{"id": []byte("1")}
		plan, err := planned(t, before, start)
		if err != nil {
			t.Fatalf("%s: %v", test.why, err)
		}
		o := observed(t, test.after)
		if o.target = asStored(plan.Steps[0].Secret); test.edit != nil {
			test.edit(o.target)
		}
		if test.answered {
			o.pass.Object.Status.Rotation = &secretsv1alpha1.Answered{Request: "now"}
		}
		o.pass.Object.Annotations, o.salt = map[string]string{test.annotation: "now"}, saltOf(o.syncedNote())
		if got := o.staysUnread(); got != test.unread {
			t.Errorf("%s: unread is %v", test.why, got)
		}
	}
}

// asStored returns the Secret as the API server does, which leaves no value nil.
func asStored(s *corev1.Secret) *corev1.Secret {
	for key, value := range s.Data {
		s.Data[key] = append([]byte{}, value...)
	}
	return s
}

// answers is a store that fails a path with its error, and that has every other path.
type answers struct {
	store.Provider
	live, cached map[string]error
}

func (a answers) Observe(_ context.Context, ref store.Ref) (store.State, error) {
	if ref.MaxAge > 0 {
		return store.State{}, a.cached[ref.Path]
	}
	return store.State{}, a.live[ref.Path]
}

func TestWhenSourcesCountAsGone(t *testing.T) {
	const two = "keysMap: {a: {path: kv/a}, b: {path: kv/b}}\nwhenMissing: Delete"
	missing := providers.ErrNotFound
	both := map[string]error{"kv/a": missing, "kv/b": missing}
	for _, test := range []struct {
		why, spec string
		readErr   error
		live      map[string]error
		gone      bool
		reason    string
	}{
		{why: "all are missing", spec: two, readErr: missing, live: both, gone: true},
		{why: "all are optional too", spec: two, live: both, gone: true},
		{why: "Keep", spec: "keysMap: {a: {path: kv/a}}", readErr: missing, live: both},
		{why: "one is left", spec: two, readErr: missing, live: map[string]error{"kv/a": missing}},
		{why: "only an old answer says so", spec: two, reason: corev1alpha1.ReasonWriteConflict},
		{why: "one is refused", spec: two, readErr: missing, live: map[string]error{"kv/a": missing, "kv/b": providers.ErrRejected}, reason: corev1alpha1.ReasonBackendRejected},
		{why: "the read failed", spec: two, readErr: providers.ErrUnavailable, live: both},
		{why: "there is no source", spec: "generate: {a: {type: UUID}}\nwhenMissing: Delete"},
		{why: "a listing proves nothing", spec: two + "\ndataFrom: [{path: kv/all, find: {}}]", readErr: missing, live: both},
		{why: "the Secret has the last copy", spec: "keysMap: {a: {path: kv/a, generate: {type: UUID}}}\nwhenMissing: Delete", live: both},
	} {
		o := observed(t, test.spec)
		o.found, o.owned = content.Found{}, []*corev1.Secret{holding(t, secret.Want{Name: "db"}, nil)}
		gone, err := o.sourcesAreGone(t.Context(), answers{live: test.live, cached: both}, time.Minute, test.readErr)
		if gone != test.gone || reasonOf(err) != test.reason {
			t.Errorf("%s: got %v, %v", test.why, gone, err)
		}
	}
}

func TestPlansForASharedSecret(t *testing.T) {
	const keys, mine = userKey + "ownership: Keys\n", `{"SecretDefinition/db":["user"]}`
	open := func(name, owners string, data ...string) *corev1.Secret {
		s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeOpaque, Data: map[string][]byte{}}
		s.Annotations = map[string]string{secretsv1alpha1.MergeAnnotation: "true"}
		if owners != "" {
			s.Annotations[secretsv1alpha1.KeyOwnersAnnotation], s.Annotations["credkeel.io/written-as"] = owners, name
		}
		for _, key := range data {
			s.Data[key] = []byte("app")
		}
		return s
	}
	with := func(s *corev1.Secret, annotation, value string) *corev1.Secret {
		s.Annotations[annotation] = value
		return s
	}
	frozen := open("db", "")
	frozen.Immutable = new(true)

	for _, test := range []struct {
		why, spec     string
		named, former *corev1.Secret
		gone          bool
		steps         []string
		err           string
	}{
		{why: "a key is added beside others", spec: keys, named: open("db", "", "theirs"), steps: []string{`update Secret "db" (add key user)`}},
		{why: "idle", spec: keys, named: open("db", mine, "theirs", "user")},
		{why: "a dropped key goes", spec: keys, named: open("db", `{"SecretDefinition/db":["old","user"]}`, "old", "user", "theirs"), steps: []string{`update Secret "db" (remove key old)`}},
		{why: "the right value proves nothing", spec: keys, named: open("db", "", "user"), err: "was not written by this object"},
		{why: "the first keeps a key, even a removed one", spec: keys, named: open("db", `{"SecretDefinition/first":["user"]}`), err: "belongs to SecretDefinition/first"},
		{why: "a copy's record counts for nothing", spec: keys, named: with(open("db", mine, "user"), "credkeel.io/written-as", "other"), err: "was not written by this object"},
		{why: "a spoiled record", spec: keys, named: open("db", "{"), err: "cannot be read"},
		{why: "no Secret", spec: keys, err: "does not exist"},
		{why: "no consent", spec: keys, named: with(open("db", ""), secretsv1alpha1.MergeAnnotation, "false"), err: "is not open"},
		{why: "another's whole Secret", spec: keys, named: with(open("db", ""), corev1alpha1.OwnerAnnotation, "User/a"), err: "belongs to User/a"},
		{why: "an immutable one", spec: keys, named: frozen, err: "immutable"},
		{why: "a template sees no other key", spec: keys + `template: {data: {x: "{{ .theirs }}"}}`, named: open("db", "", "theirs"), err: "theirs"},
		{
			why: "a move takes only its keys", spec: keys, named: open("db", ""), former: open("former", mine, "user", "theirs"),
			steps: []string{`update Secret "db" (add key user)`, `update Secret "former" (remove key user)`},
		},
		{
			why: "or lets go of them", spec: userKey + "deletionPolicy: Retain", former: open("former", mine, "user"),
			steps: []string{`create Secret "db"`, `release the keys in Secret "former"`},
		},
		{why: "so does whenMissing", spec: keys, named: open("db", mine, "user", "theirs"), gone: true, steps: []string{`update Secret "db" (remove key user)`}},
		{
			why: "its own Secret is opened", spec: keys, named: holding(t, secret.Want{Name: "db", Exportable: true}, map[string]string{"user": "app"}),
			steps: []string{`update Secret "db" (remove the owner reference)`},
		},
		{why: "the way back needs an offer", spec: userKey, named: open("db", mine, "user"), err: corev1alpha1.AdoptAnnotation},
		{why: "and no keys of others", spec: userKey, named: with(open("db", mine, "user", "theirs"), corev1alpha1.AdoptAnnotation, "true"), err: "keys of others"},
		{why: "then it is taken", spec: userKey, named: with(open("db", mine, "user"), corev1alpha1.AdoptAnnotation, "true"), steps: []string{`adopt Secret "db" (metadata)`}},
	} {
		o := observed(t, test.spec)
		var shared []*corev1.Secret
		for _, s := range []*corev1.Secret{test.named, test.former} {
			if owner.Shares(s) {
				shared = append(shared, s)
			}
		}
		var steps []string
		err := o.setSecrets(test.named, nil, shared)
		if err == nil && test.gone {
			plan, _ := planned(t, goneObservation{o}, start)
			steps = texts(plan)
		} else if err == nil {
			plan, failed := planned(t, o, start)
			steps, err = texts(plan), failed
			if o.shares && len(steps) > 0 {
				checkOnlyShared(t, test.why, plan.Steps[0].Secret)
			}
		}
		if !cmp.Equal(steps, test.steps) || !says(message(err), test.err) {
			t.Errorf("%s: got %q, %v; want %q, %q", test.why, steps, err, test.steps, test.err)
		}
	}
}

func checkOnlyShared(t *testing.T, why string, s *corev1.Secret) {
	t.Helper()
	if owner.Owns(s) || !owner.Shares(s) || len(s.OwnerReferences) > 0 || s.Annotations[secretsv1alpha1.ExportableAnnotation] != "" {
		t.Errorf("%s: the Secret is left with %v", why, s.ObjectMeta)
	}
}

func TestExportableIsOnlyWithdrawnWhereItWasDeclared(t *testing.T) {
	const exportable = secretsv1alpha1.ExportableAnnotation
	data := map[string]string{"user": "app"}
	plain, declared, byHand := holding(t, secret.Want{Name: "db"}, data), holding(t, secret.Want{Name: "db", Exportable: true}, data), holding(t, secret.Want{Name: "db"}, data)
	byHand.Annotations[exportable] = "true"
	for _, test := range []struct {
		spec   string
		target *corev1.Secret
		steps  string
	}{
		{spec: "exportable: true", target: plain, steps: "set annotations " + exportable},
		{spec: "exportable: true", target: declared},
		{target: declared, steps: "remove annotations " + exportable},
		{target: byHand},
		{spec: `annotations: {` + exportable + `: "true"}`, target: plain},
	} {
		o := observed(t, userKey+test.spec)
		o.target = test.target
		if plan, err := planned(t, o, start); err != nil || !says(strings.Join(texts(plan), "; "), test.steps) {
			t.Errorf("%q on %v: got %q, %v", test.spec, test.target.Annotations, texts(plan), err)
		}
	}
}
