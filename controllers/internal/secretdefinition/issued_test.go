package secretdefinition

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

const dynamic = "dynamic: {path: db/creds/app}\n"

func after(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }

// lease returns an entry that lasts for an hour from start.
func lease(o *issuedObservation, password string) ledger.Entry {
	issued := store.Issued{At: start, TTL: time.Hour, LeaseID: "db/creds/app/" + password, Renewable: true, Login: store.Login{ID: "lasting"}}
	return ledger.NewEntry(o.spec.Order, o.backend, issued, map[string][]byte{"password": []byte(password)})
}

// issuedOnce returns the observation of a definition whose Secret holds its one lease, before findCredentials.
func issuedOnce(t *testing.T, spec string) *issuedObservation {
	t.Helper()
	o := &issuedObservation{observation: observed(t, spec), record: &ledger.Record{Taken: &ledger.Requests{}}}
	o.target = holding(t, secret.Want{Name: "db", Type: o.spec.Secret.Type}, map[string]string{"password": "held"})
	o.record.Put(lease(o, "held"))
	return o
}

func TestIssuedPlans(t *testing.T) {
	const (
		revoked = `revoke a lease of "db/creds/app"`
		reissue = `issue credentials from "db/creds/app"; write Secret "db"`
	)
	login := store.Login{ID: "first", Due: after(20), Expires: after(30)}
	final := func(o *issuedObservation) { o.record.Entries[0].Renewable = false }
	spent := func(o *issuedObservation) { o.record.RestedAt = after(40).Add(ledger.Burst * ledger.Pace) }
	onLogin := func(current store.Login) func(*issuedObservation) {
		return func(o *issuedObservation) { o.record.Entries[0].Login, o.login = ledger.Login(login), current }
	}
	later := func(n int) func(*issuedObservation) {
		return func(o *issuedObservation) {
			for k := range n {
				o.record.Put(lease(o, fmt.Sprint(k)))
			}
		}
	}
	rotate := func(o *issuedObservation) { o.asked.Rotate = ledger.NewRequest("1") }
	revoke := func(o *issuedObservation) { o.asked.Revoke = ledger.NewRequest("1") }
	inherited := func(o *issuedObservation) { o.record.Taken = nil; o.record.Inherit(o.asked) }
	withdrawn := func(o *issuedObservation) { o.record.Take(o.asked); o.asked = ledger.Requests{} }
	wasted := func(o *issuedObservation) { o.record.Wasted = "it was lost" }
	awaited := func(o *issuedObservation) { o.awaited = true }
	none := func(o *issuedObservation) { o.record.Entries, o.target = nil, nil }
	deleted := func(o *issuedObservation) { o.target = nil }
	ended := func(o *issuedObservation) { o.leaseEnded = true }
	renamed := func(o *issuedObservation) {
		o.target, o.owned = nil, []*corev1.Secret{holding(t, secret.Want{Name: "former"}, map[string]string{"password": "held"})}
	}
	late := func(o *issuedObservation) {
		o.answer = &answer{credentials: credentials{Entry: lease(o, "late"), values: map[string][]byte{"password": []byte("late")}}}
	}
	type setUp = []func(*issuedObservation)

	for _, test := range []struct {
		why, spec string
		minute    int
		given     setUp
		steps     string
		reason    string
	}{
		{why: "a new definition is issued for", given: setUp{none}, steps: reissue},
		{why: "so is one whose Secret is gone", given: setUp{deleted}, steps: reissue},
		{why: "or whose lease was revoked in the store", given: setUp{ended}, steps: reissue},
		{why: "a late answer is used", given: setUp{none, late}, steps: `create Secret "db"`},
		{why: "also in place of earlier credentials", minute: 10, given: setUp{late}, steps: `update Secret "db"`},
		{why: "a new name keeps the credentials", given: setUp{renamed}, steps: `create Secret "db"; delete Secret "former"`},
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
		{why: "another Backend's lease is not renewed", minute: 40, given: setUp{func(o *issuedObservation) { o.backend.Name = "other" }}, steps: reissue},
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
		o := issuedOnce(t, dynamic+test.spec)
		for _, given := range test.given {
			given(o)
		}
		o.findCredentials(after(test.minute))
		before, _ := json.Marshal([]any{o.record, o.held, o.current})
		plan, err := planned(t, o, after(test.minute))
		if now, _ := json.Marshal([]any{o.record, o.held, o.current}); string(now) != string(before) {
			t.Errorf("%s: planning changed the observation from %s to %s", test.why, before, now)
		}

		var steps []string
		for _, change := range plan.Changes() {
			text, _, _ := strings.Cut(change, " (")
			steps = append(steps, text)
		}
		if err != nil || strings.Join(steps, "; ") != test.steps || reasonOf(plan.Unmet) != test.reason {
			t.Errorf("%s: got %q, %v, %v; want %q, reason %q", test.why, steps, err, plan.Unmet, test.steps, test.reason)
		}
	}
}

