package grant

import (
	"regexp"
	"slices"
	"strings"
)

const placeholder = "{namespace}"

// Matcher reports whether any of a list of patterns matches the whole of a name.
type Matcher func(name string) bool

// Allowed is what one field of a grant lets through.
type Allowed struct {
	Match Matcher
	// Patterns are for a denial to quote. They may hold {namespace}.
	Patterns []string
	// keywords is set if the values are a backend's own words, and so no tenant's name.
	keywords bool
}

// Names allows by patterns in which * matches any run of characters.
func (s Set) Names(patterns []string) Allowed {
	return Allowed{Match: s.matcher(patterns, ".*"), Patterns: patterns}
}

// keywords is Names for such words as a broker's tags.
func (s Set) keywords(patterns []string) Allowed {
	allowed := s.Names(patterns)
	allowed.keywords = true
	return allowed
}

// Paths allows by patterns in which * stays within a segment and ** does not.
func (s Set) Paths(patterns []string) Allowed {
	return Allowed{Match: s.matcher(patterns, "[^/]*"), Patterns: patterns}
}

func (a Allowed) or(b Allowed) Allowed {
	return Allowed{Match: func(name string) bool { return a.Match(name) || b.Match(name) }, Patterns: slices.Concat(a.Patterns, b.Patterns)}
}

func (s Set) matcher(patterns []string, star string) Matcher {
	// What flags grant is all or nothing, and thousands of objects need not compile that.
	if s.flags {
		return func(string) bool { return len(patterns) > 0 }
	}
	return compile(patterns, s.namespace, star)
}

// FoldedNames is Names for IAM, whose names are ASCII and unique regardless of case.
func (s Set) FoldedNames(patterns []string) Allowed {
	match := s.Names(folded(patterns)).Match
	return Allowed{Match: func(name string) bool { return match(lowerASCII(name)) }, Patterns: patterns}
}

func folded(patterns []string) []string {
	lowered := make([]string, len(patterns))
	for i, pattern := range patterns {
		lowered[i] = lowerASCII(pattern)
	}
	return lowered
}

func lowerASCII(s string) string {
	lowered := []byte(s)
	for i, b := range lowered {
		if 'A' <= b && b <= 'Z' {
			lowered[i] += 'a' - 'A'
		}
	}
	return string(lowered)
}

// compile uses regexp because its time is linear, however many stars a pattern has.
func compile(patterns []string, namespace, star string) Matcher {
	var literals, expressions []string
	stars := strings.NewReplacer(`\*\*`, ".*", `\*`, star)
	for _, pattern := range patterns {
		pattern = strings.ReplaceAll(pattern, placeholder, namespace)
		if strings.Contains(pattern, "*") {
			expressions = append(expressions, stars.Replace(regexp.QuoteMeta(pattern)))
		} else {
			literals = append(literals, pattern)
		}
	}
	var expression *regexp.Regexp
	if len(expressions) > 0 {
		// Only text that is not UTF-8 fails to compile, and then nothing matches.
		expression, _ = regexp.Compile(`(?s)\A(?:` + strings.Join(expressions, "|") + `)\z`)
	}
	return func(name string) bool {
		return slices.Contains(literals, name) || expression != nil && expression.MatchString(name)
	}
}
