package content

import (
	"maps"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

func secretLabels(definition *secretsv1alpha1.SecretDefinition) map[string]string {
	if definition.Spec.Labels == nil {
		return withoutTracking(definition.Labels)
	}
	labels := make(map[string]string, len(definition.Spec.Labels))
	for key, value := range definition.Spec.Labels {
		labels[key] = string(value)
	}
	return labels
}

func secretAnnotations(definition *secretsv1alpha1.SecretDefinition) map[string]string {
	if definition.Spec.Annotations == nil {
		return withoutTracking(definition.Annotations)
	}
	return definition.Spec.Annotations
}

func withoutTracking(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, _ string) bool { return tracks(key) })
	return entries
}

// tracks reports whether a deployment tool uses the key to recognise what it applied. On the
// Secret it would make the tool prune the Secret, or show it as out of sync.
func tracks(key string) bool {
	switch key {
	case "app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "kubernetes.io/change-cause":
		return true
	case "argocd.argoproj.io/secret-type":
		// This is how Argo CD finds the Secrets that hold its own credentials.
		return false
	}
	domain, _, qualified := strings.Cut(key, "/")
	switch domain {
	case "kubectl.kubernetes.io", "applyset.kubernetes.io", "helm.sh", "meta.helm.sh", "argocd.argoproj.io",
		"fluxcd.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io":
		return qualified
	}
	return false
}
