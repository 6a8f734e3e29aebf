package loop

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
)

// Previewer is a Loop of any kind, for running the first part of sync on an object that need
// not be stored anywhere. Neither method applies a step or writes status.
type Previewer interface {
	// Serves reports whether the object is of this loop's kind.
	Serves(object client.Object) bool
	// Review goes as far as the grant, without a request to the backend.
	Review(ctx context.Context, object client.Object) Preview
	// Plan goes as far as the diff, on live reads. Coming reports what other objects will have made by then.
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
	Changes  []Change
	Warnings []Warning
	Err      error
}

// A Claim is something that only one object can own.
type Claim struct {
	// Thing reads like `Secret "database"`.
	Thing string
	// Where is the object's namespace, or the place of its Backend. A task leaves it empty for the latter.
	Where string
}

// SecretClaim is the claim to a Secret in the object's namespace.
func (p *Pass[O]) SecretClaim(name string) Claim {
	return Claim{Thing: fmt.Sprintf("Secret %q", name), Where: "namespace " + p.Owner.Namespace}
}

// Claimant is a Task that can say what it would own, from Sync alone.
type Claimant interface {
	Claims() []Claim
}

// Anticipator is a Task that rests on what other objects create.
type Anticipator interface {
	// Anticipate is called between Observe and Diff, to count as there what is coming.
	Anticipate(coming func(thing string) bool)
}

// Serves implements Previewer.
func (l *Loop[O, P]) Serves(object client.Object) bool {
	return reflect.TypeOf(object) == reflect.TypeOf(l.storage.New())
}

// Review implements Previewer. An object whose Backend is unknown fails only if it would fail on any.
func (l *Loop[O, P]) Review(ctx context.Context, object client.Object) Preview {
	pass := l.previewPass(object)
	defer pass.end()
	request := l.request(pass.Object)
	err := l.bind(ctx, pass, request)
	if err == nil {
		preview, _ := l.authorize(ctx, pass)
		return preview
	}
	if reason := failure.Reason(err); reason == corev1alpha1.ReasonInvalidSpec || reason == corev1alpha1.ReasonConflict {
		return Preview{Err: err}
	}
	var preview Preview
	for _, standIn := range l.env.Backends.StandIns(request) {
		pass.use(standIn)
		pass.warnings = nil
		if preview, _ = l.authorize(ctx, pass); preview.Err == nil {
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

	preview, task := l.authorize(ctx, pass)
	if preview.Err != nil {
		return preview
	}
	var provider P
	if provider, preview.Err = l.connect(ctx, pass); preview.Err != nil {
		return preview
	}
	here := func(thing string) bool { return coming(Claim{Thing: thing, Where: pass.Backend.Location()}) }
	plan, err := l.plan(ctx, pass, anticipating[P]{task, here}, provider)
	if preview.Warnings, preview.Err = pass.warnings, err; err != nil {
		return preview
	}
	for _, step := range plan.Steps {
		if !step.Quiet {
			preview.Changes = append(preview.Changes, step.Change)
		}
	}
	preview.Err = plan.Unmet
	return preview
}

func (l *Loop[O, P]) previewPass(object client.Object) *Pass[O] {
	pass := newPass(l.env, l.gvk, l.storage, l.waiter(client.ObjectKeyFromObject(object)), object, memory{})
	pass.Forced, pass.Preview = true, true
	return pass
}

func (l *Loop[O, P]) authorize(ctx context.Context, pass *Pass[O]) (Preview, Task[P]) {
	preview := Preview{Backend: pass.Backend.String(), ByLabel: pass.Backend.ByLabel(), Mode: pass.Mode}
	task, err := l.kind.Sync(ctx, pass)
	if preview.Err = err; err != nil {
		return preview, nil
	}
	if claimant, ok := task.(Claimant); ok {
		for _, claim := range claimant.Claims() {
			if claim.Where == "" {
				claim.Where = pass.Backend.Location()
			}
			preview.Claims = append(preview.Claims, claim)
		}
	}
	preview.Err = task.Authorize(pass.Backend.Grants)
	preview.Warnings = pass.warnings
	return preview, task
}

type anticipating[P providers.Client] struct {
	Task[P]
	coming func(thing string) bool
}

func (t anticipating[P]) Observe(ctx context.Context, provider P, maxAge time.Duration) (time.Time, error) {
	asOf, err := t.Task.Observe(ctx, provider, maxAge)
	if task, ok := t.Task.(Anticipator); ok && err == nil {
		task.Anticipate(t.coming)
	}
	return asOf, err
}
