package secretdefinition

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

func removed(plan loop.Plan) (names []string) {
	for _, step := range plan.Steps {
		if step.Removes != "" {
			names = append(names, step.Removes)
		}
	}
	return names
}

func TestEndingPlans(t *testing.T) {
	const (
		deleteDB, theSecret = `delete Secret "db"`, `Secret "shop/db"`
		revoke, theIssued   = `revoke a lease of "db/creds/app"`, `the credentials of "shop/db"`
	)
	type secrets = []*corev1.Secret
	own := func(want secret.Want, edits ...func(*corev1.Secret)) *corev1.Secret {
		s := holding(t, want, map[string]string{"password": "held"})
		for _, edit := range edits {
			edit(s)
		}
		return s
	}
	shared := func(immutable bool) secrets {
		return secrets{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "all", Annotations: map[string]string{secretsv1alpha1.KeyOwnersAnnotation: `{"SecretDefinition/db":["mine"]}`}},
			Data:       map[string][]byte{"mine": nil, "theirs": nil}, Immutable: &immutable,
		}}
	}
	db := secret.Want{Name: "db"}
	lease := ledger.Entry{Salt: "1", LeaseID: "db/creds/app/1", Expires: after(60)}
	certificate := ledger.Entry{Salt: "2", Serial: "0a:1b", Path: "pki/issue/shop", Expires: after(60)}

	for _, test := range []struct {
		why                    string
		seen                   ending
		entries                []ledger.Entry
		steps, removes, leaves []string
		reason                 string
	}{
		{why: "nothing is owned"},
		{why: "what has ended stays so", entries: []ledger.Entry{lease.RevokedAt(after(1)), {LeaseID: "db/creds/app/0", Expires: start}}},
		{
			why: "the Secret goes before Vault is asked", seen: ending{owned: secrets{own(db)}}, entries: []ledger.Entry{lease, certificate},
			steps: []string{deleteDB, `revoke certificate 0a:1b of "pki/issue/shop"`, revoke}, removes: []string{theSecret, theIssued, theIssued},
		},
		{
			why:   "so do one that is retained and immutable, and an earlier one",
			seen:  ending{owned: secrets{own(secret.Want{Name: "db", Immutable: true, Policy: corev1alpha1.DeletionPolicyRetain}), own(secret.Want{Name: "former"})}},
			steps: []string{deleteDB, `delete Secret "former"`}, removes: []string{theSecret, `Secret "shop/former"`},
		},
		{
			why: "and one that a finalizer holds",
			seen: ending{owned: secrets{own(db, func(s *corev1.Secret) {
				s.DeletionTimestamp, s.Finalizers = &metav1.Time{Time: start}, []string{"example.com/hold"}
			})}},
			steps: []string{deleteDB}, removes: []string{theSecret},
		},
		{
			why: "of a shared Secret only the definition's keys go", seen: ending{shared: shared(false)},
			steps: []string{`update Secret "all" (remove key mine)`}, removes: []string{`the keys of SecretDefinition/db in Secret "shop/all"`},
		},
		{
			why: "keys that cannot be removed hold up no revocation", seen: ending{shared: shared(true)}, entries: []ledger.Entry{lease},
			steps: []string{revoke}, removes: []string{theIssued}, reason: corev1alpha1.ReasonConflict,
		},
		{
			why: "nor do Secrets that cannot be read", seen: ending{unread: errors.New("forbidden")}, entries: []ledger.Entry{lease},
			steps: []string{revoke}, removes: []string{theIssued}, reason: reasonOf(errors.New("forbidden")),
		},
		{why: "a token is left to run out", entries: []ledger.Entry{{Expires: after(60)}}, leaves: []string{"credentials that expire at 2030-01-01T01:00:00Z"}},
		{why: "an answer is still to come", seen: ending{awaited: true}, reason: corev1alpha1.ReasonBackendUnavailable},
	} {
		test.seen.pass, test.seen.record = observed(t, dynamic).pass, &ledger.Record{Entries: test.entries}
		plan, err := planned(t, test.seen, start)
		if diff := cmp.Diff([][]string{test.steps, test.removes, test.leaves}, [][]string{plan.Changes(), removed(plan), plan.Leaves}); diff != "" {
			t.Errorf("%s: steps, removals and what is left (-want +got):\n%s", test.why, diff)
		}
		if err != nil || reasonOf(plan.Unmet) != test.reason {
			t.Errorf("%s: got %v, %v; want reason %q", test.why, err, plan.Unmet, test.reason)
		}
	}
}

func TestAnEndLeavesOnlyContentThatNeverCameFromTheStore(t *testing.T) {
	const once = userKey + "refreshPolicy: Once\n"
	for _, test := range []struct {
		why     string
		content map[string][]byte
		specs   []string
		left    bool
	}{
		{"Once adopts the content", map[string][]byte{"user": []byte("by hand")}, []string{once, once + "labels: {a: b}"}, true},
		{"Once fills a placeholder", nil, []string{once, once + "labels: {a: b}"}, false},
		{"the store is read later", map[string][]byte{"user": []byte("by hand")}, []string{once, userKey, once}, false},
	} {
		target := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", Annotations: map[string]string{corev1alpha1.AdoptAnnotation: "true"}},
			Type:       corev1.SecretTypeOpaque, Data: test.content,
		}
		for _, spec := range test.specs {
			o := observed(t, spec)
			o.target = target
			var seen loop.Observation = o
			if !o.periodic() && o.staysUnread() {
				seen = unreadObservation{o}
			}
			plan, err := seen.Plan(start)
			if err != nil {
				t.Fatal(err)
			}
			target = plan.Steps[0].Secret
		}
		plan, _ := planned(t, ending{pass: observed(t, once).pass, owned: []*corev1.Secret{target}, record: &ledger.Record{}}, start)
		if (len(plan.Changes()) == 0) != test.left || (len(plan.Leaves) == 1) != test.left {
			t.Errorf("%s: the end has the steps %q, and leaves %q", test.why, plan.Changes(), plan.Leaves)
		}
	}
}

func TestARetainedSecretUnderAnEarlierNameStaysWithinReachOfTheEnd(t *testing.T) {
	const retained, expiring = userKey + "deletionPolicy: Retain\n", "expiresAt: 2031-01-01T00:00:00Z"
	former := holding(t, secret.Want{Name: "former", Policy: corev1alpha1.DeletionPolicyRetain, Exportable: true}, map[string]string{"user": "app"})
	if owner.Owns(observed(t, retained).leave(former).Result()) {
		t.Error("access that never ends keeps its earlier Secret")
	}
	o := observed(t, retained+expiring)
	kept := o.leave(former).Result()
	if !owner.Owns(kept) || kept.Annotations[secretsv1alpha1.ExportableAnnotation] != "" || o.leave(kept) != nil {
		t.Errorf("want it marked, no longer exportable, and then left alone; got %v", kept.Annotations)
	}
}
