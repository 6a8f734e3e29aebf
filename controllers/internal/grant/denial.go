package grant

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// A denial quotes at most this many fields, patterns of each, and bytes of each pattern.
const (
	quotedFields   = 3
	quotedPatterns = 5
	quotedBytes    = 100
)

// Excess collects the parts of a request that one grant does not cover.
type Excess []overreach

type overreach struct {
	asked string
	// field is set if patterns would have had to match.
	field   string
	allowed Allowed
}

// Add adds a part, worded so that "is outside what is granted" can follow.
func (e *Excess) Add(asked string) { *e = append(*e, overreach{asked: asked}) }

// Require adds the values that are not allowed.
func (e *Excess) Require(what string, allowed Allowed, values ...string) {
	e.requireIn(what, what, allowed, values...)
}

// requireIn is Require where what is asked for, such as "write to", cannot also name the grant's field.
func (e *Excess) requireIn(field, what string, allowed Allowed, values ...string) {
	for _, value := range values {
		if !allowed.Match(value) {
			*e = append(*e, overreach{asked: fmt.Sprintf("%s %q", what, value), field: field, allowed: allowed})
		}
	}
}

// RequireFlag adds what is wanted and not granted.
func (e *Excess) RequireFlag(what string, wanted, granted bool) {
	if wanted && !granted {
		e.Add(what)
	}
}

func (e Excess) String() string {
	asked := make([]string, len(e))
	for i, part := range e {
		asked[i] = part.asked
	}
	return text.Sample(asked, ", ")
}

// denial words the refusal of a request, given the closest of some grants and what it lacks.
// The tenant reads it, so it quotes no other grant, and never says whom a grant is for.
func (s Set) denial(subject string, closest *corev1alpha1.Grant, over Excess, candidates int) error {
	if s.flags {
		return needsBackendObject(subject, over)
	}
	backend := s.backend.Namespace + "/" + s.backend.Name
	if candidates == 0 {
		return failure.New(corev1alpha1.ReasonDenied, "Backend %s grants no %s to namespace %s; ask its administrators for a grant", backend, subject, s.namespace)
	}
	verb, hint, source := "is", "", "granted"
	if len(over) > 1 {
		verb = "are"
	}
	if candidates > 1 {
		hint, source = " (one grant must cover the whole object)", "in the closest grant"
	}
	var fields []string
	for _, part := range over {
		if part.field != "" && len(fields) < quotedFields && !slices.Contains(fields, part.field) {
			fields = append(fields, part.field)
			hint += fmt.Sprintf("; %s for %s: %s", source, part.field, s.quote(part.allowed, closest))
		}
	}
	return failure.New(corev1alpha1.ReasonDenied, "%s %s outside what Backend %s grants to namespace %s%s", over, verb, backend, s.namespace, hint)
}

// quote lists the first of a grant's patterns as they hold for the namespace, and counts the rest.
func (s Set) quote(allowed Allowed, grant *corev1alpha1.Grant) string {
	var quoted []string
	namesAnother, rest := s.namesAnother(grant), 0
	anyoneShares := grant.NamespaceSelector != nil || slices.ContainsFunc(grant.Namespaces, isStar)
	for _, pattern := range allowed.Patterns {
		if len(quoted) == quotedPatterns || namesAnother(pattern) || anyoneShares && !allowed.keywords && !s.isOwn(pattern, grant) {
			rest++
		} else if filled := strconv.Quote(text.Line(strings.ReplaceAll(pattern, placeholder, s.namespace), quotedBytes)); !slices.Contains(quoted, filled) {
			quoted = append(quoted, filled)
		}
	}
	switch {
	case len(allowed.Patterns) == 0:
		return "none"
	case len(quoted) == 0:
		return "only what is shared with other namespaces"
	case rest > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), rest)
	default:
		return strings.Join(quoted, ", ")
	}
}

var (
	word           = regexp.MustCompile(`[a-z0-9]+`)
	hyphenatedWord = regexp.MustCompile(`[a-z0-9]+(-+[a-z0-9]+)*`)
)

func isStar(pattern string) bool { return strings.Trim(pattern, "*") == "" }

// isOwn is for a grant that does not say who shares it, in which any word may be another tenant's name. It reports
// whether a pattern is about this namespace, by its name or by a label that selects it, or is about nobody.
func (s Set) isOwn(pattern string, grant *corev1alpha1.Grant) bool {
	own := []string{s.namespace}
	if grant.NamespaceSelector != nil && !s.Names(grant.Namespaces).Match(s.namespace) {
		own = slices.AppendSeq(own, maps.Values(grant.NamespaceSelector.MatchLabels))
	}
	words := hyphenatedWord.FindAllString(lowerASCII(pattern), -1)
	return len(words) == 0 || strings.Contains(pattern, placeholder) || strings.Contains(pattern, ":iam::aws:policy/") ||
		slices.ContainsFunc(folded(own), func(name string) bool { return slices.Contains(words, name) })
}

// namesAnother matches the patterns that spell out the name of another namespace which shares the grant,
// as secret/data/billing/** does in a grant to shop and billing. A selector, or a bare *, singles out no names.
func (s Set) namesAnother(grant *corev1alpha1.Grant) Matcher {
	sharers := s.Names(slices.DeleteFunc(slices.Clone(grant.Namespaces), isStar)).Match
	return func(pattern string) bool {
		pattern = strings.ReplaceAll(lowerASCII(pattern), placeholder, "/")
		words := word.FindAllStringIndex(pattern, -1)
		// ownUntil is where the namespace's own name ends: the shop in shop-eu is not namespace shop.
		ownUntil := 0
		for i, first := range words {
			if slices.ContainsFunc(words[i:], func(last []int) bool { return pattern[first[0]:last[1]] == s.namespace }) {
				ownUntil = first[0] + len(s.namespace)
			}
			for _, last := range words[i:] {
				name := pattern[first[0]:last[1]]
				if len(validation.IsDNS1123Label(name)) > 0 {
					break
				}
				if last[1] > ownUntil && sharers(name) {
					return true
				}
			}
		}
		return false
	}
}