func TestTheStepsOfARequestAndTheirEvents(t *testing.T) {
	const certificate = "certificate: {path: pki/issue/shop}\ntype: Opaque"
	one := ledger.NewRequest("1")
	for _, test := range []struct {
		why, spec string
		minute    int
		asked     ledger.Requests
		want      []string
	}{
		{why: "a certificate that is due is no drift", spec: certificate, minute: 40, want: []string{
			`Applied, a rotation: issue a certificate from "pki/issue/shop" (the last are due)`, `Applied, a rotation: write Secret "db"`,
		}},
		{why: "nor is a renewal", spec: dynamic, minute: 40, want: []string{"Applied, a rotation: renew the lease", ": record what was issued"}},
		{why: "rotate-at is on record before it is carried out", spec: dynamic, asked: ledger.Requests{Rotate: one}, want: []string{
			": record what was issued",
			`Rotated: issue credentials from "db/creds/app" (rotate-at asks for it)`, `Rotated: write Secret "db"`,
			": record that the request is carried out",
		}},
		{why: "revoke-at revokes first and fails last", spec: certificate, asked: ledger.Requests{Revoke: one}, want: []string{
			": record what was issued", `Revoked: revoke certificate 0a:1b of "pki/issue/shop"`, ": record what was issued",
			`Revoked: issue a certificate from "pki/issue/shop" (revoke-at asks for it)`, `Revoked: write Secret "db"`,
			": record that the request is carried out", ": finish the revocation",
		}},
	} {
		o := issuedOnce(t, test.spec)
		if e := &o.record.Entries[0]; test.spec == certificate {
			e.LeaseID, e.Renewable, e.Serial, e.Path = "", false, "0a:1b", o.spec.Order.Path
		}
		o.asked = test.asked
		o.findCredentials(after(test.minute))
		plan, err := planned(t, o, after(test.minute))
		var got []string
		for _, step := range plan.Steps {
			if step.Rotates {
				step.Cause += ", a rotation"
			}
			got = append(got, step.Cause+": "+step.Text)
		}
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", test.why, err, diff)
		}
	}
}

func TestStatusTellsOfWhatTheSecretHolds(t *testing.T) {
	o := issuedOnce(t, dynamic)
	unwritten := lease(o, "late")
	unwritten.Expires = after(90)
	o.answer = &answer{credentials: credentials{Entry: unwritten, values: map[string][]byte{"password": []byte("late")}}}
	o.findCredentials(after(30))
	plan, err := o.Plan(after(30))
	if err != nil {
		t.Fatal(err)
	}
	plan.Report()
	want := secretsv1alpha1.SecretDefinitionStatus{
		SecretName: "db", KeyCount: 1, RenewAt: statusTime(after(40)), ExpiresAt: statusTime(after(60)), LeasedUntil: statusTime(after(90)),
	}
	if diff := cmp.Diff(want, o.pass.Object.Status); diff != "" {
		t.Errorf("with no step applied (-want +got):\n%s", diff)
	}
}

func TestAnEmptyRowIsNoReasonToWriteOrIssue(t *testing.T) {
	const rows = dynamic + "dataFrom: [{path: rows, prefix: X_, exclude: [' ']}]\n"
	const template = "{{ .password }}@{{ .X_A }}"
	for rendered, changes := range map[string]bool{"1": false, "0": true} {
		whole := issuedOnce(t, rows)
		whole.target = holding(t, secret.Want{Name: "db"}, map[string]string{"password": "held", "X_A": rendered, "X_": ""})

		templated := issuedOnce(t, rows+`template: {includeInputs: false, data: {url: "`+template+`"}}`)
		templated.target = holding(t, secret.Want{Name: "db"}, map[string]string{"url": "held@" + rendered})
		// This is the recipe as the first release sealed it.
		templated.record.Entries[0].SealContent(templated.target.Data,
			map[string][]byte{"X_A": []byte(rendered), "X_": nil}, map[string][]byte{"url": []byte(template)}, map[string][]byte{"/type": nil, "/inputs": []byte("false")})

		for _, o := range []*issuedObservation{whole, templated} {
			o.findCredentials(start)
			if plan, err := planned(t, o, start); err != nil || plan.Unmet != nil || (len(plan.Changes()) > 0) != changes {
				t.Errorf("%s: got %q, %v, %v", o.target.Data, plan.Changes(), err, plan.Unmet)
			}
		}
	}
}

