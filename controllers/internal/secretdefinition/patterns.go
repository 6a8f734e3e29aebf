package secretdefinition

import (
	"fmt"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// checkIncludes warns of each include that matches nothing, which is likely a slip, and does not
// let it cost the Secret keys. If only some of its patterns match nothing, their fields may have
// been retired: the keys go, with a warning.
func (r *request) checkIncludes(found states, lost []string) error {
	c := r.collector(found)
	for _, from := range r.imports {
		if len(from.include) == 0 || from.optional {
			continue
		}
		fields, err := c.fields(from)
		if err != nil {
			return err
		}
		idle := from.idlePatterns(fields)
		if len(idle) == 0 {
			continue
		}
		problem := fmt.Sprintf("%s: include %s matches no field of %s", from.entry, text.Sample(idle, ", "), from.subject(from.field))
		advice := "correct it, or mark the entry optional"
		if from.prefix != "" {
			advice = "name the fields as the store does, without the prefix, or mark the entry optional"
		}
		switch keys, none := text.Sample(lost, ", "), len(idle) == len(from.include); {
		case none && len(lost) > 0:
			r.warn(reasonNothingIncluded, problem+"; "+advice)
			return failure.New(corev1alpha1.ReasonNotFound, "%s, and the Secret would lose %s; %s", problem, keys, advice)
		case none:
			r.warn(reasonNothingIncluded, problem+"; "+advice)
		case len(lost) > 0:
			r.warn(reasonNothingIncluded, fmt.Sprintf("%s, and the Secret loses %s; %s", problem, keys, advice))
		}
	}
	return nil
}

// idlePatterns returns the patterns of include that match none of the fields, quoted.
func (f fieldImport) idlePatterns(fields map[string]*decode.Value) []string {
	idle := slices.Clone(f.include)
	for name := range fields {
		idle = slices.DeleteFunc(idle, func(pattern string) bool { return matchField(pattern, name) })
	}
	for i, pattern := range idle {
		idle[i] = fmt.Sprintf("%.64q", pattern)
	}
	return idle
}

// mayImport reports whether some field could become this key.
func (f fieldImport) mayImport(key string) bool {
	name, prefixed := strings.CutPrefix(key, f.prefix)
	return prefixed && f.selects(name)
}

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
