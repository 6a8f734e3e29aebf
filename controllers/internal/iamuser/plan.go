package iamuser

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/iam"
)

// intentPoll is how often the keys are listed while an intent is open.
const intentPoll = 2 * time.Second

// planner builds one plan. It keeps the steps that the report looks at, which are nil where none was needed.
type planner struct {
	task
	plan    loop.Plan
	rotator credential.Rotator

	// publish is the step after which the named Secret holds the key in service.
	revoke, publish *loop.Step
}

func (t task) Plan(now time.Time) (loop.Plan, error) {
	p := &planner{task: t}
	p.rotator = p.newRotator(now)
	err := t.obstacle
	if err == nil {
		err = p.addSync(now)
	}
	if err != nil {
		return p.revokeOnly(now, err)
	}
	// A leaked key stops working before anything else is tried.
	p.plan.Steps = append(p.revokeSteps(), p.plan.Steps...)
	if len(t.Record.Keys.Intents) > 0 {
		p.plan.WakeBy(now.Add(intentPoll))
	}
	common := p.plan.Report
	p.plan.Report = func() {
		common()
		p.report(now)
	}
	return p.plan, nil
}

func (p *planner) newRotator(now time.Time) credential.Rotator {
	r := credential.Rotator{
		Secret:   credential.Secret{Owner: p.pass.Owner, IDKey: idKey, ValueKey: secretKey, Want: secret.Want{Name: secretName(p.pass.Object), Policy: p.Spec.DeletionPolicy}},
		Schedule: scheduleOf(p.pass.Object), Slots: p.keys, Secrets: p.pass.Secrets, Workloads: p.restarter, WakeAt: p.pass.WakeAt,
	}
	// The Secret outlives the object if the key does.
	if p.Policy() == corev1alpha1.DeletionPolicyRetain {
		r.Secret.Want.Policy = corev1alpha1.DeletionPolicyRetain
	}
	if p.source != nil {
		r.InService, r.Rotation = keyIn(p.source), credential.ReadRotation(p.source)
	}
	r.Rotation.Previous = p.previous(r.InService.ID, r.Rotation.Previous)
	if p.source != nil {
		r.Rotation = r.Schedule.Adjust(r.Rotation, p.source, now)
	}
	return r
}

// previous returns the other key that workloads may be using: the one that the Secret says, if
// that is Credkeel's, or else the one that it held until it was lost or edited.
func (p *planner) previous(inService, noted string) string {
	record := p.Record.Keys
	_, active := p.keys.listed(record.InService)
	switch {
	case !p.AccessKey, p.revocation().New():
		return ""
	case noted != inService && record.Made[noted] != "":
		return noted
	case record.InService != inService && record.Made[record.InService] != "" && active && len(p.keys.foreign()) == 0:
		return record.InService
	default:
		return ""
	}
}

// revokeSteps deactivate every key of Credkeel's, and then strike them from the record, so that
// no copy of the Secret brings one back. The sweep deletes them.
func (p *planner) revokeSteps() (steps []*loop.Step) {
	if !p.revocation().New() {
		return nil
	}
	ids := slices.Sorted(maps.Keys(p.Record.Keys.Made))
	for _, id := range ids {
		lock := credential.LockStep(p.keys, id, describe(id))
		lock.Text, lock.Cause = "revoke "+describe(id), credential.CauseRevoked
		steps = append(steps, &lock)
	}
	p.revoke = new(p.Note("the revocation", func(r *principal.Record) {
		r.Keys.Revocation = p.revocation().Requested
		for _, id := range ids {
			r.Keys.Made[id] = ""
		}
	}))
	return append(steps, p.revoke)
}

// revokeOnly is the plan of an object that cannot be synced. A user that has passed to another owner is left to that one.
func (p *planner) revokeOnly(now time.Time, obstacle error) (loop.Plan, error) {
	if ownedBy, _ := p.OwnedBy(); !p.revoking() || p.IsOperator || ownedBy == ownertag.OtherObject || ownedBy == ownertag.OtherCluster {
		return loop.Plan{}, obstacle
	}
	p.plan = loop.Plan{Steps: p.revokeSteps(), Unmet: fmt.Errorf("%w; until then, revoke-at leaves the user without a key", obstacle)}
	var keep []string
	for id, seal := range p.Record.Keys.Made {
		if seal != "" && p.revoke == nil {
			keep = append(keep, id)
		}
	}
	if len(keep) > 0 { // The request was met earlier, and only status lacks it.
		p.plan.Unmet = obstacle
	}
	for _, step := range p.sweep(keep...) {
		p.plan.Add(step)
	}
	p.plan.Report = func() { p.reportRevocation(now) }
	return p.plan, nil
}

