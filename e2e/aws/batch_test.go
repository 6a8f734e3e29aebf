package aws

import (
	"context"
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// recheck reads secrets as drift checks do, and returns each value or error and the calls that this took.
// With batched set, a Ref's MaxAge is heeded; otherwise any answer is too old.
func recheck(ctx context.Context, a strictAccount, provider store.Provider, batched bool, refs []store.Ref) (got, calls []string) {
	ctx, before := providers.WithInterest(ctx, &providers.Interest{}), len(a.Calls())
	for _, ref := range refs {
		if !batched || ref.MaxAge == 0 {
			ref.MaxAge = time.Nanosecond
		}
		state, err := provider.Observe(ctx, ref)
		if got = append(got, string(state.Value)); err != nil {
			got[len(got)-1] = err.Error()
		}
	}
	return got, a.Calls()[before:]
}

func TestABatchGivesWhatSingleReadsDo(t *testing.T) {
	a := startStrict(t)
	for _, name := range []string{"db", "/slashed", "deleted", "hidden"} {
		a.createText(name, "first of "+name)
	}
	a.create(secretsmanager.CreateSecretInput{Name: new("binary"), SecretBinary: []byte("\x00\xff")})
	a.putVersion("db", "second")
	for _, name := range []string{"/app/db", "/app/db", "bare", "/app/deleted"} {
		a.putParameter(name, harness.Name("value"))
	}
	a.Label("/app/db", "stable", 1)
	// Those that accept an old answer get a new one only by being taken along.
	const old = time.Hour
	refs := []store.Ref{
		{Path: "db"}, {Path: "db", Version: "awscurrent", MaxAge: old}, {Path: "db", Version: "AWSPREVIOUS"},
		{Path: "slashed", MaxAge: old}, {Path: "binary", MaxAge: old}, {Path: "deleted", MaxAge: old}, {Path: "hidden", MaxAge: old},
		{Path: "ssm:/app/db"}, {Path: "ssm:/bare", MaxAge: old}, {Path: "ssm:/app/deleted", MaxAge: old},
		{Path: "ssm:/app/db", Version: "1"}, {Path: "ssm:/app/db", Version: "stable", MaxAge: old},
	}
	provider := openStores(a.h, a.URL)
	recheck(t.Context(), a, provider, false, refs)

	a.putVersion("db", "third")
	a.putVersion("/slashed", "second")
	a.putParameter("/app/db", "third")
	a.putParameter("bare", "second")
	a.Label("/app/db", "stable", 2)
	_, err := a.secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: new("deleted")})
	must(t, err)
	_, err = a.parameters.DeleteParameter(t.Context(), &ssm.DeleteParameterInput{Name: new("/app/deleted")})
	must(t, err)
	a.Hide("hidden")

	got, calls := recheck(t.Context(), a, provider, true, refs)
	want, _ := recheck(t.Context(), a, openStores(a.h, a.URL), false, refs)
	if diff := cmp.Diff(want, got); diff != "" || got[0] != "third" {
		t.Errorf("got %q (-single +batch):\n%s", got, diff)
	}
	// The earlier stage, the deleted secret and both spellings of the hidden one are read alone, as is the deleted parameter.
	const get = "GetSecretValue"
	if diff := cmp.Diff([]string{"BatchGetSecretValue", get, get, get, get, "GetParameters", "GetParameter", "GetParameters"}, calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

func TestABatchHoldsOnlyWhatItsOwnClientWasAskedFor(t *testing.T) {
	a := startStrict(t)
	clients := map[string]store.Provider{"shop": openStores(a.h, a.URL), "bank": openStores(a.h, a.URL)}
	for range 2 {
		for tenant, provider := range clients {
			a.putParameter("/"+tenant+"/a", tenant)
			a.putParameter("/"+tenant+"/b", tenant)
			recheck(t.Context(), a, provider, true, []store.Ref{{Path: "ssm:/" + tenant + "/a"}})
			recheck(t.Context(), a, provider, true, []store.Ref{{Path: "ssm:/" + tenant + "/b"}})
		}
	}
	for _, batch := range a.Batches() {
		if len(batch.Names) != 2 || path.Dir(batch.Names[0]) != path.Dir(batch.Names[1]) {
			t.Errorf("one call read %q", batch.Names)
		}
	}
	if len(a.Batches()) < len(clients) {
		t.Errorf("got the batches %v, want some of each client", a.Batches())
	}
}

// idleStore is a tenant with definitions that each read a secret and a parameter of their own.
type idleStore struct {
	tenant
	*strictstores.Server
	definitions []*secretsv1alpha1.SecretDefinition
}

const idleDefinitions = 20

func startIdle(t *testing.T, denied ...string) idleStore {
	a := startStrict(t)
	a.Deny(denied...)
	h, ns := a.h, a.h.Namespace()
	op := h.Operator(harness.Controllers("secretdefinition"), harness.Watch(ns), harness.Flags("--refresh-interval=2s"))
	backend := createBackend(h, op.Namespace, corev1alpha1.AWS{Endpoint: corev1alpha1.URL(a.URL)}, keys("local", "local-secret-key"),
		corev1alpha1.Grant{Namespaces: []string{ns}, Secrets: &corev1alpha1.SecretsGrant{Paths: []string{"*/*", "ssm:/*/*"}}})
	s := idleStore{tenant: tenant{stores: a.stores, ns: ns, backend: backend}, Server: a.Server}
	for i := range idleDefinitions {
		name := fmt.Sprint("app/", i)
		if i == 0 {
			name = "other/0"
		}
		a.createText(name, "one")
		a.putParameter("/"+name, "one")
		s.definitions = append(s.definitions, s.define(keysMap{"secret": from(name, "", ""), "parameter": from("ssm:/"+name, "", "")}))
	}
	for _, d := range s.definitions {
		h.WaitReady(d)
	}
	return s
}

// callsForRounds changes a value n times, and counts by action the calls until the last change has arrived.
func (s idleStore) callsForRounds(n int) map[string]int {
	before, calls := len(s.Calls()), map[string]int{}
	for range n {
		value := harness.Name("value")
		s.putVersion("app/9", value)
		s.putParameter("/app/9", value)
		s.h.Eventually(func() error { return s.holds(s.definitions[9], map[string]string{"secret": value, "parameter": value}) })
	}
	for _, action := range s.Calls()[before:] {
		calls[action]++
	}
	return calls
}

func TestIdleDefinitionsShareTheirCalls(t *testing.T) {
	s := startIdle(t)
	h := s.h
	s.callsForRounds(2)
	before := len(s.Batches())
	calls := s.callsForRounds(3)
	names := calls["GetSecretValue"] + calls["GetParameter"]
	all := names + calls["BatchGetSecretValue"] + calls["GetParameters"]
	for _, batch := range s.Batches()[before:] {
		names += len(batch.Names)
	}
	// Full batches would take 3 calls for 40 names. The rest is for a slow machine.
	if all*5 > names {
		t.Errorf("%d names were read by %v", names, calls)
	}

	gone, suspended, edited, missing := s.definitions[1], s.definitions[2], s.definitions[3], s.definitions[4]
	h.Update(s.backend, func() { s.backend.Spec.Grants[0].Secrets.Paths = []string{"app/*", "ssm:/app/*"} })
	h.Delete(gone)
	h.Update(suspended, func() { suspended.Spec.Mode = corev1alpha1.ModeSuspend })
	h.Update(edited, func() { edited.Spec.KeysMap = keysMap{"secret": from("app/5", "", "")} })
	h.Update(missing, func() {
		missing.Spec.KeysMap, missing.Spec.WhenMissing = keysMap{"secret": from("app/4", "", "")}, secretsv1alpha1.WhenMissingDelete
	})
	h.WaitReason(s.definitions[0], corev1alpha1.ReasonDenied)
	h.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(s.ns, gone.Name)})
	h.WaitReason(suspended, corev1alpha1.ReasonSuspended)
	h.WaitReady(edited)
	h.WaitReady(missing)
	_, err := s.secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: new("app/4")})
	must(t, err)

	before = len(s.Batches())
	s.callsForRounds(2)
	h.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(s.ns, missing.Name)})
	for _, batch := range s.Batches()[before:] {
		for _, unwanted := range []string{"other/0", "app/1", "app/2", "app/3"} {
			if slices.Contains(batch.Names, unwanted) || slices.Contains(batch.Names, "/"+unwanted) {
				t.Errorf("%s is still read, in %q", unwanted, batch.Names)
			}
		}
	}
}

func TestWithoutTheRightToBatchesEachIsReadAlone(t *testing.T) {
	s := startIdle(t, "BatchGetSecretValue", "GetParameters")
	s.callsForRounds(4)
	tried := 0
	for _, action := range s.Calls() {
		if action == "BatchGetSecretValue" || action == "GetParameters" {
			tried++
		}
	}
	if tried == 0 {
		t.Error("no batch was tried")
	}
	if calls := s.callsForRounds(2); calls["BatchGetSecretValue"]+calls["GetParameters"] > 0 {
		t.Errorf("batches are still tried: %v", calls)
	}
}
