package secretfanout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/store"
)

// deletion is the task of a deleted fanout, which wants its Secret nowhere.
type deletion struct{ *task }

// leftovers is what a deleted fanout still has.
type leftovers struct {
	*task
	places []place
	// unreadable names the namespaces that may hold a copy and cannot be looked at.
	unreadable []string
	// release removes the generated values.
	release loop.Plan
}

// Observe does not wait for a namespace that cannot be read, or a tenant could hold the deletion up for good.
func (d deletion) Observe(ctx context.Context, _ store.Provider, _ loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	d.copies = d.pass.Secrets.Copies(d.owner(""), copyName(d.pass.Object))
	marked, err := d.marked(ctx)
	if err != nil {
		return nil, asOf, err
	}
	nowhere := selection{served: d.scope.Namespaces}
	seen := leftovers{task: d.task, unreadable: d.unreadable(ctx)}
	seen.places = d.visit(ctx, nowhere.choose(nil, slices.Collect(maps.Keys(marked))), marked)
	seen.release, err = secretdefinition.Release(ctx, d.view)
	return seen, time.Now(), err
}

func (d deletion) unreadable(ctx context.Context) (names []string) {
	selected, err := parseSelection(&d.pass.Object.Spec, d.scope.Namespaces, func(string, string) {})
	if err != nil || d.scope.ClusterWide() {
		return nil
	}
	watched, _ := d.scope.List(ctx) // Those of --watch-namespaces take no request.
	for _, namespace := range watched {
		if selected.matches(namespace) && !d.scope.Readable(namespace.Name) {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// Plan leaves its marks on a copy that stays, so that a fanout of the same name picks it up again.
// The generated values then stay too, or that fanout would replace them.
func (l leftovers) Plan(now time.Time) (loop.Plan, error) {
	s := newSpread(l.task, now)
	s.mayRemove = true
	for _, p := range l.places {
		for _, stray := range p.strays {
			if s.retains(stray) {
				s.plan.Leaves = append(s.plan.Leaves, describeCopy(stray))
			}
		}
		p.strays = slices.DeleteFunc(slices.Clone(p.strays), s.retains)
		s.add(p)
	}
	s.finish()
	switch {
	case s.plan.Unmet != nil:
	case len(l.unreadable) > 0:
		s.plan.Add(loop.Step{Text: "tell of the copies that stay", Quiet: true, Do: func(context.Context) error {
			l.pass.Event(corev1.EventTypeWarning, "Abandoned",
				fmt.Sprintf("any Secret %q stays in the namespaces that the operator cannot read: %s", copyName(l.pass.Object), text.Sample(l.unreadable, ", ")))
			return nil
		}})
	case len(s.plan.Leaves) == 0:
		s.plan.Steps = append(s.plan.Steps, l.release.Steps...)
	}
	return s.plan, nil
}
