package survey

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFoldersOf(t *testing.T) {
	got := foldersOf([]string{"secret/data/*/**", "secret/data/team-*/db", "secret/data/one/db", "shop-*", "*", "exact"})
	if diff := cmp.Diff([]string{"/", "exact", "secret/data/", "secret/data/one/", "shop-"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
