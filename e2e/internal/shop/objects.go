package shop

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

var apiVersions = map[string]string{
	"Backend":                  "credkeel.io/v1alpha1",
	"User":                     "broker.credkeel.io/v1alpha1",
	"Vhost":                    "broker.credkeel.io/v1alpha1",
	"Group":                    "iam.credkeel.io/v1alpha1",
	"Membership":               "iam.credkeel.io/v1alpha1",
	"IAMUser":                  "iam.credkeel.io/v1alpha1",
	"IAMRole":                  "iam.credkeel.io/v1alpha1",
	"SecretDefinition":         "secrets.credkeel.io/v1alpha1",
	"SecretPush":               "secrets.credkeel.io/v1alpha1",
	"SecretFanout":             "secrets.credkeel.io/v1alpha1",
	"drop-in User":             "rabbitmq.com/v1beta1",
	"drop-in Group":            "iam.services.k8s.aws/v1alpha1",
	"drop-in SecretDefinition": "secrets-manager.tuenti.io/v1alpha1",
}

// Object returns a manifest of a kind such as "User" or "drop-in User", whose spec is YAML. It has
// no Go type, which would add today's fields to what is meant for a release's CRD.
func (s *Shop) Object(kind, name, spec string) *unstructured.Unstructured {
	s.t.Helper()
	namespace := s.Name
	if kind == "Backend" || kind == "SecretFanout" {
		namespace = s.Home
	}
	object := &unstructured.Unstructured{}
	s.Must(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: %s}",
		apiVersions[kind], strings.TrimPrefix(kind, "drop-in "), namespace, name, strings.ReplaceAll(s.Expand(spec), "\t", " ")), object))
	return object
}

// Put creates an object, or gives the live one its spec and annotations.
func (s *Shop) Put(object *unstructured.Unstructured) {
	s.t.Helper()
	live := object.DeepCopy()
	err := s.Get(live)
	if apierrors.IsNotFound(err) {
		s.Must(s.Client.Create(s.Context(), live, client.FieldValidation("Strict")))
		return
	}
	s.Must(err)
	s.Update(live, func() { live.Object["spec"] = object.Object["spec"] })
	for key, value := range object.GetAnnotations() {
		s.Annotate(object, key, value)
	}
}

// Annotate annotates the live object.
func (s *Shop) Annotate(object client.Object, key, value string) {
	s.t.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value)
	s.Must(s.Client.Patch(s.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, patch)))
}

// SecretNamed returns an empty Secret of the tenant's.
func (s *Shop) SecretNamed(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.Meta(s.Name, name)}
}

// Secrets lists the tenant's Secrets.
func (s *Shop) Secrets() []corev1.Secret {
	s.t.Helper()
	var list corev1.SecretList
	s.Must(s.Client.List(s.Context(), &list, client.InNamespace(s.Name)))
	return list.Items
}

// status is what every kind reports. A User or Group that drops in has part of it under credkeel.
type status struct {
	Conditions             []metav1.Condition  `json:"conditions"`
	LastHandledReconcileAt string              `json:"lastHandledReconcileAt"`
	Credkeel               corev1alpha1.Status `json:"credkeel"`
}

func (s *Shop) status(object *unstructured.Unstructured) status {
	s.t.Helper()
	var view struct {
		Status status `json:"status"`
	}
	live := object.DeepCopy()
	s.Must(s.Get(live))
	s.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &view))
	return view.Status
}

// Ready returns the live object's Ready condition, which is empty if it has none.
func (s *Shop) Ready(object *unstructured.Unstructured) metav1.Condition {
	s.t.Helper()
	return *cmp.Or(meta.FindStatusCondition(s.status(object).Conditions, corev1alpha1.ConditionReady), &metav1.Condition{})
}

// Settle waits until an operator process has reconciled each object twice: unasked, as it does
// when it starts, and then on request, from live reads.
func (s *Shop) Settle(operator *harness.Operator, objects ...*unstructured.Unstructured) {
	s.t.Helper()
	for _, object := range objects {
		s.Eventually(func() error {
			// Unlike status, this series cannot be an earlier process's.
			if _, found := operator.Metric("credkeel_object_ready", "kind="+object.GetKind(), "namespace="+object.GetNamespace(), "name="+object.GetName()); !found {
				return fmt.Errorf("%s %s has not been reconciled", object.GetKind(), object.GetName())
			}
			return nil
		})
	}
	request := harness.Name("now")
	for _, object := range objects {
		s.Annotate(object, corev1alpha1.ReconcileAtAnnotation, request)
	}
	for _, object := range objects {
		s.Eventually(func() error {
			if status := s.status(object); cmp.Or(status.LastHandledReconcileAt, status.Credkeel.LastHandledReconcileAt) != request {
				return fmt.Errorf("%s %s has not been reconciled on request: %+v", object.GetKind(), object.GetName(), status)
			}
			return nil
		})
	}
}
