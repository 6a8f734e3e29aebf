// Package released gives tests the source and the binary of each release, from git's history.
package released

import (
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/tools"
)

// releases lists those whose promises still hold.
var releases = []Release{
	{"0.1.0", "192b43713ee88587592f08d0fcdaae0d255b636e"},
}

// Release is a commit that people run.
type Release struct{ Version, Commit string }

// Each runs test against every release, side by side.
func Each(t *testing.T, test func(*testing.T, Release)) {
	for _, release := range releases {
		t.Run(release.Version, func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

// Tree is the directory of the release's source. Other tests read it too.
func (r Release) Tree(t testing.TB) string {
	t.Helper()
	cache, err := tools.Open()
	r.must(t, err)
	dir, err := cache.Checkout(t.Context(), r.Commit)
	r.must(t, err)
	return dir
}

// Binary is the path of the release's credkeel.
func (r Release) Binary(t testing.TB) string {
	t.Helper()
	cache, err := tools.Open()
	r.must(t, err)
	path, err := cache.BuildCommit(t.Context(), r.Commit)
	r.must(t, err)
	return path
}

func (r Release) must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("release %s: %v", r.Version, err)
	}
}
