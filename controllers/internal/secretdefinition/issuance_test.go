package secretdefinition

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

func TestIssuancePlan(t *testing.T) {
	const (
		dynamic = "dynamic: {path: db/creds/app}\n"
		revoked = `revoke a lease of "db/creds/app"`
		reissue = `issue credentials from "db/creds/app"; write Secret "db"`
	)
	owner := secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "db", UID: "1"}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	after := func(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }
	login := store.Login{ID: "first", Due: after(20), Expires: after(30)}
	entry := func(i *issuance, password string) ledger.Entry {
		issued := store.Issued{At: start, TTL: time.Hour, LeaseID: "db/creds/app/" + password, Renewable: true, Login: store.Login{ID: "lasting"}}
		return ledger.NewEntry(digest(&store.Order{Path: "db/creds/app"}), i.backend, issued, map[string][]byte{"password": []byte(password)})
	}
	final := func(i *issuance) { i.record.Entries[0].Renewable = false }
	spent := func(i *issuance) { i.record.RestedAt = i.now.Add(ledger.Burst * ledger.Pace) }
	onLogin := func(current store.Login) func(*issuance) {
		return func(i *issuance) { i.record.Entries[0].Login, i.login = ledger.Login(login), current }
	}
	later := func(n int) func(*issuance) {
		return func(i *issuance) {
			for k := range n {
				i.record.Put(entry(i, fmt.Sprint(k)))
			}
		}
	}
	rotate := func(i *issuance) { i.asked.Rotate = ledger.NewRequest("1") }
	revoke := func(i *issuance) { i.asked.Revoke = ledger.NewRequest("1") }
	inherited := func(i *issuance) { i.record.Taken = nil; i.record.Inherit(i.asked) }
	withdrawn := func(i *issuance) { i.record.Take(i.asked); i.asked = ledger.Requests{} }
	wasted := func(i *issuance) { i.record.Wasted = "it was lost" }
	awaited := func(i *issuance) { i.awaited = true }
	type setUp = []func(*issuance)

	for _, test := range []struct {
		why, spec string
		minute    int
		given     setUp
		steps     string
		reason    string
	}{
		{why: "a young lease is left alone", minute: 39},
		{why: "it is renewed at two thirds", minute: 40, steps: "renew the lease"},
		{why: "or replaced, at its maximum", minute: 40, given: setUp{final}, steps: reissue},
		{why: "a long outage costs one issue", minute: 6000, steps: reissue},
		{why: "the schedule is not limited", minute: 40, given: setUp{final, spent}, steps: reissue},
		{why: "but an old copy of the Secret is not the schedule", minute: 40, given: setUp{final, spent, later(1)}, reason: corev1alpha1.ReasonQuotaExceeded},
		{why: "a lost token is used while it lasts", minute: 19, given: setUp{onLogin(store.Login{ID: "second"})}},
		{why: "and no longer", minute: 20, given: setUp{onLogin(store.Login{ID: "second"})}, steps: reissue},
		{why: "a renewed token keeps its lease", minute: 20, given: setUp{onLogin(store.Login{ID: "first", Due: after(40), Expires: after(50)})}},
		{why: "issuing again with the same dying token gains nothing", minute: 25, given: setUp{onLogin(login)}},
		{why: "a missing value does not stop the renewal", spec: "keysMap: {a: {path: kv/db, key: gone}}", minute: 40, steps: "renew the lease", reason: corev1alpha1.ReasonNotFound},
		{why: "but nothing is issued that cannot be written", spec: "keysMap: {a: {path: kv/db, key: gone}}", minute: 40, given: setUp{final}, reason: corev1alpha1.ReasonNotFound},
		{why: "issued values win over dataFrom", spec: "dataFrom: [{path: kv/db, include: [password]}]"},
		{why: "and lose to keysMap", spec: "keysMap: {password: {path: kv/db, key: password}}", steps: `update Secret "db"`},
		{why: "another Backend's lease is not renewed", minute: 40, given: setUp{func(i *issuance) { i.backend.Name = "other" }}, steps: reissue},
		{why: "the oldest lease makes room", minute: 40, given: setUp{final, later(15)}, steps: `revoke a lease of "db/creds/app"; ` + reissue},
		{why: "rotate-at replaces", given: setUp{rotate}, steps: reissue},
		{why: "and keeps the lease alive in case that fails", minute: 40, given: setUp{rotate}, steps: "renew the lease; " + reissue},
		{why: "or has to wait", minute: 40, given: setUp{rotate, spent}, steps: "renew the lease", reason: corev1alpha1.ReasonQuotaExceeded},
		{why: "revoke-at ends every lease first", given: setUp{revoke, later(1)}, steps: revoked + "; " + revoked + "; " + reissue},
		{why: "whatever the limit", minute: 40, given: setUp{revoke, spent}, steps: revoked, reason: corev1alpha1.ReasonQuotaExceeded},
		{why: "both at once issue once", given: setUp{rotate, revoke}, steps: revoked + "; " + reissue},
		{why: "a withdrawn revocation still replaces", given: setUp{revoke, withdrawn}, steps: reissue},
		{why: "what an earlier release ignored stays so", given: setUp{rotate, revoke, inherited}},
		{why: "but not what came after", given: setUp{rotate, inherited, revoke}, steps: revoked + "; " + reissue},
		{why: "a wasted answer takes the retry off the schedule", minute: 40, given: setUp{final, spent, wasted}, reason: corev1alpha1.ReasonQuotaExceeded},
		{why: "one answer is awaited at a time", minute: 40, given: setUp{final, awaited}, reason: corev1alpha1.ReasonBackendUnavailable},
	} {
		r, err := requestFor(dynamic + test.spec)
		if err != nil {
			t.Fatalf("%s: %v", test.why, err)
		}
		written, err := owner.Diff(nil, secret.Want{Name: "db", Data: map[string][]byte{"password": []byte("held")}})
		if err != nil {
			t.Fatal(err)
		}
		i := &issuance{request: r, now: after(test.minute), record: &ledger.Record{Taken: &ledger.Requests{}}}
		i.record.Put(entry(i, "held"))
		for _, given := range test.given {
			given(i)
		}
		seen := observed{store: stocked(), target: written.Result()}
		i.locate(owner, seen, nil)
		plan := i.plan(owner, seen, nil)

		var steps []string
		for _, step := range plan.Steps {
			if text, _, _ := strings.Cut(step.Change.String(), " ("); !step.Quiet {
				steps = append(steps, text)
			}
		}
		reason := ""
		if plan.Unmet != nil {
			reason = failure.Reason(plan.Unmet)
		}
		if strings.Join(steps, "; ") != test.steps || reason != test.reason {
			t.Errorf("%s: got %q, %v; want %q, reason %q", test.why, steps, plan.Unmet, test.steps, test.reason)
		}
	}
}

