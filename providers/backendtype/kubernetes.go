package backendtype

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

func kubernetes(spec *corev1alpha1.Kubernetes) Type {
	t := Type{
		Name: "kubernetes", Serves: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}, QPS: defaultQPS,
		SpellPath: dropSpareSlashes, CheckPath: checkKubernetes, Folder: kubernetesFolder,
		ReadOnly: true, Unversioned: true,
	}
	// This cluster is read as the operator, whatever login the spec names.
	if spec.URL == "" {
		return t
	}
	t.URL, t.TLS, t.Login = spec.URL, spec.TLS, spec.ClientCertSecretRef
	if spec.SecretRef != nil {
		t.Login, t.LoginKeys = spec.SecretRef, []string{"token"}
	}
	return t
}

func checkKubernetes(path string) error {
	namespace, name, _ := strings.Cut(path, "/")
	if !namesSecret(namespace, name) {
		return providers.Errorf(providers.ErrInvalid, "path %q is not <namespace>/<name> of a Secret, in lower-case letters, digits, '-' and '.'; name one of its keys with the key field", path)
	}
	return nil
}

// kubernetesFolder takes a namespace, or the start of a name in one.
func kubernetesFolder(path string) (string, error) {
	namespace, start, _ := strings.Cut(dropSpareSlashes(path), "/")
	// No name goes on with a slash, and dropping it would have shop/db/ find shop/dbadmin.
	if !namesSecret(namespace, start+"x") || start != "" && strings.HasSuffix(path, "/") {
		return "", providers.Errorf(providers.ErrInvalid, "path %q cannot be listed; give one namespace, as in shop, or the start of a name in it, as in shop/db-", path)
	}
	return namespace + "/" + start, nil
}

func namesSecret(namespace, name string) bool {
	return len(validation.IsDNS1123Label(namespace)) == 0 && len(validation.IsDNS1123Subdomain(name)) == 0
}
