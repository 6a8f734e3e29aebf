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
	"sigs.k8s.io/controller-runtime/pkg/cache"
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
	reader    client.Reader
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
	reader, err := s.syncedLabelReader(ctx)
	if err != nil {
		return nil, err
	}
	object := namespaceMetadata()
	err = reader.Get(ctx, client.ObjectKey{Name: namespace}, object)
	return object.Labels, client.IgnoreNotFound(err)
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
	reader, err := s.syncedLabelReader(ctx)
	if err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	if err := reader.List(ctx, list); err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	for _, item := range list.Items {
		if s.Contains(item.Name) {
			served = append(served, Namespace{Name: item.Name, Labels: item.Labels, Terminating: item.DeletionTimestamp != nil})
		}
	}
	return served, nil
}

// ReadableZones returns what to list in order to see every readable tenant: their namespaces, or
// in a cluster-wide install "", which takes in the excluded ones too.
func (s *Scope) ReadableZones() []string {
	if s.ClusterWide() {
		return []string{""}
	}
	return slices.DeleteFunc(slices.Clone(s.watched), func(namespace string) bool { return !s.Readable(namespace) })
}

func (s *Scope) syncedLabelReader(ctx context.Context) (client.Reader, error) {
	reader, err := s.labelReader(ctx)
	if c, cached := reader.(cache.Cache); cached && !c.WaitForCacheSync(ctx) {
		return nil, failure.New(corev1alpha1.ReasonKubernetesUnavailable, "listing namespaces: %w", ctx.Err())
	}
	return reader, err
}

func (s *Scope) labelReader(ctx context.Context) (client.Reader, error) {
	if !s.ClusterWide() {
		return nil, fmt.Errorf("%w with --watch-namespaces; list the namespaces in the grant", ErrNoLabels)
	}
	w := &s.labels
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reader != nil {
		return w.reader, nil
	}
	if w.refusal != nil && time.Since(w.refusedAt) < retryInterval {
		return nil, w.refusal
	}
	if err := s.mayList(ctx, namespaceMetadata().GroupVersionKind(), ""); apierrors.IsForbidden(err) {
		w.refusal, w.refusedAt = fmt.Errorf("%w until the operator may list and watch namespaces", ErrNoLabels), time.Now()
		return nil, w.refusal
	} else if err != nil {
		return nil, err
	}

	c, err := cache.New(s.config, s.options)
	if err != nil {
		return nil, err
	}
	informer, err := c.GetInformer(ctx, namespaceMetadata())
	if err != nil {
		return nil, err
	}
	if _, err := informer.AddEventHandler(Handler(w.handle).forInformer()); err != nil {
		return nil, err
	}
	go func() {
		if err := c.Start(w.lifetime); err != nil {
			s.log.Error(err, "Watch on namespaces stopped")
		}
	}()
	w.reader = c
	return c, nil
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
