package user

import (
	"fmt"
	"maps"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

type users = map[string]broker.User

func testOwner() ownertag.Owner {
	return ownertag.Owner{Cluster: "blue", Predecessor: "green", Namespace: "shop", Name: "orders"}
}

func writesOf(d userDiff) []broker.Change {
	if d.put == nil {
		return d.changes
	}
	return append([]broker.Change{*d.put}, d.changes...)
}

func TestDiff(t *testing.T) {
	owner, secret := testOwner(), passwordFromText("secret")
	tagIn := func(cluster, name string) string {
		return ownertag.Owner{Cluster: cluster, Namespace: "shop", Name: name}.Tag(false)
	}
	user := func(access broker.Access, tags ...string) broker.User {
		return broker.User{Password: broker.HashPassword("secret"), Tags: tags, Access: access}
	}
	in := func(vhosts ...string) broker.Access {
		access := broker.Access{Permissions: map[string]broker.Permission{}}
		for _, vhost := range vhosts {
			access.Permissions[vhost] = broker.Permission{Read: ".*"}
		}
		return access
	}
	full := broker.Access{
		Permissions: in("v").Permissions,
		Topics:      map[broker.Exchange]broker.Permission{{VHost: "v", Name: "e"}: {Write: "^a"}},
		Limits:      map[broker.Limit]int{broker.MaxChannels: 0},
	}
	var none broker.Access
	mine := owner.Tag(false)
	const put = `set the password and tags of user "b"`
	building := []string{put, "set limit max-channels to 0", `set topic permissions on exchange "e" in vhost "v"`, `set permissions in vhost "v"`}

	for name, tc := range map[string]struct {
		in       desiredUser
		users    users
		changes  []string
		obsolete []string
		adopted  bool
		reason   string
	}{
		"restrictions precede the first permission": {in: desiredUser{declared: full}, changes: building},
		"another salt and tag order is no drift": {
			in:    desiredUser{tags: []string{"y", "x", "x"}, declared: full},
			users: users{"b": user(full, "x", mine, "y")},
		},
		"another password is drift": {
			users:   users{"b": {Password: broker.HashPassword("other"), Tags: []string{mine}}},
			changes: []string{put},
		},
		"absent tags mean none":       {users: users{"b": user(none, mine, "administrator")}, changes: []string{put}},
		"absent lists are left alone": {users: users{"b": user(full, mine)}},
		"empty lists remove restrictions last": {
			in:      desiredUser{declared: overlay(none, none)},
			users:   users{"b": user(full, mine)},
			changes: []string{`remove permissions in vhost "v"`, "remove limit max-channels", `remove topic permissions on exchange "e" in vhost "v"`},
		},
		"a dropped list withdraws only Credkeel's entries": {
			in:      desiredUser{managed: in("v")},
			users:   users{"b": user(in("v", "w"), mine)},
			changes: []string{`remove permissions in vhost "v"`},
		},
		"an unowned user is not taken":    {users: users{"b": user(none)}, reason: corev1alpha1.ReasonConflict},
		"status is no proof of ownership": {in: desiredUser{nameInStatus: "b"}, users: users{"b": user(none)}, reason: corev1alpha1.ReasonConflict},
		"nor does it name a user to delete": {
			in:    desiredUser{nameInStatus: "a"},
			users: users{"a": user(full), "b": user(none, mine)},
		},
		"adopt takes an unowned user":       {in: desiredUser{adopt: true}, users: users{"b": user(full)}, changes: []string{put}, adopted: true},
		"adoption outlasts spec and status": {users: users{"b": user(full, owner.Tag(true))}, adopted: true},
		"adopt never takes another object's": {
			in: desiredUser{adopt: true}, users: users{"b": user(none, tagIn("blue", "other"))}, reason: corev1alpha1.ReasonConflict,
		},
		"nor another cluster's": {
			in: desiredUser{adopt: true}, users: users{"b": user(none, tagIn("red", "orders"))}, reason: corev1alpha1.ReasonConflict,
		},
		"nor one with a tag it cannot read": {
			in: desiredUser{adopt: true}, users: users{"b": user(none, "credkeel:")}, reason: corev1alpha1.ReasonConflict,
		},
		"nor a protected one": {in: desiredUser{adopt: true}, users: users{"b": user(none, "protected")}, reason: corev1alpha1.ReasonDenied},
		"a foreign tag outweighs ours": {
			users: users{"b": user(none, tagIn("red", "orders"), mine)}, reason: corev1alpha1.ReasonConflict,
		},
		"the predecessor's user is retagged": {users: users{"b": user(full, tagIn("green", "orders"))}, changes: []string{put}},
		"but not that of another object there": {
			users: users{"b": user(none, tagIn("green", "other"))}, reason: corev1alpha1.ReasonConflict,
		},
		"a rename carries unmanaged access": {
			in: desiredUser{nameInStatus: "a"}, users: users{"a": user(full, mine)}, changes: building, obsolete: []string{"a"},
		},
		"and adoption": {
			in: desiredUser{nameInStatus: "a"}, users: users{"a": user(none, owner.Tag(true))}, changes: []string{put}, obsolete: []string{"a"}, adopted: true,
		},
		"without status it carries from the finished user": {
			users:   users{"a": user(none, mine), "c": user(full, mine)},
			changes: building, obsolete: []string{"a", "c"},
		},
		"an abandoned rename's user is removed, not copied": {
			in: desiredUser{nameInStatus: "b"}, users: users{"b": user(none, mine), "c": user(full, mine)}, obsolete: []string{"c"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.in.owner, tc.in.name, tc.in.password = owner, "b", secret
			d, err := diffUser(tc.in, tc.users)
			if err != nil || tc.reason != "" {
				if err == nil || failure.Reason(err) != tc.reason {
					t.Fatalf("error = %v, want reason %q", err, tc.reason)
				}
				return
			}
			var changes []string
			for _, change := range writesOf(d) {
				changes = append(changes, change.String())
			}
			if diff := cmp.Diff([]any{tc.changes, tc.obsolete, tc.adopted}, []any{changes, d.obsolete, d.adopted}); diff != "" {
				t.Errorf("changes, obsolete, adopted (-want +got):\n%s", diff)
			}
		})
	}
}

// history is a series of renames, each killed after some number of writes.
type history struct {
	Access     broker.Access
	Names      []string
	Writes     []int
	LoseStatus bool
}

func TestInterruptedRenamesLeaveOneCompleteUser(t *testing.T) {
	histories := rapid.Custom(func(t *rapid.T) history {
		return history{
			Access:     drawAccess(t),
			Names:      rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 4, 4).Draw(t, "names"),
			Writes:     rapid.SliceOfN(rapid.IntRange(0, 12), 3, 3).Draw(t, "writes"),
			LoseStatus: rapid.Bool().Draw(t, "lose status"),
		}
	})
	seeded(t, 2000, histories, func(h history) string {
		in := desiredUser{owner: testOwner(), password: passwordFromText("secret"), nameInStatus: "a"}
		bystander := broker.User{Tags: []string{"administrator"}}
		all := users{"a": {Password: in.password.hash, Tags: []string{in.owner.Tag(false)}, Access: h.Access}, "z": bystander}
		for i, name := range h.Names {
			if in.name = name; h.LoseStatus {
				in.nameInStatus = ""
			}
			d, err := diffUser(in, maps.Clone(all))
			if err != nil {
				return err.Error()
			}
			var writes []func()
			for _, change := range writesOf(d) {
				writes = append(writes, func() { all[name] = changed(all[name], change) })
			}
			writes = append(writes, func() { in.nameInStatus = name })
			for _, old := range d.obsolete {
				writes = append(writes, func() { delete(all, old) })
			}
			if i < len(h.Writes) {
				writes = writes[:min(len(writes), h.Writes[i])]
			}
			for _, write := range writes {
				write()
			}
		}
		if d, _ := diffUser(in, all); len(writesOf(d))+len(d.obsolete) > 0 {
			return fmt.Sprintf("not at rest: %v, %v", writesOf(d), d.obsolete)
		}
		want := users{in.name: {Password: in.password.hash, Tags: []string{in.owner.Tag(false)}, Access: h.Access}, "z": bystander}
		return cmp.Diff(want, all, cmpopts.EquateEmpty())
	})
}

func TestTagIsStable(t *testing.T) {
	// Brokers hold these tags: a change here would disown every user.
	owner := testOwner()
	if diff := cmp.Diff([]string{"credkeel:blue:644f7b8cf5aca6aec34d5cd7d59560ba", "credkeel:blue:970e5e55ea2743315d4f9362b2fcf97b"}, []string{owner.Tag(false), owner.Tag(true)}); diff != "" {
		t.Error(diff)
	}
	owner.Name = string(make([]byte, 253))
	if tag := owner.Tag(false); !regexp.MustCompile(`^credkeel:blue:[0-9a-f]{32}$`).MatchString(tag) {
		t.Errorf("tag = %q", tag)
	}
}
