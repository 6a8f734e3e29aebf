package secretdefinition

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

func TestDiff(t *testing.T) {
	owner := secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "db", UID: "1"}
	written := func(name, user string, immutable bool) *corev1.Secret {
		write, err := owner.Diff(nil, secret.Want{Name: name, Data: map[string][]byte{"user": []byte(user)}, Immutable: immutable})
		if err != nil {
			t.Fatal(err)
		}
		return write.Result()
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
		r, err := requestFor(test.spec)
		if err != nil {
			t.Fatalf("%s: %v", test.why, err)
		}
		plan, err := diff(owner, r, observed{store: stocked(), target: test.target, owned: test.owned})
		var (
			steps  []string
			reason string
		)
		for _, step := range plan.Steps {
			steps = append(steps, step.Change.String())
		}
		if err != nil {
			reason = failure.Reason(err)
		}
		if !cmp.Equal(steps, test.steps) || reason != test.reason {
			t.Errorf("%s: got %q, %v; want %q, reason %q", test.why, steps, err, test.steps, test.reason)
		}
	}
}
