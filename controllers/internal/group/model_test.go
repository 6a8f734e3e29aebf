package group

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// declared is a Group or a Membership in the model.
type declared struct {
	groups, users, policies []string
	// ended is set while it is expired or revoked.
	exclusive, deleted, ended bool
}

// model runs the real tasks one pass at a time, in any order, against a simulated account. It
// can fail a pass at any write, which a test of the binary has no time to do often.
type model struct {
	t       *rapid.T
	objects map[record.Object]*declared
	account *account
	api     client.Client
	shared  *shared
	running record.Object
}

func (m *model) restart() {
	writer := faultyWriter{Client: m.api, faults: m.account.faults, writes: &m.account.writes}
	m.shared = &shared{records: record.NewStore(m.api, writer, "operator"), others: m, notes: newNotes(), now: func() time.Time { return m.account.now }}
}

func (m *model) claims(group string) claims {
	all := claims{}
	for object, d := range m.objects {
		if !d.deleted && !d.ended && namesOf(d.groups...).Has(group) {
			all[object] = namesOf(d.users...)
		}
	}
	return all
}

func (m *model) claimed(group string) record.Names {
	return claimedUsers(record.Record{Claims: m.claims(group)})
}

func (m *model) pending(_ context.Context, self record.Object, g *observedGroup, _ func(string) bool) record.Names {
	users := record.Names{}
	for object, claim := range m.claims(g.name) {
		for user := range claim {
			if object != self && !g.record.Claims[object].Has(user) {
				users.Add(user)
			}
		}
	}
	return users
}

func (*model) missingFor(record.Object) (time.Duration, bool) { return 0, false }
func (m *model) expired(object record.Object) bool {
	return object.Kind == kindMembership && m.objects[object] != nil && m.objects[object].ended
}

func (*model) wake(record.Object, time.Duration) {}
func (*model) wakeJoiners(string)                {}

// pass does what the loop does with one object.
func (m *model) pass(object record.Object) error {
	d := m.objects[object]
	if d == nil {
		return nil
	}
	m.running, m.account.now = object, m.account.now.Add(time.Millisecond)
	t := task{
		shared: m.shared, want: desired{self: object, leaving: true, ends: !d.deleted},
		system:  func(context.Context) (string, error) { return "system", nil },
		blocked: func(context.Context, iam.Provider, string) (blocklist, error) { return nil, nil },
		lock:    func(context.Context, ...string) error { return nil },
	}
	switch {
	case object.Kind == kindMembership:
		t.goal = membershipSync{user: d.users[0]}
		if !d.deleted && !d.ended {
			t.want = desired{self: object, groups: iamname.ByFold(d.groups), users: iamname.ByFold(d.users)}
		}
	case d.deleted:
		t.goal = groupDeletion{}
	case d.ended:
		t.goal = groupEnd{}
	default:
		t.goal, t.want = groupSync{grants: grant.All()}, desiredBy(m.t, iamv1alpha1.GroupSpec{Name: d.groups[0], Users: d.users, Policies: d.policies})
		t.want.self, t.want.exclusive = object, d.exclusive
	}
	seen, _, err := t.Observe(m.t.Context(), m.account, loop.Read{Lock: true})
	if err != nil {
		return err
	}
	plan, err := seen.Plan(m.account.now)
	if err != nil {
		return err
	}
	// What is unmet, such as a missing group, may stay so. Only a deletion has to wait for it.
	unmet := plan.Unmet
	plan.Unmet = nil
	for _, step := range plan.Steps {
		step.Concurrent = false // A run must repeat exactly.
	}
	_, err = plan.Apply(m.t.Context())
	for _, step := range plan.Steps {
		m.t.Logf("%s %s: %s: done: %t, %v", m.account.now.Format("04:05.000"), object, step.Text, step.Done(), step.Err())
	}
	if d.deleted && err == nil && unmet == nil {
		delete(m.objects, object)
	}
	return err
}

func (m *model) edit(object record.Object) {
	t := m.t
	if d := m.objects[object]; d != nil && (d.deleted || rapid.IntRange(0, 4).Draw(t, "delete") == 0) {
		d.deleted = true
		return
	}
	some := func(label string, from ...string) []string {
		return rapid.SliceOfN(rapid.SampledFrom(from), 0, 3).Draw(t, label)
	}
	users := []string{"ann", "Ann", "bob", "old"}
	if object.Kind == kindMembership {
		m.objects[object] = &declared{groups: some("groups", "a1", "A2", "b1", "joined"), users: []string{rapid.SampledFrom(users).Draw(t, "user")}}
		return
	}
	d := &declared{
		groups: []string{object.Name + rapid.SampledFrom([]string{"1", "1", "2", "3"}).Draw(t, "name")},
		users:  some("users", users...), exclusive: rapid.Bool().Draw(t, "exclusive"),
	}
	if policies := some("policies", "p", "q"); len(policies) > 0 {
		d.policies = policies
	}
	m.objects[object] = d
}

