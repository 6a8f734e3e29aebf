package record_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a store as a new process would have it, with the record read.
func open(t *testing.T, api client.Client, r record.Record) *record.Store {
	t.Helper()
	store := record.NewStore(api, api, "operator")
	_, err := store.Get(t.Context(), r.Key())
	must(t, err)
	return store
}

func only(t *testing.T, api client.Client) *corev1.ConfigMap {
	t.Helper()
	var list corev1.ConfigMapList
	must(t, api.List(t.Context(), &list))
	if len(list.Items) != 1 {
		t.Fatalf("there are %d ConfigMaps, want 1", len(list.Items))
	}
	return &list.Items[0]
}

func sample() record.Record {
	owner := record.Object{Kind: "Group", Namespace: "shop", Name: "developers"}
	return record.Record{
		System: "system", Group: "Shop.Developers",
		Owner:  record.Owner{Object: owner, GroupID: "AGPA1", Since: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)},
		Claims: map[record.Object]record.Names{owner: record.NamesOf("bob", "Alice")},
		Added:  record.Added{GroupID: "AGPA1", Members: record.NamesOf("bob"), InlinePolicies: record.NamesOf("list")},
	}
}

func TestTheStoredFormatIsPinned(t *testing.T) {
	api, r := fake.NewFakeClient(), sample()
	must(t, open(t, api, r).Put(t.Context(), r))

	configMap := only(t, api)
	got := []string{configMap.Name, configMap.Labels["credkeel.io/record"], configMap.Data["record.json"]}
	want := []string{"credkeel-group-b3fe40936767cc83fed72bc0378e23b0", "group", `{"version":1,"system":"system","group":"Shop.Developers",` +
		`"owner":{"object":"Group/shop/developers","groupID":"AGPA1","since":"2026-01-02T03:04:05Z"},` +
		`"claims":{"Group/shop/developers":["alice","bob"]},"added":{"groupID":"AGPA1","members":["bob"],"inlinePolicies":["list"]}}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	found, err := record.NewStore(api, api, "operator").Of(t.Context(), r.Owner.Object)
	must(t, err)
	if diff := cmp.Diff([]record.Record{r}, found); diff != "" {
		t.Errorf("after a restart: %s", diff)
	}
}

func TestAWriteNeverOverwritesOneItHasNotRead(t *testing.T) {
	api, r := fake.NewFakeClient(), sample()
	must(t, open(t, api, r).Put(t.Context(), r))
	for what, next := range map[string]record.Record{
		"update": {System: r.System, Group: r.Group, Claims: r.Claims},
		"delete": {System: r.System, Group: r.Group},
	} {
		late := open(t, api, r)
		r.Owner.GroupID += "x"
		must(t, open(t, api, r).Put(t.Context(), r))
		if err := late.Put(t.Context(), next); !failure.Raced(err) {
			t.Errorf("a late %s gave %v, want a conflict", what, err)
		}
	}
}

func TestAWriteWhoseAnswerWasLostIsFoundWithoutAList(t *testing.T) {
	lists, r := 0, sample()
	api := interceptor.NewClient(fake.NewFakeClient(), interceptor.Funcs{
		Create: func(ctx context.Context, api client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return errors.Join(api.Create(ctx, object, options...), io.EOF)
		},
		List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			lists++
			return api.List(ctx, list, options...)
		},
	})
	store := open(t, api, r)
	if err := store.Put(t.Context(), r); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want the lost answer", err)
	}
	found, err := store.Of(t.Context(), r.Owner.Object)
	must(t, err)
	if diff := cmp.Diff([]record.Record{r}, found); diff != "" || lists != 1 {
		t.Errorf("after %d lists, want 1: %s", lists, diff)
	}
}

func TestAnotherVersionIsRefused(t *testing.T) {
	api, r := fake.NewFakeClient(), sample()
	must(t, open(t, api, r).Put(t.Context(), r))
	configMap := only(t, api)
	configMap.Data["record.json"] = strings.Replace(configMap.Data["record.json"], `"version":1`, `"version":2`, 1)
	must(t, api.Update(t.Context(), configMap))

	_, err := record.NewStore(api, api, "operator").Get(t.Context(), r.Key())
	if err == nil || !strings.Contains(err.Error(), configMap.Name) {
		t.Errorf("got %v, want an error that names the ConfigMap", err)
	}
}

func TestCapacity(t *testing.T) {
	// claimed has 5,000 users of the longest name, each with a Membership of its own.
	claimed := func(nameLength int) record.Record {
		r := sample().Clone()
		for i := range 5000 {
			user := fmt.Sprintf("%064d", i)
			r.Claim(record.Object{Kind: "Membership", Namespace: "shop", Name: fmt.Sprintf("%0*d", nameLength, i)}, record.NamesOf(user))
			r.Added.Members.Add(user)
		}
		return r
	}
	api := fake.NewFakeClient()
	store := open(t, api, sample())
	must(t, store.Put(t.Context(), claimed(50)))
	if err := store.Put(t.Context(), claimed(253)); err == nil || failure.Reason(err) != corev1alpha1.ReasonQuotaExceeded {
		t.Errorf("past 1 MiB got %v, want QuotaExceeded", err)
	}
}

func TestANamespaceHasAnAllowance(t *testing.T) {
	claim := func(namespace string, account int, users ...string) record.Record {
		return record.Record{System: fmt.Sprint(namespace, account), Group: "g", Claims: map[record.Object]record.Names{
			{Kind: "Membership", Namespace: namespace, Name: "m"}: record.NamesOf(users...),
		}}
	}
	api := fake.NewFakeClient()
	store := open(t, api, sample())
	// Eight large records leave room for 47 of the least cost.
	for account := range 47 + 8 {
		user := "alice"
		if account >= 47 {
			user = strings.Repeat("a", 1_000_000)
		}
		must(t, store.PutLimited(t.Context(), claim("shop", account, user)))
	}

	store = open(t, api, sample())
	for what, r := range map[string]record.Record{
		"one more record": claim("shop", 1024, "alice"),
		"a larger record": claim("shop", 0, strings.Repeat("a", 16<<10)),
	} {
		if err := store.PutLimited(t.Context(), r); err == nil || failure.Reason(err) != corev1alpha1.ReasonQuotaExceeded {
			t.Errorf("%s after a restart: got %v, want QuotaExceeded", what, err)
		}
	}
	must(t, store.PutLimited(t.Context(), claim("billing", 0, "alice")))
	must(t, store.PutLimited(t.Context(), claim("shop", 0, "alice", "bob")))
	must(t, store.PutLimited(t.Context(), record.Record{System: "shop0", Group: "g"}))
	must(t, store.PutLimited(t.Context(), claim("shop", 1024, "alice")))
}
