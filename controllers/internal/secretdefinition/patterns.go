package secretdefinition

import (
	"slices"
	"strings"
)

func (f fieldImport) selects(name string) bool {
	matches := func(pattern string) bool { return matchField(pattern, name) }
	return (f.include == nil || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

// matchCost is about how many times selects goes over a name.
func (f fieldImport) matchCost() int {
	return 1 + len(f.include) + len(f.exclude)
}

// matchField reports whether name fits a pattern in which * stands for any run of characters.
func matchField(pattern, name string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	name, found := strings.CutPrefix(name, head)
	if !wild {
		return found && name == ""
	}
	for found {
		var part string
		if part, pattern, wild = strings.Cut(strings.TrimLeft(pattern, "*"), "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}
