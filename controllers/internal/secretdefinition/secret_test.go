package secretdefinition

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/providers/store"
)

var (
	owner = secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "db", UID: "1"}
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

// observed returns the observation of a definition that has no Secret yet. It can reach no server.
func observed(t *testing.T, text string) observation {
	t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
	if err := yaml.UnmarshalStrict([]byte(text), &definition.Spec); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	spec, err := content.Parse(definition, store.NamingOf(corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	p := &pass{Object: definition, Owner: owner}
	return observation{
		task: newTask(&kind{env: &loop.Env{}}, p, spec),
		found: content.Found{Secrets: map[store.Ref]store.State{
			{Path: "kv/db"}: {Fields: map[string]json.RawMessage{"user": []byte(`"app"`), "password": []byte(`"s3cr3t"`), "port": []byte("5432")}},
			{Path: "rows"}:  {Value: []byte(`{"A": "1", "": "", " ": ""}`)},
		}},
	}
}

// holding returns a Secret as the definition writes it.
func holding(t *testing.T, want secret.Want, data map[string]string) *corev1.Secret {
	t.Helper()
	want.Data = map[string][]byte{}
	for key, value := range data {
		want.Data[key] = []byte(value)
	}
	write, err := owner.Diff(nil, want)
	if err != nil {
		t.Fatal(err)
	}
	return write.Result()
}

// planned fails unless planning again gives the same steps.
func planned(t *testing.T, o loop.Observation, now time.Time) (loop.Plan, error) {
	t.Helper()
	plan, err := o.Plan(now)
	again, _ := o.Plan(now)
	if diff := cmp.Diff(texts(plan), texts(again)); diff != "" {
		t.Errorf("planning changed the observation (-first +second):\n%s", diff)
	}
	return plan, err
}

// texts includes the steps that are only bookkeeping.
func texts(plan loop.Plan) (all []string) {
	for _, step := range plan.Steps {
		all = append(all, step.Text)
	}
	return all
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	return failure.Reason(err)
}

// says reports whether text has part in it, or both are empty.
func says(text, part string) bool {
	return strings.Contains(text, part) && (text == "") == (part == "")
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestPlainPlans(t *testing.T) {
	written := func(name, user string, immutable bool) *corev1.Secret {
		return holding(t, secret.Want{Name: name, Immutable: immutable}, map[string]string{"user": user})
	}
	foreign := func(annotations map[string]string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", Annotations: annotations}, Type: corev1.SecretTypeOpaque}
	}
	const user = "keysMap: {user: {path: kv/db, key: user}}\n"
	synced, former := written("db", "app", false), written("former", "app", false)

	for _, test := range []struct {
		why, spec string
		target    *corev1.Secret
		owned     []*corev1.Secret
		steps     []string
		reason    string
	}{
		{why: "a new definition costs one write", spec: user, steps: []string{`create Secret "db"`}},
		{why: "an idle one costs none", spec: user, target: synced, owned: []*corev1.Secret{synced}},
		{why: "a changed value is named, not shown", spec: user, target: written("db", "old", false), steps: []string{`update Secret "db" (change key user)`}},
		{why: "a label is no reason to replace", spec: user + "immutable: true\nlabels: {a: b}", target: written("db", "app", true), steps: []string{`update Secret "db" (set label a)`}},
		{why: "immutable content cannot be updated", spec: user + "immutable: true", target: written("db", "old", true), steps: []string{`replace Secret "db" (change key user)`}},
		{why: "nor can a type", spec: user + "type: example.com/login", target: synced, steps: []string{`replace Secret "db" (set type example.com/login)`}},
		{why: "an unfit replacement removes nothing", spec: user + "type: kubernetes.io/tls", target: synced, reason: corev1alpha1.ReasonInvalidSpec},
		{why: "a move writes before it deletes", spec: user, owned: []*corev1.Secret{former}, steps: []string{`create Secret "db"`, `delete Secret "former"`}},
		{why: "an interrupted move is finished", spec: user, target: synced, owned: []*corev1.Secret{synced, former}, steps: []string{`delete Secret "former"`}},
		{why: "Retain lets go instead", spec: user + "deletionPolicy: Retain", owned: []*corev1.Secret{former}, steps: []string{`create Secret "db"`, `release Secret "former"`}},
		{why: "a move with a missing key removes nothing", spec: "keysMap: {user: {path: kv/db, key: gone}}", owned: []*corev1.Secret{former}, reason: corev1alpha1.ReasonNotFound},
		{why: "nor does a move onto another's Secret", spec: user, target: foreign(nil), owned: []*corev1.Secret{former}, reason: corev1alpha1.ReasonConflict},
		{why: "an offered Secret is adopted", spec: user, target: foreign(map[string]string{corev1alpha1.AdoptAnnotation: "true"}), steps: []string{`adopt Secret "db" (add key user)`}},
		{why: "tokens are denied even past the schema", spec: user + "type: kubernetes.io/service-account-token", reason: corev1alpha1.ReasonDenied},
	} {
		o := observed(t, test.spec)
		o.target, o.owned = test.target, test.owned
		plan, err := planned(t, o, start)
		if !cmp.Equal(texts(plan), test.steps) || reasonOf(err) != test.reason {
			t.Errorf("%s: got %q, %v; want %q, reason %q", test.why, texts(plan), err, test.steps, test.reason)
		}
	}
}

func TestWhatASecretAlreadyHoldsDecides(t *testing.T) {
	const misspelt = `dataFrom: [{path: kv/db, include: [usr]}]`
	for _, test := range []struct {
		why, spec, heldAs   string
		held                map[string]string
		steps, err, warning string
	}{
		{why: "a new Secret loses nothing", spec: misspelt, steps: "create", warning: `include "usr" matches no field of "kv/db"`},
		{why: "nor does an empty one", spec: misspelt, heldAs: "db", warning: `"usr"`},
		{why: "keys are not lost to a slip", spec: misspelt, heldAs: "db", held: map[string]string{"user": "app"}, err: "would lose user", warning: `"usr"`},
		{why: "nor in a move", spec: misspelt, heldAs: "former", held: map[string]string{"user": "app"}, err: "would lose user", warning: `"usr"`},
		{why: "optional lets them go", spec: `dataFrom: [{path: kv/db, include: [usr], optional: true}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "so does an empty include", spec: `dataFrom: [{path: kv/db, include: []}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "and exclude", spec: `dataFrom: [{path: kv/db, include: [user], exclude: [user]}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "patterns do not see the prefix", spec: `dataFrom: [{path: kv/db, prefix: X_, include: [X_user]}]`, steps: "create", warning: "without the prefix"},
		{why: "one idle pattern is harmless", spec: `dataFrom: [{path: kv/db, include: [usr, port]}]`, steps: "create"},
		{
			why: "until a key goes", spec: `dataFrom: [{path: kv/db, include: [usr, port]}]`, heldAs: "db", held: map[string]string{"user": "app", "port": "5432"},
			steps: "remove key user", warning: "loses user",
		},
		{why: "an empty row is no reason to write", spec: `dataFrom: [{path: rows, prefix: X_, exclude: [" "]}]`, heldAs: "db", held: map[string]string{"X_A": "1", "X_": ""}},
		{
			why: "but goes with the next change", spec: `dataFrom: [{path: rows, prefix: X_, exclude: [" "]}]`, heldAs: "db", held: map[string]string{"X_A": "0", "X_": ""},
			steps: "remove key X_",
		},
	} {
		o := observed(t, test.spec)
		if test.heldAs != "" {
			o.owned = []*corev1.Secret{holding(t, secret.Want{Name: test.heldAs}, test.held)}
		}
		if test.heldAs == "db" {
			o.target = o.owned[0]
		}
		plan, err := planned(t, o, start)
		steps, warning := strings.Join(texts(plan), "; "), ""
		for _, w := range plan.Warnings {
			warning += w.Message
		}
		if !says(steps, test.steps) || !says(message(err), test.err) || !says(warning, test.warning) {
			t.Errorf("%s: got steps %q, error %v and warning %q", test.why, steps, err, warning)
		}
	}
}
