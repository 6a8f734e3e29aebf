package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/cluster"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/fielddiff"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// PlanOptions configures Plan.
type PlanOptions struct {
	// Options are those that the operator runs with.
	Options
	// TrustBackends lets a Backend among the objects bring an address or login that is not in the
	// cluster yet. Whoever wrote it then chooses where the credentials that it names are sent.
	TrustBackends bool
	// Prune, if set, also plans the deletion of live objects that are not among those given.
	Prune *Pruning
}

// Plan works out what the operator would change if the objects were stored, with the reconcilers'
// own diff. It logs in to backends and reads them, and writes nothing there or to the cluster.
// The objects are as for Review, with the status and UID of those that they replace. There is one
// outcome for each, followed by one for each object that is pruned.
func Plan(ctx context.Context, config *rest.Config, options PlanOptions, objects []*unstructured.Unstructured) ([]Outcome, error) {
	s, err := newSession(config, &options.Options)
	if err != nil {
		return nil, err
	}
	defer s.Backends.Close()
	typed, outcomes := s.decode(objects)
	pruned, err := s.pruned(ctx, options, objects)
	if err != nil {
		return nil, err
	}
	outcomes = append(outcomes, make([]Outcome, len(pruned))...)
	changed, err := s.changes(ctx, options, typed, pruned, outcomes)
	if err != nil {
		return nil, err
	}
	var bystanders []client.Object
	if len(changed) > 0 {
		bystanders = s.bystanders(ctx, &options.Options, changed, typed, pruned)
	}

	var unnamed error
	if options.ClusterName == "" && slices.ContainsFunc(slices.Concat(typed, pruned, bystanders), needsClusterName) {
		options.ClusterName, unnamed = cluster.Kept(ctx, s.api, options.Namespace)
	}
	for i, object := range typed {
		if needsClusterName(object) {
			outcomes[i].fail(unnamed)
		}
		if outcomes[i].Err != nil {
			typed[i] = nil
		}
	}
	var before *session
	if len(changed) > 0 {
		if before, err = newSession(config, &options.Options); err != nil {
			return nil, err
		}
		defer before.Backends.Close()
		if err := before.load(ctx, options.Options, slices.DeleteFunc(slices.Concat(typed, pruned), decidesAccess), bystanders...); err != nil {
			return nil, err
		}
	}
	if err := s.load(ctx, options.Options, slices.Concat(typed, slices.DeleteFunc(slices.Clone(pruned), decidesAccess)), bystanders...); err != nil {
		return nil, err
	}

	taken := claims{}
	for _, kind := range table {
		for pending := slices.Clone(typed); pending != nil; {
			pending = s.planRound(ctx, kind.Kind, pending, taken, outcomes)
		}
	}
	for i, object := range typed {
		if given, ok := object.(*corev1alpha1.Backend); ok {
			s.reviewBackend(ctx, given, &outcomes[i])
		}
	}
	s.planDeletions(ctx, before, pruned, unnamed, outcomes[len(typed):])
	s.noteEffects(ctx, before, bystanders, changed, unnamed)
	for i, object := range typed {
		if kindOf(object) == "Namespace" && len(outcomes[i].Affects)+len(outcomes[i].Warnings) > 0 {
			outcomes[i].Mode, outcomes[i].Changes = corev1alpha1.ModeEnforce, []string{"change the Namespace's labels"}
		}
	}
	noteHeldRemovals(ctx, outcomes)
	return named(outcomes, objects), ctx.Err()
}

func needsClusterName(object client.Object) bool { return rowOf(object).needsClusterName }

func decidesAccess(object client.Object) bool {
	return kindOf(object) == "Backend" || kindOf(object) == "Namespace"
}

// changes fills in the outcomes of the Backends and Namespaces, and returns those of the ones that change.
func (s *session) changes(ctx context.Context, options PlanOptions, given, pruned []client.Object, outcomes []Outcome) (_ causes, err error) {
	changed := causes{}
	for i, object := range slices.Concat(given, pruned) {
		outcome := &outcomes[i]
		switch object := object.(type) {
		case *corev1.Namespace:
			if outcome.Fields, err = s.relabelling(ctx, object); err != nil {
				return nil, fmt.Errorf("reading Namespace %s: %w", object.Name, err)
			}
		case *corev1alpha1.Backend:
			if i < len(given) {
				*outcome = s.planBackend(ctx, object, options.TrustBackends)
			} else {
				outcome.Mode = corev1alpha1.ModeEnforce
				s.api.Hide(object)
			}
		default:
			continue
		}
		if outcome.Object = nameOf(object); outcome.Err == nil && (i >= len(given) || len(outcome.Changes)+len(outcome.Fields) > 0) {
			changed[client.ObjectKeyFromObject(object)] = outcome
		}
	}
	return changed, nil
}

