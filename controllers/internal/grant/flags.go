package grant

import (
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// ForFlags returns what a backend given by flags grants to every namespace. The list never grows:
// nobody chose it, so an addition would hand every tenant a power by way of an upgrade.
func ForFlags() Set {
	all := corev1alpha1.Patterns{"**"}
	return Set{flags: true, backend: &corev1alpha1.Backend{}, grants: []*corev1alpha1.Grant{{
		Secrets: &corev1alpha1.SecretsGrant{Paths: all, DynamicPaths: all, CertificatePaths: all},
		Users:   &corev1alpha1.UsersGrant{Names: all, VHosts: all, Tags: all, Adopt: true},
		Groups:  &corev1alpha1.GroupsGrant{Names: all, Join: all, Members: all, Paths: all, Policies: all, InlinePolicies: true, Adopt: true},
	}}}
}

func needsBackendObject(subject string, over Excess) error {
	if len(over) > 0 {
		subject = over.String()
	}
	return failure.New(corev1alpha1.ReasonDenied, "a backend given by the operator's flags allows no %s; use a Backend object that grants it", subject)
}
