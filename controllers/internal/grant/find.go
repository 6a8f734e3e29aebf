package grant

// folders returns a Matcher for the paths that may be listed.
func (s Set) folders(patterns []string) Matcher {
	match := s.storePaths(patterns)
	return func(folder string) bool { return match(folder) || match(folder+"/") }
}
