package group

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/iam"
)

// observation is the loop.Observation of both kinds.
type observation struct {
	want desired
	goal goal
	// preview is set if the plan is only to be printed, and locked if the groups' names are locked.
	preview, locked bool

	// named are the groups that the object names, and former the others whose records mention it.
	named, former []*observedGroup
	// unread says why each of a Membership's remaining groups could not be read.
	unread  []error
	blocked blocklist
	// refusedAt holds when IAM last refused each of the object's additions.
	refusedAt map[change]time.Time
	// absent says which desired users and policies do not exist, and warnings why that could not
	// be checked. Only a preview looks.
	absent   []error
	warnings []loop.Warning

	// writer is only for the steps' Do.
	writer *writer
}

// goal is a groupSync, a groupEnd, a groupDeletion or a membershipSync.
type goal interface {
	// addSteps is as pure as Plan.
	addSteps(p *planner) error
}

// planner is a plan in the making.
type planner struct {
	*observation
	now  time.Time
	plan loop.Plan
	// changes holds the change to IAM of each step that makes one.
	changes map[*loop.Step]iam.Change
}

// Plan implements loop.Observation.
func (o *observation) Plan(now time.Time) (loop.Plan, error) {
	p := &planner{observation: o, now: now, changes: map[*loop.Step]iam.Change{}}
	err := o.goal.addSteps(p)
	if err != nil {
		p.plan = loop.Plan{}
	}
	p.plan.Warnings = o.warnings
	if slices.ContainsFunc(slices.Concat(o.named, o.former), func(g *observedGroup) bool { return g.corrected }) {
		p.plan.WakeBy(now.Add(trustWritesFor))
	}
	return p.plan, err
}

// addChange adds a step that makes a change to IAM.
func (p *planner) addChange(c iam.Change, step loop.Step) {
	step.Text = c.String()
	p.changes[p.plan.Add(step)] = c
}

// made returns the changes of the steps that succeeded, in order.
func (p *planner) made() (changes []iam.Change) {
	for _, step := range p.plan.Steps {
		if c, ok := p.changes[step]; ok && step.Done() {
			changes = append(changes, c)
		}
	}
	return changes
}

// saveStep returns the step that replaces a record.
func (p *planner) saveStep(r record.Record) loop.Step {
	return loop.Step{Text: saveText(r), Quiet: true, Do: func(ctx context.Context) error { return p.writer.save(ctx, r) }}
}

func saveText(r record.Record) string { return fmt.Sprintf("update the record of group %q", r.Group) }

func blockedError(users []string) error {
	if len(users) == 0 {
		return nil
	}
	return failure.New(corev1alpha1.ReasonDenied,
		"the account's blockedUsers keeps out %s; drop them from this object, or ask whoever runs the Backend", quoted(users))
}

// sampleOf gives a sample of the failures under the reason of the first, or nil if there are none.
func sampleOf(failures []error) error {
	if len(failures) == 0 {
		return nil
	}
	var messages []string
	for _, err := range failures {
		messages = append(messages, err.Error())
	}
	return failure.New(failure.Reason(failures[0]), "%s", text.Sample(messages, "; "))
}

func quoted(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, strconv.Quote(name))
	}
	return text.Sample(all, ", ")
}
