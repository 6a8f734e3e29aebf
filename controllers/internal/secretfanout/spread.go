package secretfanout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

const (
	// lookAgain is the wait for what no watch tells of: a named namespace, or the right to list them.
	lookAgain = 5 * time.Second
	// writeTimeout bounds how long one namespace keeps the next waiting. It outlasts an admission
	// webhook's default, so that the webhook is what a failure names.
	writeTimeout = 15 * time.Second
	// maxFailed is how many namespaces status names.
	maxFailed = 20
)

// spread is the part of a plan that is about the namespaces. A failure in one ends no step in another,
// whatever its cause, so the steps note their failures here and the last step reports them.
type spread struct {
	*task
	plan loop.Plan
	now  time.Time
	// expected is the original as the plan will leave it, or nil if there will be none. It is also nil
	// if that is unforeseen, as a value that is yet to be issued is.
	expected   *corev1.Secret
	unforeseen bool
	mayRemove  bool
	// blocked holds the namespaces that the plan has no step for, and why.
	blocked map[string]error

	// The steps write the rest.
	original *corev1.Secret
	unmade   error
	synced   map[string]bool
	failed   map[string]error
}

func newSpread(t *task, now time.Time) *spread {
	return &spread{task: t, now: now, blocked: map[string]error{}, synced: map[string]bool{}, failed: map[string]error{}}
}

// add plans for one namespace. A Secret under an earlier name goes only once the new one has been written.
func (s *spread) add(p place) {
	if p.unread != nil {
		s.blocked[p.namespace] = p.unread
		return
	}
	var steps []loop.Step
	if p.wanted {
		step, err := s.writeStep(p)
		if err != nil {
			s.blocked[p.namespace] = err
			return
		}
		if step != nil {
			steps = append(steps, *step)
		}
		s.synced[p.namespace] = step == nil && s.expected != nil
	}
	if s.mayRemove {
		for _, stray := range p.strays {
			steps = append(steps, s.removeStep(p, stray))
		}
	}
	// Every change anywhere starts a pass, and not each of those is to try the same writes again.
	if retry := retryAt(p.setback); len(steps) > 0 && s.now.Before(retry) {
		s.plan.WakeBy(retry)
		if !absent(p.setback.Err) {
			s.blocked[p.namespace] = p.setback.Err
		}
		return
	}
	for _, step := range steps {
		step.Text += " in namespace " + p.namespace
		step.Do = s.contain(p.namespace, step.Do)
		s.plan.Add(step)
	}
}

// writeStep returns nil if there is nothing to write.
func (s *spread) writeStep(p place) (*loop.Step, error) {
	if err := s.owner(p.namespace).Claim(p.have); err != nil {
		return nil, err
	}
	step := &loop.Step{Text: fmt.Sprintf("write Secret %q", s.want.Name), If: func() bool { return s.original != nil }}
	if !s.unforeseen {
		write, err := s.diff(p, s.expected)
		if write == nil {
			return nil, err
		}
		step.Text, step.Secret = write.String(), write.Result()
	}
	if p.have == nil {
		step.Cause = loop.CauseApplied
	}
	step.Do = func(ctx context.Context) error {
		write, err := s.diff(p, s.original)
		if write != nil {
			err = s.copies.Apply(ctx, p.namespace, write)
		}
		if s.synced[p.namespace] = err == nil; write == nil && err == nil {
			return loop.ErrUnchanged
		}
		return err
	}
	return step, nil
}

func (s *spread) diff(p place, original *corev1.Secret) (*secret.Write, error) {
	if original == nil {
		return nil, nil
	}
	want := s.want
	want.Type, want.Data = original.Type, original.Data
	return s.owner(p.namespace).Diff(p.have, want)
}

func (s *spread) removeStep(p place, stray *corev1.Secret) loop.Step {
	step := loop.Step{Cause: loop.CauseApplied, If: func() bool { return s.unmade == nil && (!p.wanted || s.synced[p.namespace]) }}
	if s.retains(stray) {
		step.Text = s.owner(p.namespace).Release(stray).String()
		step.Do = func(ctx context.Context) error { return s.copies.Release(ctx, stray) }
	} else {
		step.Text, step.Removes = secret.Delete(stray).String(), describeCopy(stray)
		step.Do = func(ctx context.Context) error { return s.copies.Apply(ctx, p.namespace, secret.Delete(stray)) }
	}
	return step
}

func describeCopy(s *corev1.Secret) string {
	return fmt.Sprintf("Secret %q in namespace %s", s.Name, s.Namespace)
}

func (s *spread) retains(stray *corev1.Secret) bool {
	return secret.Retained(stray, s.pass.Object.Spec.DeletionPolicy)
}

// contain keeps a step's failure to its namespace.
func (s *spread) contain(namespace string, do func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		limited, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		err := do(limited)
		if err == nil || errors.Is(err, loop.ErrUnchanged) || ctx.Err() != nil {
			return err
		}
		// The loop would time the next pass by the first failure alone.
		if setback := s.copies.Setback(namespace); errors.Is(err, setback.Err) && (absent(err) || failure.Interrupted(err)) {
			s.pass.WakeAt(retryAt(setback))
		}
		if !absent(err) {
			s.failed[namespace] = err
		}
		return loop.ErrUnchanged
	}
}

// finish ends the steps, and sets Unmet.
func (s *spread) finish() {
	s.plan.Unmet = summarize(s.blocked)
	if len(s.plan.Steps) == 0 {
		return
	}
	s.plan.Add(loop.Step{Text: "bring every namespace up to date", Quiet: true, Do: func(context.Context) error {
		if s.unmade != nil {
			return s.unmade
		}
		return summarize(s.failed)
	}})
}

func (s *spread) report(status *secretsv1alpha1.SecretFanoutStatus) {
	failed := maps.Clone(s.blocked)
	maps.Copy(failed, s.failed)
	status.Namespaces, status.Failed = 0, nil
	for _, synced := range s.synced {
		if synced {
			status.Namespaces++
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(failed))[:min(len(failed), maxFailed)] {
		status.Failed = append(status.Failed, secretsv1alpha1.FailedNamespace{Namespace: namespace, Reason: failure.Reason(failed[namespace])})
	}
}

// absent reports whether a write failed because its namespace is not there yet, or is being deleted.
func absent(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// retryAt returns the zero time if there is no setback.
func retryAt(setback secret.Setback) time.Time {
	switch {
	case setback.Err == nil:
		return time.Time{}
	case absent(setback.Err):
		return setback.At.Add(lookAgain)
	default:
		return setback.At.Add(setback.Backoff)
	}
}

// summarize returns the failure of the first namespace, by name, and names some of the others.
func summarize(failures map[string]error) error {
	namespaces := slices.Sorted(maps.Keys(failures))
	switch len(namespaces) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("namespace %s: %w", namespaces[0], failures[namespaces[0]])
	default:
		return fmt.Errorf("namespace %s: %w (also not up to date: %s)", namespaces[0], failures[namespaces[0]], text.Sample(namespaces[1:], ", "))
	}
}