func (s *session) planBackend(ctx context.Context, given *corev1alpha1.Backend, trusted bool) (outcome Outcome) {
	outcome.Mode = corev1alpha1.ModeEnforce
	var live corev1alpha1.Backend
	err := s.api.Get(ctx, client.ObjectKeyFromObject(given), &live)
	isNew := apierrors.IsNotFound(err)
	if err == nil {
		outcome.Fields, err = fielddiff.Between("spec", live.Spec, given.Spec)
	}
	switch {
	case err != nil && !isNew:
		outcome.fail(err)
	case !trusted && !backend.SameConnection(live.Spec, given.Spec):
		news := "it would replace a Backend of this name that has another address or login"
		if isNew {
			news = "it is not in the cluster yet"
		}
		outcome.fail(failure.New(corev1alpha1.ReasonDenied,
			"%s, so it is left out of the plan; apply it first, or set --trust-backends to send credentials where it says", news))
	case isNew:
		outcome.Changes = []string{"create the Backend; objects outside the input may come to use it"}
	default:
		if len(outcome.Fields) > 0 {
			outcome.Changes = []string{"update the Backend; objects outside the input may be affected too"}
		}
		const releaseAt = corev1alpha1.ReleaseAtAnnotation
		if release := given.Annotations[releaseAt]; live.Spec.RemovalLimit != nil && release != "" && release != live.Annotations[releaseAt] {
			outcome.Changes = append(outcome.Changes, "release the removals that its removalLimit holds by then")
		}
	}
	return outcome
}

// planRound fills in the outcomes of the objects of one kind. If one of them is going to offer a Secret,
// it returns those that lacked something and may find it now, each in its place. Otherwise it returns nil.
func (s *session) planRound(ctx context.Context, kind string, objects []client.Object, taken claims, outcomes []Outcome) []client.Object {
	lacking, offers := make([]client.Object, len(objects)), false
	for i, preview := range s.planKind(ctx, kind, objects, taken) {
		if kindOf(objects[i]) != kind {
			continue
		}
		if outcomes[i] = s.expect(objects[i], preview, taken); outcomes[i].Reason == corev1alpha1.ReasonNotFound && len(preview.Changes) == 0 {
			lacking[i] = objects[i]
		}
		offers = offers || slices.ContainsFunc(preview.Changes, func(step *loop.Step) bool {
			return step.Secret != nil && step.Secret.Annotations[secretsv1alpha1.ReadableByAnnotation] != ""
		})
	}
	if !offers {
		return nil
	}
	return lacking
}

// planKind plans the objects of one kind side by side.
func (s *session) planKind(ctx context.Context, kind string, objects []client.Object, taken claims) []loop.Preview {
	previews := make([]loop.Preview, len(objects))
	s.sideBySide(len(objects), func(i int) {
		if kindOf(objects[i]) != kind {
			return
		}
		l, err := s.loopFor(objects[i])
		if previews[i].Err = err; err == nil {
			previews[i] = l.Plan(ctx, objects[i], func(claim loop.Claim) bool { return taken[claim] != nil })
		}
	})
	return previews
}

// expect turns a preview into an outcome, and lets later objects count on what it makes.
func (s *session) expect(object client.Object, preview loop.Preview, taken claims) Outcome {
	outcome := outcomeOf(preview)
	enforced := preview.Mode == corev1alpha1.ModeEnforce
	var conflict error
	if enforced && (preview.Err == nil || len(preview.Changes) > 0) {
		conflict = taken.take(object, preview.Claims)
	}
	if outcome.fail(cmp.Or(conflict, preview.Err)); conflict != nil {
		return outcome
	}
	for _, change := range preview.Changes {
		outcome.Changes = append(outcome.Changes, change.Text)
		if enforced && change.Secret != nil {
			s.api.Assume(change.Secret)
		}
	}
	return outcome
}

// Health is how one Backend answered.
type Health struct {
	// Backend names it as messages do. Key has no namespace for a backend given by flags.
	Backend string
	Key     client.ObjectKey
	// Message describes a Backend for which Err is nil.
	Message string
	Err     error
}

// Diagnose runs the operator's health check on the backends given by flags, the shared Backends
// and the local ones that can be listed. It writes nothing.
func Diagnose(ctx context.Context, config *rest.Config, options Options) ([]Health, error) {
	s, err := newSession(config, &options)
	if err != nil {
		return nil, err
	}
	defer s.Backends.Close()
	if err := s.load(ctx, options, nil); err != nil {
		return nil, err
	}
	probes := s.Backends.Probes()
	health := make([]Health, len(probes))
	s.sideBySide(len(probes), func(i int) {
		health[i] = Health{Backend: probes[i].Name, Key: probes[i].Key}
		health[i].Message, health[i].Err = probes[i].Run(ctx)
	})
	return health, ctx.Err()
}
