package user

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers/broker"
)

func TestAClosedPatternGivesBackWhatWentIn(t *testing.T) {
	texts := rapid.SliceOfNDistinct(rapid.StringOfN(rapid.RuneFrom([]rune(`ab.|()\*é`)), 1, 6, -1), 4, 4, rapid.ID)
	seeded(t, 1000, texts, func(in []string) string {
		pattern, first, second, other := in[0], in[1], in[2], in[3]
		once := closePattern(pattern, []string{first})
		twice := closePattern(once, []string{second, first})
		rights := func(write string) broker.Permission { return broker.Permission{Write: write} }
		switch _, open := splitPattern(twice); {
		case open != pattern:
			return fmt.Sprintf("%q opens to %q", twice, open)
		case !closedTo(twice, first) || !closedTo(twice, second) || closedTo(twice, other):
			return fmt.Sprintf("%q is closed to other names", twice)
		case twice != closePattern(pattern, []string{first, second}):
			return "the order of closing matters"
		case !coversRights(rights(pattern), rights(once)) || !coversRights(rights(once), rights(twice)):
			return "opening counts as shrinking"
		case coversRights(rights(once), rights(pattern)) || coversRights(rights(twice), rights(once)):
			return "closing does not count as shrinking"
		}
		return ""
	})
}
