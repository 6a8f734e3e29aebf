package scope

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch,roleName=namespace-selector

// ErrNoLabels means that this install cannot see the labels of namespaces.
var ErrNoLabels = errors.New("namespaceSelector cannot be used")

// labelWatch is the watch on namespaces, which starts only when they or their labels are first asked for.
type labelWatch struct {
	lifetime context.Context //nolint:containedctx // the watch outlives the call that starts it
	changed  []func(namespace string)
	// listeners are told of all that changed is, and of namespaces that end or become readable.
	listeners []func(namespace string)

	mu        sync.Mutex
	store     *store
	refusal   error
	refusedAt time.Time
}

// OnLabelChange registers a function to call when a namespace's labels change. It is called before Start.
func (s *Scope) OnLabelChange(changed func(namespace string)) {
	s.labels.changed = append(s.labels.changed, changed)
}

// OnNamespaceChange registers a function to call when what List or Readable says of a namespace
// may have changed. It is called before Start.
func (s *Scope) OnNamespaceChange(changed func(namespace string)) {
	s.labels.listeners = append(s.labels.listeners, changed)
}

// Labels returns a namespace's labels, or nil if it has not been seen yet.
func (s *Scope) Labels(ctx context.Context, namespace string) (map[string]string, error) {
	if s.ClusterWide() && s.isSnapshot() {
		object := namespaceMetadata()
		err := s.api.Get(ctx, client.ObjectKey{Name: namespace}, object)
		return object.Labels, client.IgnoreNotFound(err)
	}
	namespaces, err := s.namespaceStore()
	if err != nil {
		return nil, err
	}
	if object := objectOf(namespaces.get(client.ObjectKey{Name: namespace})); object != nil {
		return maps.Clone(object.GetLabels()), nil
	}
	return nil, nil
}

// Namespace is one of the namespaces that the operator serves.
type Namespace struct {
	Name        string
	Labels      map[string]string
	Terminating bool
}

// List returns all the namespaces that the operator serves, or an error and never a part of them.
// Those of --watch-namespaces are known by name alone, and may not exist.
func (s *Scope) List(ctx context.Context) (served []Namespace, err error) {
	if !s.ClusterWide() {
		for _, name := range s.watched {
			served = append(served, Namespace{Name: name})
		}
		return served, nil
	}
	all, err := s.allNamespaces(ctx)
	for _, item := range all {
		if object := objectOf(item); s.Contains(object.GetName()) {
			served = append(served, Namespace{Name: object.GetName(), Labels: object.GetLabels(), Terminating: object.GetDeletionTimestamp() != nil})
		}
	}
	return served, err
}

func (s *Scope) allNamespaces(ctx context.Context) (all []cached, err error) {
	if !s.isSnapshot() {
		namespaces, err := s.namespaceStore()
		if err != nil {
			return nil, err
		}
		return namespaces.all(), nil
	}
	listed, err := s.list(ctx, s.labels.watch(), "")
	for _, object := range listed {
		all = append(all, object.(client.Object))
	}
	return all, err
}

// ReadableZones returns what to list in order to see every readable tenant: their namespaces, or
// in a cluster-wide install "", which takes in the excluded ones too.
func (s *Scope) ReadableZones() []string {
	if s.ClusterWide() {
		return []string{""}
	}
	return slices.DeleteFunc(slices.Clone(s.watched), func(namespace string) bool { return !s.Readable(namespace) })
}

// namespaceStore starts the watch on namespaces if need be.
func (s *Scope) namespaceStore() (*store, error) {
	if !s.ClusterWide() {
		return nil, fmt.Errorf("%w with --watch-namespaces; list the namespaces in the grant", ErrNoLabels)
	}
	w := &s.labels
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.store != nil {
		return w.store, nil
	}
	if w.refusal != nil && time.Since(w.refusedAt) < retryInterval {
		return nil, w.refusal
	}
	f, err := s.openFeed(w.lifetime, []watch{w.watch()}, "")
	if apierrors.IsForbidden(err) {
		w.refusal, w.refusedAt = fmt.Errorf("%w until the operator may list and watch namespaces", ErrNoLabels), time.Now()
		return nil, w.refusal
	} else if err != nil {
		return nil, failure.New(corev1alpha1.ReasonKubernetesUnavailable, "listing namespaces: %w", err)
	}
	w.store = f.store
	go func() {
		for _, namespace := range f.store.all() {
			w.handle(nil, objectOf(namespace))
		}
		f.run()
	}()
	return w.store, nil
}

func (w *labelWatch) watch() watch {
	object := namespaceMetadata()
	return watch{object: object, kind: object.GroupVersionKind(), handler: w.handle}
}

func (w *labelWatch) handle(before, after client.Object) {
	name := Either(before, after).GetName()
	relabelled := after != nil && (before == nil || !maps.Equal(before.GetLabels(), after.GetLabels()))
	if relabelled {
		for _, changed := range w.changed {
			changed(name)
		}
	}
	if relabelled || after == nil || after.GetDeletionTimestamp() != nil && before.GetDeletionTimestamp() == nil {
		w.announce(name)
	}
}

func (w *labelWatch) announce(namespace string) {
	for _, listener := range w.listeners {
		listener(namespace)
	}
}

func namespaceMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	return object
}
