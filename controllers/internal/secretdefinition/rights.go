package secretdefinition

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
)

// Access describes a SecretDefinition to `credkeel status` and `doctor`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	definition := object.(*secretsv1alpha1.SecretDefinition)
	spec := definition.Spec
	name := cmp.Or(spec.Name, definition.Name)
	var rights []grant.Right
	add := func(access, path string) {
		rights = append(rights, grant.Right{Subject: name, Access: access, Resource: path})
	}
	for _, source := range spec.KeysMap {
		add("secret", source.Path)
		if source.Generate != nil {
			add("generate", source.Path)
		}
	}
	for _, source := range spec.DataFrom {
		if source.Find != nil {
			add("find", source.Path)
		} else {
			add("secret", source.Path)
		}
	}
	for _, pattern := range spec.ReadableBy {
		add("offer", pattern)
	}
	slices.SortFunc(rights, func(a, b grant.Right) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Access, b.Access))
	})
	return append(slices.Compact(rights), orderRights(name, &spec)...), spec.Restart
}
