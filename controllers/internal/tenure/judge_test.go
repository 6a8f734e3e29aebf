package tenure

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func in(d time.Duration) time.Time { return now.Add(d) }

func asks(vhosts ...string) grant.Request {
	return grant.Request{User: &grant.User{Name: "shop.orders", VHosts: vhosts}}
}

// terms returns those of a Backend that revokes after ten minutes and grants the vhost shop, as edited.
func terms(edits ...func(*corev1alpha1.BackendSpec)) *Terms {
	backend := &corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{
		OnDenied: &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke},
		Grants:   []corev1alpha1.Grant{{Namespaces: []string{"shop"}, Users: &corev1alpha1.UsersGrant{Names: []string{"shop.*"}, VHosts: []string{"shop"}}}},
	}}
	for _, edit := range edits {
		edit(&backend.Spec)
	}
	return TermsOf(&backend.Spec, grant.For(backend, "shop", nil))
}

func keeps(spec *corev1alpha1.BackendSpec)     { spec.OnDenied = nil }
func withdrawn(spec *corev1alpha1.BackendSpec) { spec.Grants = nil }
func cleansUp(spec *corev1alpha1.BackendSpec)  { spec.Grants[0].MustCleanUp = true }
func forAnHour(spec *corev1alpha1.BackendSpec) {
	spec.Grants[0].MaxLifetime = &metav1.Duration{Duration: time.Hour}
}

func byLabel(spec *corev1alpha1.BackendSpec) {
	spec.Grants[0].Namespaces, spec.Grants[0].NamespaceSelector = nil, &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "yes"}}
}

func TestJudging(t *testing.T) {
	type outcome struct {
		Due    []End
		Coming End
		At     time.Time
		Forget bool
	}
	shop, longAgo := asks("shop"), in(-time.Hour)
	for why, c := range map[string]struct {
		held      Holding
		presence  Presence
		expiresAt time.Time
		terms     *Terms
		want      outcome
	}{
		"granted access only stays on record":      {held: Holding{Request: shop}, presence: Present, terms: terms()},
		"without any condition it needs no record": {held: Holding{Request: shop}, presence: Present, terms: terms(keeps), want: outcome{Forget: true}},

		"a lost grant starts the clock": {held: Holding{Request: shop}, presence: Present, terms: terms(withdrawn), want: outcome{Coming: Revoked, At: in(10 * time.Minute)}},
		"which runs out": {held: Holding{Request: asks("bank"), DeniedSince: longAgo}, presence: Present, terms: terms(),
			want: outcome{Due: []End{Revoked}, Coming: Revoked, At: in(-50 * time.Minute)}},
		"also once the object is gone": {held: Holding{Request: shop, DeniedSince: longAgo}, presence: Gone, terms: terms(withdrawn),
			want: outcome{Due: []End{Revoked}, Coming: Revoked, At: in(-50 * time.Minute)}},
		"a restored grant stops it":          {held: Holding{Request: shop, DeniedSince: longAgo}, presence: Present, terms: terms()},
		"a missing Backend proves nothing":   {held: Holding{Request: shop, DeniedSince: longAgo}, presence: Present},
		"nor do labels that are not known":   {held: Holding{Request: shop, DeniedSince: longAgo}, presence: Present, terms: terms(byLabel)},
		"a new maxLifetime revokes nothing":  {held: Holding{Request: shop}, presence: Present, terms: terms(forAnHour)},
		"unknown access needs just a grant":  {presence: Present, terms: terms()},
		"and is lost with the last":          {presence: Present, terms: terms(withdrawn), want: outcome{Coming: Revoked, At: in(10 * time.Minute)}},
		"what has ended is kept that way":    {held: Holding{Request: shop, Ended: Revoked}, presence: Present, terms: terms(keeps), want: outcome{Due: []End{Revoked}}},
		"an expiry goes before a revocation": {held: Holding{Request: shop, DeniedSince: longAgo, ExpiresAt: now}, presence: Unknown, terms: terms(withdrawn), want: outcome{Due: []End{Expired}, Coming: Expired, At: now}},

		"a date comes forward with no grant": {held: Holding{Request: shop, ExpiresAt: in(time.Hour)}, presence: Present, expiresAt: now, want: outcome{Due: []End{Expired}, Coming: Expired, At: now}},
		"and goes back as far as granted":    {held: Holding{Request: shop, ExpiresAt: now}, presence: Present, expiresAt: in(time.Hour), terms: terms(forAnHour), want: outcome{Coming: Expired, At: in(time.Hour)}},
		"but no further":                     {held: Holding{Request: shop, ExpiresAt: now}, presence: Present, expiresAt: in(61 * time.Minute), terms: terms(forAnHour), want: outcome{Due: []End{Expired}, Coming: Expired, At: now}},
		"nor is it dropped":                  {held: Holding{Request: shop, ExpiresAt: now}, presence: Present, terms: terms(forAnHour), want: outcome{Due: []End{Expired}, Coming: Expired, At: now}},
		"unless the grant asks for none":     {held: Holding{Request: shop, ExpiresAt: now}, presence: Present, terms: terms()},
		"it outlives its object":             {held: Holding{Request: shop, ExpiresAt: in(time.Hour)}, presence: Gone, terms: terms(keeps), want: outcome{Coming: Expired, At: in(time.Hour)}},

		"a deletion is cleaned up after":           {held: Holding{Request: shop}, presence: Deleting, terms: terms(cleansUp), want: outcome{Due: []End{Deleted}}},
		"also once the grant has been withdrawn":   {held: Holding{Request: shop, MustCleanUp: true}, presence: Gone, terms: terms(keeps, withdrawn), want: outcome{Due: []End{Deleted}}},
		"but not if the grant stops asking":        {held: Holding{Request: shop, MustCleanUp: true}, presence: Gone, terms: terms()},
		"nor what was left before it asked":        {held: Holding{Request: shop, Left: true}, presence: Gone, terms: terms(cleansUp)},
		"nor an object that merely cannot be read": {held: Holding{Request: shop, MustCleanUp: true}, presence: Unknown, terms: terms(cleansUp)},
		"an expiry does not wait for the deletion": {held: Holding{Request: shop, MustCleanUp: true, ExpiresAt: now}, presence: Gone, terms: terms(cleansUp), want: outcome{Due: []End{Expired, Deleted}, Coming: Expired, At: now}},
		"the record goes last":                     {held: Holding{Request: shop, MustCleanUp: true, Ended: Deleted}, presence: Gone, terms: terms(cleansUp), want: outcome{Forget: true}},
		"also if a new object has taken the name":  {held: Holding{Request: shop, MustCleanUp: true, Ended: Deleted}, presence: Present, terms: terms(cleansUp), want: outcome{Forget: true}},
	} {
		facts := Facts{Now: now, Kind: "User", CanExpire: true, CleansUp: true, Presence: c.presence, ExpiresAt: c.expiresAt, Terms: c.terms}
		h := c.held.Revise(facts)
		got := outcome{Due: h.Due(facts), Forget: !h.Bound(facts)}
		got.Coming, got.At = h.Coming(facts)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", why, diff)
		}
		if again := h.Revise(facts); !storedAlike(h, again) {
			t.Errorf("%s: revising again changes %+v to %+v, so the record would be written for ever", why, h, again)
		}
	}
}

func TestWhatWasSyncedLastStaysOnRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all Holdings
		var synced *Holding
		for range rapid.IntRange(1, 40).Draw(t, "edits") {
			next := Holding{Request: asks(rapid.StringMatching("[a-z]").Draw(t, "vhost"))}
			all = all.Admit(next, true)
			if !all.Admit(next, true).Equal(all) {
				t.Fatalf("admitting %+v again changes the record", next)
			}
			if rapid.IntRange(0, 9).Draw(t, "luck") == 0 {
				if all, synced = all.Synced(next), &next; len(all) != 1 {
					t.Fatalf("after a sync the record has %+v", all)
				}
			}
			if !slices.ContainsFunc(all, next.sameRequest) || synced != nil && !slices.ContainsFunc(all, synced.sameRequest) || len(all) > maxUnsynced {
				t.Fatalf("the record has %+v, want %+v and %+v among at most %d", all, next, synced, maxUnsynced)
			}
		}
	})
}

func TestAccessElsewhereIsLeft(t *testing.T) {
	first, second := Holding{Principal: "shop.a", MustCleanUp: true}, Holding{Principal: "shop.b"}
	all := Holdings{first}.Admit(second, true).Synced(second)
	first.Left = true
	if diff := cmp.Diff(Holdings{first, second}, all); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARebuiltBrokerIsTheSamePlace(t *testing.T) {
	before := Holding{Backend: corev1alpha1.BackendPin{Name: "broker", Scope: corev1alpha1.ScopeShared, System: "old"}, MustCleanUp: true}
	after := before
	after.Backend.System = "new"
	if diff := cmp.Diff(Holdings{after}, Holdings{before}.Admit(after, true).Synced(after)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheStoredFormat(t *testing.T) {
	const want = `{"version":1,"kind":"User.broker.credkeel.io","namespace":"shop","name":"orders","holdings":[{` +
		`"backend":{"name":"broker","scope":"Shared","system":"ab"},"principal":"p","request":{"user":{"name":"shop.orders","vhosts":["shop"]}},` +
		`"expiresAt":"2030-01-01T12:00:00Z","mustCleanUp":true,"deniedSince":"2030-01-01T12:00:00Z","left":true,"ended":"Expired"}]}`
	request := asks("shop")
	request.User.Adopt = true
	got, err := records.Encode(Record{Object{"User.broker.credkeel.io", "shop", "orders"}, Holdings{{
		Backend: corev1alpha1.BackendPin{Name: "broker", Scope: corev1alpha1.ScopeShared, System: "ab"}, Principal: "p", Request: request,
		ExpiresAt: now, MustCleanUp: true, DeniedSince: now, Left: true, Ended: Expired,
	}}})
	if err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
