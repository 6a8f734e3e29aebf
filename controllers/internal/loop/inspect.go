package loop

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// Inspector is a Loop of any kind, for an audit.
type Inspector interface {
	// GrantUse works out from the spec, and with no request to the backend, which grant an object uses.
	GrantUse(ctx context.Context, object client.Object) GrantUse
}

// GrantUse is how an object uses its Backend's grants.
type GrantUse struct {
	// Backend is its label, and empty if none was found.
	Backend string
	// Grants holds the index of the first grant that covers the object. If Err kept that from being
	// judged, it holds those of all the grants that its namespace has.
	Grants []int
	Err    error
}

// GrantUse implements Inspector.
func (l *Loop[O, P]) GrantUse(ctx context.Context, object client.Object) (use GrantUse) {
	pass := l.previewPass(object)
	defer pass.end()
	if use.Err = l.bind(ctx, pass, l.request(pass.Object)); use.Err != nil || pass.Backend == nil {
		return use
	}
	use.Backend = pass.Backend.Label()
	task, err := l.authorize(ctx, pass)
	if err != nil && failure.Reason(err) == corev1alpha1.ReasonDenied {
		return use
	}
	use.Err = err
	for i, alone := range pass.Backend.Grants.Apart() {
		if err != nil {
			use.Grants = append(use.Grants, i)
		} else if task.Authorize(alone) == nil {
			use.Grants = []int{i}
			break
		}
	}
	return use
}
