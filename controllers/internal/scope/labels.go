package scope

import (
	"context"
	"errors"
	"fmt"
	"maps"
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

// labelWatch is the watch on namespaces, which starts only when labels are first asked for.
type labelWatch struct {
	lifetime context.Context //nolint:containedctx // the watch outlives the call that starts it
	changed  []func(namespace string)

	mu        sync.Mutex
	reader    client.Reader
	refusal   error
	refusedAt time.Time
}

// OnLabelChange registers a function to call when a namespace's labels change. It is called before Start.
func (s *Scope) OnLabelChange(changed func(namespace string)) {
	s.labels.changed = append(s.labels.changed, changed)
}

// Labels returns a namespace's labels, or nil if it has not been seen yet.
func (s *Scope) Labels(ctx context.Context, namespace string) (map[string]string, error) {
	reader, err := s.labelReader(ctx)
	if err != nil {
		return nil, err
	}
	if c, cached := reader.(cache.Cache); cached && !c.WaitForCacheSync(ctx) {
		return nil, failure.New(corev1alpha1.ReasonKubernetesUnavailable, "listing namespaces: %w", ctx.Err())
	}
	object := namespaceMetadata()
	err = reader.Get(ctx, client.ObjectKey{Name: namespace}, object)
	return object.Labels, client.IgnoreNotFound(err)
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
	if after == nil || before != nil && maps.Equal(before.GetLabels(), after.GetLabels()) {
		return
	}
	for _, changed := range w.changed {
		changed(after.GetName())
	}
}

func namespaceMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	return object
}
