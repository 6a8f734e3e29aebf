package restart

import (
	"encoding/json"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;patch,roleName=restart

var rolloutKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"}

// rollout is the part of an Argo Rollout that says whether it has finished. Argo's own types come
// with its whole controller.
type rollout struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Replicas  *int32       `json:"replicas"`
		RestartAt *metav1.Time `json:"restartAt"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration string       `json:"observedGeneration"`
		RestartedAt        *metav1.Time `json:"restartedAt"`
		Replicas           int32        `json:"replicas"`
		UpdatedReplicas    int32        `json:"updatedReplicas"`
		AvailableReplicas  int32        `json:"availableReplicas"`
	} `json:"status"`
}

// emptyRollout returns a workload that is restarted through spec.restartAt, upon which Argo evicts the
// pods that are older. A change to the pod template would start a canary, and with workloadRef there is none.
func emptyRollout() workload {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(rolloutKind)
	return workload{
		object:      object,
		restartedAt: func() string { return object.GetAnnotations()[restartedAnnotation] },
		restart: func(now time.Time) error {
			// restartAt has whole seconds, and pods of that very second are spared.
			at := now.Truncate(time.Second).Add(time.Second).UTC().Format(time.RFC3339)
			if err := unstructured.SetNestedField(object.Object, at, "spec", "restartAt"); err != nil {
				return err
			}
			return unstructured.SetNestedField(object.Object, stamp(now), "metadata", "annotations", restartedAnnotation)
		},
		rolledOut: func() bool {
			var r rollout
			text, err := object.MarshalJSON()
			return err == nil && json.Unmarshal(text, &r) == nil && r.rolledOut()
		},
	}
}

// rolledOut also waits for an update that is under way or paused. When one starts, Argo marks the
// restart as done, although pods of the stable version may not have had their turn.
func (r *rollout) rolledOut() bool {
	s := r.Status
	return s.ObservedGeneration == strconv.FormatInt(r.Generation, 10) && (r.Spec.RestartAt == nil || r.Spec.RestartAt.Equal(s.RestartedAt)) &&
		s.UpdatedReplicas >= ptr.Deref(r.Spec.Replicas, 1) && s.Replicas <= s.UpdatedReplicas && s.AvailableReplicas >= s.UpdatedReplicas
}