func TestDeletionPlans(t *testing.T) {
	const forget = "delete the record of what was issued"
	older := ledger.Entry{LeaseID: "old/creds/app/1", Expires: after(30)}
	newer := ledger.Entry{LeaseID: "new/creds/app/1", Expires: after(60)}
	for _, test := range []struct {
		why     string
		entries []ledger.Entry
		minute  int
		awaited bool
		ends    bool
		leaves  int
		steps   []string
		reason  string
	}{
		{why: "nothing was issued", steps: []string{forget}},
		{why: "the newest lease goes first", entries: []ledger.Entry{older, newer}, steps: []string{`revoke a lease of "new/creds/app"`, `revoke a lease of "old/creds/app"`, forget}},
		{why: "one that has run out is left", entries: []ledger.Entry{older, newer}, minute: 30, steps: []string{`revoke a lease of "new/creds/app"`, forget}},
		{why: "so is a certificate", entries: []ledger.Entry{{Serial: "0a:1b", Expires: after(60)}}, steps: []string{forget}, leaves: 1},
		{why: "which stays on record for the end of the access", entries: []ledger.Entry{{Serial: "0a:1b", Expires: after(60)}}, ends: true, leaves: 1},
		{
			why: "the record stays for an answer that is to come", entries: []ledger.Entry{newer}, awaited: true,
			steps: []string{`revoke a lease of "new/creds/app"`}, reason: corev1alpha1.ReasonBackendUnavailable,
		},
	} {
		p := observed(t, dynamic).pass
		p.KeepsMarks = test.ends
		plan, err := planned(t, deletion{pass: p, record: &ledger.Record{Entries: test.entries}, awaited: test.awaited}, after(test.minute))
		if err != nil || !cmp.Equal(texts(plan), test.steps) || reasonOf(plan.Unmet) != test.reason || len(plan.Leaves) != test.leaves {
			t.Errorf("%s: got %q, leaving %q, %v, %v; want %q, reason %q", test.why, texts(plan), plan.Leaves, err, plan.Unmet, test.steps, test.reason)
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
		values, err := textOf(issued.Fields)
		if test.fits && len(values) != test.fields || !test.fits && (err == nil || failure.Reason(err) != corev1alpha1.ReasonInvalidSpec) {
			t.Errorf("%+v: got %d values, %v", test, len(values), err)
		}
	}
}

func TestWhichRecordsAreSweptUp(t *testing.T) {
	mayIssue, issuesNothing, gone := lookup{}, lookup{found: &secretsv1alpha1.SecretDefinition{}}, lookup{gone: true}
	for _, test := range []struct {
		why        string
		definition lookup
		scope      corev1alpha1.Scope
		left       time.Duration
		kept       bool
	}{
		{"it holds the count of issues", mayIssue, corev1alpha1.ScopeLocal, 0, true},
		{"its deletion is to revoke the lease", issuesNothing, corev1alpha1.ScopeLocal, time.Hour, true},
		{"a new definition may carry on with the lease", gone, corev1alpha1.ScopeShared, time.Hour, true},
		{"the lease has run out", gone, corev1alpha1.ScopeShared, 0, false},
		{"the end of the access is to revoke the lease", lookup{gone: true, ends: true}, corev1alpha1.ScopeLocal, time.Hour, true},
		{"nothing is left for it to revoke", lookup{gone: true, ends: true}, corev1alpha1.ScopeShared, 0, false},
		{"a tenant chose how long the lease lasts", gone, corev1alpha1.ScopeLocal, time.Hour, false},
	} {
		record := &ledger.Record{}
		record.Put(ledger.Entry{LeaseID: "db/creds/app/1", Backend: ledger.Backend{Scope: test.scope}, Expires: start.Add(test.left)})
		if kept := needed(record, test.definition, start); kept != test.kept {
			t.Errorf("%s, but kept is %v", test.why, kept)
		}
	}
}