// settle runs every object with no faults until a whole round writes nothing.
func (m *model) settle(objects []record.Object) {
	for range 6 {
		m.account.now = m.account.now.Add(time.Minute)
		m.account.writes = 0
		var err error
		for _, object := range objects {
			err = errors.Join(err, m.pass(object))
		}
		if m.account.writes == 0 && err == nil {
			return
		}
	}
	m.t.Fatal("the objects do not come to rest")
}

func (m *model) check() {
	want := map[string]string{"joined": strings.Join(m.claimed("joined").Union(namesOf("old")).Sorted(), " ")}
	for object, d := range m.objects {
		if object.Kind == kindGroup {
			want[d.groups[0]] = strings.Join(m.claimed(d.groups[0]).Union(namesOf(d.policies...)).Sorted(), " ")
		}
	}
	got := map[string]string{}
	for name, group := range m.account.present() {
		got[name] = strings.Join(namesOf(slices.AppendSeq(slices.Clone(group.Policies), maps.Keys(group.Members))...).Sorted(), " ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		m.t.Fatalf("the account differs from what is declared: %s", diff)
	}
}

// checkEnded does not ask what a group is called, since an ended Group is not renamed.
func (m *model) checkEnded() {
	for name, group := range m.account.present() {
		if owner := m.objects[record.Object{Kind: kindGroup, Name: name[:1]}]; owner != nil && owner.ended && len(group.Policies) > 0 {
			m.t.Fatalf("%s has %v after its end", name, group.Policies)
		}
		for user := range group.Members {
			if !m.claimed(name).Has(user) && (name != "joined" || user != "old") {
				m.t.Fatalf("%s is in %s, and no live object claims that", user, name)
			}
		}
	}
}

func TestRandomEditsAndFaultsEndWithTheDeclaredMembers(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	objects := []record.Object{
		{Kind: kindGroup, Name: "a"}, {Kind: kindGroup, Name: "b"},
		{Kind: kindMembership, Name: "x"}, {Kind: kindMembership, Name: "y"},
	}
	rapid.Check(t, func(t *rapid.T) {
		// The group joined belongs to nobody, and its member old was there first.
		joined := iam.State{Group: iam.Group{Name: "joined", ID: "joined"}, Members: iamname.ByFold([]string{"old"})}
		m := &model{t: t, objects: map[record.Object]*declared{}, api: fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).Build()}
		m.account = &account{
			faults: &faults{}, now: noon, versions: []version{{groups: map[string]iam.State{"joined": joined}}},
			lag: rapid.SampledFrom([]time.Duration{0, 3 * time.Second, 12 * time.Second}).Draw(t, "lag"),
			removing: func(group, user string) {
				deleting := m.running.Kind == kindGroup && m.objects[m.running].deleted
				if m.claimed(group).Has(user) && !deleting {
					t.Fatalf("%s removes %s from %s, who is claimed", m.running, user, group)
				}
			},
		}
		m.restart()

		object := rapid.SampledFrom(objects)
		pass := func(t *rapid.T) { _ = m.pass(object.Draw(t, "object")) }
		t.Repeat(map[string]func(*rapid.T){
			"edit": func(t *rapid.T) { m.edit(object.Draw(t, "object")) },
			"pass": pass,
			"end or give back": func(t *rapid.T) {
				if d := m.objects[object.Draw(t, "object")]; d != nil {
					d.ended = !d.ended
				}
			},
			"edit and pass": func(t *rapid.T) {
				edited := object.Draw(t, "object")
				m.edit(edited)
				_ = m.pass(edited)
			},
			"faulty pass": func(t *rapid.T) {
				f := m.account.faults
				*f = faults{countdown: rapid.IntRange(1, 5).Draw(t, "write"), after: rapid.Bool().Draw(t, "after"), kill: rapid.Bool().Draw(t, "kill")}
				f.refused = !f.after && rapid.Bool().Draw(t, "refused")
				pass(t)
				if f.kill {
					m.restart()
				}
				*f = faults{}
			},
			"pass with an unreadable group": func(t *rapid.T) {
				m.account.faults.unreadable = rapid.SampledFrom([]string{"a1", "a2", "b1", "joined"}).Draw(t, "group")
				pass(t)
				m.account.faults.unreadable = ""
			},
			"wait": func(t *rapid.T) {
				m.account.now = m.account.now.Add(time.Duration(rapid.IntRange(1, 20).Draw(t, "seconds")) * time.Second)
			},
		})
		m.settle(objects)
		m.checkEnded()
		for _, d := range m.objects {
			d.ended = false
		}
		m.settle(objects)
		m.check()

		for _, d := range m.objects {
			d.deleted = true
		}
		m.settle(objects)
		m.check()
		if left, err := record.NewStore(m.api, nil, "operator").In(t.Context(), "system"); err != nil || len(left) > 0 {
			t.Fatalf("records are left: %+v, %v", left, err)
		}
	})
}
