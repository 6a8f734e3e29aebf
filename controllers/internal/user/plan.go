package user

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/broker"
)

// planner draws up one plan from an observation, which it does not change. The plan's steps leave
// their results in it, and status is computed from those.
type planner struct {
	*observation
	plan loop.Plan
	// current is the user in service. previous is the other one of an overlap, and has no name if there is none.
	current, previous userWriter
	rotator           credential.Rotator

	// The steps that others depend on, each nil if it is not needed. put gives the broker the password,
	// publish writes the generated Secret, and handOver moves status to the new user and Secret.
	put, publish, handOver *loop.Step
	// newRevocation is for status, once the steps have got that far.
	newRevocation *brokerv1alpha1.Revocation
}

func (o *observation) Plan(now time.Time) (loop.Plan, error) {
	p := &planner{observation: o}
	p.current.provider, p.current.pendingClose = o.provider, o.user.Status.PendingDisconnect
	p.previous.provider, p.previous.pendingClose = o.provider, o.user.Status.Rotation.PendingDisconnect

	err := o.obstacle
	if err == nil {
		err = p.planSync(now)
	}
	if err != nil && o.mustRevoke {
		return loop.Plan{Steps: p.lockSteps(), Unmet: p.explainLock(err), Warnings: p.plan.Warnings, Report: p.reportCloses}, nil
	}
	return p.plan, err
}

// planSync orders the writes so that the next pass repairs a kill between any two of them.
// Whatever that pass could not work out again is written down before the step that needs it.
func (p *planner) planSync(now time.Time) error {
	if err := p.diffUsers(); err != nil {
		return err
	}
	warnOfVHost(p.plan.Warn, p.user, p.current.want.Access)
	p.rotator = p.newRotator(now)
	generated, revoked, err := p.diffSecrets()
	if err != nil {
		return err
	}

	// First the credentials. A new password is safe in its Secret before the broker gets it.
	p.addComingChanges()
	p.addRevokedPasswords(revoked)
	if p.credentials.justGenerated {
		p.addPublish(generated)
	}
	if p.put = p.current.addPut(&p.plan, p.credentials.locked); p.put != nil && p.mustRevoke {
		p.lockIfRefused(p.plan.Steps)
	}
	if p.current.closeFirst { // The changes of access cannot then hold it up.
		p.current.addClose(&p.plan, nil)
	}
	if len(p.current.obsolete) == 0 {
		p.addRevocationDone()
	}
	cause := p.credentialsCause()
	setCause(p.plan.Steps, cause)

	p.current.addAccess(&p.plan)

	// A Secret names a user only once that works, and only then do the old ones go.
	afterAccess := len(p.plan.Steps)
	if !p.credentials.justGenerated {
		p.addPublish(generated)
	}
	p.addRemovals()
	if len(p.current.obsolete) > 0 {
		p.addRevocationDone()
	}
	setCause(p.plan.Steps[afterAccess:], cause)
	if p.current.renaming {
		setCause(p.plan.Steps, loop.CauseApplied)
	}

	p.plan.Unmet, p.plan.Report = p.unmet(), p.report
	if err := p.addRotation(generated, now); err != nil {
		return err
	}
	p.restarter.Plan(&p.plan, p.secrets.generated, now)
	return nil
}

// diffUsers compares the user in service, and the previous one of an overlap, with the spec.
func (p *planner) diffUsers() error {
	c, spec, status := p.credentials, &p.user.Spec, &p.user.Status
	desired := desiredUser{
		owner: p.owner, name: c.username, password: c.forBroker(), tags: spec.Tags, declared: p.declared,
		adopt: spec.Adopt, adoptNeedsPassword: p.secrets.dropIn, withhold: p.pass.Withholds(), closed: p.closed[c.username],
		// A password that a restore has brought back has opened no connection, unless it got as far as the broker.
		revoked:      c.revoking && (c.revocation.Open() != "" || c.imported || c.replaced.is(p.users[c.username].Password)),
		nameInStatus: status.Username, managed: overlay(managedAccess(status.Managed), recordedAccess(p.pass.OnRecord)), wasAdopted: status.Adopted, notedClose: status.PendingDisconnect,
	}
	// To diffUser, the previous user would look like the leftover of a rename.
	others := maps.Clone(p.users)
	if p.owner.Holds(others[c.rotation.Previous].Tags) {
		delete(others, c.rotation.Previous)
	}
	d, err := diffUser(desired, others)
	if err != nil {
		return err
	}
	p.current.begin(d)
	p.previous.begin(p.diffPrevious())
	return cmp.Or(p.checkHeldAccess(d), p.checkHeldAccess(p.previous.userDiff), p.checkOffTheRecord(d))
}

// checkOffTheRecord refuses to open a user that an earlier object of this name left closed, if that would give
// back permissions which no record has. No grant would be asked for them, and so none could revoke them.
func (p *planner) checkOffTheRecord(d userDiff) error {
	unlisted := withoutKeys(d.want.Permissions, p.declared.Permissions)
	if !d.closed || d.adopting() || len(unlisted) == 0 || len(p.pass.OnRecord) > 0 || !p.pass.Revocable() || p.pass.DropIn() {
		return nil
	}
	return failure.New(corev1alpha1.ReasonConflict,
		"broker user %q still has permissions from before its access ended; list the ones that it is to keep in spec.permissions, or write [] for none", d.name)
}

