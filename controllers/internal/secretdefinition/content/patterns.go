package content

import (
	"fmt"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// unmatchedInclude is an entry of dataFrom, and those of its include patterns that match no field.
type unmatchedInclude struct {
	from     *fieldImport
	patterns []string
}

// CheckIncludes warns of each include that matches nothing, which is likely a typing mistake, and fails
// if the Secret would lose keys then. If only some of its patterns match nothing, their fields may have
// been retired: the keys go, with a warning.
func (in *Inputs) CheckIncludes(lostKeys []string, warn func(reason, message string)) error {
	const reason = "NothingIncluded"
	for _, u := range in.unmatched {
		problem := fmt.Sprintf("%s: include %s matches no field of %s", u.from.entry, text.Sample(u.patterns, ", "), u.from.subject(u.from.field))
		advice := "correct it, or mark the entry optional"
		if u.from.prefix != "" {
			advice = "name the fields as the store does, without the prefix, or mark the entry optional"
		}
		switch {
		case len(u.patterns) == len(u.from.include):
			warn(reason, problem+"; "+advice)
			if len(lostKeys) > 0 {
				return failure.New(corev1alpha1.ReasonNotFound, "%s, and the Secret would lose %s; %s", problem, text.Sample(lostKeys, ", "), advice)
			}
		case len(lostKeys) > 0:
			warn(reason, fmt.Sprintf("%s, and the Secret loses %s; %s", problem, text.Sample(lostKeys, ", "), advice))
		}
	}
	return nil
}

// unmatchedPatterns returns the patterns of include that match none of the fields, quoted.
func (f *fieldImport) unmatchedPatterns(fields map[string]*decode.Value) []string {
	unmatched := slices.Clone(f.include)
	for name := range fields {
		unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return matchField(pattern, name) })
	}
	for i, pattern := range unmatched {
		unmatched[i] = fmt.Sprintf("%.64q", pattern)
	}
	return unmatched
}

// selectionCost is the work of selects, in which each pattern goes over the name.
func (f *fieldImport) selectionCost(name string) int {
	return (len(name) + 1) * (1 + len(f.include) + len(f.exclude))
}

func (f *fieldImport) selects(name string) bool {
	matches := func(pattern string) bool { return matchField(pattern, name) }
	return (f.include == nil || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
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
