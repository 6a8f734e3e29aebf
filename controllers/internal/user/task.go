package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// task makes a broker user and its Secrets equal to one User.
type task struct {
	pass    *pass
	secrets secrets
	// resolved is what the Secrets come to, and credentials what is left of that after a look at the broker.
	resolved, credentials credentials
	last                  *lastPasswords
	restarter             *restart.Restarter
	now                   time.Time

	grants  grant.Set
	address address
	users   map[string]broker.User
	// missingVHosts is only looked for in a preview. The operator learns of them from its writes.
	missingVHosts []string

	// account is the user in service.
	account

	// rotation is the Secret's record, as it should be and then as the steps leave it.
	rotation rotation
	// overlapping is the previous user of a rotation, if any. Once its overlap is over it is
	// either retired or waitingFor something.
	overlapping *account
	retired     bool
	waitingFor  string
}

// progress is how far the plan has got.
type progress struct {
	// user is the broker user as the steps so far have left it, and stored says that it
	// has the wanted password and tags.
	user   broker.User
	stored bool
	// opened is the user as it was when its connections were last closed, or the pass began.
	opened broker.User
	// published is set once the generated Secret, if there is to be one, is as wanted.
	published bool
	// switched is set once a rename's new user has taken the old one's place.
	switched bool
	// failed holds the changes of access that the broker refused.
	failed []broker.Change
	// closed holds, by vhost, the exchanges that cannot be restricted because they do not exist.
	closed map[string][]string
}

func (t *task) request() grant.User {
	in := t.intent
	return grant.User{Name: baseName(in.name), VHosts: vhostsOf(in.declared), Tags: plainTags(in.tags), Adopt: in.adopt}
}

func (t *task) Authorize(grants grant.Set) error {
	t.grants = grants
	return cmp.Or(checkPatterns(t.pass), grants.AllowUser(t.request()))
}

// authorizeFound judges what only the broker could tell: what an adopted user brings with
// it, and where lifting a topic restriction would widen access.
func (t *task) authorizeFound(a *account) error {
	request, d := t.request(), a.delta
	vhosts, tags := d.widenedVHosts(), []string(nil)
	if d.adopting() {
		vhosts, tags = append(vhosts, vhostsOf(d.have.Access)...), d.have.Tags
	}
	if len(vhosts)+len(tags) == 0 {
		return nil
	}
	request.VHosts, request.Tags = sortedSet(slices.Concat(request.VHosts, vhosts)), sortedSet(slices.Concat(request.Tags, tags))
	if err := t.grants.AllowUser(request); err != nil {
		return fmt.Errorf("counting what broker user %q already holds, %w", a.intent.name, err)
	}
	return nil
}

func (t *task) Observe(ctx context.Context, provider broker.Provider, maxAge time.Duration) (time.Time, error) {
	connection, err := t.pass.Backend.Connection(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if t.address, err = amqpAddress(connection.Spec.RabbitMQ); err != nil {
		return time.Time{}, err
	}
	// The base name stands for both of a rotation's. The object's other users carry its tag, so
	// nobody else would touch them.
	if maxAge == 0 {
		if err := t.pass.Lock(ctx, baseName(t.intent.name)); err != nil {
			return time.Time{}, err
		}
	}
	t.use(t.resolved)
	asOf, err := t.readUsers(ctx, provider, maxAge)
	if err == nil && t.cameBack() {
		t.use(t.resolved.retired())
	}
	if err == nil && t.pass.Preview {
		t.missingVHosts, err = missingVHosts(ctx, provider, t.intent.declared)
	}
	return asOf, err
}

// use makes these the credentials to bring into service.
func (t *task) use(c credentials) {
	t.credentials, t.locked, t.intent.password = c, c.locked, c.password
	if c.locked {
		t.intent.password = password{}
	}
	t.rotation = resolveRotation(t.pass.Object, t.secrets, c, t.now)
}

func (t *task) readUsers(ctx context.Context, provider broker.Provider, maxAge time.Duration) (time.Time, error) {
	other := counterpart(t.intent.name)
	ref := broker.Ref{Names: []string{t.intent.name}, IfSeen: []string{other}, Tags: t.intent.owner.tags(), MaxAge: maxAge}
	if t.rotation.previous != "" {
		ref.Names = append(ref.Names, t.rotation.previous)
	}
	state, err := provider.Observe(ctx, ref)
	t.users = state.Users
	if _, read := t.users[other]; err != nil || read || maxAge > 0 || t.intent.owner.holds(t.users[t.intent.name]) {
		return state.AsOf, err
	}
	// The name is about to be taken. Its owner may have rotated, through another Backend or in
	// another cluster, since this Backend last listed the broker.
	live, err := provider.Observe(ctx, broker.Ref{Names: []string{other}})
	if errors.Is(err, providers.ErrInvalid) || errors.Is(err, providers.ErrDenied) { // no User can have that name
		err = nil
	}
	t.users = merged(t.users, live.Users)
	return state.AsOf, err
}

func (t *task) Diff() (plan loop.OldPlan, err error) {
	// To diff, the previous user would look like the leftover of a rename.
	others := maps.Clone(t.users)
	if t.intent.owner.holds(others[t.rotation.previous]) {
		delete(others, t.rotation.previous)
	}
	if t.delta, err = diff(t.intent, others); err != nil {
		return plan, err
	}
	if err := t.authorizeFound(&t.account); err != nil {
		return plan, err
	}
	if t.overlapping = t.diffPrevious(); t.overlapping != nil {
		if err := t.authorizeFound(t.overlapping); err != nil {
			return plan, err
		}
	}
	warnOfVHost(t.pass, t.delta.want.Access)
	return t.plan()
}

func (t *task) Apply(ctx context.Context, provider broker.Provider, change loop.Change) error {
	return change.(step).do(ctx, provider)
}

func (t *task) Report() {
	status, d, p := &t.pass.Object.Status, t.delta, t.progress
	inService := p.switched || !d.renaming && (p.stored || d.claim == ours)
	if inService {
		status.Username, status.Adopted = t.intent.name, d.adopted
	}
	if inService && p.published {
		status.Credentials, status.Binding = nil, nil
		if t.secrets.generates {
			name := generatedName(t.pass.Object)
			status.Credentials = &corev1alpha1.SecretRef{Name: name}
			if !t.bare() {
				status.Binding = &corev1alpha1.SecretRef{Name: name}
			}
		}
		if t.credentials.imported {
			status.Credentials = &corev1alpha1.SecretRef{Name: t.secrets.imported.Name}
		}
	}
	if p.published || !t.credentials.fresh {
		t.rotation.report(t.pass.Object, t.waitingFor)
	}
	if p.stored || p.published && t.credentials.fresh {
		t.last.set(t.pass.Object, t.intent.password.hash)
	}
	if t.pass.Mode == corev1alpha1.ModeEnforce {
		// An entry stays on record until it is gone, also from a user that a rename would carry it from.
		present := p.user.Access
		if !p.switched {
			present = overlay(present, d.carried)
		}
		if t.overlapping != nil && !t.retired {
			present = overlay(present, t.overlapping.progress.user.Access)
		}
		status.Managed = managedRecord(overlay(stillPresent(t.intent.managed, present), t.intent.declared))
	}
}
