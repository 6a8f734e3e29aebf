package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// workloads holds those of the input, by namespace.
type workloads map[string][]corev1alpha1.Workload

func workloadsOf(input Input) workloads {
	found := workloads{}
	for _, document := range input.Documents {
		if kind := document.GroupVersionKind; kind.Group == (corev1alpha1.Workload{Kind: kind.Kind}).Resource().Group {
			namespace := cmp.Or(document.Node.GetNamespace(), input.Namespace)
			found[namespace] = append(found[namespace], corev1alpha1.Workload{Kind: kind.Kind, Name: document.Node.GetName()})
		}
	}
	return found
}

// missing warns of what spec.restart names and the input lacks. An input without any workload of
// the object's namespace says nothing about which exist.
func (w workloads) missing(o object) (warnings []controllers.Warning) {
	var declared struct {
		Spec struct{ Restart []corev1alpha1.Workload }
	}
	present := w[o.stored.GetNamespace()]
	if len(present) == 0 || json.Unmarshal(o.JSON, &declared) != nil {
		return nil
	}
	for _, ref := range declared.Spec.Restart {
		if !slices.Contains(present, ref) {
			warnings = append(warnings, controllers.Warning{
				Reason:  "WorkloadNotFound",
				Message: fmt.Sprintf("spec.restart names %s %q, which is not among the input's workloads of its namespace; check its kind and name", ref.Kind, ref.Name),
			})
		}
	}
	return warnings
}
