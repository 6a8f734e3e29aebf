package grant

import (
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// Secrets is everything that one SecretDefinition asks for.
type Secrets struct {
	// All are spelled as store.Naming.Canonical spells them.
	Paths, DynamicPaths, CertificatePaths []string
}

// AllowSecrets returns a Denied error unless one grant covers the whole request.
func (s Set) AllowSecrets(request Secrets) error {
	return s.Judge("secrets", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		if grant.Secrets == nil {
			return nil, false
		}
		over.Require("path", s.storePaths(grant.Secrets.Paths), request.Paths...)
		over.Require("dynamic path", s.storePaths(grant.Secrets.DynamicPaths), request.DynamicPaths...)
		over.Require("certificate path", s.storePaths(grant.Secrets.CertificatePaths), request.CertificatePaths...)
		return over, true
	})
}

func (s Set) storePaths(patterns []string) Matcher {
	naming := store.NamingOf(s.backend.Spec)
	var usable []string
	for _, pattern := range patterns {
		pattern = naming.Pattern(pattern)
		if s.backend.Spec.Vault == nil || !namesMount(pattern) && !s.namesDataSegment(pattern) {
			usable = append(usable, pattern)
		}
	}
	return s.Paths(usable)
}

// namesMount reports whether a namespace's name would choose the mount: with {namespace}/**,
// whoever gets a namespace called secret reads all of that mount.
func namesMount(pattern string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(pattern, "/"), "/")
	return strings.Contains(first, placeholder)
}

// namesDataSegment reports whether this namespace's name could stand for KV v2's data segment:
// with secret/{namespace}/**, a namespace called data would read all of a KV v2 mount.
func (s Set) namesDataSegment(pattern string) bool {
	segments := strings.Split(pattern, "/")
	if data := slices.Index(segments[1:], "data"); data >= 0 {
		segments = segments[:data+1]
	}
	return slices.ContainsFunc(segments, func(segment string) bool {
		return strings.Contains(segment, placeholder) && s.Names([]string{segment})("data")
	})
}
