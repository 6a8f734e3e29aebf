package grant

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

// requireIssued adds what a store would make on demand, and the grant does not cover.
func (s Set) requireIssued(over *Excess, granted *corev1alpha1.SecretsGrant, request Secrets) {
	over.Require("dynamic path", s.storePaths(granted.DynamicPaths), request.DynamicPaths...)
	over.Require("certificate path", s.storePaths(granted.CertificatePaths), request.CertificatePaths...)
	over.Require("POST to", s.storePaths(granted.PostPaths), request.PostPaths...)
	over.Require("parameter", s.Names(granted.Parameters), request.Parameters...)
	over.Require("unleased path", s.storePaths(granted.UnleasedPaths), request.UnleasedPaths...)
	over.RequireFlag("registry token", request.RegistryToken, granted.RegistryTokens)
}
