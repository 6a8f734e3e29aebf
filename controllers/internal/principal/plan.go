package principal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// planner builds one plan. It keeps the steps that the report looks at, which are nil where none was needed.
type planner struct {
	Task
	difference
	plan    loop.Plan
	ownedBy ownertag.Verdict
	adopted bool
	terms   grant.Terms

	claim, bound, move *loop.Step
	created            iam.PrincipalState
}

// Own holds a kind's own steps.
type Own struct {
	// Narrow take something away, such as a key that the spec has dropped.
	Narrow []loop.Step
	// Reopen undo the steps of a Closing.
	Reopen []loop.Step
}

// Plan returns the steps that both kinds have, with a kind's own in their places.
//
// An edit may move a principal from one grant to another, and it must never hold a mix of the two.
// So all that is taken away goes before anything is given, and its failure ends the plan. Access
// that has ended comes back last.
func (t Task) Plan(now time.Time, own Own) (loop.Plan, error) {
	p := &planner{Task: t, difference: t.diff()}
	p.ownedBy, p.adopted = t.OwnedBy()
	p.adopted = p.adopted || t.unowned()
	p.path = p.wantedPath() // One that it keeps needs a grant as much as one that the spec names.
	if err := cmp.Or(p.checkOwner(), p.chooseGrant(), p.checkPath()); err != nil {
		return loop.Plan{}, err
	}
	// A boundary that is missing or wrong is mended first. That of the last grant stays until what it capped is gone.
	regranted := p.regranted()

	p.noteAdditions(now, regranted)
	p.addClaim()
	if !regranted && p.Have.Boundary != p.terms.Boundary {
		p.ensureBoundary()
	}
	for _, step := range own.Narrow {
		p.plan.Add(step)
	}
	p.addRemovals()
	if regranted || len(p.attach)+len(p.put) > 0 {
		p.ensureBoundary()
	}
	p.noteRemovals(regranted)
	p.addAdditions()
	p.addInlinePolicies()
	p.addReopening(now, own.Reopen)
	p.plan.Report = p.report
	return p.plan, nil
}

// checkOwner refuses a principal that is not this object's to change.
func (p *planner) checkOwner() error {
	switch {
	case p.IsOperator:
		return failure.New(corev1alpha1.ReasonConflict, "%s is the one that %s logs in as, and no object can have it; choose another name", p.Principal, p.Backend)
	case p.ownedBy == ownertag.OtherObject:
		return failure.New(corev1alpha1.ReasonConflict, "%s belongs to another object; choose another name", p.Principal)
	case p.ownedBy == ownertag.OtherCluster:
		return failure.New(corev1alpha1.ReasonConflict, "%s belongs to this object's namesake in cluster %s; choose another name, or move it here with --take-over-from",
			p.Principal, p.fromIAM(p.Owner.OtherCluster(p.ownerTags())))
	case p.unowned() && !p.Spec.Adopt:
		return failure.New(corev1alpha1.ReasonConflict, "%s exists and has no ownership tag; choose another name, or set spec.adopt to take it over", p.Principal)
	default:
		return nil
	}
}

// chooseGrant holds against the grant all that an adopted principal has, and what any keeps when
// it passes from one boundary to another.
func (p *planner) chooseGrant() (err error) {
	grants := p.Backend.Grants
	if p.terms, err = grants.ChoosePrincipal(p.request()); err != nil {
		return err
	}
	switch {
	case p.unowned():
		p.terms, err = grants.ChoosePrincipal(p.requestWithHoldings(difference{}))
	case p.regranted():
		p.terms, err = grants.ChoosePrincipal(p.requestWithHoldings(p.difference))
	}
	if err != nil {
		return fmt.Errorf("counting what %s already has, %w", p.Principal, err)
	}
	return nil
}

// regranted reports whether the principal got what it holds under another boundary than the grant's.
// The record says so, since a read may be stale. Without one, the boundary that it has stands in.
func (p *planner) regranted() bool {
	last := p.Record.Boundary
	if last == "" && p.terms.Boundary != "" && !p.unowned() {
		last = p.Have.Boundary
	}
	return last != "" && last != p.terms.Boundary
}

