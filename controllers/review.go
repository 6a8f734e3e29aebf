package controllers

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// Outcome is what the operator would make of one object. It holds no secret value.
type Outcome struct {
	Object ObjectName
	// Backend names the Backend as messages do. It is empty if none was found.
	Backend string
	// Mode is the stricter of the object's and its Backend's.
	Mode corev1alpha1.Mode
	// Changes are the writes that mode Enforce makes, in order.
	Changes []string
	// Warnings are about what works as it is written, but hardly as it was meant.
	Warnings []Warning
	// Err is what the object would report, under Reason, after any Changes.
	Err    error
	Reason string
	// Doubt names what was not known, if Err may be wrong for the lack of it.
	Doubt string

	// Notes say why the changes are as they are, or what would hold them up.
	Notes []string
	// Leaves names what a deletion leaves behind.
	Leaves []string
	// Fields are the changed fields of a Backend or labels of a Namespace, and Affects what they do to live objects.
	Fields  []string
	Affects []Effect

	removals []loop.Removal
}

// Warning is what a warning event would say of an object that is Ready nonetheless.
type Warning struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// outcomeOf has no changes and no error yet.
func outcomeOf(preview loop.Preview) Outcome {
	outcome := Outcome{Backend: preview.Backend, Mode: preview.Mode, Notes: preview.Notes, Leaves: preview.Leaves, removals: preview.Removals}
	for _, warning := range preview.Warnings {
		outcome.Warnings = append(outcome.Warnings, Warning(warning))
	}
	return outcome
}

// named tells each of the first outcomes which object it is of.
func named(outcomes []Outcome, objects []*unstructured.Unstructured) []Outcome {
	for i, object := range objects {
		outcomes[i].Object = nameOf(object)
	}
	return outcomes
}

// reviewBackend adds what the Backend's own status would say, as far as that shows without a request.
func (s *session) reviewBackend(ctx context.Context, given *corev1alpha1.Backend, outcome *Outcome) {
	outcome.fail(s.Backends.Review(ctx, client.ObjectKeyFromObject(given)))
	for _, message := range grant.Warnings(&given.Spec, given.Namespace != s.Scope.OperatorNamespace()) {
		outcome.Warnings = append(outcome.Warnings, Warning{Reason: grant.ReasonIneffective, Message: message})
	}
}

func (o *Outcome) fail(err error) {
	if err != nil {
		o.Err, o.Reason = err, failure.Reason(err)
	}
}

// Review judges objects as far as that takes no cluster and no backend: their specs, what they
// claim, and the grants of the Backends among them. The objects carry their schema's defaults,
// and may include Secrets and Namespaces. There is one outcome for each.
func Review(ctx context.Context, options Options, objects []*unstructured.Unstructured) ([]Outcome, error) {
	s, err := newSession(nil, &options)
	if err != nil {
		return nil, err
	}
	typed, outcomes := s.decode(objects)
	if err := s.load(ctx, options, typed); err != nil {
		return nil, err
	}
	taken, standIns := claims{}, map[client.ObjectKey]bool{}
	for i, object := range typed {
		outcome := &outcomes[i]
		if given, ok := object.(*corev1alpha1.Backend); ok {
			s.reviewBackend(ctx, given, outcome)
		}
		if rowOf(object).Reconciler == "" {
			continue
		}
		l, err := s.loopFor(object)
		if outcome.fail(err); err != nil {
			continue
		}
		// The ARNs that these stand for are known only in a cluster.
		if group, ok := object.(*ack.Group); ok {
			group.Spec.PolicyRefs = nil
		}
		doubt := s.standInForImport(ctx, object, standIns)
		preview := l.Review(ctx, object)
		*outcome = outcomeOf(preview)
		outcome.fail(cmp.Or(preview.Err, taken.take(object, preview.Claims)))

		if preview.ByLabel && s.api.Get(ctx, client.ObjectKey{Name: object.GetNamespace()}, &metav1.PartialObjectMetadata{}) != nil {
			doubt = fmt.Sprintf("the Backend also grants by label, and Namespace %s is not in the input", object.GetNamespace())
		}
		if outcome.Reason == corev1alpha1.ReasonDenied && outcome.Backend != "" {
			outcome.Doubt = doubt
		}
	}
	return named(outcomes, objects), nil
}

// standInForImport makes up the Secret that a User imports, unless it was given, so that the rest
// of the User can be judged. It says so if the username is then a guess.
func (s *session) standInForImport(ctx context.Context, object client.Object, standIns map[client.ObjectKey]bool) (doubt string) {
	var spec brokerv1alpha1.UserSpec
	switch user := object.(type) {
	case *brokerv1alpha1.User:
		spec = user.Spec
	case *rabbitmq.User:
		spec = user.Convert()
	}
	if spec.ImportCredentialsSecret == nil {
		return ""
	}
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: spec.ImportCredentialsSecret.Name}
	if s.api.Get(ctx, key, &corev1.Secret{}) != nil {
		standIns[key] = true
		s.api.Assume(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			StringData: map[string]string{"password": "stand-in"},
		})
	}
	if standIns[key] && spec.Username == "" {
		return fmt.Sprintf("Secret %q is not in the input, and may hold another username", key.Name)
	}
	return ""
}
