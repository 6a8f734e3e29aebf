package removal

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

const (
	// maxHeld keeps the record within a ConfigMap. Further removals wait as well, but are not listed
	// until a release has made room.
	maxHeld = 10_000
	// maxReleases is how many values of release-at are remembered.
	maxReleases = 100
)

// digest stands for a name, which may be long, and is a tenant's.
type digest string

func digestOf(name string) digest {
	sum := sha256.Sum256([]byte(name))
	return digest(base64.RawURLEncoding.EncodeToString(sum[:9]))
}

// tally is the record of one Backend's removals. Its methods do no I/O and read no clock.
type tally struct {
	Backend string `json:"backend"`
	// Counted holds when each removal of the present period was let through, in Unix milliseconds.
	Counted map[digest]int64 `json:"counted"`
	// Held lists the removals that wait, by who asked for them.
	Held map[digest][]digest `json:"held"`
	// Allowed lists those that were counted or released, until who asked has finished. So a
	// removal that takes longer than the period is neither counted again nor held half done.
	Allowed map[digest][]digest `json:"allowed"`
	// Releases holds the values of release-at that have been acted on, the latest last.
	Releases []digest `json:"releases,omitempty"`
}

func newTally(backend string) tally {
	return tally{Backend: backend, Counted: map[digest]int64{}, Held: map[digest][]digest{}, Allowed: map[digest][]digest{}}
}

// ask lets all of an asker's new removals through, or none. It returns those that wait, and whether any is newly allowed.
func (t *tally) ask(limit corev1alpha1.RemovalLimit, asker digest, removals []digest, now time.Time) (waiting []digest, allowed bool) {
	start := now.Add(-limit.Per.Duration).UnixMilli()
	maps.DeleteFunc(t.Counted, func(_ digest, at int64) bool { return at <= start })
	wasHeld, isAllowed := setOf(t.Held[asker]), setOf(t.Allowed[asker])
	delete(t.Held, asker)

	// The end of a period frees nothing that is held, nor what comes after it: a prune would drain unattended.
	engaged := len(t.Held) > 0
	var passing []digest
	for _, removal := range slices.Compact(slices.Sorted(slices.Values(removals))) {
		switch _, counted := t.Counted[removal]; {
		case isAllowed[removal]:
		case counted:
			passing = append(passing, removal)
		default:
			waiting = append(waiting, removal)
			engaged = engaged || wasHeld[removal]
		}
	}
	if !engaged && len(t.Counted)+len(waiting) <= int(limit.Count) {
		for _, removal := range waiting {
			t.Counted[removal] = now.UnixMilli()
		}
		passing, waiting = append(passing, waiting...), nil
	}
	if len(passing) > 0 {
		t.Allowed[asker] = append(t.Allowed[asker], passing...)
	}
	if listed := min(len(waiting), maxHeld-t.held()); listed > 0 {
		t.Held[asker] = waiting[:listed]
	}
	return waiting, len(passing) > 0
}

// release allows what is held, and reports true, if the value of release-at is a new one.
func (t *tally) release(value string) bool {
	if value == "" || slices.Contains(t.Releases, digestOf(value)) {
		return false
	}
	t.Releases = append(t.Releases[max(0, len(t.Releases)+1-maxReleases):], digestOf(value))
	for asker, removals := range t.Held {
		t.Allowed[asker] = append(t.Allowed[asker], removals...)
	}
	clear(t.Held)
	return true
}

func (t *tally) held() (count int) {
	for _, removals := range t.Held {
		count += len(removals)
	}
	return count
}

func (t *tally) askers() []digest {
	return slices.AppendSeq(slices.Collect(maps.Keys(t.Held)), maps.Keys(t.Allowed))
}

func setOf(digests []digest) map[digest]bool {
	set := make(map[digest]bool, len(digests))
	for _, d := range digests {
		set[d] = true
	}
	return set
}
