package grant

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// syntax is how the patterns of a field match.
type syntax int

const (
	asNames syntax = iota
	asFoldedNames
	asPaths
	asStorePaths
)

// A field is one list of patterns in a grant.
type field struct {
	name     string
	syntax   syntax
	patterns []string
}

// A section is what a grant gives for one sort of request, in a form that two grants can be compared in.
type section struct {
	// subjects say which things may be had, and extras what else may be asked for with them.
	subjects, extras []field
	// fillsIn and spellsOut say whether there are subjects with {namespace}, and without.
	fillsIn, spellsOut bool
	// powers are the extras that are not patterns. More is wider.
	powers []time.Duration
	// adopts is no power, since it gives no access. A request can still pick a grant by asking for it.
	adopts bool
	// cleansUp and expires say whether mustCleanUp and maxLifetime apply.
	cleansUp, expires bool

	boundary string
	limits   *corev1alpha1.VHostLimits
	// certificates is set in the section for them.
	certificates *corev1alpha1.SecretsGrant
}

const sectionCount = 7

// sectionsOf returns each section in a place of its own, with nil for those that the grant lacks.
func sectionsOf(grant *corev1alpha1.Grant) (sections [sectionCount]*section) {
	if g := grant.Secrets; g != nil {
		sections[0] = &section{
			subjects: []field{
				{"secrets.paths", asStorePaths, g.Paths}, {"secrets.dynamicPaths", asStorePaths, g.DynamicPaths},
				{"secrets.certificatePaths", asStorePaths, g.CertificatePaths}, {"secrets.postPaths", asStorePaths, g.PostPaths},
				{"secrets.unleasedPaths", asStorePaths, g.UnleasedPaths},
			},
			extras:  []field{{"secrets.parameters", asNames, g.Parameters}},
			powers:  []time.Duration{power(g.RegistryTokens)},
			expires: true,
		}
		sections[1] = &section{subjects: []field{{"secrets.certificatePaths", asStorePaths, g.CertificatePaths}}, certificates: g}
	}
	if g := grant.Users; g != nil {
		sections[2] = &section{
			subjects: []field{{"users.names", asNames, g.Names}},
			extras:   []field{{"users.vhosts", asNames, g.VHosts}, {"users.tags", asNames, g.Tags}},
			adopts:   g.Adopt, cleansUp: true, expires: true,
		}
	}
	// A Vhost cannot expire, so a grant with a maxLifetime covers none.
	if g := grant.VHosts; g != nil && grant.MaxLifetime == nil {
		sections[3] = &section{subjects: []field{{"vhosts.names", asNames, g.Names}}, limits: cmp.Or(g.MaxLimits, &corev1alpha1.VHostLimits{})}
	}
	if g := grant.Groups; g != nil {
		sections[4] = &section{
			subjects: []field{{"groups", asFoldedNames, slices.Concat(g.Names, g.Join)}},
			extras:   []field{{"groups.members", asFoldedNames, g.Members}, {"groups.paths", asPaths, g.Paths}, {"groups.policies", asNames, g.Policies}},
			powers:   []time.Duration{power(g.InlinePolicies)},
			adopts:   g.Adopt, cleansUp: true, expires: true,
		}
	}
	if g := grant.IAMUsers; g != nil {
		sections[5] = principalsSection("iamUsers", &g.PrincipalsGrant, power(g.AccessKeys))
	}
	if g := grant.IAMRoles; g != nil {
		sections[6] = principalsSection("iamRoles", &g.PrincipalsGrant, cmp.Or(g.MaxSessionDuration, &metav1.Duration{Duration: DefaultSession}).Duration)
	}
	for _, s := range sections {
		if s == nil {
			continue
		}
		for _, f := range s.subjects {
			for _, pattern := range f.patterns {
				filled := strings.Contains(pattern, placeholder)
				s.fillsIn, s.spellsOut = s.fillsIn || filled, s.spellsOut || !filled
			}
		}
	}
	return sections
}

func principalsSection(name string, g *corev1alpha1.PrincipalsGrant, own time.Duration) *section {
	return &section{
		subjects: []field{{name + ".names", asFoldedNames, g.Names}},
		extras:   []field{{name + ".paths", asPaths, g.Paths}, {name + ".tags", asNames, tagPatterns(g.Tags)}, {name + ".policies", asNames, g.Policies}},
		powers:   []time.Duration{own, power(g.InlinePolicies && g.PermissionsBoundary != "")},
		adopts:   g.Adopt, cleansUp: true, expires: true, boundary: g.PermissionsBoundary,
	}
}

func power(granted bool) time.Duration {
	if granted {
		return 1
	}
	return 0
}
