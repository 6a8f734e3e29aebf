package survey

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/dropin"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

const pageSize = 500

// object is one that was listed.
type object struct {
	key  audit.Object
	kind Kind
	// view is stored as Credkeel's own kind, where that bears on a broker or an account.
	stored, view client.Object
}

// listObjects also lists outside the operator's scope, where it may: an object there still explains its things.
func (s *Survey) listObjects(ctx context.Context, kinds []Kind) (objects []object) {
	for _, kind := range kinds {
		empty := func() (runtime.Object, error) {
			return s.Env.API.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		}
		s.inventory.Listed[kind.Kind] = s.list(ctx, kind, empty, func(stored client.Object) {
			key := audit.Object{Kind: kind.Kind, Namespace: stored.GetNamespace(), Name: stored.GetName()}
			objects = append(objects, object{key: key, kind: kind, stored: stored, view: s.viewOf(stored)})
		})
	}
	return objects
}

// listSecrets reads their metadata alone. Those outside the operator's scope may be another installation's,
// so they date a password there and are not judged themselves.
func (s *Survey) listSecrets(ctx context.Context) {
	kind := Kind{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, Served: true}
	s.inventory.Listed[kind.Kind] = s.list(ctx, kind, metadataList, func(found client.Object) {
		secret := found.(*metav1.PartialObjectMetadata).ObjectMeta
		if secret.ManagedFields = nil; audit.Written(secret) {
			s.inventory.Secrets = append(s.inventory.Secrets, audit.WrittenSecret{ObjectMeta: secret, Served: s.serves(secret.Namespace)})
		}
	})
}

func metadataList() (runtime.Object, error) { return &metav1.PartialObjectMetadataList{}, nil }

func (s *Survey) serves(namespace string) bool {
	return s.Env.Scope.Contains(namespace) || namespace == s.Env.Scope.OperatorNamespace()
}

// list visits the objects of a kind in all namespaces, or else in those of the operator's that it may.
// Any that the operator serves and this caller cannot list are a gap.
func (s *Survey) list(ctx context.Context, kind Kind, empty func() (runtime.Object, error), visit func(client.Object)) (covered audit.Coverage) {
	s.Progress("listing the kind " + kind.Kind)
	err := s.listIn(ctx, kind, "", empty, visit)
	if err == nil || meta.IsNoMatchError(err) {
		return audit.Coverage{All: true}
	} else if !apierrors.IsForbidden(err) {
		s.gap(kind.Kind, "listing this kind: %v", err)
		return covered
	}

	var refused []string
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append([]string{s.Env.Scope.OperatorNamespace()}, s.Watched...)))) {
		switch err := s.listIn(ctx, kind, namespace, empty, visit); {
		case err == nil:
			covered.Namespaces = append(covered.Namespaces, namespace)
		case !apierrors.IsForbidden(err):
			s.gap(kind.Kind, "listing this kind in namespace %s: %v", namespace, err)
		case s.Env.Scope.Contains(namespace):
			refused = append(refused, namespace)
		}
	}
	switch {
	case !kind.Served:
	case s.Watched == nil:
		s.gap(kind.Kind, "you may not list this kind in all namespaces")
	case len(refused) > 0:
		s.gap(kind.Kind, "you may not list this kind in namespace %s", text.Sample(refused, ", "))
	}
	return covered
}

func (s *Survey) listIn(ctx context.Context, kind Kind, namespace string, empty func() (runtime.Object, error), visit func(client.Object)) error {
	for next := ""; ; {
		made, err := empty()
		if err != nil {
			return err
		}
		page := made.(client.ObjectList)
		page.GetObjectKind().SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := s.Env.API.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			item.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
			visit(item.(client.Object))
			return nil
		})
		if next = page.GetContinue(); next == "" || err != nil {
			return err
		}
	}
}

func (s *Survey) viewOf(stored client.Object) client.Object {
	switch stored.(type) {
	case *rabbitmq.User:
		return dropin.User().View(stored)
	case *ack.Group:
		return dropin.Group(s.Env).View(stored)
	default:
		return stored
	}
}

func declaredBy(view client.Object) audit.Declared {
	orDefault := func(name string) []string { return []string{cmp.Or(name, view.GetNamespace()+"."+view.GetName())} }
	switch o := view.(type) {
	case *brokerv1alpha1.User:
		// A Secret may give the name in place of the spec.
		declared := audit.Declared{Imports: o.Spec.ImportCredentialsSecret != nil}
		if o.Spec.Username != "" {
			declared.Names = []string{o.Spec.Username}
		}
		return declared
	case *brokerv1alpha1.Vhost:
		return audit.Declared{Names: orDefault(string(o.Spec.Name))}
	case *iamv1alpha1.Group:
		return audit.Declared{Names: orDefault(o.Spec.Name), Members: o.Spec.Users}
	case *iamv1alpha1.Membership:
		return audit.Declared{Names: append([]string{}, o.Spec.Groups...), Members: []string{o.Spec.User}}
	case principal.Object:
		return audit.Declared{Names: []string{principal.NameOf(o)}}
	case *secretsv1alpha1.SecretPush:
		return audit.Declared{Names: []string{o.Spec.Path}}
	default:
		return audit.Declared{}
	}
}

// backendKind is the kind Backend, as far as its listing is needed.
func (s *Survey) backendKind() Kind {
	return Kind{GroupVersionKind: corev1alpha1.GroupVersion.WithKind("Backend"), Served: s.Local && len(s.Only) == 0}
}
