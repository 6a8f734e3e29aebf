package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/providers/iam"
)

// declared is what the cluster's objects say. One in mode Observe has left no mark in the backend.
type declared struct {
	// objects holds, by kind.key, the object that names a thing of the Backend.
	objects map[string]client.ObjectKey
	// members holds the Membership that has a user in a group.
	members map[member]client.ObjectKey
	// names holds the names of the objects in the namespace, whatever their Backend.
	names map[kind][]string
}

// member holds folded names.
type member struct{ group, user string }

func (r *run) readDeclared(ctx context.Context) (declared, error) {
	d := declared{objects: map[string]client.ObjectKey{}, members: map[member]client.ObjectKey{}, names: map[kind][]string{}}
	for _, of := range r.kinds {
		err := r.eachObject(ctx, of, func(object corev1alpha1.Object) {
			if object.GetNamespace() == r.Namespace {
				d.names[of] = append(d.names[of], object.GetName())
			}
			if r.usesBackend(object) && r.mayOwn(object) {
				d.objects[of.key(nameInBackend(object))] = client.ObjectKeyFromObject(object)
			}
		})
		if err == nil && of == groupKind {
			err = r.eachObject(ctx, kind{GroupVersionKind: iamv1alpha1.GroupVersion.WithKind("Membership")}, func(object corev1alpha1.Object) {
				if m := object.(*iamv1alpha1.Membership); r.usesBackend(m) && m.Spec.Mode != corev1alpha1.ModeObserve {
					for _, group := range m.Status.Groups {
						d.members[member{iam.Fold(group), iam.Fold(m.Spec.User)}] = client.ObjectKeyFromObject(m)
					}
				}
			})
		}
		if err != nil {
			return d, err
		}
	}
	return d, nil
}

// eachObject visits the objects of a kind in every namespace, or else in the one that is to own the imports.
func (r *run) eachObject(ctx context.Context, of kind, visit func(corev1alpha1.Object)) error {
	empty, err := r.API.Scheme().New(of.GroupVersion().WithKind(of.Kind + "List"))
	if err != nil {
		return err
	}
	list := empty.(client.ObjectList)
	if err = r.API.List(ctx, list); apierrors.IsForbidden(err) {
		r.Progress(fmt.Sprintf("note: you may not list every %s, so one in another namespace that only observes is not noticed", of.Kind))
		err = r.API.List(ctx, list, client.InNamespace(r.Namespace))
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster has no CRD for %s; install it, or leave the kind out with --kinds", of.GroupKind())
	} else if err != nil {
		return fmt.Errorf("listing the objects of kind %s: %w", of.Kind, err)
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		visit(item.(corev1alpha1.Object))
		return nil
	})
}

// usesBackend goes by the spec of an object that the operator has yet to pin. One that it does not
// watch is another operator's, whose Backend may have the same name.
func (r *run) usesBackend(object corev1alpha1.Object) bool {
	pin, ref := object.SyncStatus().Backend, object.SyncSpec().BackendRef
	watched, excluded := r.Operator.WatchNamespaces, r.Operator.ExcludeNamespaces
	switch namespace := object.GetNamespace(); {
	case watched != nil && !slices.Contains(watched, namespace), slices.Contains(excluded, namespace):
		return false
	case pin == nil && ref == nil:
		return r.Backend == nil
	case pin == nil:
		pin = &corev1alpha1.BackendPin{Name: ref.Name, Scope: ref.Scope}
	}
	return pin.Scope == r.backend.Scope && (pin.Scope == corev1alpha1.ScopeFlags || pin.Name == r.backend.Key.Name) &&
		(pin.Scope != corev1alpha1.ScopeLocal || object.GetNamespace() == r.Namespace)
}

// mayOwn is false for another namespace's object that was refused, which must not keep a thing from being imported.
func (r *run) mayOwn(object corev1alpha1.Object) bool {
	ready := meta.FindStatusCondition(object.SyncStatus().Conditions, corev1alpha1.ConditionReady)
	return object.GetNamespace() == r.Namespace || ready == nil || ready.Reason != corev1alpha1.ReasonDenied && ready.Reason != corev1alpha1.ReasonConflict
}

func nameInBackend(object corev1alpha1.Object) (name string) {
	switch object := object.(type) {
	case *brokerv1alpha1.User:
		name = cmp.Or(object.Spec.Username, object.Status.Username)
	case *brokerv1alpha1.Vhost:
		name = string(object.Spec.Name)
	case *iamv1alpha1.Group:
		name = object.Spec.Name
	case *iamv1alpha1.IAMUser:
		name = object.Spec.Name
	case *iamv1alpha1.IAMRole:
		name = object.Spec.Name
	}
	return cmp.Or(name, object.GetNamespace()+"."+object.GetName())
}
