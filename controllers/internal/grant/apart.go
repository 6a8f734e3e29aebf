package grant

import (
	"iter"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Apart yields each of the namespace's grants as a set of its own, with its index in the Backend.
func (s Set) Apart() iter.Seq2[int, Set] {
	return func(yield func(int, Set) bool) {
		if s.backend == nil {
			return
		}
		for i := range s.backend.Spec.Grants {
			grant, alone := &s.backend.Spec.Grants[i], s
			alone.grants = []*corev1alpha1.Grant{grant}
			if slices.Contains(s.grants, grant) && !yield(i, alone) {
				return
			}
		}
	}
}
