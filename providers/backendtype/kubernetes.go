package backendtype

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

func kubernetes(spec *corev1alpha1.Kubernetes) Type {
	return Type{
		Name: "kubernetes", Serves: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}, QPS: defaultQPS,
		URL: spec.URL, TLS: spec.TLS,
		Login: spec.SecretRef, LoginKeys: []string{"token"},
		SpellPath: dropSpareSlashes, CheckPath: checkVault,
	}
}
