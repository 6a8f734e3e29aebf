package strictiam

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"
)

// IAM's default quotas.
const (
	defaultGroupQuota = 300
	userQuota         = 5000
	groupsPerUser     = 10
	policiesPerGroup  = 10
	inlineCharacters  = 5120
)

type user struct{ name, id string }

// group is never changed once stored, so that a stale read can be given an earlier one.
type group struct {
	name, path, id string
	created        time.Time
	members        []string                // folded and sorted
	policies       []string                // sorted
	inline         map[string]inlinePolicy // by folded name
}

type inlinePolicy struct{ name, document string }

// replaced is what reads see under a name until a write reaches them. A nil group is none.
type replaced struct {
	group *group
	until time.Time
}

func newID(prefix string) string { return prefix + rand.Text()[:17] }

func newGroup(name, path string) *group {
	if path == "" {
		path = "/"
	}
	return &group{name: name, path: path, id: newID("AGPA"), created: time.Now().UTC().Truncate(time.Second)}
}

// store replaces the group under a name, or removes it.
func (s *Server) store(name string, next *group) {
	name = fold(name)
	if s.lag > 0 {
		s.past[name] = append(s.past[name], replaced{group: s.groups[name], until: time.Now().Add(s.lag)})
	}
	if s.groups[name] = next; next == nil {
		delete(s.groups, name)
	}
}

// visible returns the group that a read finds under a folded name.
func (s *Server) visible(name string) *group {
	for past := s.past[name]; len(past) > 0; past = past[1:] {
		if time.Now().Before(past[0].until) {
			s.past[name] = past
			return past[0].group
		}
	}
	delete(s.past, name)
	return s.groups[name]
}

func (s *Server) visibleGroups() map[string]*group {
	groups := maps.Clone(s.groups)
	for name := range s.past {
		if groups[name] = s.visible(name); groups[name] == nil {
			delete(groups, name)
		}
	}
	return groups
}

func (s *Server) groupCount(member string) int {
	count := 0
	for _, g := range s.groups {
		if has(g.members, member) {
			count++
		}
	}
	return count
}

func has(sorted []string, item string) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

func with(sorted []string, item string) []string {
	at, found := slices.BinarySearch(sorted, item)
	if found {
		return sorted
	}
	return slices.Concat(sorted[:at], []string{item}, sorted[at:])
}

func without(sorted []string, item string) []string {
	at, found := slices.BinarySearch(sorted, item)
	if !found {
		return sorted
	}
	return slices.Concat(sorted[:at], sorted[at+1:])
}
