package grant

import (
	"regexp"
	"slices"
	"strings"
)

const placeholder = "{namespace}"

// matcher reports whether any of a list of patterns matches the whole of a name.
type matcher func(name string) bool

// names returns a matcher in which * matches any run of characters.
func names(patterns []string, namespace string) matcher { return compile(patterns, namespace, ".*") }

// paths returns a matcher in which * stays within a segment and ** does not.
func paths(patterns []string, namespace string) matcher { return compile(patterns, namespace, "[^/]*") }

// foldedNames is names for IAM, whose names are ASCII and unique regardless of case.
func foldedNames(patterns []string, namespace string) matcher {
	folded := make([]string, len(patterns))
	for i, pattern := range patterns {
		folded[i] = lowerASCII(pattern)
	}
	match := names(folded, namespace)
	return func(name string) bool { return match(lowerASCII(name)) }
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
func compile(patterns []string, namespace, star string) matcher {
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
