package user

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

func closedUser(user broker.User) broker.User {
	for _, change := range closeChanges("u", user) {
		user = changed(user, change)
	}
	return user
}

func (o *observation) closeUsers() {
	for name, user := range o.users {
		o.users[name] = closedUser(user)
	}
}

func TestClosingLosesNothing(t *testing.T) {
	// A tenant can import this hash, which only looks closed.
	lookalike, _ := broker.ParsePasswordHash(base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", 68-len(closedSuffix)) + closedSuffix)))
	md5 := broker.Password{Algorithm: "rabbit_password_hashing_md5", Hash: base64.StdEncoding.EncodeToString(make([]byte, 20))}
	rapid.Check(t, func(t *rapid.T) {
		user := broker.User{
			Password: rapid.SampledFrom([]broker.Password{{}, broker.HashPassword("hunter2"), lookalike, md5}).Draw(t, "password"),
			Tags:     []string{testOwner().Tag(rapid.Bool().Draw(t, "adopted"))},
		}
		user.Limits = rapid.MapOf(rapid.SampledFrom([]broker.Limit{broker.MaxConnections, broker.MaxChannels}), rapid.IntRange(0, 2)).Draw(t, "limits")
		if _, closed := beforeClosing(user); closed {
			t.Fatal("an open user counts as closed")
		}

		// A kill comes between the writes, or someone raises the limit afterwards.
		state := changed(user, closeChanges("u", user)[0])
		if rapid.Bool().Draw(t, "raised by hand") {
			state = changed(closedUser(state), broker.Change{Op: broker.SetLimit, Limit: broker.MaxConnections, Value: 9})
		}
		state = closedUser(state)
		if limit, limited := state.Limits[broker.MaxConnections]; !limited || limit != 0 || state.Password.Accepts("hunter2") || !testOwner().Holds(state.Tags) {
			t.Fatalf("not closed, or no longer owned: %+v", state)
		}
		if again := closeChanges("u", state); len(again) > 0 {
			t.Fatalf("a closed user is closed again: %v", again)
		}
		before, closed := beforeClosing(state)
		if diff := cmp.Diff(user, before, cmpopts.EquateEmpty()); diff != "" || !closed {
			t.Fatalf("closed: %t; (-want +got):\n%s", closed, diff)
		}
	})
}

func TestEndPlan(t *testing.T) {
	const disable, disconnect = `Revoked: disable user "u"`, `Revoked: close the connections of user "u"`
	byHand := func(change broker.Change) func(*observation) {
		return func(o *observation) { o.closeUsers(); o.users["u"] = changed(o.users["u"], change) }
	}
	for name, tc := range map[string]struct {
		given     func(*observation)
		connected bool
		steps     []string
		removes   string
	}{
		"an open user":     {given: func(*observation) {}, steps: []string{disable, disconnect}, removes: `broker user "u"`},
		"nothing is owned": {given: func(o *observation) { clear(o.users) }},
		"a closed user":    {given: (*observation).closeUsers},
		"a connection that was counted late, or that a kill left open": {given: (*observation).closeUsers, connected: true, steps: []string{disconnect}},
		"a limit lifted by hand is no new removal": {
			given: byHand(broker.Change{Op: broker.ClearLimit, Limit: broker.MaxConnections}), steps: []string{disable, disconnect},
		},
		"a password set by hand": {
			given: byHand(broker.Change{Op: broker.PutUser, Password: broker.HashPassword("x"), Tags: []string{testOwner().Tag(false), ownertag.ClosedPrefix}}),
			steps: []string{disable, disconnect},
		},
		"the two users of an overlap count as one": {
			given: func(o *observation) { o.rotatedAgo(0) }, removes: `broker user "u"`,
			steps: []string{disable, disconnect, `Revoked: disable user "u~alt"`, `Revoked: close the connections of user "u~alt"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			tc.given(o)
			o.pass.Ends = corev1alpha1.ReasonRevoked
			e := ending{pass: o.pass, owner: o.owner, users: o.users, connected: map[string]bool{"u": tc.connected}}
			plan, err := e.Plan(noon)
			if diff := cmp.Diff(tc.steps, textsOf(plan)); diff != "" || err != nil {
				t.Errorf("error %v; steps (-want +got):\n%s", err, diff)
			}
			if looksAgain := plan.WakeAt.After(noon); looksAgain != (len(tc.steps) > 1) {
				t.Errorf("WakeAt = %v", plan.WakeAt)
			}
			for _, step := range plan.Steps {
				if step.Removes != tc.removes {
					t.Errorf("%s: Removes = %q, want %q", step.Text, step.Removes, tc.removes)
				}
			}

			o.pass.Ends = corev1alpha1.ReasonExpired
			if plan, _ := e.Plan(noon); len(plan.Steps) > 0 && plan.Steps[0].Removes != "" {
				t.Error("a removal limit could hold up an expiry")
			}
		})
	}
}

func TestAccessIsGivenBack(t *testing.T) {
	const enable = `Applied: enable user "u"`
	for name, tc := range map[string]struct {
		given func(*observation)
		steps []string
	}{
		"with the same password": {func(*observation) {}, []string{enable}},
		"after what the spec has dropped is gone, and with the new limit last": {
			func(o *observation) {
				o.user.Spec.Permissions, o.user.Spec.Limits = []brokerv1alpha1.Permission{}, &brokerv1alpha1.Limits{Connections: new(int32(5))}
			},
			[]string{
				noteChanges, `Applied: remove permissions in vhost "v"`, `Applied: close the connections of user "u"`, noteClosed,
				enable, `Applied: update Secret "orders-user-credentials" (change key uri)`,
			},
		},
		"to both users of an overlap": {func(o *observation) { o.rotatedAgo(0) }, []string{`Applied: enable user "u~alt"`, enable}},
		"not with a password that was revoked meanwhile": {
			(*observation).askRevocation,
			[]string{
				noteChanges, `Revoked: create Secret "orders-user-revocation"`, "Revoked: " + newPassword,
				`Revoked: enable user "u" and set its password`, `Revoked: close the connections of user "u"`, noteClosed, noteRevocation,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			tc.given(o)
			o.closeUsers()
			o.users, o.closed = allBeforeClosing(o.users)
			plan, err := planOf(t, o)
			if diff := cmp.Diff(tc.steps, textsOf(plan)); diff != "" || err != nil {
				t.Errorf("error %v; steps (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestTeardownAccountsForEachUser(t *testing.T) {
	for name, tc := range map[string]struct {
		policy     corev1alpha1.DeletionPolicy
		keepsMarks bool
		want       []string
	}{
		"deleted":  {corev1alpha1.DeletionPolicyDelete, false, []string{`delete user "u" removes broker user "u"`}},
		"retained": {corev1alpha1.DeletionPolicyRetain, false, []string{`release user "u" removes `, `broker user "u"`}},
		"retained, with access that has yet to end": {corev1alpha1.DeletionPolicyRetain, true, []string{`broker user "u"`}},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			o.user.Spec.DeletionPolicy, o.pass.KeepsMarks = tc.policy, tc.keepsMarks
			plan, _ := teardown{pass: o.pass, owner: o.owner, users: o.users}.Plan(noon)
			var got []string
			for _, step := range plan.Steps {
				got = append(got, step.Text+" removes "+step.Removes)
			}
			if diff := cmp.Diff(tc.want, append(got, plan.Leaves...)); diff != "" {
				t.Errorf("steps, and what is left (-want +got):\n%s", diff)
			}
		})
	}
}
