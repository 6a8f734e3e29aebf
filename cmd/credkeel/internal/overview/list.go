// Package overview lays out what a cluster's objects report and what they give access to.
package overview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// Object is a Backend or an object that uses one, with what it reports.
type Object struct {
	client.Object
	Kind string
	// Backend is the one in use, as <scope>/<name>. For a Backend it is its type.
	Backend string
	// Ready is about the object as it is now written.
	Ready metav1.Condition
	// Late is set for a Backend that is Ready, but cannot keep its objects' refresh intervals.
	Late bool
	// Restarts are the workloads that it restarts when its Secret changes.
	Restarts []corev1alpha1.Workload

	rights []controllers.Right
}

// listedKinds returns Backend, Credkeel's other kinds, and then their originals.
func listedKinds() []controllers.Kind {
	kinds := slices.Insert(controllers.Kinds(), 0, controllers.Kind{GroupVersionKind: corev1alpha1.GroupVersion.WithKind("Backend")})
	for _, kind := range controllers.Kinds() {
		if !kind.Original.Empty() {
			kind.GroupVersionKind = kind.Original
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// List reads one namespace, or with "" all. A kind that may not be listed is left out with a
// note, unless that leaves nothing.
func List(ctx context.Context, api client.Client, namespace string) (objects []Object, notes []string, err error) {
	var refusal error
	listed := false
	for _, kind := range listedKinds() {
		empty, err := api.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err != nil {
			return nil, nil, err
		}
		list, own := empty.(client.ObjectList), kind.GroupVersionKind != kind.Original
		plural := kind.Kind + "s"
		if !own {
			plural += " of " + kind.Group
		}
		switch err := api.List(ctx, list, client.InNamespace(namespace)); {
		case meta.IsNoMatchError(err):
			continue
		case apierrors.IsForbidden(err):
			refusal, notes = err, append(notes, fmt.Sprintf("you may not list %s, so they are left out", plural))
			continue
		case err != nil:
			return nil, nil, fmt.Errorf("listing %s: %w", plural, err)
		}
		listed = listed || own
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			item.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
			if view := viewOf(item.(client.Object)); view != nil {
				objects = append(objects, objectOf(kind, item.(client.Object), view))
			}
			return nil
		}); err != nil {
			return nil, nil, err
		}
	}
	if !listed && len(objects) == 0 {
		return nil, nil, cmp.Or(refusal, errors.New("the cluster has none of Credkeel's CRDs; install them, or check --context"))
	}
	slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(a.GetNamespace(), b.GetNamespace()) })
	return objects, notes, nil
}

// viewOf returns an object as Credkeel's own kind, or nil for one of another operator's kind that
// Credkeel has never served.
func viewOf(item client.Object) client.Object {
	switch item := item.(type) {
	case *rabbitmq.User:
		if item.Status.Credkeel != nil {
			return &brokerv1alpha1.User{ObjectMeta: item.ObjectMeta, Spec: item.Convert(), Status: *item.Status.Credkeel}
		}
	case *ack.Group:
		if item.Status.Credkeel != nil {
			return &iamv1alpha1.Group{ObjectMeta: item.ObjectMeta, Spec: item.Convert(nil), Status: *item.Status.Credkeel}
		}
	case *secretsmanager.SecretDefinition:
		if len(item.Status.Conditions) > 0 {
			status := secretsv1alpha1.SecretDefinitionStatus{SyncStatus: item.Status.SyncStatus}
			return &secretsv1alpha1.SecretDefinition{ObjectMeta: item.ObjectMeta, Spec: item.Convert(false), Status: status}
		}
	default:
		return item
	}
	return nil
}

func objectOf(kind controllers.Kind, item, view client.Object) Object {
	object := Object{Object: item, Kind: kind.Kind}
	if kind.GroupVersionKind == kind.Original {
		object.Kind = kind.GroupKind().String()
	}
	var status *corev1alpha1.Status
	switch item := view.(type) {
	case *corev1alpha1.Backend:
		status, object.Backend = &item.Status.Status, item.Status.Type
	case corev1alpha1.Object:
		object.rights, object.Restarts = kind.Access(view)
		if expiring, ok := item.(corev1alpha1.Expiring); ok && expiring.Expiry() != nil {
			until := "until " + expiring.Expiry().UTC().Format(time.RFC3339)
			for i, right := range object.rights {
				object.rights[i].Detail = strings.TrimPrefix(right.Detail+", "+until, ", ")
			}
		}
		status = &item.SyncStatus().Status
		if pin := item.SyncStatus().Backend; pin != nil {
			object.Backend = strings.ToLower(string(pin.Scope)) + "/" + pin.Name
		}
	}
	object.Ready = metav1.Condition{
		Status: metav1.ConditionUnknown, Reason: "Pending",
		Message: "the operator has not looked at this version yet; if that lasts, run `credkeel doctor`",
	}
	if ready := meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady); ready != nil && status.ObservedGeneration == item.GetGeneration() {
		object.Ready, object.Late = *ready, meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionLate)
	}
	return object
}
