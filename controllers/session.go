package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/readonly"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// session is the operator's parts, put together around a client that cannot write and never started.
type session struct {
	loop.Env
	api   *readonly.Client
	loops []loop.Previewer
}

// newSession reads nothing yet. With a nil config the cluster is empty.
func newSession(config *rest.Config, options *Options) (*session, error) {
	namespaces, hosts, err := options.parse()
	if err != nil {
		return nil, err
	}
	scheme, err := NewScheme()
	if err != nil {
		return nil, err
	}
	s := &session{}
	if s.api, err = readonly.New(config, scheme); err != nil {
		return nil, err
	}
	options.Log = logr.Discard()
	s.Env = loop.Env{
		API:     readonly.Discarding{Client: s.api},
		Scope:   scope.NewSnapshot(s.api, namespaces, options.Namespace),
		Metrics: metrics.New(prometheus.NewRegistry()),
		Run: func(runnable manager.Runnable) error {
			if l, ok := runnable.(loop.Previewer); ok {
				s.loops = append(s.loops, l)
			}
			return nil
		},
	}
	return s, completeEnv(&s.Env, config, options, hosts, nil)
}

// decode returns the objects in their types, with nil and a failed outcome for one that does not fit.
func (s *session) decode(objects []*unstructured.Unstructured) ([]client.Object, []Outcome) {
	typed, outcomes := make([]client.Object, len(objects)), make([]Outcome, len(objects))
	for i, object := range objects {
		into, err := s.api.Scheme().New(object.GroupVersionKind())
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
		}
		if err != nil {
			outcomes[i].fail(failure.New(corev1alpha1.ReasonInvalidSpec, "the object cannot be read: %w", err))
			continue
		}
		typed[i] = into.(client.Object)
	}
	return typed, outcomes
}

// load sets up the reconcilers that the objects need, and reads the cluster with the objects in it.
// Bystanders get their reconcilers too, but their namespaces need not be readable in full.
func (s *session) load(ctx context.Context, options Options, objects []client.Object, bystanders ...client.Object) error {
	objects = slices.DeleteFunc(slices.Clone(objects), func(object client.Object) bool { return object == nil })
	served := slices.Concat(objects, bystanders)
	options.Kinds = slices.DeleteFunc(slices.Clone(options.Kinds), func(kind corev1alpha1.Kind) bool {
		return !slices.ContainsFunc(served, func(object client.Object) bool { return rowOf(object).Reconciler == kind })
	})
	if err := setup(&s.Env, &options); err != nil {
		return err
	}
	for _, object := range objects {
		s.api.Assume(object)
	}
	// Only the namespaces of Credkeel's own objects are read.
	return s.Scope.Load(ctx, slices.DeleteFunc(objects, func(object client.Object) bool {
		return object.GetObjectKind().GroupVersionKind().Group == ""
	}))
}

// loopOf returns the loop for an object's kind, or nil.
func (s *session) loopOf(object client.Object) loop.Previewer {
	if i := slices.IndexFunc(s.loops, func(l loop.Previewer) bool { return l.Serves(object) }); i >= 0 {
		return s.loops[i]
	}
	return nil
}

// loopFor returns the loop that would sync an object.
func (s *session) loopFor(object client.Object) (loop.Previewer, error) {
	switch l := s.loopOf(object); {
	case l == nil:
		return nil, failure.New(corev1alpha1.ReasonDenied, "the operator does not serve this kind; check its --controllers and --drop-in for %s", strings.ToLower(string(rowOf(object).Reconciler)))
	case !l.Watches(object.GetNamespace()):
		return nil, failure.New(corev1alpha1.ReasonDenied, "the operator does not watch namespace %s (it watches %s)", object.GetNamespace(), s.Scope)
	case object.GetDeletionTimestamp() != nil:
		return nil, failure.New(corev1alpha1.ReasonConflict, "the object is being deleted; wait until it is gone")
	default:
		return l, nil
	}
}

// sideBySide does n pieces of work, as many at a time as the operator would.
func (s *session) sideBySide(n int, work func(i int)) {
	var workers errgroup.Group
	workers.SetLimit(s.Concurrency)
	for i := range n {
		workers.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = workers.Wait() // No piece fails.
}

func kindOf(object client.Object) string {
	if object == nil {
		return ""
	}
	return object.GetObjectKind().GroupVersionKind().Kind
}

// claims records which object is the first to claim each thing.
type claims map[loop.Claim]client.Object

// take fails if an earlier object has claimed one of the things.
func (c claims) take(object client.Object, things []loop.Claim) error {
	for _, claim := range things {
		if first, taken := c[claim]; taken {
			return failure.New(corev1alpha1.ReasonConflict, "%s is also claimed by %s, and only one can own it; rename one",
				claim.Thing, fmt.Sprint(kindOf(first), " ", client.ObjectKeyFromObject(first)))
		}
	}
	for _, claim := range things {
		c[claim] = object
	}
	return nil
}