func (p *planner) wantedPath() string {
	if p.adopted || p.Kind == iam.Role {
		return cmp.Or(p.path, p.Have.Path, "/")
	}
	return cmp.Or(p.path, "/")
}

func (p *planner) moves() bool { return p.Have.Exists() && p.Have.Path != p.path }

func (p *planner) checkPath() error {
	if p.Kind == iam.Role && p.moves() {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "%s has the path %q, and IAM cannot move a role; set spec.path to that, or declare another IAMRole", p.Principal, p.Have.Path)
	}
	return nil
}

// noteAdditions comes before any write to IAM, so that whatever a kill leaves there is on record.
func (p *planner) noteAdditions(now time.Time, regranted bool) {
	claiming := !p.Have.Exists() || p.unowned()
	edit := func(r *Record) {
		r.Tags, r.Policies, r.InlinePolicies = union(r.Tags, p.tag), union(r.Policies, keysOf(p.attach)), union(r.InlinePolicies, keysOf(p.put))
		if claiming {
			r.Claimed = now
		}
		if !regranted {
			r.Boundary = p.terms.Boundary
		}
	}
	if claiming || len(p.tag)+len(p.attach)+len(p.put) > 0 || !regranted && p.Record.Boundary != p.terms.Boundary {
		p.plan.Add(p.Note("what is to be added", edit))
	}
}

func (p *planner) noteRemovals(regranted bool) {
	if regranted || len(p.untag)+len(p.detach)+len(p.remove) > 0 {
		p.plan.Add(p.Note("what was removed", func(r *Record) {
			r.Tags, r.Policies, r.InlinePolicies = minus(r.Tags, p.untag), minus(r.Policies, keysOf(p.detach)), minus(r.InlinePolicies, keysOf(p.remove))
			r.Boundary = p.terms.Boundary
		}))
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func minus(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return slices.Contains(b, name) })
}

func (p *planner) addClaim() {
	tags := p.OwnerTag(p.adopted)
	switch {
	case !p.Have.Exists():
		p.claim = p.plan.Add(p.create(tags))
	case p.unowned():
		p.claim = p.plan.Add(p.Step(iam.SetTags{Tags: tags}, "adopt %s", p.Principal))
	case p.ownedBy == ownertag.Predecessor:
		p.claim = p.plan.Add(p.Step(iam.SetTags{Tags: tags}, "take over %s", p.Principal))
	}
}

// create is one request, so that no kill leaves a principal without its owner or its boundary.
func (p *planner) create(tags map[string]string) loop.Step {
	for _, tag := range p.tags {
		tags[tag.Key] = tag.Value
	}
	change := iam.CreatePrincipal{Path: p.path, Tags: tags, Boundary: p.terms.Boundary, TrustPolicy: p.TrustPolicy, MaxSessionDuration: p.Session, Result: &p.created}
	text := fmt.Sprintf("create %s", p.Principal)
	if change.Boundary != "" {
		text += fmt.Sprintf(" with the permissions boundary %q", change.Boundary)
	}
	return loop.Step{Text: text, Do: func(ctx context.Context) error {
		err := p.IAM.ApplyPrincipal(ctx, p.Principal, change)
		if errors.Is(err, providers.ErrConflict) {
			return Lagging(err)
		}
		return err
	}}
}

// ensureBoundary sets the boundary even if the read shows it, since that may date from before the
// last edit. It never removes one: without a grant that names one, it is somebody else's.
func (p *planner) ensureBoundary() {
	if want := p.terms.Boundary; p.Have.Exists() && want != "" && p.bound == nil {
		p.bound = p.plan.Add(p.Step(iam.SetBoundary{ARN: want}, "set the permissions boundary %q", want))
		p.bound.Quiet = want == p.Have.Boundary
	}
}

