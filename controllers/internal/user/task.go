package user

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// task makes a broker user and its Secrets equal to one User.
type task struct {
	pass        *pass
	secrets     secrets
	credentials credentials
	intent      intent

	grants  grant.Set
	address address
	users   map[string]broker.User

	delta    delta
	progress progress
}

// progress is how far the plan has got.
type progress struct {
	// user is the broker user as the steps so far have left it, and stored says that it
	// has the wanted password and tags.
	user   broker.User
	stored bool
	// published is set once the generated Secret, if there is to be one, is as wanted.
	published bool
	// switched is set once a rename's new user has taken the old one's place.
	switched bool
	// failed holds the changes of access that the broker refused.
	failed []broker.Change
}

func (t *task) request() grant.User {
	in := t.intent
	return grant.User{Name: in.name, VHosts: vhostsOf(in.declared), Tags: plainTags(in.tags), Adopt: in.adopt}
}

func (t *task) Authorize(grants grant.Set) error {
	t.grants = grants
	return grants.AllowUser(t.request())
}

// authorizeFound judges what only the broker could tell: what an adopted user brings with
// it, and where lifting a topic restriction would widen access.
func (t *task) authorizeFound() error {
	request, d := t.request(), t.delta
	vhosts, tags := d.widenedVHosts(), []string(nil)
	if d.adopting() {
		vhosts, tags = append(vhosts, vhostsOf(d.have.Access)...), d.have.Tags
	}
	if len(vhosts)+len(tags) == 0 {
		return nil
	}
	request.VHosts, request.Tags = sortedSet(slices.Concat(request.VHosts, vhosts)), sortedSet(slices.Concat(request.Tags, tags))
	if err := t.grants.AllowUser(request); err != nil {
		return fmt.Errorf("counting what broker user %q already holds, %w", t.intent.name, err)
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
	// The object's other users carry its tag, so nobody else would touch them.
	if maxAge == 0 {
		if err := t.pass.Lock(ctx, t.intent.name); err != nil {
			return time.Time{}, err
		}
	}
	state, err := provider.Observe(ctx, broker.Ref{Names: []string{t.intent.name}, Tags: t.intent.owner.tags(), MaxAge: maxAge})
	t.users = state.Users
	return state.AsOf, err
}

func (t *task) Diff() (plan loop.Plan, err error) {
	if t.delta, err = diff(t.intent, t.users); err != nil {
		return plan, err
	}
	if err := t.authorizeFound(); err != nil {
		return plan, err
	}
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
	if t.pass.Mode == corev1alpha1.ModeEnforce {
		// An entry stays on record until it is gone, also from a user that a rename would carry it from.
		present := p.user.Access
		if !p.switched {
			present = overlay(present, d.carried)
		}
		status.Managed = managedRecord(overlay(stillPresent(t.intent.managed, present), t.intent.declared))
	}
}
