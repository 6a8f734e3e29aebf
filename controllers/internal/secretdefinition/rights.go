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
	var paths []string
	for _, source := range spec.KeysMap {
		paths = append(paths, source.Path)
	}
	for _, source := range spec.DataFrom {
		paths = append(paths, source.Path)
	}
	slices.Sort(paths)
	var rights []grant.Right
	for _, path := range slices.Compact(paths) {
		rights = append(rights, grant.Right{Subject: name, Access: "secret", Resource: path})
	}
	if spec.Dynamic != nil {
		rights = append(rights, grant.Right{Subject: name, Access: "dynamic", Resource: spec.Dynamic.Path})
	}
	if spec.Certificate != nil {
		rights = append(rights, grant.Right{Subject: name, Access: "certificate", Resource: spec.Certificate.Path, Detail: spec.Certificate.CommonName})
	}
	return rights, spec.Restart
}
