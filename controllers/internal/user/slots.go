package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// A broker user has one password, so a User's two credential.Slots are two users: <name> and
// <name>~alt. During an overlap, the Secret <name>-user-previous holds the hash of the previous
// password, so that a wiped broker gets that user back. The generated Secret cannot hold it:
// applications read that one whole, and are restarted when it changes.

// previousSealKey ties that hash to the request to revoke that was the latest when it was written.
const previousSealKey = "revocationSeal"

func scheduleOf(user *brokerv1alpha1.User) credential.Schedule {
	schedule := credential.Schedule{Request: user.Annotations[brokerv1alpha1.RotateAtAnnotation]}
	if spec := user.Spec.Rotation; spec != nil {
		schedule.Declared, schedule.Interval, schedule.Overlap = true, ptr.Deref(spec.Interval, metav1.Duration{}).Duration, spec.Overlap
	}
	return schedule
}

func (p *planner) newRotator(now time.Time) credential.Rotator {
	c := p.credentials
	r := credential.Rotator{
		Secret: p.generatedSecret(p.address, p.secretPolicy()), Schedule: scheduleOf(p.user),
		Slots: p, Secrets: p.pass.Secrets, Workloads: p.restarter, WakeAt: p.pass.WakeAt,
	}
	r.InService = credential.Credential{ID: c.username, Value: c.password.text}
	if c.justGenerated {
		r.Rotation = r.Schedule.Adjust(c.rotation, nil, now)
	} else if !c.imported {
		r.Rotation = r.Schedule.Adjust(c.rotation, p.secrets.passwordSource(), now)
	}
	return r
}

// addRotation adds the steps that credential.Decide calls for. write is the plan's own write to
// the generated Secret, if any.
func (p *planner) addRotation(write *secret.Write, now time.Time) error {
	decision := credential.Decide(p.rotator.Schedule, p.rotator.Rotation, now)
	p.plan.WakeBy(decision.WakeAt)
	if decision.Retire {
		retire := p.plan.Add(p.rotator.RetireStep(fmt.Sprintf("user %q", p.rotator.Rotation.Previous), p.secrets.generated))
		retire.Needs = []*loop.Step{p.publish}
	}
	if err := p.addOverlap(); err != nil {
		return err
	}
	if !decision.Due && !p.rotator.Schedule.Declared {
		return nil
	}
	generated := p.secrets.generated
	if write != nil {
		generated = write.Result()
	}
	if err := p.checkRotatable(generated); err != nil {
		p.plan.Unmet = cmp.Or(p.plan.Unmet, err)
	} else if decision.Rotate {
		rotate := p.plan.Add(p.rotator.RotateStep(fmt.Sprintf("user %q", counterpart(p.current.name))))
		rotate.Needs = []*loop.Step{p.put, p.publish}
		alsoIf(rotate, p.newUserWorks)
	}
	return nil
}

// checkRotatable tells of what will stop a rotation, without waiting for it to fall due.
func (p *planner) checkRotatable(generated *corev1.Secret) error {
	if p.user.Spec.ImportCredentialsSecret != nil {
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"imported credentials cannot be rotated; remove the annotation %s, or spec.importCredentialsSecret", brokerv1alpha1.RotateAtAnnotation)
	}
	if err := credential.CheckMutable(generated); err != nil {
		return err
	}
	next := counterpart(p.current.name)
	if err := broker.CheckUsername(next); err != nil {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "a rotation needs a second user, and the username with %s added %v; choose a shorter one", altSuffix, err)
	}
	if p.previous.name == next {
		return nil
	}
	return p.checkFree(p.users, next)
}

// checkFree lets no rotation adopt a user: spec.adopt is about the one in service.
func (p *planner) checkFree(users map[string]broker.User, name string) error {
	if found, exists := users[name]; exists && !p.owner.Holds(found.Tags) {
		return failure.New(corev1alpha1.ReasonConflict,
			"a rotation needs broker user %q, which exists and is not this User's; delete it, or choose another username", name)
	}
	return nil
}

