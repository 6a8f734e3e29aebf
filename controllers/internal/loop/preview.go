package loop

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Previewer is a Loop of any kind, for running the first part of sync on an object that need
// not be stored anywhere. No method applies a step or writes status.
type Previewer interface {
	// Serves reports whether the object is of this loop's kind.
	Serves(object client.Object) bool
	// Watches reports whether such an object is served in a namespace, if only to be refused.
	Watches(namespace string) bool
	// Review goes as far as the grant, without a request to the backend.
	Review(ctx context.Context, object client.Object) Preview
	// Plan goes as far as the plan, on live reads. Coming reports what other objects will have made by then.
	Plan(ctx context.Context, object client.Object, coming func(Claim) bool) Preview
	// PlanDeletion is Plan for a live object that has been given a deletion timestamp.
	PlanDeletion(ctx context.Context, object client.Object) Preview
	// BackendOfDeleted names the Backend that its deletion needs, or returns nil.
	BackendOfDeleted(ctx context.Context, object client.Object) *client.ObjectKey
	// Judge reads the backend only for an object that may hold access which is not on record.
	Judge(ctx context.Context, object client.Object) Standing
}

// Preview is how far an object got.
type Preview struct {
	// Backend names the Backend, and is empty if none was found.
	Backend string
	// ByLabel is set if the Backend's grants depend on the labels of namespaces.
	ByLabel bool
	Mode    corev1alpha1.Mode
	Claims  []Claim
	// Changes leaves out bookkeeping.
	Changes  []*Step
	Warnings []Warning
	Err      error

	// Notes say why the changes are as they are, or what holds them up. Leaves is as in Plan.
	Notes, Leaves []string
	Removals      []Removal
	// waits is set for a deletion that is held back.
	waits bool
}

func (p *Preview) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// A Removal puts one plan to its Backend's removalLimit, on top of what the operator and the earlier
// ones have used up. It returns what would be held, in words, or "".
type Removal func(context.Context) string

// show adds a plan to a preview, or the error that came in its place.
func (p *Pass[O]) show(preview *Preview, plan Plan, err error) {
	if preview.Err = cmp.Or(preview.Err, err, plan.Unmet); err != nil {
		return
	}
	preview.Leaves = append(preview.Leaves, plan.Leaves...)
	preview.Changes = append(preview.Changes, slices.DeleteFunc(slices.Clone(plan.Steps), func(step *Step) bool { return step.Quiet })...)
	preview.Removals = append(preview.Removals, func(ctx context.Context) string {
		switch _, held, err := p.brake(ctx, plan); {
		case err != nil:
			return fmt.Sprintf("it is not known whether the removalLimit of %s would hold this: %v", p.bound, err)
		case len(held) > 0:
			return fmt.Sprintf("the removalLimit of %s would hold the removal of %s, until the Backend is annotated %s",
				p.bound, text.Sample(held, ", "), corev1alpha1.ReleaseAtAnnotation)
		default:
			return ""
		}
	})
}

// A Claim is something that only one object can own.
type Claim struct {
	// Thing reads like `Secret "database"`.
	Thing string
	// Where is the object's namespace, or the place of its Backend.
	Where string
}

// Claim tells a preview of something in the backend that the object would own, such as
// `broker user "shop.orders"`. A kind calls it in Sync.
func (p *Pass[O]) Claim(thing string) {
	if p.Preview {
		p.asks().claims = append(p.asks().claims, Claim{Thing: thing, Where: p.Backend.Location()})
	}
}

// ClaimSecret is Claim for a Secret in the object's namespace.
func (p *Pass[O]) ClaimSecret(name string) { p.claimInNamespace(fmt.Sprintf("Secret %q", name)) }

// ClaimKey is ClaimSecret for one key of a Secret that objects share.
func (p *Pass[O]) ClaimKey(secret, key string) {
	p.claimInNamespace(fmt.Sprintf("the key %q of Secret %q", key, secret))
}

func (p *Pass[O]) claimInNamespace(thing string) {
	if p.Preview {
		p.asks().claims = append(p.asks().claims, Claim{Thing: thing, Where: "namespace " + p.Owner.Namespace})
	}
}

// Serves implements Previewer.
func (l *Loop[O, P]) Serves(object client.Object) bool {
	return reflect.TypeOf(object) == reflect.TypeOf(l.storage.New())
}

// Watches implements Previewer.
func (l *Loop[O, P]) Watches(namespace string) bool {
	return l.env.Scope.Contains(namespace) || l.config.Where&scope.Operator != 0 && namespace == l.env.Scope.OperatorNamespace()
}

// Review implements Previewer. An object whose Backend is unknown fails only if it would fail on any.
func (l *Loop[O, P]) Review(ctx context.Context, object client.Object) Preview {
	pass := l.previewPass(object)
	defer pass.end()
	if err := pass.checkExpiry(); err != nil {
		pass.Warn(corev1alpha1.ReasonExpired, err.Error())
	}
	request, ofExpiry := l.request(pass.Object), pass.warnings
	err := l.bind(ctx, pass, request)
	if err == nil {
		_, err := l.authorize(ctx, pass)
		return pass.preview(Plan{}, err)
	}
	if reason := failure.Reason(err); reason == corev1alpha1.ReasonInvalidSpec || reason == corev1alpha1.ReasonConflict {
		return Preview{Err: err}
	}
	var preview Preview
	for _, standIn := range l.env.Backends.StandIns(request) {
		pass.use(standIn)
		pass.warnings, pass.claims = ofExpiry, nil
		_, err := l.authorize(ctx, pass)
		if preview = pass.preview(Plan{}, err); err == nil {
			break
		}
	}
	preview.Backend = ""
	return preview
}

// Plan implements Previewer.
func (l *Loop[O, P]) Plan(ctx context.Context, object client.Object, coming func(Claim) bool) Preview {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	pass := l.previewPass(object)
	defer pass.end()
	err := l.bind(ctx, pass, l.request(pass.Object))
	if expired := pass.checkExpiry(); expired != nil {
		return l.previewExpiry(ctx, pass, expired)
	}
	if pass.Mode == corev1alpha1.ModeSuspend {
		return Preview{Mode: pass.Mode}
	} else if err != nil {
		return Preview{Mode: pass.Mode, Err: err}
	}
	pass.coming = func(thing string) bool { return coming(Claim{Thing: thing, Where: pass.Backend.Location()}) }
	return pass.preview(l.planSync(ctx, pass))
}

func (l *Loop[O, P]) previewPass(object client.Object) *Pass[O] {
	pass := newPass(l.env, l.gvk, l.storage, l.waiter(client.ObjectKeyFromObject(object)), object, memory{})
	pass.Forced, pass.Preview, pass.asker = true, true, askerOf(l.gvk.Kind, client.ObjectKeyFromObject(object))
	return pass
}

func (p *Pass[O]) preview(plan Plan, err error) Preview {
	preview := Preview{Mode: p.Mode, Claims: p.claims, Warnings: p.warnings}
	if p.Backend != nil {
		preview.Backend, preview.ByLabel = p.Backend.String(), p.Backend.ByLabel()
	}
	p.show(&preview, plan, err)
	return preview
}
