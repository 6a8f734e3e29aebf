package backendtype

import (
	"regexp"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

var gcpName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)

func gcp(spec *corev1alpha1.GCP) Type {
	return Type{
		Name: "gcp", Serves: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}, QPS: defaultQPS,
		URL: spec.Endpoint, TLS: spec.TLS,
		Login: spec.SecretRef, LoginKeys: []string{"credentials.json"},
		Tenant:    Tenant{ServiceAccountName: spec.ServiceAccountName, Audience: gcpTokenAudience(spec.Audience)},
		SpellPath: dropSpareSlashes, CheckPath: checkGCP, Folder: gcpFolder,
	}
}

// gcpTokenAudience is the audience that a provider asks of a token: its own name, or on GKE its pool's.
func gcpTokenAudience(provider string) string {
	if rest, onGKE := strings.CutPrefix(provider, "identitynamespace:"); onGKE {
		pool, _, _ := strings.Cut(rest, ":")
		return pool
	}
	return provider
}

// A resource name is a second spelling, and could lead into another project.
func checkGCP(path string) error {
	switch {
	case strings.HasPrefix(path, "projects/"):
		return providers.Errorf(providers.ErrInvalid, "path %q is a resource name; give only what follows secrets/, since the Backend names the project, and pin a version with the version field", path)
	case !gcpName.MatchString(path):
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a Secret Manager secret, which is 1 to 255 letters, digits, dashes and underscores; pin a version with the version field", path)
	}
	return nil
}

func gcpFolder(path string) (string, error) {
	return startOfName(path, dropSpareSlashes(path), "Secret Manager", checkGCP)
}
