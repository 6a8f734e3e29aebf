package loop

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// Previewer is a Loop of any kind, for running the first part of sync on an object that need
// not be stored anywhere. Neither method applies a step or writes status.
type Previewer interface {
	// Serves reports whether the object is of this loop's kind.
	Serves(object client.Object) bool
	// Watches reports whether such an object is served in a namespace, if only to be refused.
	Watches(namespace string) bool
	// Review goes as far as the grant, without a request to the backend.
	Review(ctx context.Context, object client.Object) Preview
	// Plan goes as far as the plan, on live reads. Coming reports what other objects will have made by then.
	Plan(ctx context.Context, object client.Object, coming func(Claim) bool) Preview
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
	request := l.request(pass.Object)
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
		pass.warnings, pass.claims = nil, nil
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
	pass.Forced, pass.Preview = true, true
	return pass
}

func (p *Pass[O]) preview(plan Plan, err error) Preview {
	preview := Preview{Mode: p.Mode, Claims: p.claims, Warnings: p.warnings, Err: err}
	if p.Backend != nil {
		preview.Backend, preview.ByLabel = p.Backend.String(), p.Backend.ByLabel()
	}
	if err == nil {
		preview.Changes, preview.Err = slices.DeleteFunc(plan.Steps, func(step *Step) bool { return step.Quiet }), plan.Unmet
	}
	return preview
}
