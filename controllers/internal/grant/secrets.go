package grant

import (
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// Secrets is everything that one object asks of a store. Paths are spelled as
// store.Naming.Canonical spells them.
type Secrets struct {
	Paths      []string `json:"paths,omitempty"`
	FindPaths  []string `json:"findPaths,omitempty"`
	WritePaths []string `json:"writePaths,omitempty"`
	Adopt      bool     `json:"-"`

	DynamicPaths     []string `json:"dynamicPaths,omitempty"`
	CertificatePaths []string `json:"certificatePaths,omitempty"`
	PostPaths        []string `json:"postPaths,omitempty"`
	UnleasedPaths    []string `json:"unleasedPaths,omitempty"`
	Parameters       []string `json:"parameters,omitempty"`
	RegistryToken    bool     `json:"registryToken,omitempty"`

	// CertificateNames holds the common name and every alternative name. CertificateTTL is zero for the role's default.
	CertificateNames []string      `json:"certificateNames,omitempty"`
	CertificateTTL   time.Duration `json:"certificateTTL,omitempty"`
}

// AllowSecrets returns a Denied error unless one grant covers the whole request.
func (s Set) AllowSecrets(request Secrets) error {
	return s.asking(Request{Secrets: &request}).Judge("secrets", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		if grant.Secrets == nil {
			return nil, false
		}
		return s.secretsExcess(grant.Secrets, request), true
	})
}

func (s Set) secretsExcess(granted *corev1alpha1.SecretsGrant, request Secrets) (over Excess) {
	over.Require("path", s.storePaths(granted.Paths), request.Paths...)
	over.requireIn("findPaths", "listing of", s.folders(granted.FindPaths), request.FindPaths...)
	over.requireIn("writePaths", "write to", s.storePaths(granted.WritePaths), request.WritePaths...)
	over.RequireFlag("adoption", request.Adopt, granted.Adopt)
	s.requireIssued(&over, granted, request)
	s.requireCertificate(&over, granted, request)
	return over
}

// allPaths returns the patterns of every field that holds paths.
func allPaths(g *corev1alpha1.SecretsGrant) []string {
	return slices.Concat(g.Paths, g.FindPaths, g.WritePaths, g.DynamicPaths, g.CertificatePaths, g.PostPaths, g.UnleasedPaths)
}

func (s Set) storePaths(patterns []string) Allowed { return s.Paths(s.usablePaths(patterns)) }

// usablePaths returns the patterns that are honoured, as the store spells them.
func (s Set) usablePaths(patterns []string) (usable []string) {
	naming := store.NamingOf(s.backend.Spec)
	for _, pattern := range patterns {
		pattern = naming.Pattern(pattern)
		if s.backend.Spec.Vault == nil || !namesMount(pattern) && !s.namesDataSegment(pattern) {
			usable = append(usable, pattern)
		}
	}
	return usable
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
		return strings.Contains(segment, placeholder) && s.Names([]string{segment}).Match("data")
	})
}
