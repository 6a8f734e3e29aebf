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
	roleQuota         = 1000
	managedPolicies   = 10
	keysPerUser       = 2
	tagsPerPrincipal  = 50
	trustCharacters   = 2048
)

// inlineCharacters is how much inline policy each kind of thing may hold.
var inlineCharacters = map[string]int{"Group": 5120, "User": 2048, "Role": 10240}

// group is never changed once stored, so that a stale read can be given an earlier one.
type group struct {
	name, path, id string
	created        time.Time
	members        []string // folded and sorted
	policySet
}

func newID(prefix string) string { return prefix + rand.Text()[:17] }

func newGroup(name, path string) *group {
	if path == "" {
		path = "/"
	}
	return &group{name: name, path: path, id: newID("AGPA"), created: thisSecond()}
}

func thisSecond() time.Time { return time.Now().UTC().Truncate(time.Second) }

// table holds groups, users or roles by folded name, and what they were before the writes that have
// not reached the readers.
type table[T any] struct {
	now  map[string]*T
	past map[string][]replaced[T]
}

// replaced is what reads see under a name until a write reaches them. Nil is nothing.
type replaced[T any] struct {
	thing *T
	until time.Time
}

func newTable[T any]() *table[T] {
	return &table[T]{now: map[string]*T{}, past: map[string][]replaced[T]{}}
}

func (t *table[T]) get(name string) *T { return t.now[fold(name)] }

// store replaces the thing under a name, or removes it. Without a lag, reads see that at once.
func (t *table[T]) store(name string, next *T, lag time.Duration) {
	name = fold(name)
	if lag > 0 {
		t.past[name] = append(t.past[name], replaced[T]{thing: t.now[name], until: time.Now().Add(lag)})
	} else {
		delete(t.past, name)
	}
	if t.now[name] = next; next == nil {
		delete(t.now, name)
	}
}

// visible returns the thing that a read finds under a name.
func (t *table[T]) visible(name string) *T {
	name = fold(name)
	for past := t.past[name]; len(past) > 0; past = past[1:] {
		if time.Now().Before(past[0].until) {
			t.past[name] = past
			return past[0].thing
		}
	}
	delete(t.past, name)
	return t.now[name]
}

func (t *table[T]) allVisible() map[string]*T {
	things := maps.Clone(t.now)
	for name := range t.past {
		if things[name] = t.visible(name); things[name] == nil {
			delete(things, name)
		}
	}
	return things
}

// groupsOf returns the sorted names of those groups that a user is in.
func groupsOf(groups map[string]*group, user string) []string {
	var names []string
	for _, g := range groups {
		if has(g.members, fold(user)) {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	return names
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
