package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/fielddiff"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Effect is what a changed Backend or Namespace does to one live object.
type Effect struct {
	ObjectName
	// Effect is one of denies, allows, moves, revokes and spares.
	Effect  string `json:"effect"`
	Message string `json:"message"`
}

// causes holds the outcomes of the Backends and Namespaces that change. The key of a Namespace has only a name.
type causes map[client.ObjectKey]*Outcome

// relabelling returns the labels that applying a Namespace would change. It must come before load.
func (s *session) relabelling(ctx context.Context, given *corev1.Namespace) ([]string, error) {
	var before, after metav1.PartialObjectMetadata
	before.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	after.TypeMeta = before.TypeMeta
	key := client.ObjectKeyFromObject(given)
	// Where a grant goes by labels that may not be read, each object says so.
	if err := s.api.Get(ctx, key, &before); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.api.Assume(given)
	if err := s.api.Get(ctx, key, &after); err != nil {
		return nil, err
	}
	return fielddiff.Between("metadata.labels", before.Labels, after.Labels)
}

// bystanders returns the live objects that stay, each as the input has it if it does.
func (s *session) bystanders(ctx context.Context, options *Options, changed causes, given, pruned []client.Object) []client.Object {
	var namespaces []string
	for key := range changed {
		if key.Namespace == options.Namespace {
			namespaces = nil
			break
		}
		namespaces = append(namespaces, cmp.Or(key.Namespace, key.Name))
	}
	live, err := s.live(ctx, options, namespaces)
	if err != nil {
		for _, outcome := range changed {
			outcome.unsure("some live objects", err)
		}
	}
	replaced := map[ObjectName]client.Object{}
	for _, object := range slices.Concat(given, pruned) {
		if object != nil {
			replaced[nameOf(object)] = object
		}
	}
	for i, object := range live {
		live[i] = cmp.Or(replaced[nameOf(object)], object)
	}
	return slices.DeleteFunc(live, func(object client.Object) bool {
		return kindOf(object) == "Backend" || object.GetDeletionTimestamp() != nil
	})
}

// noteEffects judges objects with the Backends and labels as they are and as they would be, and tells each cause what it changes.
func (s *session) noteEffects(ctx context.Context, before *session, objects []client.Object, changed causes, unnamed error) {
	standings := make([][2]loop.Standing, len(objects))
	s.sideBySide(len(objects), func(i int) {
		if l, err := s.loopFor(objects[i]); err == nil {
			standings[i] = [2]loop.Standing{before.loopOf(objects[i]).Judge(ctx, objects[i]), l.Judge(ctx, objects[i])}
		}
		// Without the cluster's name, nothing in the backend is known to be the object's.
		if is := &standings[i][1]; needsClusterName(objects[i]) && is.Refusal != nil {
			is.Err = cmp.Or(is.Err, unnamed)
		}
	})
	for i, object := range objects {
		was, is := standings[i][0], standings[i][1]
		cause := changed.of(object, was, is)
		if cause == nil {
			continue
		}
		if err := cmp.Or(is.Err, was.Err); err != nil {
			cause.unsure(nameOf(object).String(), err)
		}
		for _, effect := range effectsOf(was, is) {
			effect.ObjectName = nameOf(object)
			if cause.Affects = append(cause.Affects, effect); effect.Effect == "revokes" {
				cause.removals = append(cause.removals, is.Revocation.Removals...)
			}
		}
	}
}

// of returns the change that bears on an object, or nil. A Backend goes before the Namespace.
func (c causes) of(object client.Object, was, is loop.Standing) *Outcome {
	for _, standing := range []loop.Standing{is, was} {
		if standing.Backend != nil && c[*standing.Backend] != nil {
			return c[*standing.Backend]
		}
		if standing.Revocation != nil && c[standing.Revocation.Backend] != nil {
			return c[standing.Revocation.Backend]
		}
	}
	if outcome := c[client.ObjectKey{Name: object.GetNamespace()}]; outcome != nil || (was.Backend == nil) == (is.Backend == nil) {
		return outcome
	}
	// Another Backend has come to claim the same default, or has ceased to.
	var first *Outcome
	for key, outcome := range c {
		if key.Namespace != "" && (first == nil || outcome.Object.String() < first.Object.String()) {
			first = outcome
		}
	}
	return first
}

func effectsOf(was, is loop.Standing) (effects []Effect) {
	add := func(effect, message string) { effects = append(effects, Effect{Effect: effect, Message: message}) }
	switch known := was.Err == nil && is.Err == nil; {
	case was.Refusal == nil && is.Refusal != nil:
		add("denies", is.Refusal.Error())
	case was.Refusal != nil && is.Refusal == nil && is.Err == nil:
		add("allows", "a grant now covers it")
	case known && was.Backend != nil && is.Backend != nil && !ptr.Equal(was.Backend, is.Backend):
		add("moves", fmt.Sprintf("it now uses Backend %s", is.Backend))
	}
	switch {
	case is.Revocation != nil && (was.Revocation == nil || was.Revocation.String() != is.Revocation.String()):
		add("revokes", is.Revocation.String())
	case is.Revocation == nil && was.Revocation != nil && is.Err == nil:
		add("spares", "its access is no longer to be revoked")
	}
	return effects
}

// unsure warns that some effects may be missing.
func (o *Outcome) unsure(of string, err error) {
	o.Warnings = append(o.Warnings, Warning{Reason: "EffectUnknown", Message: text.Line(fmt.Sprintf("what this does to %s is not known: %v", of, err), 500)})
}
