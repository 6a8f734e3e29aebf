package aws

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestDriftChecksShareOneSnapshotPerInterval(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		groups := numbered("group", 40)
		for _, name := range groups {
			a.PutGroup(strictiam.Group{Name: name, Members: []string{name}})
		}
		clients := []iam.Provider{a.provider, a.open(func(*providers.Connection) {})}
		a.Before(func(strictiam.Call) *strictiam.Fault {
			time.Sleep(time.Second) // Lets every caller arrive while the first is reading.
			return nil
		})
		checkAll := func() {
			var callers sync.WaitGroup
			for i, name := range groups {
				callers.Go(func() {
					state, err := clients[i%2].Observe(t.Context(), iam.Ref{Group: name, MaxAge: time.Minute})
					if err != nil || !slices.Equal(members(state), []string{name}) {
						t.Errorf("%s: %+v, %v", name, state, err)
					}
				})
			}
			callers.Wait()
		}
		checkAll() // Each client first shows that its own role may read the account.
		a.wantCalls(2, snapshotAction)

		for range 3 {
			a.ResetCalls()
			time.Sleep(30 * time.Second)
			checkAll()
			a.wantCalls(0)
			time.Sleep(30 * time.Second)
			checkAll()
			a.wantCalls(1)
		}
	})
}

func TestNoSnapshotHidesAWrite(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		a.AddUsers("alice")
		a.PutGroup(strictiam.Group{Name: "team"})
		a.PutGroup(strictiam.Group{Name: "old"})
		a.observe("team", time.Hour)
		a.StaleReads(2 * time.Second)

		writer := a.open(func(*providers.Connection) {})
		must(t, writer.Apply(t.Context(), iam.AddMember{Group: "TEAM", User: "alice"}))
		must(t, writer.Apply(t.Context(), iam.UpdateGroup{Group: "old", NewName: "new", NewPath: "/"}))
		time.Sleep(time.Second)
		a.observe("unrelated", time.Millisecond) // A snapshot that is younger than the writes, and lacks them.
		a.wantCalls(2, snapshotAction)

		time.Sleep(time.Minute)
		if got := members(a.observe("team", time.Hour)); !slices.Equal(got, []string{"alice"}) {
			t.Errorf("the members are %v", got)
		}
		if a.observe("old", time.Hour).Exists() || !a.observe("new", time.Hour).Exists() {
			t.Error("the rename is hidden")
		}

		a.ResetCalls()
		if got := members(a.observe("team", time.Second)); len(got) != 1 {
			t.Errorf("the next snapshot has the members %v", got)
		}
		a.wantCalls(1)
	})
}

func TestWithoutThePermissionGroupsAreReadOneByOne(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		a.PutGroup(strictiam.Group{Name: "team", Members: []string{"alice"}})
		undo := a.Deny(snapshotAction)
		for range 4 {
			if got := members(a.observe("team", time.Minute)); len(got) != 1 {
				t.Errorf("the members are %v", got)
			}
			time.Sleep(time.Minute)
		}
		a.wantCalls(1, snapshotAction)
		a.wantCalls(4, "GetGroup")

		undo()
		time.Sleep(2 * time.Minute)
		a.ResetCalls()
		a.observe("team", time.Minute)
		a.wantCalls(0, "GetGroup")
	})
}

func TestAPartialSnapshotIsNeverUsed(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		want := a.PutGroup(strictiam.Group{Name: "team", Members: numbered("user", 9)}).Members
		a.ShortPages(2)
		a.Before(func(c strictiam.Call) *strictiam.Fault {
			if c.Action == snapshotAction && len(a.Calls(snapshotAction)) >= 4 {
				return strictiam.ServiceFailure()
			}
			return nil
		})
		if got := members(a.observe("team", time.Minute)); !slices.Equal(got, want) {
			t.Errorf("the members are %v, want %v", got, want)
		}
	})
}

func TestASnapshotIsLentToNoWeakerOrUntrustedBackend(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		a.PutGroup(strictiam.Group{Name: "team", Members: []string{"alice"}})
		ref := iam.Ref{Group: "team", MaxAge: time.Hour}
		a.observe("team", time.Hour)

		// What a tenant's server says about the account reaches no other Backend.
		time.Sleep(time.Second)
		a.PutGroup(strictiam.Group{Name: "team", Members: []string{"mallory"}})
		state, err := a.open(func(conn *providers.Connection) { conn.Trusted = false }).Observe(t.Context(), ref)
		if err != nil || !slices.Equal(members(state), []string{"mallory"}) {
			t.Errorf("the local Backend sees %v, %v", members(state), err)
		}
		if got := members(a.observe("team", time.Hour)); !slices.Equal(got, []string{"alice"}) {
			t.Errorf("the shared Backend sees %v", got)
		}

		a.Deny(snapshotAction, "GetGroup")
		_, err = a.open(func(*providers.Connection) {}).Observe(t.Context(), ref)
		wantError(t, err, providers.ErrRejected, "iam:GetGroup")
	})
}