// diffPrevious compares the previous user with the spec. It returns the zero value if there is none to look after.
func (p *planner) diffPrevious() userDiff {
	name := p.credentials.rotation.Previous
	have, exists := p.users[name]
	hash := p.previousHash(name)
	if name == "" || !exists && hash == (broker.Password{}) {
		return userDiff{}
	}
	desired := p.current.desiredUser
	desired.name, desired.nameInStatus, desired.password = name, name, password{hash: cmp.Or(hash, have.Password)}
	desired.wasAdopted, desired.notedClose = p.current.adopted, p.previous.pendingClose
	desired.closed = p.closed[name]
	// The very hash on record, salt and all, shows that this is the user that Retain released.
	desired.adopt = desired.adopt && hash != broker.Password{} && hash == have.Password
	alone := map[string]broker.User{}
	if exists {
		alone[name] = have
	}
	d, _ := diffUser(desired, alone) // An error means that the name has passed to someone else.
	return d
}

// previousHash returns the password that the previous user was left with, if that is on record.
func (p *planner) previousHash(name string) broker.Password {
	record := p.secrets.previous
	if record == nil || string(record.Data[usernameKey]) != name {
		return broker.Password{}
	}
	hash, _ := broker.ParsePasswordHash(string(record.Data[passwordHashKey]))
	// A restore may have brought back the hash of a password that was revoked since.
	request := p.credentials.revocation.Latest()
	if request != "" && hash != p.users[name].Password && string(record.Data[previousSealKey]) != credential.Seal(hash.Hash, request) {
		return broker.Password{}
	}
	return hash
}

// addOverlap keeps the previous user and its Secret equal to the spec, unless it has just been retired.
func (p *planner) addOverlap() error {
	first := len(p.plan.Steps)
	if put := p.previous.addPut(&p.plan, false); p.previous.closed {
		put.Cause = loop.CauseApplied
	}
	if p.previous.closeFirst {
		p.previous.addClose(&p.plan, nil)
	}
	p.previous.addAccess(&p.plan)
	if record := p.secrets.previous; record != nil && p.credentials.rotation.Previous != "" {
		write, err := p.pass.Owner.Diff(record, secret.Want{Name: record.Name, Data: record.Data, Policy: p.secretPolicy()})
		if err != nil {
			return err
		}
		if write != nil {
			p.plan.Add(loop.SecretStep(p.pass.Secrets, write)).Independent = true
		}
	}
	for _, step := range p.plan.Steps[first:] {
		alsoIf(step, func() bool { return !p.previous.deleted })
	}
	return nil
}

// alsoIf adds a condition to a step.
func alsoIf(step *loop.Step, condition func() bool) {
	earlier := step.If
	step.If = func() bool { return condition() && (earlier == nil || earlier()) }
}

// Prepare implements credential.Slots. It makes the other user a copy of the one in service, with a new password.
func (p *planner) Prepare(ctx context.Context) (none credential.Credential, err error) {
	next, drawn := counterpart(p.current.name), generatePassword()
	live, err := p.provider.Observe(ctx, broker.Ref{Names: []string{next}})
	if err != nil {
		return none, err
	}
	if err := p.checkFree(live.Users, next); err != nil {
		return none, err
	}
	if err := p.savePreviousHash(ctx); err != nil {
		return none, err
	}

	var changes []broker.Change
	if _, leftOver := live.Users[next]; leftOver {
		changes = append(changes, broker.Change{Op: broker.DeleteUser, User: next})
	}
	// The access is what the user really has, so an entry that the broker refuses holds nothing up.
	model := p.current.state
	changes = append(changes, broker.Change{Op: broker.PutUser, User: next, Password: drawn.hash, Tags: model.Tags})
	writer := userWriter{provider: p.provider}
	writer.name, writer.declared = next, p.declared
	for _, change := range append(changes, accessChanges(next, broker.Access{}, model.Access)...) {
		if err := writer.apply(ctx, change); err != nil && !errors.Is(err, errUndeclared) {
			return none, fmt.Errorf("could not %s: %w", p.current.describe(change), err)
		}
	}
	return credential.Credential{ID: next, Value: drawn.text}, nil
}

