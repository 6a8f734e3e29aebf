package restart

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// workload is what the kinds have in common. Its functions work on object.
type workload struct {
	object client.Object
	// restartedAt returns the value of restartedAnnotation.
	restartedAt func() string
	// restart makes the edit that has the pods replaced.
	restart func(now time.Time) error
	// rolledOut reports whether every pod is of the present template, and available.
	rolledOut func() bool
}

// emptyWorkload returns a workload to read into.
func emptyWorkload(kind string) (workload, error) {
	switch kind {
	case "Deployment":
		d := &appsv1.Deployment{}
		return templated(d, &d.Spec.Template, func() bool { return deploymentRolledOut(d) }), nil
	case "StatefulSet":
		s := &appsv1.StatefulSet{}
		return templated(s, &s.Spec.Template, func() bool { return statefulSetRolledOut(s) }), nil
	case "DaemonSet":
		d := &appsv1.DaemonSet{}
		return templated(d, &d.Spec.Template, func() bool { return daemonSetRolledOut(d) }), nil
	case rolloutKind.Kind:
		return emptyRollout(), nil
	default:
		return workload{}, failure.New(corev1alpha1.ReasonInvalidSpec, "the kind must be Deployment, StatefulSet, DaemonSet or Rollout")
	}
}

// templated returns a workload that is restarted by a change to its pod template.
func templated(object client.Object, template *corev1.PodTemplateSpec, rolledOut func() bool) workload {
	return workload{
		object:      object,
		restartedAt: func() string { return template.Annotations[restartedAnnotation] },
		restart: func(now time.Time) error {
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, restartedAnnotation, stamp(now))
			return nil
		},
		rolledOut: rolledOut,
	}
}

func deploymentRolledOut(d *appsv1.Deployment) bool {
	s := d.Status
	return s.ObservedGeneration >= d.Generation && s.UpdatedReplicas >= ptr.Deref(d.Spec.Replicas, 1) &&
		s.Replicas <= s.UpdatedReplicas && s.AvailableReplicas >= s.UpdatedReplicas && ptr.Deref(s.TerminatingReplicas, 0) == 0
}

// statefulSetRolledOut also waits for the pods that a partition or OnDelete holds back, since
// they still use the old content.
func statefulSetRolledOut(set *appsv1.StatefulSet) bool {
	s := set.Status
	return s.ObservedGeneration >= set.Generation && s.UpdatedReplicas >= ptr.Deref(set.Spec.Replicas, 1) &&
		s.Replicas <= s.UpdatedReplicas && s.ReadyReplicas >= s.UpdatedReplicas
}

func daemonSetRolledOut(d *appsv1.DaemonSet) bool {
	s := d.Status
	return s.ObservedGeneration >= d.Generation &&
		s.UpdatedNumberScheduled >= s.DesiredNumberScheduled && s.NumberAvailable >= s.DesiredNumberScheduled
}

func describe(ref corev1alpha1.Workload) string { return fmt.Sprintf("%s %q", ref.Kind, ref.Name) }
