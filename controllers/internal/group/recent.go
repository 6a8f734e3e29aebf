package group

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// trustWritesFor is how long a write of our own is believed over a read that lacks it. Safety
	// does not rest on it: past it, a stale read costs a repeated call or a retry.
	trustWritesFor = 5 * time.Second
	// keepWritesFor is how long a write is remembered, for a read that began in time and was slow to end.
	keepWritesFor = 30 * time.Second
)

// recentWrites hides IAM's eventual consistency from the passes that follow a write.
type recentWrites struct {
	mu     sync.Mutex
	groups map[record.Key]*history
	pruned time.Time
}

// history is what was lately done under one group name.
type history struct {
	// known is the group under this name before the writes, or zero if it has left.
	known iam.State
	// left holds the ids of groups that had this name and were deleted or renamed.
	left   []string
	writes []write
	last   time.Time
}

type write struct {
	change iam.Change
	at     time.Time
}

// wrote notes that a group is under a name, and that it was given some changes.
func (r *recentWrites) wrote(key record.Key, state iam.State, now time.Time, changes ...iam.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.historyOf(key, now)
	if h.known.ID != state.ID {
		h.known, h.writes = state, nil
		h.left = slices.DeleteFunc(h.left, func(id string) bool { return id == state.ID })
	}
	for len(h.writes) > 0 && now.Sub(h.writes[0].at) >= keepWritesFor {
		h.writes = h.writes[1:]
	}
	for _, change := range changes {
		h.writes = append(h.writes, write{change: change, at: now})
	}
}

// left notes that a group is no longer under a name, and returns its recent changes.
func (r *recentWrites) left(key record.Key, id string, now time.Time) []iam.Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.historyOf(key, now)
	var changes []iam.Change
	if h.known.ID == id {
		changes = h.changes(now)
	}
	h.known, h.writes, h.left = iam.State{}, nil, append(h.left, id)
	return changes
}

func (r *recentWrites) historyOf(key record.Key, now time.Time) *history {
	if now.Sub(r.pruned) >= trustWritesFor {
		maps.DeleteFunc(r.groups, func(_ record.Key, h *history) bool { return now.Sub(h.last) >= keepWritesFor })
		r.pruned = now
	}
	h := r.groups[key]
	if h == nil || h.expired(now) {
		if r.groups == nil {
			r.groups = map[record.Key]*history{}
		}
		h = &history{}
		r.groups[key] = h
	}
	h.last = now
	return h
}

func (h *history) expired(now time.Time) bool { return now.Sub(h.last) >= trustWritesFor }

func (h *history) changes(now time.Time) []iam.Change {
	var changes []iam.Change
	for _, w := range h.writes {
		if now.Sub(w.at) < trustWritesFor {
			changes = append(changes, w.change)
		}
	}
	return changes
}

// correct adds to a read the writes that were still trusted when it began, and reports whether it
// lacked any. Someone else may really have undone such a write, so the caller looks again later.
func (r *recentWrites) correct(key record.Key, read iam.State) (iam.State, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.groups[key]
	if h == nil || h.expired(read.AsOf) {
		if h != nil && read.AsOf.Sub(h.last) >= keepWritesFor {
			delete(r.groups, key)
		}
		return read, false
	}
	state := read
	if !read.Exists() || slices.Contains(h.left, read.ID) {
		state = h.known
		state.AsOf = read.AsOf
	}
	changed := false
	if state.ID == h.known.ID {
		state, changed = replay(state, h.changes(read.AsOf)...)
	}
	return state, changed || state.ID != read.ID
}

// replay returns a state with changes made to it, and whether that is a different state.
func replay(before iam.State, changes ...iam.Change) (iam.State, bool) {
	if len(changes) == 0 {
		return before, false
	}
	s := before
	s.Members, s.InlinePolicies = map[string]string{}, map[string]string{}
	maps.Copy(s.Members, before.Members)
	maps.Copy(s.InlinePolicies, before.InlinePolicies)
	attached := map[string]string{}
	maps.Copy(attached, iamname.ByFold(before.Policies))
	for _, change := range changes {
		switch c := change.(type) {
		case iam.AddMember:
			if _, member := s.Members[iam.Fold(c.User)]; !member {
				s.Members[iam.Fold(c.User)] = c.User
			}
		case iam.RemoveMember:
			delete(s.Members, iam.Fold(c.User))
		case iam.AttachPolicy:
			attached[iam.Fold(c.ARN)] = c.ARN
		case iam.DetachPolicy:
			delete(attached, iam.Fold(c.ARN))
		case iam.PutInlinePolicy:
			s.InlinePolicies[c.Name] = c.Document
		case iam.DeleteInlinePolicy:
			delete(s.InlinePolicies, c.Name)
		case iam.UpdateGroup:
			account, _, _ := strings.Cut(s.ARN, ":group/")
			s.Name, s.Path, s.ARN = c.NewName, c.NewPath, account+":group"+c.NewPath+c.NewName
		}
	}
	s.Policies = slices.Sorted(maps.Values(attached))
	anySpelling := func(string, string) bool { return true }
	same := s.Group == before.Group && maps.EqualFunc(s.Members, before.Members, anySpelling) &&
		maps.EqualFunc(attached, iamname.ByFold(before.Policies), anySpelling) &&
		maps.EqualFunc(s.InlinePolicies, before.InlinePolicies, policy.Equal)
	return s, !same
}
