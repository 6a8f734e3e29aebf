package secretfanout

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// Plan writes the original, and then the copies. While the original cannot be made anew, the last
// one is still copied, and nothing is removed.
func (o observation) Plan(now time.Time) (loop.Plan, error) {
	var source loop.Plan
	err := o.unread
	if err == nil {
		source, err = o.sources.Plan(now)
	}
	if err != nil && o.original == nil {
		return loop.Plan{}, err
	} else if err != nil {
		source = loop.Plan{Unmet: err}
	}

	s := newSpread(o.task, now)
	s.plan.Warnings, s.plan.WakeAt = source.Warnings, source.WakeAt
	s.original, s.expected = o.original, o.original
	s.mayRemove = source.Unmet == nil && o.unlisted == nil
	if len(source.Steps) > 0 {
		s.remake(source)
	}
	for _, p := range slices.SortedStableFunc(slices.Values(o.places), func(a, b place) int { return cmp.Compare(s.rank(a), s.rank(b)) }) {
		s.add(p)
	}
	s.finish()

	if o.unlisted != nil {
		s.plan.WakeBy(now.Add(lookAgain))
	}
	s.plan.Unmet = cmp.Or(source.Unmet, o.unlisted, s.plan.Unmet)
	s.plan.UnmetInKubernetes = source.Unmet == nil && s.plan.Unmet != nil
	s.plan.Report = func() {
		if source.Report != nil {
			source.Report()
			o.reportOriginal()
		}
		s.report(&o.pass.Object.Status)
	}
	return s.plan, nil
}

// remake adds the definition's plan. That is applied as one step, so that its failure ends no more
// than its own steps, which then follow only to be named and recorded.
func (s *spread) remake(source loop.Plan) {
	s.plan.Add(loop.Step{Text: "make the original", Quiet: true, Do: func(ctx context.Context) error {
		var left int
		if left, s.unmade = (loop.Plan{Steps: source.Steps}).Apply(ctx); left > 0 {
			s.unmade = failure.ErrRaced
		}
		return nil
	}})
	var written *corev1.Secret
	for _, step := range source.Steps {
		if step.Secret != nil && step.Secret.Name == originalName(s.pass.Object) {
			written = step.Secret
		}
		s.plan.Add(step.Echo())
	}
	s.plan.Add(loop.Step{Text: "read the original", Quiet: true, Do: func(ctx context.Context) (err error) {
		s.original, err = s.readOriginal(ctx)
		return err
	}})
	if written != nil || len(source.Changes()) > 0 {
		s.expected, s.unforeseen = written, written == nil
	}
}

// rank orders the namespaces. Those where a write has failed may be slow to fail again, and so come
// late. Adoptions that change no content come last, so that the start of a plan shows whether there
// is anything else.
func (s *spread) rank(p place) int {
	switch {
	case p.setback.Err != nil:
		return 2
	case !p.wanted:
		return 1
	case p.have != nil && s.expected != nil && !s.owner(p.namespace).Owns(p.have) &&
		p.have.Type == s.expected.Type && maps.EqualFunc(p.have.Data, s.expected.Data, bytes.Equal):
		return 3
	default:
		return 0
	}
}
