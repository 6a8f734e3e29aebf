package template

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"sync"

	"k8s.io/utils/lru"
)

const (
	maxRecentBytes = 16 << 20
	// resultCost is about what a result takes in memory besides its keys and values, or its error.
	resultCost = 1024
)

// recent spares each refresh the slow work of the one before, which can take seconds. It changes no result.
var recent = newResults()

// result is what a Render ended in. It does not change.
type result struct {
	rendered map[string][]byte
	err      error
}

func (r result) size() int {
	size := resultCost
	for key, text := range r.rendered {
		size += 2*elementCost + len(key) + cap(text)
	}
	return size
}

// fingerprint stands for all that a result depends on.
type fingerprint [sha256.Size]byte

func (s *Set) fingerprint(input map[string][]byte) fingerprint {
	parts := []string{"render", strconv.FormatBool(s.LikeSprig), strconv.Itoa(len(s.programs))}
	for _, p := range s.programs {
		parts = append(parts, p.key, p.source, strconv.FormatBool(p.confidential))
	}
	for _, key := range slices.Sorted(maps.Keys(input)) {
		parts = append(parts, key, string(input[key]))
	}
	return derive(s.seed, parts...)
}

// results holds the ones that were used last, up to maxRecentBytes.
type results struct {
	// mu is held for every change, so that bytes is the size of what kept holds.
	mu    sync.Mutex
	kept  *lru.Cache
	bytes int
}

func newResults() *results {
	r := &results{}
	r.kept = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { r.bytes -= dropped.(result).size() })
	return r
}

func (r *results) get(of fingerprint) (result, bool) {
	value, _ := r.kept.Get(of)
	found, ok := value.(result)
	return found, ok
}

func (r *results) put(of fingerprint, value result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.Remove(of)
	r.kept.Add(of, value)
	for r.bytes += value.size(); r.bytes > maxRecentBytes; {
		r.kept.RemoveOldest()
	}
}