// checkHeldAccess holds against the grant what only the broker could tell: what an adopted user
// brings with it, and where lifting a topic restriction would widen access.
func (p *planner) checkHeldAccess(d userDiff) error {
	vhosts, tags := d.widenedVHosts(), []string(nil)
	if d.adopting() {
		vhosts, tags = append(vhosts, vhostsOf(d.have.Access)...), d.have.Tags
	}
	if len(vhosts)+len(tags) == 0 {
		return nil
	}
	request := p.grantRequest()
	request.VHosts, request.Tags = sortedSet(slices.Concat(request.VHosts, vhosts)), sortedSet(slices.Concat(request.Tags, tags))
	if err := p.pass.Backend.Grants.AllowUser(request); err != nil {
		return fmt.Errorf("counting what broker user %q already holds, %w", d.name, err)
	}
	return nil
}

// diffSecrets returns the writes to the generated Secret and to that of the revoked passwords, or nil for none.
func (p *planner) diffSecrets() (generated, revoked *secret.Write, err error) {
	if data := revokedData(p.secrets.revoked, p.credentials, p.owner, p.users); data != nil {
		revoked, err = p.pass.Owner.Diff(p.secrets.revoked, secret.Want{Name: revokedName(p.user), Data: data, Policy: p.secretPolicy()})
	}
	if err == nil && p.secrets.generates {
		generated, err = p.rotator.Secret.Diff(p.secrets.generated, p.rotator.InService, p.rotator.Rotation)
	}
	return generated, revoked, err
}

// secretPolicy retains the Secrets of an adopted user by default, as the user itself is.
func (p *planner) secretPolicy() corev1alpha1.DeletionPolicy {
	if p.current.adopted {
		return cmp.Or(p.user.Spec.DeletionPolicy, corev1alpha1.DeletionPolicyRetain)
	}
	return p.user.Spec.DeletionPolicy
}

// addComingChanges notes in status the entries that are about to be set, and the closes that are to follow.
func (p *planner) addComingChanges() {
	status := &p.user.Status
	managed, closeCurrent, closePrevious := status.Managed, p.current.closeToNote, p.previous.closeToNote
	if len(p.current.changes)+len(p.previous.changes) > 0 || p.current.closed {
		managed = managedRecord(overlay(p.current.managed, p.declared))
	}
	if closeCurrent == p.current.pendingClose && closePrevious == p.previous.pendingClose && equality.Semantic.DeepEqual(managed, status.Managed) {
		return
	}
	p.plan.Add(loop.Step{Text: "note the coming changes in status", Quiet: true, Do: func(ctx context.Context) error {
		p.current.pendingClose, p.previous.pendingClose, status.Managed = closeCurrent, closePrevious, managed
		p.reportCloses()
		return p.pass.Checkpoint(ctx)
	}})
}

// addRevokedPasswords lets a generated password be replaced even if there can be no record of it.
func (p *planner) addRevokedPasswords(write *secret.Write) {
	if write == nil {
		return
	}
	p.plan.Add(loop.Step{Text: write.String(), Do: func(ctx context.Context) error {
		err := p.pass.Secrets.Apply(ctx, write)
		if p.credentials.justGenerated && (apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)) {
			p.pass.Warn("RevocationNotRecorded", fmt.Sprintf("could not %s, so the revoked password may not be recognised if it is put back: %v", write, err))
			return loop.ErrUnchanged
		}
		return err
	}})
}

// addPublish writes the generated Secret. Nothing can go on without a password that was just drawn.
func (p *planner) addPublish(write *secret.Write) {
	if write == nil {
		return
	}
	// A Secret that is created again restarts the workloads. A user that was already this object's had one.
	binding, drawn := p.user.Status.Binding, p.credentials.justGenerated
	lost := binding != nil && binding.Name == write.Result().Name || drawn && p.current.exists && !p.current.adopting()
	p.publish = p.plan.Add(loop.Step{Text: write.String(), Independent: !drawn, If: p.newUserWorks, Do: func(ctx context.Context) error {
		return p.restarter.Write(ctx, write, p.secrets.passwordSource(), lost)
	}})
}

// newUserWorks is false in a rename whose new user was refused something in a vhost where the old
// one works. An old user whose password is lost or revoked is not worth keeping for that.
func (p *planner) newUserWorks() bool {
	if !p.current.renaming || p.credentials.justGenerated || p.credentials.revocation.Open() != "" {
		return true
	}
	return !slices.ContainsFunc(p.current.refused, func(change broker.Change) bool {
		_, inUse := p.current.renamedAccess.Permissions[change.VHost]
		return inUse || change.Limit != ""
	})
}

