package grant

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// No pattern spells these out, so what matches them in place of a star matches whatever stands there.
const (
	anyRun       = "\x00"
	anySegments  = "\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00"
	anyNamespace = "\x01"
)

// A reach is a list of patterns as it holds for one namespace, prepared for comparison with many others.
type reach struct {
	written, filled []string
	// samples has the most general name that each pattern matches. They all start with head and end with tail.
	samples    []string
	head, tail string
	// byEnds groups the patterns by the text before their first star and after their last.
	// shapes are the lengths that those come in.
	byEnds   map[[2]string]*bucket
	shapes   [][2]int
	literals map[string]bool
	star     string
}

type bucket struct {
	patterns []string
	match    Matcher
}

func newReach(patterns []string, namespace string, segments bool) *reach {
	r := &reach{written: patterns, byEnds: map[[2]string]*bucket{}, literals: map[string]bool{}, star: ".*"}
	spanning := anyRun
	if segments {
		r.star, spanning = "[^/]*", anySegments
	}
	for i, pattern := range patterns {
		pattern = strings.ReplaceAll(pattern, placeholder, namespace)
		r.filled = append(r.filled, pattern)
		r.samples = append(r.samples, strings.ReplaceAll(strings.ReplaceAll(pattern, "**", spanning), "*", anyRun))
		ends := [2]string{pattern, pattern}
		if start, _, wild := strings.Cut(pattern, "*"); !wild {
			r.literals[pattern] = true
		} else {
			ends = [2]string{start, pattern[strings.LastIndex(pattern, "*")+1:]}
			if r.byEnds[ends] == nil {
				r.byEnds[ends] = &bucket{}
			}
			r.byEnds[ends].patterns = append(r.byEnds[ends].patterns, pattern)
			if shape := [2]int{len(ends[0]), len(ends[1])}; !slices.Contains(r.shapes, shape) {
				r.shapes = append(r.shapes, shape)
			}
		}
		if i == 0 {
			r.head, r.tail = ends[0], ends[1]
		}
		for !strings.HasPrefix(ends[0], r.head) {
			r.head = r.head[:len(r.head)-1]
		}
		for !strings.HasSuffix(ends[1], r.tail) {
			r.tail = r.tail[1:]
		}
	}
	return r
}

// effort counts down the steps that a comparison may still take. Once it is spent, nothing covers anything.
type effort int

// matchCost is how many steps it takes to run one pattern's expression, where a look-up takes one.
const matchCost = 8

func (e *effort) matches(r *reach, name string) bool {
	if *e -= effort(1 + len(r.shapes)); *e < 0 {
		return false
	}
	return r.literals[name] || slices.ContainsFunc(r.shapes, func(shape [2]int) bool {
		if shape[0]+shape[1] > len(name) {
			return false
		}
		b := r.byEnds[[2]string{name[:shape[0]], name[len(name)-shape[1]:]}]
		if b == nil {
			return false
		}
		if b.match == nil {
			b.match = compile(b.patterns, "", r.star)
		}
		*e -= effort(matchCost * len(b.patterns))
		return b.match(name)
	})
}

// covered returns the indices of the patterns of narrow that wide takes in whole.
func (e *effort) covered(wide, narrow *reach) (indices []int) {
	if !strings.HasPrefix(wide.head, narrow.head) && !strings.HasPrefix(narrow.head, wide.head) ||
		!strings.HasSuffix(wide.tail, narrow.tail) && !strings.HasSuffix(narrow.tail, wide.tail) {
		return nil
	}
	for i, sample := range narrow.samples {
		if e.matches(wide, sample) {
			indices = append(indices, i)
		}
	}
	return indices
}

func (e *effort) coversAll(wide, narrow *reach) bool {
	return !slices.ContainsFunc(narrow.samples, func(sample string) bool { return !e.matches(wide, sample) })
}

// audience is whom a grant is for.
type audience struct {
	names *reach
	// selects is set for a valid selector.
	selects      bool
	requirements labels.Requirements
}

func audienceOf(grant *corev1alpha1.Grant) audience {
	patterns := make([]string, len(grant.Namespaces))
	for i, pattern := range grant.Namespaces {
		// Each namespace matches itself.
		if patterns[i] = pattern; pattern == placeholder {
			patterns[i] = "*"
		}
	}
	a := audience{names: newReach(patterns, anyRun, false)}
	if selector, err := metav1.LabelSelectorAsSelector(grant.NamespaceSelector); err == nil {
		a.requirements, a.selects = selector.Requirements()
	}
	return a
}

// shared returns namespaces that stand for the parts of narrow which wide takes in whatever their labels are.
func (e *effort) shared(wide, narrow audience) (namespaces []string) {
	if narrow.selects {
		if e.matches(wide.names, anyRun) || wide.selects && implies(narrow.requirements, wide.requirements) {
			return []string{anyNamespace}
		}
		return nil
	}
	indices := e.covered(wide.names, narrow.names)
	for i, sample := range narrow.names.samples {
		if wide.selects && selectsByName(wide.requirements, sample) {
			indices = append(indices, i)
		}
	}
	for _, i := range indices {
		namespaces = append(namespaces, strings.ReplaceAll(narrow.names.samples[i], anyRun, anyNamespace))
	}
	return namespaces
}

func selectsByName(requirements labels.Requirements, sample string) bool {
	const key = corev1.LabelMetadataName
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() != key || !r.Matches(labels.Set{key: sample})
	})
}

// implies reports whether labels that meet the known requirements are sure to meet the wanted ones.
func implies(known, wanted labels.Requirements) bool {
	return !slices.ContainsFunc(wanted, func(want labels.Requirement) bool {
		return !slices.ContainsFunc(known, func(have labels.Requirement) bool {
			if have.Key() != want.Key() || have.Operator() != selection.In && have.Operator() != selection.Equals {
				return have.Equal(want)
			}
			return !slices.ContainsFunc(have.ValuesUnsorted(), func(value string) bool { return !want.Matches(labels.Set{have.Key(): value}) })
		})
	})
}
