package grant

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// ReasonIneffective is the reason under which Warnings are reported.
const ReasonIneffective = "IneffectiveLimit"

const (
	// maxEffort keeps the largest Backend to about a second.
	maxEffort = 30_000_000
	// fillCost is the effort of preparing one pattern for a namespace.
	fillCost = 40
	// maxNamespaces is how many of the namespaces that two grants share they are compared for.
	maxNamespaces = 16
)

// Warnings describes the limits in a Backend's spec that do not hold as they are written. The Backend works all the same.
func Warnings(spec *corev1alpha1.BackendSpec, local bool) (warnings []string) {
	if local {
		return localWarnings(spec)
	}
	c := comparison{backend: &corev1alpha1.Backend{Spec: *spec}, effort: maxEffort, reaches: map[reachKey]*reach{}}
	grants := make([]compared, len(spec.Grants))
	for i := range grants {
		grant := &spec.Grants[i]
		grants[i] = compared{grant, i, audienceOf(grant), sectionsOf(grant)}
	}
	for i := range grants {
		warnings = slices.Concat(warnings, c.defeats(&grants[i], grants), c.escalation(&grants[i], grants))
	}
	if c.effort < 0 {
		warnings = append(warnings, "the grants have too many patterns for all of them to be compared, so one may defeat another unnoticed; split the Backend")
	}
	return warnings
}

func localWarnings(spec *corev1alpha1.BackendSpec) (warnings []string) {
	const because = "no effect on a local Backend, which denies its own namespace nothing"
	if spec.OnDenied != nil {
		warnings = append(warnings, "onDenied has "+because)
	}
	for i := range spec.Grants {
		grant, sections := &spec.Grants[i], sectionsOf(&spec.Grants[i])
		if grant.MustCleanUp || grant.MaxLifetime != nil || slices.ContainsFunc(sections[:], (*section).bounded) {
			warnings = append(warnings, fmt.Sprintf("the conditions of grants[%d] have %s", i, because))
		}
	}
	return warnings
}

func (s *section) bounded() bool {
	return s != nil && (s.boundary != "" || s.limits != nil && *s.limits != corev1alpha1.VHostLimits{} ||
		s.certificates != nil && (s.certificates.CertificateNames != nil || s.certificates.MaxCertificateTTL != nil))
}

type compared struct {
	*corev1alpha1.Grant
	index    int
	audience audience
	sections [sectionCount]*section
}

// A comparison finds the grants that are broader than a stricter one. A narrower one is taken for an exception that is meant.
type comparison struct {
	effort
	backend *corev1alpha1.Backend
	reaches map[reachKey]*reach
}

type reachKey struct {
	first     *string
	syntax    syntax
	namespace string
}

// A rivalry is the same section of two grants, as they hold for one namespace.
type rivalry struct {
	*comparison
	strict, broad *section
	namespace     string
	// first is set if the broad grant comes first, and longer if it allows a longer lifetime.
	first, longer bool
}

// A limit is something that a grant imposes, and how it can be defeated.
type limit struct {
	name string
	// lacked reports whether the broad grant is without it, as far as that shows without patterns.
	lacked bool
	// escaped reports whether a request for something that both grants name can go without it.
	escaped func(rivalry) bool
	// whole is set if only a grant that offers all that the strict one does defeats it. Temporary
	// access to more, beside lasting access to less, is what maxLifetime is for.
	whole bool
}

func limitsOf(strict, broad *compared, s, b *section) []limit {
	always := func(rivalry) bool { return true }
	// The first grant that covers a request supplies its conditions, so a later one counts only if it can be asked for more.
	chosen := func(r rivalry) bool {
		return r.first || r.longer || b.adopts && !s.adopts || !r.offersAll(r.strict, r.broad)
	}
	limits := []limit{
		{"permissionsBoundary", s.boundary != "" && s.boundary != b.boundary && (b.boundary == "" || broad.index < strict.index), chosen, false},
		{"mustCleanUp", s.cleansUp && strict.MustCleanUp && !broad.MustCleanUp, chosen, true},
		{"maxLifetime", s.expires && longer(broad.MaxLifetime, strict.MaxLifetime), always, true},
	}
	if s.limits != nil {
		limits = append(limits, limit{"maxLimits", higher(b.limits.Connections, s.limits.Connections) || higher(b.limits.Queues, s.limits.Queues), always, false})
	}
	if s.certificates != nil {
		limits = append(limits,
			limit{"certificateNames", s.certificates.CertificateNames != nil, rivalry.allowsMoreNames, false},
			limit{"maxCertificateTTL", longer(b.certificates.MaxCertificateTTL, s.certificates.MaxCertificateTTL), rivalry.allowsTheNames, false})
	}
	return slices.DeleteFunc(limits, func(l limit) bool { return !l.lacked })
}

// longer and higher take nil for no limit.
func longer(a, b *metav1.Duration) bool { return b != nil && (a == nil || a.Duration > b.Duration) }
func higher(a, b *int32) bool           { return b != nil && (a == nil || *a > *b) }