// addRemovals has status follow to the new user and Secret, and then removes the old ones.
func (p *planner) addRemovals() {
	var removals []loop.Step
	for _, name := range p.current.obsolete {
		if step := deleteStep(p.pass, p.provider, name); p.neverInService(name) {
			p.plan.Add(step)
		} else {
			removals = append(removals, step)
		}
	}
	unneeded := slices.Clone(p.secrets.stale)
	if p.credentials.rotation.Previous == "" && p.secrets.previous != nil {
		unneeded = append(unneeded, p.secrets.previous)
	}
	for _, stale := range unneeded {
		write := secret.Delete(stale)
		if secret.Retained(stale, "") { // it was there before this object
			write = p.pass.Owner.Release(stale)
		}
		removals = append(removals, loop.SecretStep(p.pass.Secrets, write))
	}
	if len(removals) == 0 {
		return
	}
	p.handOver = p.plan.Add(loop.Step{
		Text: "note the user in service in status", Quiet: true, Needs: []*loop.Step{p.publish}, If: p.newUserWorks,
		Do: func(ctx context.Context) error {
			p.reportInService()
			p.reportCloses()
			return p.pass.Checkpoint(ctx)
		},
	})
	for _, removal := range removals {
		removal.Needs = []*loop.Step{p.handOver}
		p.plan.Add(removal)
	}
}

// neverInService reports whether a user was made for an earlier rename that did not finish. Such
// users do not wait for the present one, or each new attempt would leave one more.
func (p *planner) neverInService(name string) bool {
	inService, source := p.current.nameInStatus, p.secrets.passwordSource()
	return slices.Contains(p.current.obsolete, inService) && baseName(name) != baseName(inService) && (source == nil || !namesUser(source, name))
}

// addRevocationDone marks the point in the plan from which no revoked password logs in.
func (p *planner) addRevocationDone() {
	c, done := p.credentials, p.user.Status.Revocation
	if c.replaced != (password{}) && !c.revocation.New() {
		p.plan.Warn("RevokedPasswordReturned", fmt.Sprintf(
			"Secret %q held a password from before the last revocation, which is not put in service; see that no restore or sync tool writes it again", p.secrets.passwordSource().Name))
	}
	request := c.revocation.Open()
	if request == "" && (done == nil || done.Locked == c.locked) {
		return
	}
	oldUsersGone := func() bool { return request == "" || len(p.current.obsolete) == 0 || p.handOver.Done() }
	p.plan.Add(loop.Step{Text: "note the revocation", Quiet: true, If: oldUsersGone, Do: func(context.Context) error {
		p.newRevocation = done.DeepCopy()
		if request != "" {
			p.newRevocation = &brokerv1alpha1.Revocation{Request: request, Time: metav1.Now().Rfc3339Copy()}
		}
		p.newRevocation.Locked = c.locked
		return nil
	}})
}

// credentialsCause returns why the credentials are written, or nothing if that is drift or an edit of the spec.
func (p *planner) credentialsCause() string {
	c, d, done := p.credentials, &p.current, p.user.Status.Revocation
	switch {
	case c.revoking && (d.exists || c.imported || c.replaced != password{}),
		c.revocation.Open() != "" && d.closeFirst,
		c.locked && d.have.Password != broker.Password{}:
		return credential.CauseRevoked
	case !c.justGenerated && d.exists && p.passwordEdited(d.have.Password), !c.locked && done != nil && done.Locked, d.closed:
		return loop.CauseApplied
	default:
		return ""
	}
}

// setCause gives a cause to those of the steps that have none.
func setCause(steps []*loop.Step, cause string) {
	for _, step := range steps {
		step.Cause = cmp.Or(step.Cause, cause)
	}
}

// unmet returns what the User asks for and no step can bring about. It holds up no step.
func (p *planner) unmet() error {
	switch {
	case p.credentials.locked && p.secrets.keeps:
		return failure.New(corev1alpha1.ReasonDenied,
			"the password was revoked, so user %q is locked; create Secret %q with a new one", p.credentials.username, p.secrets.imported.Name)
	case p.credentials.locked:
		return failure.New(corev1alpha1.ReasonDenied,
			"the password in Secret %q was revoked, so user %q is locked; put a new one in that Secret", p.secrets.imported.Name, p.credentials.username)
	case len(p.user.Spec.Restart) > 0 && !p.secrets.generates:
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"spec.restart follows the generated Secret, and an imported password has none; add secret: {} and have the workloads read that Secret")
	case len(p.missingVHosts) > 0:
		return failure.New(corev1alpha1.ReasonNotFound,
			"vhost %s does not exist; declare it as a Vhost or correct the name, since the other changes would be made all the same", text.Sample(p.missingVHosts, ", "))
	default:
		return nil
	}
}

func deleteStep(pass *pass, provider broker.Provider, name string) loop.Step {
	return loop.Step{Text: "delete " + describeUser(pass, name), Do: func(ctx context.Context) error {
		return provider.Apply(ctx, broker.Change{Op: broker.DeleteUser, User: name})
	}}
}

// namesUser reports whether a Secret names a user as the one in service, or as the previous one.
func namesUser(found *corev1.Secret, name string) bool {
	return string(found.Data[usernameKey]) == name || credential.ReadRotation(found).Previous == name
}