// sweep is that of the keys, with its cause. While the spec asks for a key, one goes only to be replaced.
func (p *planner) sweep(keep ...string) []loop.Step {
	steps := p.keys.sweep(keep...)
	for i := range steps {
		if p.revoking() {
			steps[i].Cause = credential.CauseRevoked
		} else {
			steps[i].Rotates = p.AccessKey
		}
	}
	return steps
}

func (p *planner) addSync(now time.Time) (err error) {
	keep := []string{p.rotator.InService.ID, p.rotator.Rotation.Previous}
	if p.plan, err = p.Task.Plan(now, principal.Own{Narrow: p.sweep(keep...), Reopen: p.keys.reactivate(keep...)}); err != nil {
		return err
	}
	switch {
	case !p.AccessKey:
	case p.source != nil:
		err = p.addRotation(now)
	case len(p.keys.foreign()) >= iam.MaxAccessKeys:
		p.plan.Unmet = p.noRoom("a key for the Secret")
		return nil
	default:
		err = p.addIssue()
	}
	for _, stale := range p.secrets.stale {
		write := secret.Delete(stale)
		if secret.Retained(stale, "") { // It was there before this object, and may hold more than the key.
			write = p.pass.Owner.Release(stale)
		}
		p.plan.Add(loop.SecretStep(p.pass.Secrets, write)).Needs = []*loop.Step{p.publish}
	}
	p.restarter.Plan(&p.plan, p.secrets.named, now)
	return err
}

func (p *planner) addIssue() error {
	// No key is made for a Secret that is known not to take it.
	placeholder := credential.Credential{ID: "?", Value: "?"}
	if _, err := p.rotator.Secret.Diff(p.secrets.named, placeholder, credential.Rotation{}); err != nil {
		return err
	}
	lost := p.Record.Keys.InService != ""
	p.publish = p.plan.Add(p.rotator.IssueStep(fmt.Sprintf("an access key into Secret %q", secretName(p.pass.Object)), lost))
	if lost {
		p.publish.Cause = credential.CauseRotated
	}
	p.noteInService()
	return nil
}

// addRotation keeps the Secret as it should be, and adds the steps that credential.Decide calls for.
func (p *planner) addRotation(now time.Time) error {
	current := p.secrets.named
	write, err := p.rotator.Secret.Diff(current, p.rotator.InService, p.rotator.Rotation)
	if err != nil {
		return err
	}
	if write != nil {
		current = write.Result()
		p.publish = p.plan.Add(loop.Step{Text: write.String(), Independent: true, Do: func(ctx context.Context) error {
			return p.restarter.Write(ctx, write, p.source, false)
		}})
	}
	decision := credential.Decide(p.rotator.Schedule, p.rotator.Rotation, now)
	p.plan.WakeBy(decision.WakeAt)
	if decision.Retire {
		p.plan.Add(p.rotator.RetireStep(describe(p.rotator.Rotation.Previous), p.source)).Needs = []*loop.Step{p.publish}
	}
	rotates := false
	switch err := p.checkRotatable(current); {
	case err != nil && decision.Due:
		p.plan.Unmet = err
	case err != nil && p.rotator.Schedule.Declared:
		p.plan.Warn("RotationBlocked", err.Error())
	case decision.Rotate:
		p.plan.Add(p.rotator.RotateStep("a new access key")).Needs = []*loop.Step{p.publish}
		rotates = true
	}
	if rotates || p.Record.Keys.InService != p.rotator.InService.ID {
		p.noteInService()
	}
	return nil
}

func (p *planner) checkRotatable(current *corev1.Secret) error {
	if len(p.keys.foreign()) > 0 {
		return cmp.Or(credential.CheckMutable(current), p.noRoom("a rotation"))
	}
	return credential.CheckMutable(current)
}

func (p *planner) noRoom(what string) error {
	return failure.New(corev1alpha1.ReasonConflict, "%s has no room for %s: IAM allows it two access keys, and Credkeel never deletes %s, which it did not make; make room in IAM",
		p.Principal, what, strings.Join(p.keys.foreign(), " or "))
}

func (p *planner) noteInService() {
	p.plan.Add(p.Note("the key in service", func(r *principal.Record) { r.Keys.InService = p.rotator.InService.ID })).Needs = []*loop.Step{p.publish}
}