func (p *planner) addRemovals() {
	if !p.Have.Exists() {
		return
	}
	present := p.plainTags()
	for _, key := range p.untag {
		text := fmt.Sprintf("%q", key)
		if !slices.Contains(p.Record.Tags, key) {
			text = p.fromIAM(present[key])
		}
		p.plan.Add(p.Step(iam.RemoveTags{Keys: []string{cmp.Or(present[key], key)}}, "remove tag %s", text)).Quiet = present[key] == ""
	}
	p.addPolicyRemovals(&p.plan, p.difference)
}

func (t Target) addPolicyRemovals(plan *loop.Plan, d difference) {
	for _, c := range d.detach {
		plan.Add(t.Step(iam.DetachPrincipalPolicy{ARN: c.Name}, "detach policy %q", c.Name)).Quiet = c.Unseen
	}
	for _, c := range d.remove {
		plan.Add(t.Step(iam.DeletePrincipalPolicy{Name: c.Name}, "delete inline policy %q", c.Name)).Quiet = c.Unseen
	}
}

func (p *planner) addAdditions() {
	// A path and a tag's value may carry rights of the last grant, so these must succeed too.
	if p.moves() {
		p.move = p.plan.Add(p.Step(iam.MoveUser{Path: p.path}, "move %s to %q", p.Principal, p.path))
	}
	for _, key := range p.tag {
		if tag := p.tags[key]; p.Have.Exists() {
			p.plan.Add(p.Step(iam.SetTags{Tags: map[string]string{tag.Key: tag.Value}}, "set tag %q to %q", tag.Key, tag.Value))
		}
	}
	for _, c := range p.attach {
		p.plan.Add(p.Step(iam.AttachPrincipalPolicy{ARN: c.Name}, "attach policy %q", c.Name)).Independent = true
	}
}

// addInlinePolicies lifts a denial after them, since a new document may allow less than the old.
// It does so before them only if they need its room.
func (p *planner) addInlinePolicies() {
	after := map[string]string{}
	maps.Copy(after, p.Have.InlinePolicies)
	for _, c := range p.remove {
		delete(after, c.Name)
	}
	for _, c := range p.put {
		after[c.Name] = c.Document
	}
	fits := p.roomFor(p.denial, after)
	if !fits {
		p.addLift(&p.plan)
	}
	for _, c := range p.put {
		p.plan.Add(p.Step(iam.PutPrincipalPolicy{Name: c.Name, Document: c.Document}, "put inline policy %q", c.Name)).Independent = !p.IsEnded()
	}
	if fits {
		p.addLift(&p.plan)
	}
}

// addReopening writes the record last, so that a kill brings the next pass back here.
func (p *planner) addReopening(now time.Time, reopen []loop.Step) {
	if !p.IsEnded() {
		return
	}
	if p.Have.Exists() {
		for _, step := range reopen {
			p.plan.Add(step).Cause = loop.CauseApplied
		}
	}
	p.plan.Add(p.Note("that access is back", func(r *Record) { r.Ended, r.Restored = Ended{}, Ended{At: now, Keys: r.Ended.Keys} }))
}

func (p *planner) report() {
	status, have := p.Status, p.Have
	if status.Grant = p.terms.Name; !p.claim.Done() {
		return
	}
	// The request that creates a principal may be answered too late, and yet succeed.
	if ready := meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady); !have.Exists() || ready != nil && ready.Reason == corev1alpha1.ReasonBackendUnavailable {
		p.announce(p.Thing())
	}
	if !have.Exists() {
		have = p.created
	}
	status.Name, status.ARN, status.Adopted, status.PermissionsBoundary = have.Name, have.ARN, p.adopted, have.Boundary
	if p.bound.Done() {
		status.PermissionsBoundary = cmp.Or(p.terms.Boundary, have.Boundary)
	}
	if p.move != nil && p.move.Done() {
		account, _, _ := strings.Cut(have.ARN, ":user/")
		status.ARN = account + ":user" + p.path + have.Name
	}
}
