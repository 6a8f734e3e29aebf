package harness

import (
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Meta names an object.
func Meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Namespace creates a namespace of a unique name. It stays until the stack
// stops: with its operator gone, finalizers would keep it terminating for ever.
func (h *Harness) Namespace() string {
	h.t.Helper()
	name := Name("ns")
	h.Create(&corev1.Namespace{ObjectMeta: Meta("", name)})
	return name
}

// Create creates objects in order.
func (h *Harness) Create(objects ...client.Object) {
	h.t.Helper()
	for _, obj := range objects {
		h.Must(h.Client.Create(h.Context(), obj))
	}
}

// Get replaces obj with what the API server has now. Decoding alone would keep
// fields and map keys that have since been removed.
func (h *Harness) Get(obj client.Object) error {
	fresh := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	fresh.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	if err := h.Client.Get(h.Context(), client.ObjectKeyFromObject(obj), fresh); err != nil {
		return err
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(fresh).Elem())
	return nil
}

// TryUpdate refreshes obj, calls edit and writes obj back, starting over on a
// conflict.
func (h *Harness) TryUpdate(obj client.Object, edit func()) error {
	for {
		if err := h.Get(obj); err != nil {
			return err
		}
		edit()
		if err := h.Client.Update(h.Context(), obj); !apierrors.IsConflict(err) {
			return err
		}
	}
}

// Update is TryUpdate for an edit that must be accepted.
func (h *Harness) Update(obj client.Object, edit func()) {
	h.t.Helper()
	h.Must(h.TryUpdate(obj, edit))
}

// Delete asks for obj's deletion and does not wait for finalizers.
func (h *Harness) Delete(obj client.Object) {
	h.t.Helper()
	h.Must(h.Client.Delete(h.Context(), obj))
}

// WaitGone waits until obj no longer exists.
func (h *Harness) WaitGone(obj client.Object) {
	h.t.Helper()
	h.Eventually(func() error {
		if err := h.Get(obj); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s exists with finalizers %q and conditions %+v", describe(obj), obj.GetFinalizers(), h.status(obj).Conditions)
	})
}

// WaitReady waits until obj is Synced, and leaves it refreshed.
func (h *Harness) WaitReady(obj client.Object) {
	h.t.Helper()
	h.WaitReason(obj, corev1alpha1.ReasonSynced)
}

// WaitReason waits until the Ready condition of obj's current generation has
// reason, and returns that condition. It leaves obj refreshed.
func (h *Harness) WaitReason(obj client.Object, reason string) metav1.Condition {
	h.t.Helper()
	var ready *metav1.Condition
	h.Eventually(func() error {
		if err := h.Get(obj); err != nil {
			return err
		}
		status := h.status(obj)
		switch ready = meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady); {
		case ready == nil:
			return fmt.Errorf("%s has no Ready condition, want %s", describe(obj), reason)
		case ready.Reason != reason:
			return fmt.Errorf("%s is %s (%s), want %s", describe(obj), ready.Reason, ready.Message, reason)
		case status.ObservedGeneration != obj.GetGeneration():
			return fmt.Errorf("%s has observed generation %d of %d", describe(obj), status.ObservedGeneration, obj.GetGeneration())
		}
		return nil
	})
	return *ready
}

// Reconcile forces one reconcile of obj that bypasses caches, and waits for its
// status. It leaves obj refreshed.
func (h *Harness) Reconcile(obj client.Object) {
	h.t.Helper()
	request := Name("now")
	h.Update(obj, func() {
		annotations := obj.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[corev1alpha1.ReconcileAtAnnotation] = request
		obj.SetAnnotations(annotations)
	})
	h.Eventually(func() error {
		if err := h.Get(obj); err != nil {
			return err
		}
		if handled := h.status(obj).LastHandledReconcileAt; handled != request {
			return fmt.Errorf("%s last handled %q, want %q", describe(obj), handled, request)
		}
		return nil
	})
}

// status is the part of the status that every Credkeel kind has.
func (h *Harness) status(obj client.Object) corev1alpha1.Status {
	h.t.Helper()
	var view struct {
		Status corev1alpha1.Status `json:"status"`
	}
	data, err := json.Marshal(obj)
	h.Must(err)
	h.Must(json.Unmarshal(data, &view))
	return view.Status
}

// Secret returns a Secret's data as text.
func (h *Harness) Secret(namespace, name string) (map[string]string, error) {
	secret := &corev1.Secret{ObjectMeta: Meta(namespace, name)}
	if err := h.Get(secret); err != nil {
		return nil, err
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, nil
}

// Events lists the events about obj that have arrived. To show that one is absent, use AllEvents.
func (h *Harness) Events(obj client.Object) []corev1.Event {
	h.t.Helper()
	var events corev1.EventList
	h.Must(h.Client.List(h.Context(), &events,
		client.InNamespace(obj.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(obj.GetUID())}))
	return events.Items
}

// WaitEvent waits for an event about obj with the given reason.
func (h *Harness) WaitEvent(obj client.Object, reason string) corev1.Event {
	h.t.Helper()
	var found corev1.Event
	h.Eventually(func() error {
		var seen []string
		for _, found = range h.Events(obj) {
			if found.Reason == reason {
				return nil
			}
			seen = append(seen, found.Reason)
		}
		return fmt.Errorf("%s has events %q, want %s", describe(obj), seen, reason)
	})
	return found
}

// Kubectl runs kubectl as the administrator, from the top of the checkout.
func (h *Harness) Kubectl(args ...string) (string, error) {
	return h.host.Kubectl(h.Context(), h.Stack.Kubernetes, "", args...)
}

// Apply is kubectl apply of a manifest, with any further kubectl arguments.
func (h *Harness) Apply(manifest string, args ...string) error {
	_, err := h.host.Kubectl(h.Context(), h.Stack.Kubernetes, manifest, append([]string{"apply", "--filename=-"}, args...)...)
	return err
}

func describe(obj client.Object) string {
	return fmt.Sprintf("%s %s", reflect.TypeOf(obj).Elem().Name(), client.ObjectKeyFromObject(obj))
}
