// Package dropin serves the kinds of the three operators that Credkeel replaces. Each is viewed
// as Credkeel's own kind and run through the same reconciler, so grants, ownership and the
// built-in denials hold unchanged. Only what the original does differently is here.
//
// An object keeps the original's finalizer, which that operator honours after a switch back.
package dropin

import (
	"context"
	"errors"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
)

// AddToScheme registers the three kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(ack.AddToScheme(scheme), rabbitmq.AddToScheme(scheme), secretsmanager.AddToScheme(scheme))
}

func ready(status *corev1alpha1.SyncStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionReady)
}

// takeOverToDelete syncs an object that was deleted before Credkeel had taken it over, since
// a teardown touches only what it owns. What cannot be taken over is left, with a warning.
func takeOverToDelete[O corev1alpha1.Object, P providers.Client](ctx context.Context, kind loop.Kind[O, P], pass *loop.Pass[O]) error {
	err := syncOnce(ctx, kind, pass)
	if err == nil {
		return nil
	}
	switch failure.Reason(err) {
	case corev1alpha1.ReasonConflict, corev1alpha1.ReasonDenied, corev1alpha1.ReasonInvalidSpec, corev1alpha1.ReasonNotFound:
		pass.Event(corev1.EventTypeWarning, "Abandoned", "what could not be taken over is left in the backend: "+err.Error())
		return nil
	default:
		return err
	}
}

func syncOnce[O corev1alpha1.Object, P providers.Client](ctx context.Context, kind loop.Kind[O, P], pass *loop.Pass[O]) error {
	task, err := kind.Sync(ctx, pass)
	if err != nil {
		return err
	}
	if err := task.Authorize(pass.Backend.Grants); err != nil {
		return err
	}
	live, err := pass.Backend.Client(ctx)
	if err != nil {
		return err
	}
	if _, err := task.Observe(ctx, live.(P), 0); err != nil {
		return err
	}
	plan, err := task.Diff()
	if err != nil {
		return err
	}
	// Ownership is settled by the steps that everything else depends on.
	for _, step := range plan.Steps {
		if step.Independent {
			break
		}
		if err := task.Apply(ctx, live.(P), step.Change); err != nil {
			return err
		}
	}
	return nil
}

// rule is a limit that the schema of Credkeel's own kind sets, and on which grants rely. The
// original's schema lacks it, and so do the objects that it admitted.
type rule struct {
	field, want        string
	maxItems, maxBytes int
	pattern            *regexp.Regexp
}

func (r rule) check(values ...string) error {
	if len(values) > r.maxItems {
		return invalid("%s has %d entries; keep it to %d", r.field, len(values), r.maxItems)
	}
	for _, value := range values {
		if len(value) > r.maxBytes || !r.pattern.MatchString(value) {
			return invalid("%s has %.80q; write %s, of at most %d characters", r.field, value, r.want, r.maxBytes)
		}
	}
	return nil
}

const iamNameText = "letters, digits and _+=,.@-"

var (
	objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)
	iamName    = regexp.MustCompile(`^[\w+=,.@-]+$`)
)

func checkObjectName(field, name string) error {
	return rule{field, "a name in lower-case letters, digits, - and .", 1, 253, objectName}.check(name)
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
