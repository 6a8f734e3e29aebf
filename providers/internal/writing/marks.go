package writing

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// claimPrefix starts the tag that stands in for a mark until its content has been written.
const claimPrefix = "credkeel-claim-"

// claimKey differs between marks, so that no claimant overwrites another's tag.
func claimKey(mark string) string {
	sum := sha256.Sum256([]byte(mark))
	return claimPrefix + hex.EncodeToString(sum[:8])
}

// MarkOf returns the mark among a secret's tags, or else the claim that stands in for one.
func MarkOf(tags map[string]string) string {
	if mark := tags[store.MarkKey]; mark != "" {
		return mark
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if strings.HasPrefix(key, claimPrefix) {
			return tags[key]
		}
	}
	return ""
}

// Claimed reports whether MarkOf returns a claim.
func Claimed(tags map[string]string) bool { return MarkOf(tags) != tags[store.MarkKey] }

// Retag sets some tags of one secret, then removes some, and leaves the rest. It serves a store that
// has check-and-set for content and none for tags.
type Retag func(set map[string]string, remove ...string) error

// Mark replaces the mark that was seen.
func (retag Retag) Mark(seen store.Stored, mark string) error {
	switch {
	case mark == "":
		return retag(nil, store.MarkKey, claimKey(seen.Mark))
	case seen.Mark == "":
		return retag(map[string]string{store.MarkKey: mark})
	default:
		return retag(map[string]string{store.MarkKey: mark}, claimKey(seen.Mark))
	}
}

// Write calls write, which is a check-and-set, so that the mark goes to whoever wins it. Setting the
// mark first would let a loser mark the winner's content, and setting it last would let a kill leave
// content unmarked. So a claim comes first, and then becomes the mark or is withdrawn.
func (retag Retag) Write(seen store.Stored, mark string, write func() error) error {
	if mark == "" || mark == seen.Mark && seen.Presence != store.Absent {
		return write()
	}
	claim := claimKey(mark)
	var former []string
	if seen.Mark != "" && seen.Mark != mark {
		former = []string{store.MarkKey, claimKey(seen.Mark)}
	}
	if err := retag(map[string]string{claim: mark}, former...); err != nil {
		return err
	}
	switch err := write(); {
	case err == nil:
		return retag(map[string]string{store.MarkKey: mark}, claim)
	case errors.Is(err, providers.ErrUnavailable):
		// The content may have arrived.
		return err
	default:
		if failed := retag(nil, claim); failed != nil {
			return failed
		}
		return err
	}
}