func TestAnEmptyRowIsNoReasonToWriteOrIssue(t *testing.T) {
	const rows = "dynamic: {path: db/creds/app}\ndataFrom: [{path: rows, prefix: X_, exclude: [' ']}]\n"
	owner := secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "db", UID: "1"}
	values := map[string][]byte{"password": []byte("held")}
	for _, spec := range []string{rows, rows + `template: {includeInputs: false, data: {url: "{{ .password }}@{{ .X_A }}"}}`} {
		for stored, want := range map[string]bool{"1": false, "0": true} {
			r, err := requestFor(spec)
			if err != nil {
				t.Fatal(err)
			}
			inputs := map[string][]byte{"X_A": []byte(stored), "X_": {}}
			data, err := r.render(inputs, values)
			if err != nil {
				t.Fatal(err)
			}
			written, err := owner.Diff(nil, secret.Want{Name: "db", Data: data})
			if err != nil {
				t.Fatal(err)
			}
			i := &issuance{request: r, now: time.Now(), record: &ledger.Record{Taken: &ledger.Requests{}}}
			entry := ledger.NewEntry(digest(r.order), i.backend, store.Issued{At: i.now, TTL: time.Hour, LeaseID: "db/creds/app/1"}, values)
			entry.SealContent(data, r.recipe(inputs)...)
			i.record.Put(entry)
			seen := observed{store: stocked(), target: written.Result()}
			i.locate(owner, seen, nil)
			plan, changes := i.plan(owner, seen, nil), false
			for _, step := range plan.Steps {
				changes = changes || !step.Quiet
			}
			if changes != want || plan.Unmet != nil {
				t.Errorf("%s\nrendered with A=%s: got %v, %v", spec, stored, plan.Steps, plan.Unmet)
			}
		}
	}
}

func TestAnAnswerCannotSwellItsRecord(t *testing.T) {
	for _, test := range []struct {
		fields, nameBytes int
		fits              bool
	}{{32, 64, true}, {33, 2, false}, {1, 65, false}} {
		issued := store.Issued{Fields: map[string]json.RawMessage{}}
		for i := range test.fields {
			issued.Fields[fmt.Sprintf("%0*d", test.nameBytes, i)] = json.RawMessage(`"v"`)
		}
		values, err := textOf(issued)
		if test.fits && len(values) != test.fields || !test.fits && (err == nil || failure.Reason(err) != corev1alpha1.ReasonInvalidSpec) {
			t.Errorf("%+v: got %d values, %v", test, len(values), err)
		}
	}
}

func TestWhichRecordsAreSweptUp(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		why        string
		definition standing
		scope      corev1alpha1.Scope
		left       time.Duration
		kept       bool
	}{
		{"it holds the count of issues", mayIssue, corev1alpha1.ScopeLocal, 0, true},
		{"its deletion is to revoke the lease", issuesNothing, corev1alpha1.ScopeLocal, time.Hour, true},
		{"a new definition may carry on with the lease", gone, corev1alpha1.ScopeShared, time.Hour, true},
		{"the lease has run out", gone, corev1alpha1.ScopeShared, 0, false},
		{"a tenant chose how long the lease lasts", gone, corev1alpha1.ScopeLocal, time.Hour, false},
	} {
		record := &ledger.Record{}
		record.Put(ledger.Entry{LeaseID: "db/creds/app/1", Backend: ledger.Backend{Scope: test.scope}, Expires: now.Add(test.left)})
		if kept := needed(record, test.definition, now); kept != test.kept {
			t.Errorf("%s, but kept is %v", test.why, kept)
		}
	}
}
