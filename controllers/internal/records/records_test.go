package records

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

type note struct {
	Name string `json:"name"`
}

func notes(api client.Client, kind string) Store[note] {
	return Store[note]{Reader: api, Writer: api, Namespace: "ops", Kind: kind, Key: func(n note) string { return n.Name }}
}

func put(t *testing.T, s Store[note], name, resourceVersion string) (Stored, error) {
	t.Helper()
	text, err := Encode(note{name})
	if err != nil {
		t.Fatal(err)
	}
	return s.Put(t.Context(), name, text, resourceVersion)
}

func TestARecordIsReplacedOnlyAsItWasRead(t *testing.T) {
	s := notes(fake.NewFakeClient(), "note")
	first, err := put(t, s, "a", "")
	if err != nil || first.Text != `{"version":1,"name":"a"}` {
		t.Fatalf("got %+v, %v", first, err)
	}
	second, err := put(t, s, "a", first.ResourceVersion)
	if err != nil {
		t.Fatal(err)
	}
	_, created := put(t, s, "a", "")
	_, updated := put(t, s, "a", first.ResourceVersion)
	for what, err := range map[string]error{"create": created, "update": updated, "delete": s.Delete(t.Context(), "a", first.ResourceVersion)} {
		if !failure.Raced(err) {
			t.Errorf("a late %s gave %v, want a conflict", what, err)
		}
	}
	for range 2 {
		if err := s.Delete(t.Context(), "a", second.ResourceVersion); err != nil {
			t.Error(err)
		}
	}
	if gone, err := s.Get(t.Context(), "a"); err != nil || gone != (Stored{}) {
		t.Errorf("a deleted record reads as %+v, %v", gone, err)
	}
}

func TestDecode(t *testing.T) {
	s := notes(nil, "note")
	const text = `{"version":1,"name":"a"}`
	if got, err := s.Decode(Stored{name: s.name("a"), Text: text}); err != nil || got.Name != "a" {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, unfit := range []string{"", `{"name":"a"}`, strings.Replace(text, "1", "2", 1), strings.Replace(text, `"a"`, `"b"`, 1), strings.Replace(text, `"a"`, "1", 1)} {
		if _, err := s.Decode(Stored{name: s.name("a"), Text: unfit}); failure.Reason(err) != corev1alpha1.ReasonConflict {
			t.Errorf("%q: got %v, want a conflict", unfit, err)
		}
	}
}

func TestEachReadsEveryPageOfItsKind(t *testing.T) {
	// The fake client does not page by itself.
	pages := 0
	api := interceptor.NewClient(fake.NewFakeClient(), interceptor.Funcs{
		List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			asked, page := new(client.ListOptions).ApplyOptions(options), list.(*corev1.ConfigMapList)
			err := api.List(ctx, page, options...)
			from, _ := strconv.Atoi(asked.Continue)
			to := min(from+int(asked.Limit), len(page.Items))
			if pages++; to < len(page.Items) {
				page.Continue = strconv.Itoa(to)
			}
			page.Items = page.Items[from:to]
			return err
		},
	})
	s, seen := notes(api, "note"), map[string]bool{}
	for i := range 2*pageSize + 1 {
		if _, err := put(t, s, fmt.Sprint(i), ""); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := put(t, notes(api, "other"), "x", ""); err != nil {
		t.Fatal(err)
	}
	err := s.Each(t.Context(), func(stored Stored) error {
		n, err := s.Decode(stored)
		seen[n.Name] = true
		return err
	})
	if err != nil || len(seen) != 2*pageSize+1 || pages != 3 {
		t.Errorf("saw %d records in %d pages: %v", len(seen), pages, err)
	}
}
