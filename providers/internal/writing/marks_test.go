package writing

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers/store"
)

// Claimants who all saw a secret absent, and one who sets no mark, take their steps in any order.
func TestTheMarkGoesToWhoeverWroteTheContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tags, written, winner := map[string]string{"team": "shop"}, false, ""
		var running []func() (struct{}, bool)
		for i := range rapid.IntRange(1, 4).Draw(t, "claimants") {
			mark := strconv.Itoa(i)
			if i == 1 {
				mark = ""
			}
			step, stop := iter.Pull(func(pause func(struct{}) bool) {
				retag := Retag(func(set map[string]string, remove ...string) error {
					pause(struct{}{})
					maps.Copy(tags, set)
					pause(struct{}{})
					maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(remove, key) })
					return nil
				})
				_ = retag.Write(store.Stored{}, mark, func() error {
					if pause(struct{}{}); written {
						return Changed("db")
					}
					written, winner = true, mark
					return nil
				})
			})
			defer stop()
			running = append(running, step)
		}
		for len(running) > 0 {
			i := rapid.IntRange(0, len(running)-1).Draw(t, "next")
			if _, more := running[i](); !more {
				running = slices.Delete(running, i, i+1)
			}
			if winner != "" && !slices.Contains(slices.Collect(maps.Values(tags)), winner) {
				t.Fatalf("a kill now would leave the content of %s with the tags %v", winner, tags)
			}
		}
		want := map[string]string{"team": "shop"}
		if winner != "" {
			want[store.MarkKey] = winner
		}
		if !maps.Equal(tags, want) || MarkOf(tags) != winner {
			t.Fatalf("the tags are %v, want %v", tags, want)
		}
	})
}
