package v1alpha1

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Workload names a workload in the same namespace, which is restarted when a Secret's content changes.
type Workload struct {
	// The workload's kind. Rollout is that of Argo Rollouts.
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;Rollout
	Kind string `json:"kind"`

	// The workload's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// Resource returns the API group and resource of the workload's kind.
func (w Workload) Resource() schema.GroupResource {
	resource := schema.GroupResource{Group: "apps", Resource: strings.ToLower(w.Kind) + "s"}
	if w.Kind == "Rollout" {
		resource.Group = "argoproj.io"
	}
	return resource
}
