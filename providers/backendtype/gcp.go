package backendtype

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

func gcp(spec *corev1alpha1.GCP) Type {
	return Type{
		Name: "gcp", Serves: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}, QPS: defaultQPS,
		URL: spec.Endpoint, TLS: spec.TLS,
		Login: spec.SecretRef, LoginKeys: []string{"credentials.json"},
		SpellPath: dropSpareSlashes, CheckPath: checkVault,
	}
}
