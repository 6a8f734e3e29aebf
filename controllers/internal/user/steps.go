package user

import (
	"context"
	"fmt"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// account is the work on one broker user: the one in service, or the previous one of a rotation.
type account struct {
	intent intent
	locked bool
	// pendingDisconnect is the user's field in status.
	pendingDisconnect *string

	delta    delta
	progress progress
}

// disconnects says which closes the plan needs, and what status must note of them first.
// Connections are owed a close if they were opened with a retired password, or with
// other access than the user has now, which an interrupted pass took away.
func (a *account) disconnects(retiring bool) (pending string, owed, shrinking bool) {
	access, noted := fingerprint(a.delta.have), *a.pendingDisconnect
	owed = a.delta.exists && (retiring || noted != "" && noted != access)
	shrinking = shrinks(a.delta.have, a.delta.want)
	if owed {
		pending = disconnectAll
	} else if shrinking {
		pending = access
	}
	return pending, owed, shrinking
}

// write makes a change to the user, and keeps track of what it has become.
func (a *account) write(ctx context.Context, provider broker.Provider, change broker.Change) error {
	if err := provider.Apply(ctx, change); err != nil {
		a.progress.failed = append(a.progress.failed, change)
		return err
	}
	a.progress.user = changed(a.progress.user, change)
	return nil
}

func (a *account) putStep(change broker.Change) step {
	var verb, detail string
	switch d := a.delta; {
	case !d.exists:
		verb = "create"
	case d.claim == unowned:
		verb = "adopt"
		if d.have.Password != d.want.Password {
			detail += " and set its password"
		}
		if !slices.Equal(plainTags(d.have.Tags), plainTags(d.want.Tags)) {
			detail += " and set its tags"
		}
	case d.claim == inherited:
		verb = "take over"
	case d.have.Password == d.want.Password:
		verb = "set the tags of"
	case a.locked:
		verb = "lock"
	case slices.Equal(sortedSet(d.have.Tags), sortedSet(d.want.Tags)):
		verb = "set the password of"
	default:
		verb = "set the password and tags of"
	}
	return step{fmt.Sprintf("%s user %q%s", verb, change.User, detail), func(ctx context.Context, provider broker.Provider) error {
		err := a.write(ctx, provider, change)
		a.progress.stored = err == nil
		return err
	}}
}

// addAccess adds the changes of access, and the closes that they call for.
func (a *account) addAccess(plan *loop.OldPlan, shrinking bool) {
	lift := firstLift(a.delta)
	for i, change := range a.delta.changes {
		if i == lift {
			plan.Add(a.disconnectShrunkStep())
		}
		plan.AddIndependent(a.accessStep(change))
	}
	if shrinking {
		plan.Add(a.disconnectShrunkStep())
	}
}

// firstLift returns the index of the first topic change that follows a loss of rights in its
// vhost, or -1. Open channels remember their rights, so it would give them more than they had.
func firstLift(d delta) int {
	narrowed := map[string]bool{}
	for i, change := range d.changes {
		switch change.Op {
		case broker.SetPermission, broker.ClearPermission:
			narrowed[change.VHost] = !coversRights(rightsIn(d.want.Access, change.VHost), rightsIn(d.have.Access, change.VHost))
		case broker.SetTopic, broker.ClearTopic:
			if narrowed[change.VHost] {
				return i
			}
		}
	}
	return -1
}

// accessStep keeps the promise of accessChanges when the broker has refused an earlier one of them.
func (a *account) accessStep(change broker.Change) step {
	return step{a.describe(change), func(ctx context.Context, provider broker.Provider) error {
		var err error
		switch change.Op {
		case broker.SetTopic, broker.ClearTopic:
			err = a.awaitPermission(change)
		case broker.SetPermission:
			err = a.blockRefusedTopics(ctx, provider, change)
		}
		if err != nil {
			return err
		}
		return a.change(ctx, provider, change)
	}}
}

// change is write, with regard for the exchanges that do not exist yet.
func (a *account) change(ctx context.Context, provider broker.Provider, change broker.Change) error {
	switch change.Op {
	case broker.SetTopic:
		return a.restrict(ctx, provider, change)
	case broker.SetPermission:
		return a.permit(ctx, provider, change.VHost, change.Permission)
	default:
		return a.write(ctx, provider, change)
	}
}

// awaitPermission skips a topic change that was to follow a permission which the broker refused.
func (a *account) awaitPermission(topic broker.Change) error {
	if slices.ContainsFunc(a.progress.failed, func(failed broker.Change) bool { return failed.VHost == topic.VHost && failed.Exchange == "" }) {
		return loop.ErrSkipped
	}
	return nil
}

// blockRefusedTopics closes the exchanges whose restriction the broker refused, so that wider
// rights in their vhost can be given all the same.
func (a *account) blockRefusedTopics(ctx context.Context, provider broker.Provider, permission broker.Change) error {
	if coversRights(rightsIn(a.progress.user.Access, permission.VHost), permission.Permission) {
		return nil
	}
	for _, failed := range slices.Clone(a.progress.failed) {
		if failed.Op != broker.SetTopic || failed.VHost != permission.VHost {
			continue
		}
		failed.Permission = blocked
		if err := a.restrict(ctx, provider, failed); err != nil && !closedInstead(err) {
			a.progress.failed = append(a.progress.failed, permission)
			return err
		}
	}
	return nil
}

// describe passes the names that the object does not know through quote.
func (a *account) describe(change broker.Change) string {
	known := overlay(a.intent.managed, a.intent.declared)
	if _, ok := known.Topics[broker.Exchange{VHost: change.VHost, Name: change.Exchange}]; !ok {
		change.Exchange = a.intent.quote(change.Exchange)
	}
	if !slices.Contains(vhostsOf(known), change.VHost) {
		change.VHost = a.intent.quote(change.VHost)
	}
	return change.String()
}

// disconnectOwedStep closes the connections before the changes of access, which cannot then hold it up.
func (a *account) disconnectOwedStep(shrinking bool) step {
	change := broker.Change{Op: broker.CloseConnections, User: a.intent.name}
	return step{change.String(), func(ctx context.Context, provider broker.Provider) error {
		if err := provider.Apply(ctx, change); err != nil {
			return err
		}
		*a.pendingDisconnect = ""
		if shrinking {
			*a.pendingDisconnect = fingerprint(a.delta.have)
		}
		return nil
	}}
}

// disconnectShrunkStep closes the connections if access really has shrunk. An entry that the
// broker keeps refusing must not cut the application off at every retry.
func (a *account) disconnectShrunkStep() step {
	change := broker.Change{Op: broker.CloseConnections, User: a.intent.name}
	return step{change.String(), func(ctx context.Context, provider broker.Provider) error {
		err := loop.ErrSkipped
		if shrinks(a.progress.opened, a.progress.user) {
			if err = provider.Apply(ctx, change); err != nil {
				return err
			}
		}
		a.progress.opened, *a.pendingDisconnect = a.progress.user, ""
		if shrinks(a.progress.user, a.delta.want) {
			*a.pendingDisconnect = fingerprint(a.progress.user)
		}
		return err
	}}
}