// defeats names, for each limit of a grant, the first grant that defeats it.
func (c *comparison) defeats(strict *compared, grants []compared) (warnings []string) {
	var told []string
	for i := range grants {
		broad := &grants[i]
		if broad == strict || longer(strict.MaxLifetime, broad.MaxLifetime) || c.effort < 0 {
			continue
		}
		for at, s := range strict.sections {
			if s == nil || broad.sections[at] == nil {
				continue
			}
			r := rivalry{comparison: c, strict: s, broad: broad.sections[at], first: i < strict.index, longer: longer(broad.MaxLifetime, strict.MaxLifetime)}
			for _, l := range limitsOf(strict, broad, r.strict, r.broad) {
				if slices.Contains(told, l.name) {
					continue
				}
				if where := r.defeat(l, c.shared(broad.audience, strict.audience)); where != "" && c.effort >= 0 {
					told = append(told, l.name)
					warnings = append(warnings, fmt.Sprintf("grants[%d] defeats the %s of grants[%d], since it also covers %s; give it the same limit, or narrow it", i, l.name, strict.index, where))
				}
			}
		}
	}
	return warnings
}

// defeat returns a pattern of the strict grant for which the limit does not hold, or "".
func (r rivalry) defeat(l limit, namespaces []string) string {
	for _, r.namespace = range namespaces[:min(len(namespaces), maxNamespaces)] {
		if where := r.taken(l.whole); where != "" && (!l.whole || r.offersAll(r.broad, r.strict)) && l.escaped(r) {
			return where
		}
		// Another namespace can only differ where one grant spells out what the other fills in.
		if differs := r.strict.fillsIn && r.broad.spellsOut || r.strict.spellsOut && r.broad.fillsIn; !differs {
			break
		}
	}
	return ""
}

// taken returns a subject of the strict grant that the broad one takes in. With whole, one that
// both list alike counts only if the strict grant has no subject to itself.
func (r rivalry) taken(whole bool) string {
	var alike string
	all := true
	for i, f := range r.strict.subjects {
		strict, broad := r.reach(f), r.reach(r.broad.subjects[i])
		covered := r.covered(broad, strict)
		all = all && len(covered) == len(strict.samples)
		for _, at := range covered {
			where := fmt.Sprintf("%s %q", f.name, text.Line(strict.written[at], quotedBytes))
			if !whole || !slices.Contains(broad.filled, strict.filled[at]) {
				return where
			} else if alike == "" {
				alike = where
			}
		}
	}
	if all {
		return alike
	}
	return ""
}

// offersAll reports whether wide allows each extra that narrow does.
func (r rivalry) offersAll(wide, narrow *section) bool {
	for i, f := range narrow.extras {
		if !r.coversAll(r.reach(wide.extras[i]), r.reach(f)) {
			return false
		}
	}
	for i, power := range narrow.powers {
		if wide.powers[i] < power {
			return false
		}
	}
	return true
}

func (r rivalry) allowsTheNames() bool { return r.coversNames(r.broad, r.strict) }

func (r rivalry) allowsMoreNames() bool {
	return r.allowsTheNames() && !r.coversNames(r.strict, r.broad)
}

func (r rivalry) coversNames(wide, narrow *section) bool {
	w, n := wide.certificates.CertificateNames, narrow.certificates.CertificateNames
	return w == nil || n != nil && r.coversAll(r.reach(field{syntax: asFoldedNames, patterns: w}), r.reach(field{syntax: asFoldedNames, patterns: n}))
}

func (r rivalry) reach(f field) *reach {
	if len(f.patterns) == 0 {
		return &reach{}
	}
	key := reachKey{&f.patterns[0], f.syntax, r.namespace}
	if r.reaches[key] == nil {
		switch r.effort -= effort(fillCost * len(f.patterns)); f.syntax {
		case asFoldedNames:
			f.patterns = folded(f.patterns)
		case asStorePaths:
			f.patterns = Set{backend: r.backend, namespace: r.namespace}.usablePaths(f.patterns)
		}
		r.reaches[key] = newReach(f.patterns, r.namespace, f.syntax == asPaths || f.syntax == asStorePaths)
	}
	return r.reaches[key]
}

// escalation warns if a grant's unbounded access keys can be given any right, by way of a group.
func (c *comparison) escalation(keys *compared, grants []compared) []string {
	if users := keys.IAMUsers; users == nil || !users.AccessKeys || users.PermissionsBoundary != "" {
		return nil
	}
	for i, other := range grants {
		if other.Groups == nil || !other.Groups.InlinePolicies {
			continue
		}
		if i == keys.index || len(c.shared(other.audience, keys.audience))+len(c.shared(keys.audience, other.audience)) > 0 {
			return []string{fmt.Sprintf("grants[%d] gives iamUsers.accessKeys without a permissionsBoundary, and grants[%d] gives groups.inlinePolicies, "+
				"so a tenant can give its own keys any right in the account; set iamUsers.permissionsBoundary", keys.index, i)}
		}
	}
	return nil
}
