// Package pcre finds the mistakes for which every version of PCRE, and so of RabbitMQ, refuses a
// pattern. Go's regexp cannot: it refuses lookarounds and back references, and accepts ^*.
package pcre

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxCount = 65535

var (
	// opaque matches what changes how the rest is read: quoting, control characters, verbs, and
	// groups other than the everyday ones.
	opaque = regexp.MustCompile(`^(\\[QEc]|\(\*[A-Za-z:]|\(\?)`)
	// group matches the everyday openings of a group, and option a change of options.
	group  = regexp.MustCompile(`^\((\?([=!>|]|<[=!]|P?<[A-Za-z_]\w*>|[ims]*(-[ims]+)?:))?`)
	option = regexp.MustCompile(`^\(\?[ims]+\)`)
	counts = regexp.MustCompile(`^\{(\d+)(?:,(\d*))?\}`)
	// reference matches the back references that cannot be read as octal.
	reference = regexp.MustCompile(`^\\[1-7](\D|$)`)
	posix     = regexp.MustCompile(`^\[:\^?([a-z]+):\]`)

	posixNames = strings.Fields("alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit")
)

// Mistake says why PCRE is certain to refuse a pattern. It returns "" if the pattern may be valid.
func Mistake(pattern string) string {
	depth, repeatable := 0, false
	for rest := pattern; rest != ""; {
		length, mistake := 1, ""
		opening := max(len(group.FindString(rest)), len(option.FindString(rest)))
		switch c := rest[0]; {
		case rest == "(?", strings.HasPrefix(rest, "(?."):
			return "a (? is not followed by a kind of group; write (?: for a plain one"
		case opening <= 1 && opaque.MatchString(rest):
			return ""
		case option.MatchString(rest):
			length, repeatable = opening, false
		case c == '(':
			length, depth, repeatable = opening, depth+1, false
		case c == ')' && depth == 0:
			return `a ) closes nothing; write \) for the character`
		case c == ')':
			depth, repeatable = depth-1, true
		case c == '|', c == '^', c == '$':
			repeatable = false
		case strings.IndexByte("*+?", c) >= 0:
			if !repeatable {
				return "a " + rest[:1] + " has nothing to repeat; write .* for any text"
			}
			// One more ? or + makes it lazy or possessive.
			if repeatable = false; strings.HasPrefix(rest[1:], "?") || strings.HasPrefix(rest[1:], "+") {
				length = 2
			}
		case c == '{':
			mistake, repeatable = countsMistake(rest), true
		case c == '[':
			if length, mistake = class(rest); length == 0 {
				return mistake
			}
			repeatable = true
		case c == '\\':
			length, mistake, repeatable = 2, escapeMistake(rest, strings.Count(pattern, "(")), true
		default:
			repeatable = true
		}
		if mistake != "" {
			return mistake
		}
		rest = rest[length:]
	}
	if depth > 0 {
		return `a ( is not closed; write \( for the character`
	}
	return ""
}

func escapeMistake(rest string, mostGroups int) string {
	switch {
	case len(rest) == 1:
		return `it ends in a backslash; write \\ for the character`
	case reference.MatchString(rest) && int(rest[1]-'0') > mostGroups:
		return rest[:2] + " refers to a group that does not exist"
	case strings.IndexByte("LlUu", rest[1]) >= 0:
		return "PCRE has no " + rest[:2] + `; write \\ for a backslash`
	default:
		return ""
	}
}

func countsMistake(rest string) string {
	found := counts.FindStringSubmatch(rest)
	if found == nil {
		return ""
	}
	// A number that is too large for an int reads as the largest.
	least, _ := strconv.Atoi(found[1])
	most, _ := strconv.Atoi(found[2])
	switch {
	case max(least, most) > maxCount:
		return "a count in { } is above 65535"
	case found[2] != "" && most < least:
		return "the counts in { } are out of order"
	default:
		return ""
	}
}

// class returns the length of the character class that text starts with. It is zero if the class
// has a mistake, or cannot be followed.
func class(text string) (length int, mistake string) {
	if posix.MatchString(text) {
		return 0, "a class such as [:alpha:] needs brackets around it; write [[:alpha:]]"
	}
	first := len(text) - len(strings.TrimPrefix(text[1:], "^"))
	// from is the last character, if a range can start at it.
	var from byte
	// An escape can be longer than two characters, so nothing is judged from the first one on.
	escaped := false
	for i := first; i < len(text); i++ {
		rest := text[i:]
		switch c, named := text[i], posix.FindStringSubmatch(rest); {
		case c == ']' && i > first:
			return i + 1, ""
		case c == '[' && (escaped || named == nil && len(rest) > 1 && strings.IndexByte(":.=", rest[1]) >= 0), c == '\\' && opaque.MatchString(rest):
			return 0, ""
		case named != nil && !slices.Contains(posixNames, named[1]):
			return 0, "PCRE has no class " + named[0]
		case named != nil:
			i, from = i+len(named[0])-1, 0
		case c == '\\':
			i, escaped = i+1, true
		case c == '-' && !escaped && from != 0 && len(rest) > 1 && strings.IndexByte(`][\`, rest[1]) < 0:
			if rest[1] < from {
				return 0, "a range in [ ] is out of order; put a - last to mean the character"
			}
			i, from = i+1, 0
		default:
			from = c
		}
	}
	return 0, `a [ is not closed; write \[ for the character`
}