// savePreviousHash records the password of the user in service, which is about to be the previous one.
func (p *planner) savePreviousHash(ctx context.Context) error {
	have, err := p.pass.Secrets.Get(ctx, previousName(p.user))
	if err != nil {
		return err
	}
	hash := p.current.state.Password.Hash
	data := map[string][]byte{usernameKey: []byte(p.current.name), passwordHashKey: []byte(hash)}
	if request := p.credentials.revocation.Latest(); request != "" {
		data[previousSealKey] = []byte(credential.Seal(hash, request))
	}
	write, err := p.pass.Owner.Diff(have, secret.Want{Name: previousName(p.user), Policy: p.secretPolicy(), Data: data})
	if write == nil {
		return err
	}
	return p.pass.Secrets.Apply(ctx, write)
}

// Retire implements credential.Slots. Deleting a user also ends its connections.
func (p *planner) Retire(ctx context.Context, name string) error {
	if found, exists := p.users[name]; exists && (p.previous.name == name || p.owner.Holds(found.Tags)) {
		if err := p.provider.Apply(ctx, broker.Change{Op: broker.DeleteUser, User: name}); err != nil {
			return err
		}
	}
	if p.previous.deleted = true; p.secrets.previous == nil {
		return nil
	}
	return p.pass.Secrets.Apply(ctx, secret.Delete(p.secrets.previous))
}

// Lock implements credential.Slots. It takes the user's password away, once status notes the close that must follow.
func (p *planner) Lock(ctx context.Context, name string) error {
	p.current.pendingClose = closeAfterLock
	p.reportCloses()
	if err := p.pass.Checkpoint(ctx); err != nil {
		return err
	}
	return p.provider.Apply(ctx, broker.Change{Op: broker.PutUser, User: name, Tags: p.lockable[name].Tags})
}

// lockSteps stand in for a revocation that cannot be carried out, which stays open until it can.
// There are none for users without a password, so a retry writes nothing.
func (p *planner) lockSteps() (steps []*loop.Step) {
	names := slices.Sorted(maps.Keys(p.lockable))
	for _, name := range names {
		if p.lockable[name].Password != (broker.Password{}) {
			steps = append(steps, new(credential.LockStep(p, name, describeUser(p.pass, name))))
		}
	}
	if len(steps) == 0 && p.current.pendingClose != closeAfterLock {
		return nil
	}
	return append(steps, &loop.Step{Text: "close the connections", Cause: credential.CauseLocked, Do: func(ctx context.Context) error {
		for _, name := range names {
			if err := p.provider.Apply(ctx, broker.Change{Op: broker.CloseConnections, User: name}); err != nil {
				return err
			}
		}
		p.current.pendingClose = ""
		return nil
	}})
}

// lockIfRefused has each of the steps lock the users if it meets an obstacle, such as a Secret
// that the API server refuses. They are those up to the one that replaces the password.
func (p *planner) lockIfRefused(steps []*loop.Step) {
	locks := p.lockSteps()
	for _, step := range steps {
		if step.Independent { // Its failure does not keep the password from being replaced.
			continue
		}
		do := step.Do
		step.Do = func(ctx context.Context) error {
			refusal := do(ctx)
			if errors.Is(refusal, loop.ErrUnchanged) || !isObstacle(refusal) {
				return refusal
			}
			for _, lock := range locks {
				if err := lock.Do(ctx); err != nil {
					return fmt.Errorf("%w; nor %s: %w", refusal, lock.Text, err)
				}
				p.pass.Audit(lock.Text, auditlog.Revocation)
			}
			return p.explainLock(refusal)
		}
	}
}

func (p *planner) explainLock(obstacle error) error {
	if len(p.lockable) == 0 {
		return obstacle
	}
	return fmt.Errorf("%w; until then, revoke-at leaves the broker user with no password", obstacle)
}
