package azure

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

type keyVault struct {
	fake *fakeazure.Server
	store.Writer
	store.Lister

	t *testing.T
}

func startKeyVault(t *testing.T) keyVault {
	t.Parallel()
	fake := fakeazure.Start(t)
	provider := openLocal(t, fake, fakeazure.VaultURL)
	return keyVault{fake, provider.(store.Writer), provider.(store.Lister), t}
}

// write recovers the secret if need be.
func (v keyVault) write(name string) error {
	seen, err := v.Inspect(v.t.Context(), name)
	if err != nil {
		return err
	}
	return v.Recover(v.t.Context(), seen, store.State{Value: []byte("ours")}, "mark")
}

func (v keyVault) remove(name string) error {
	seen, err := v.Inspect(v.t.Context(), name)
	if err != nil {
		return err
	}
	return v.Delete(v.t.Context(), seen)
}

func (v keyVault) want(err, class error, text string) {
	v.t.Helper()
	if !errors.Is(err, class) || err != nil && !strings.Contains(err.Error(), text) {
		v.t.Errorf("got %v, want class %v and %q", err, class, text)
	}
}

func TestADisabledVersionStaysDisabledAndHandsOnItsTags(t *testing.T) {
	v := startKeyVault(t)
	old := fakeazure.Version{Value: "old", Disabled: true, ContentType: "text/plain", Tags: map[string]string{"team": "shop", store.MarkKey: "mark"}}
	v.fake.PutVersion("DB", old)
	if seen, err := v.Inspect(t.Context(), "db"); err != nil || seen.Presence != store.Deleted || seen.Mark != "mark" {
		t.Errorf("got %+v, %v", seen, err)
	}
	v.want(v.write("db"), nil, "")
	got, _ := v.fake.Versions("db")
	if diff := cmp.Diff([]fakeazure.Version{old, {Value: "ours", ContentType: old.ContentType, Tags: old.Tags}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDeletionAndRecoveryTakeAWhile(t *testing.T) {
	v := startKeyVault(t)
	v.want(v.write("db"), nil, "")
	v.fake.Lag(5)
	v.want(v.remove("db"), nil, "")
	v.want(v.write("db"), providers.ErrUnavailable, "still deleting")
	v.want(v.write("db"), nil, "")
	if versions, deleted := v.fake.Versions("db"); len(versions) != 2 || deleted {
		t.Errorf("got %+v, deleted: %v", versions, deleted)
	}
}

func TestWritesThatAreRefused(t *testing.T) {
	v := startKeyVault(t)
	full := map[string]string{}
	for i := range 15 {
		full[fmt.Sprint(i)] = "taken"
	}
	v.fake.PutVersion("full", fakeazure.Version{Tags: full})
	v.fake.PutVersion("certificate", fakeazure.Version{Managed: true})
	v.fake.Put("deleted", "x")
	v.fake.Delete("deleted")
	v.want(v.write("full"), providers.ErrInvalid, "no room for a mark")
	v.want(v.write("certificate"), providers.ErrInvalid, "belongs to a certificate")

	v.fake.Deny("Set", "Delete", "Recover", "List")
	v.want(v.write("db"), providers.ErrRejected, "permission Set")
	v.want(v.remove("full"), providers.ErrRejected, "permission Delete")
	v.want(v.write("deleted"), providers.ErrRejected, "permission Recover")
	_, err := v.List(t.Context(), store.Query{Under: "/"})
	v.want(err, providers.ErrRejected, "permission List")
}

func TestAListingIgnoresCaseAndKeepsIt(t *testing.T) {
	v := startKeyVault(t)
	v.fake.Put("Shop--DB", "x")
	v.fake.PutVersion("shop--off", fakeazure.Version{Disabled: true})
	for under, name := range map[string]string{"SHOP--": "DB", "/": "Shop--DB"} {
		found, err := v.List(t.Context(), store.Query{Under: under, Limit: 2})
		if want := []store.Listed{{Path: "shop--db", Name: name, Full: "Shop--DB"}}; err != nil || !slices.Equal(found, want) {
			t.Errorf("under %s: %v, %v; want %v", under, found, err, want)
		}
	}
}

// The client reaches the fake whatever host it names, so a link that was followed would show there.
func TestALinkToAnotherHostIsNotFollowed(t *testing.T) {
	v := startKeyVault(t)
	v.fake.Put("db", "x")
	v.want(v.write("db"), nil, "")
	v.fake.ShortPages(1)
	v.fake.LinkPagesTo("other.invalid")
	before := len(v.fake.Paths())
	_, err := v.List(t.Context(), store.Query{Under: "/", Limit: 1})
	v.want(err, providers.ErrUnavailable, "another address")
	if sent := v.fake.Paths()[before:]; len(sent) != 1 {
		t.Errorf("sent %v", sent)
	}
}
