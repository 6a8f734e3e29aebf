package grant

import (
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// requireIssued adds what a store would make on demand, and the grant does not cover.
//
// Only its mount tells whether a dynamic path answers with a lease, so either list is enough to ask
// about the mount. AllowAnswer has the last word.
func (s Set) requireIssued(over *Excess, granted *corev1alpha1.SecretsGrant, request Secrets) {
	unleased := s.storePaths(granted.UnleasedPaths)
	leased := s.storePaths(granted.DynamicPaths)
	over.Require("dynamic path", leased.or(unleased), request.DynamicPaths...)
	over.Require("certificate path", s.storePaths(granted.CertificatePaths), request.CertificatePaths...)
	over.requireIn("postPaths", "POST to", s.storePaths(granted.PostPaths), request.PostPaths...)
	over.Require("parameter", s.keywords(granted.Parameters), request.Parameters...)
	over.Require("unleased path", unleased, request.UnleasedPaths...)
	over.RequireFlag("registry token", request.RegistryToken, granted.RegistryTokens)
}

// AllowAnswer is AllowSecrets once it is known whether the request's dynamic path answers with a lease.
func (s Set) AllowAnswer(request Secrets, leased bool) error {
	var leasedPaths []string
	if leased {
		leasedPaths = request.DynamicPaths
	} else {
		request.UnleasedPaths = slices.Concat(request.DynamicPaths, request.PostPaths)
	}
	request.DynamicPaths = nil
	return s.Judge("secrets", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		if grant.Secrets == nil {
			return nil, false
		}
		over = s.secretsExcess(grant.Secrets, request)
		over.Require("dynamic path", s.storePaths(grant.Secrets.DynamicPaths), leasedPaths...)
		return over, true
	})
}
