package grant

import (
	"slices"
	"strings"
)

// folders allows what may be listed, spelled as store.Naming.Folder spells it. A pattern
// may name a folder without its slash. The start of a name gets no slash added, since shop also
// starts shopping/db, which shop/** does not cover.
func (s Set) folders(patterns []string) Allowed {
	paths := s.storePaths(patterns)
	return Allowed{Match: func(under string) bool { return paths.Match(under) || paths.Match(strings.TrimSuffix(under, "/")) }, Patterns: paths.Patterns}
}

// Findable returns a Matcher for the secrets that a listing of under, one of the request's FindPaths,
// may show: those in the paths of a grant that covers the whole request. Any such grant will do, so that
// adding or reordering grants takes no key from a Secret.
func (s Set) Findable(request Secrets, under string) Matcher {
	if s.all {
		return func(string) bool { return true }
	}
	// The folder / is all of a store whose paths start with no slash.
	folder := strings.TrimPrefix(strings.TrimSuffix(under, "/")+"/", "/")
	var matchers []Matcher
	for _, grant := range s.grants {
		if grant.Secrets == nil || len(s.secretsExcess(grant.Secrets, request)) > 0 || len(s.lifetime.excess(grant)) > 0 {
			continue
		}
		readable, listable := s.storePaths(grant.Secrets.Paths), s.storePaths(grant.Secrets.FindPaths)
		matchers = append(matchers, func(path string) bool {
			// A name that merely starts like a granted one must be granted itself.
			return readable.Match(path) && (strings.HasPrefix(path, folder) || listable.Match(path))
		})
	}
	return func(path string) bool {
		return slices.ContainsFunc(matchers, func(match Matcher) bool { return match(path) })
	}
}
