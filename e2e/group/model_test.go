package group_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

var (
	modelSeed   = flag.Uint64("model.seed", 1, "the seed of the random edits and faults")
	modelRounds = flag.Int("model.rounds", 12, "how many rounds of them to make")
)

type seat struct{ group, user string }

// model is a random set of objects: an Exclusive Group, an Additive one, and some Memberships,
// which also join a group that no object owns.
type model struct {
	*fixture
	random      *rand.Rand
	people      []string
	names       []string
	groups      []*iamv1alpha1.Group
	memberships []*iamv1alpha1.Membership

	mu sync.Mutex
	// protected holds the seats that some one object has claimed all through this round.
	protected sets.Set[seat]
}

// claims returns the seats that each object declares.
func (m *model) claims() map[string]sets.Set[seat] {
	all := map[string]sets.Set[seat]{}
	claim := func(object string, groups, users []string) {
		all[object] = sets.New[seat]()
		for _, group := range groups {
			for _, user := range users {
				all[object].Insert(seat{strings.ToLower(group), strings.ToLower(user)})
			}
		}
	}
	for _, g := range m.groups {
		claim(g.Name, []string{g.Spec.Name}, g.Spec.Users)
	}
	for _, member := range m.memberships {
		claim(member.Name, member.Spec.Groups, []string{member.Spec.User})
	}
	return all
}

func (m *model) some(from []string) []string {
	picked := []string{}
	for _, name := range from {
		switch m.random.IntN(5) {
		case 0:
			picked = append(picked, name)
		case 1:
			picked = append(picked, strings.ToUpper(name))
		}
	}
	return picked
}

// edit changes one object. Its seats lose their protection first, as the operator may act at once.
func (m *model) edit(kept map[string]sets.Set[seat]) {
	change := func(object string, groups, users []string) {
		for s := range kept[object] {
			if !slices.ContainsFunc(groups, foldsTo(s.group)) || !slices.ContainsFunc(users, foldsTo(s.user)) {
				kept[object].Delete(s)
			}
		}
		m.protect(kept)
	}
	user, groups := m.people[m.random.IntN(len(m.people))], m.some(m.names)
	switch choice := m.random.IntN(6); {
	case choice < 2:
		group, users := m.groups[choice], m.some(m.people)
		change(group.Name, []string{group.Spec.Name}, users)
		m.Update(group, func() { group.Spec.Users = users })
	case choice == 2 || len(m.memberships) < 2:
		m.memberships = append(m.memberships, m.membership(user, groups...))
	case choice == 3:
		change(m.memberships[0].Name, nil, nil)
		m.Delete(m.memberships[0])
		m.memberships = m.memberships[1:]
	default:
		member := m.memberships[m.random.IntN(len(m.memberships))]
		change(member.Name, groups, []string{user})
		m.Update(member, func() { member.Spec.User, member.Spec.Groups = user, groups })
	}
}

func foldsTo(folded string) func(string) bool {
	return func(name string) bool { return strings.EqualFold(name, folded) }
}

func (m *model) protect(claims map[string]sets.Set[seat]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.protected = sets.New(seat{m.names[2], m.people[0]})
	for _, seats := range claims {
		m.protected = m.protected.Union(seats)
	}
}

// misbehave fails some requests before they are carried out, and loses the answers to others.
func (m *model) misbehave() (undo func()) {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(m.random.Uint64(), 0))
	sometimes := func(faults ...*strictiam.Fault) func(strictiam.Call) *strictiam.Fault {
		return func(strictiam.Call) *strictiam.Fault {
			mu.Lock()
			defer mu.Unlock()
			if i := random.IntN(30); i < len(faults) {
				return faults[i]
			}
			return nil
		}
	}
	before := m.iam.Before(sometimes(strictiam.Throttling(), strictiam.ServiceFailure()))
	after := m.iam.After(sometimes(strictiam.Cut(), strictiam.ServiceFailure()))
	return func() { before(); after() }
}

// settle waits for exactly the declared members, and protects them all.
func (m *model) settle() {
	for _, group := range m.groups {
		m.WaitReady(group)
	}
	for _, member := range m.memberships {
		m.WaitReady(member)
	}
	m.protect(m.claims())
	for _, name := range m.names {
		var want []string
		for s := range m.protected {
			if s.group == name {
				want = append(want, s.user)
			}
		}
		m.waitMembers(name, want...)
	}
}

func TestRandomEditsAndFaultsEndWithTheDeclaredMembers(t *testing.T) {
	f := newFixture(t).start()
	t.Logf("-model.seed=%d", *modelSeed)
	m := &model{fixture: f, random: rand.New(rand.NewPCG(*modelSeed, 0)), people: f.users(5)}
	m.groups = []*iamv1alpha1.Group{f.readyGroup(spec{Users: []string{}}), f.readyGroup(spec{MembershipPolicy: additive})}
	m.names = []string{m.groups[0].Spec.Name, m.groups[1].Spec.Name, f.foreign(m.people[0])}

	f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
		m.mu.Lock()
		defer m.mu.Unlock()
		s := seat{strings.ToLower(call.Params.Get("GroupName")), strings.ToLower(call.Params.Get("UserName"))}
		if call.Action == "RemoveUserFromGroup" && m.protected.Has(s) {
			t.Errorf("%s was removed from %s while claimed", s.user, s.group)
		}
		return nil
	})
	f.iam.ShortPages(4)
	f.iam.StaleReads(300 * time.Millisecond)
	defer m.misbehave()()

	for range *modelRounds {
		// Only claims that the operator has seen are protected: it cannot know of one still on its way.
		kept := m.claims()
		for range 4 {
			m.edit(kept)
		}
		switch m.random.IntN(4) {
		case 0:
			f.op.Kill()
			f.op.Restart()
		case 1:
			f.addByHand(m.names[0], "intruder")
		}
		m.settle()
	}
}
