package secretpush

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// observation is what a push is to write, and what is there now.
type observation struct {
	target
	source source
	// awaited is set in a preview that has no source yet.
	awaited bool
	// edited is set unless the store is known to have matched this version of the Secret.
	// matched records that it does.
	edited  bool
	matched func()

	writer store.Writer
	stored store.Stored
	holder holder
	// mayRead is set if the tenant could read the secret anyway. Otherwise no text tells of what is in it.
	mayRead bool
}

// Plan makes one write to the store at most.
func (o observation) Plan(time.Time) (plan loop.Plan, err error) {
	spec, status := &o.pass.Object.Spec, &o.pass.Object.Status
	if !o.stored.Abilities.Marks {
		return plan, invalid("%s can carry no mark of ownership, as on a KV v1 mount; push to a KV v2 mount", o.target)
	}
	if plan.Unmet = o.conflict(); plan.Unmet != nil {
		plan.Report = func() { status.Path = "" }
		return plan, nil
	}
	if spec.DeletionPolicy == corev1alpha1.DeletionPolicyDelete && !o.stored.Abilities.Recoverable {
		plan.Warn("FinalDeletion", fmt.Sprintf("this store has no recoverable delete, so deleting the push destroys %s and its history", o.target))
	}
	// The schema rules this out, but for an edit that came between the read of the object and its first status.
	if status.Path != "" && status.Path != o.path {
		plan.Warn("LeftBehind", fmt.Sprintf("secret %q is no longer pushed to, and stays in the store", status.Path))
	}

	step, err := o.write()
	if err != nil {
		return plan, err
	}
	var write *loop.Step
	if step.Do != nil {
		if status.Path != o.path {
			// The schema goes by status to hold path and backendRef still, so status comes first.
			plan.Add(loop.Step{Text: "record the path", Quiet: true, Do: func(ctx context.Context) error {
				status.Path = o.path
				return o.pass.Checkpoint(ctx)
			}})
		}
		write = plan.Add(step)
	}
	plan.Report = func() {
		if o.holder == thisPush {
			status.Path = o.path
		}
		if write.Done() {
			o.matched()
		}
	}
	return plan, nil
}

// conflict returns why the push may not touch the secret, or nil.
func (o observation) conflict() error {
	conflict := func(format string, args ...any) error {
		return failure.New(corev1alpha1.ReasonConflict, "%s %s", o.target, fmt.Sprintf(format, args...))
	}
	switch owner := o.claimant.describe(o.stored.Mark); {
	case o.holder == thisPush, o.holder == nobody && o.stored.Presence == store.Absent:
		return nil
	case o.stored.Presence == store.Deleted:
		return conflict("was deleted, and is not this push's to recover; choose another path, or recover or purge it in the store")
	case o.holder == otherPush && o.claimant.namedIn(o.stored.Mark):
		return conflict("belongs to %s; if this cluster has replaced that one, give the operator --take-over-from, and otherwise choose another path", owner)
	case o.holder == otherPush:
		return conflict("belongs to %s; choose another path, or take it over with adopt once that push is gone", owner)
	case o.pass.Object.Spec.Adopt:
		return nil
	case o.holder == formerPush:
		return conflict("was retained by %s; choose another path, or set adopt to take it over", owner)
	default:
		return conflict("exists and was not made by a SecretPush; choose another path, or set adopt to take it over")
	}
}

// write returns the step that makes the secret this push's and equal to the source, or the zero Step.
func (o observation) write() (loop.Step, error) {
	spec, own := &o.pass.Object.Spec, o.claimant.own.String()
	present := o.stored.Presence == store.Present
	keeps := present && spec.UpdatePolicy == secretsv1alpha1.UpdateIfAbsent

	difference := ""
	if present && !keeps && o.awaited {
		difference = fmt.Sprintf("take what Secret %q will hold", spec.SecretRef.Name)
	} else if present && !keeps {
		difference = o.source.difference(o.stored.State)
	}
	if present && difference == "" {
		mark := func(ctx context.Context) error { return o.writer.Mark(ctx, o.stored, own) }
		switch {
		case o.stored.Mark != own:
			return o.step("", mark), nil
		case o.stored.Claimed:
			return loop.Step{Text: fmt.Sprintf("finish marking %s", o.target), Quiet: true, Audited: true, Do: mark}, nil
		default:
			return loop.Step{}, nil
		}
	}

	var content store.State
	if !o.awaited {
		var err error
		if content, err = o.source.content(spec, o.stored.Abilities); err != nil {
			return loop.Step{}, err
		}
	}
	return o.step(difference, func(ctx context.Context) error {
		if o.stored.Presence == store.Deleted {
			return o.writer.Recover(ctx, o.stored, content, own)
		}
		return o.writer.Put(ctx, o.stored, content, own)
	}), nil
}

func (o observation) step(difference string, do func(context.Context) error) loop.Step {
	step := loop.Step{Text: fmt.Sprintf("%s %s", o.verb(), o.target), Do: func(ctx context.Context) error { return retryIfChanged(do(ctx)) }}
	switch adopts := o.holder != thisPush && o.stored.Presence == store.Present; {
	case o.mayRead && difference != "":
		step.Text += ": " + difference
	case !o.mayRead && adopts && o.pass.Object.Spec.UpdatePolicy != secretsv1alpha1.UpdateIfAbsent:
		// Saying whether it differs would let mode Observe test guesses at someone else's values.
		step.Text += ": replace whatever it holds"
	}
	if o.edited {
		step.Cause = loop.CauseApplied
	}
	return step
}

func (o observation) verb() string {
	switch {
	case o.stored.Presence == store.Absent:
		return "create"
	case o.stored.Presence == store.Deleted:
		return "recover"
	case o.holder != thisPush:
		return "adopt"
	case o.stored.Mark != o.claimant.own.String():
		return "take over"
	default:
		return "update"
	}
}

// retryIfChanged has the loop look again at a secret whose check-and-set has failed. Only that
// look tells whether it is now someone else's.
func retryIfChanged(err error) error {
	if errors.Is(err, providers.ErrConflict) {
		return failure.New(corev1alpha1.ReasonBackendUnavailable, "%w: %w", err, failure.ErrRaced)
	}
	return err
}
