package policy_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestADiffLeavesWhatIsDeclaredOrWhatOthersAttached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arns := rapid.SliceOfDistinct(rapid.StringMatching(`[a-dA-D]`), iam.Fold)
		have, added := arns.Draw(t, "have"), rapid.SliceOf(rapid.StringMatching(`[a-d]`)).Draw(t, "added")
		var lists policy.Lists
		want := iamname.ByFold(append([]string{}, have...))
		maps.DeleteFunc(want, func(key, _ string) bool { return slices.Contains(added, key) })
		if rapid.Bool().Draw(t, "managed") {
			lists.Managed = iamname.ByFold(append([]string{}, arns.Draw(t, "declared")...))
			want = lists.Managed
		}

		got := iamname.ByFold(append([]string{}, have...))
		detach, attach := lists.DiffManaged(have, added)
		for _, change := range detach {
			delete(got, iam.Fold(change.Name))
		}
		for _, change := range attach {
			got[iam.Fold(change.Name)] = change.Name
		}
		if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
			t.Fatalf("the diff leaves %v, want %v", got, want)
		}
		if detach, attach = lists.DiffManaged(iamname.Spellings(got), nil); len(detach)+len(attach) > 0 {
			t.Fatalf("a second diff detaches %v and attaches %v", detach, attach)
		}
	})
}
