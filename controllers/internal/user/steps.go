package user

import (
	"context"
	"fmt"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// write makes a change to the object's user, and keeps track of what it has become.
func (t *task) write(ctx context.Context, provider broker.Provider, change broker.Change) error {
	if err := provider.Apply(ctx, change); err != nil {
		t.progress.failed = append(t.progress.failed, change)
		return err
	}
	t.progress.user = changed(t.progress.user, change)
	return nil
}

func (t *task) putStep(change broker.Change) step {
	var verb, detail string
	switch d := t.delta; {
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
	case t.credentials.locked:
		verb = "lock"
	case slices.Equal(sortedSet(d.have.Tags), sortedSet(d.want.Tags)):
		verb = "set the password of"
	default:
		verb = "set the password and tags of"
	}
	return step{fmt.Sprintf("%s user %q%s", verb, change.User, detail), func(ctx context.Context, provider broker.Provider) error {
		err := t.write(ctx, provider, change)
		t.progress.stored = err == nil
		return err
	}}
}

// accessStep keeps the promise of accessChanges when the broker has refused an earlier one of them.
func (t *task) accessStep(change broker.Change) step {
	return step{t.describe(change), func(ctx context.Context, provider broker.Provider) error {
		var err error
		switch change.Op {
		case broker.SetTopic, broker.ClearTopic:
			err = t.awaitPermission(change)
		case broker.SetPermission:
			err = t.blockRefusedTopics(ctx, provider, change)
		}
		if err != nil {
			return err
		}
		return t.write(ctx, provider, change)
	}}
}

// awaitPermission skips a topic change that was to follow a permission which the broker refused.
func (t *task) awaitPermission(topic broker.Change) error {
	if slices.ContainsFunc(t.progress.failed, func(failed broker.Change) bool { return failed.VHost == topic.VHost && failed.Exchange == "" }) {
		return loop.ErrSkipped
	}
	return nil
}

// blockRefusedTopics closes the exchanges whose restriction the broker refused, so that wider
// rights in their vhost can be given all the same.
func (t *task) blockRefusedTopics(ctx context.Context, provider broker.Provider, permission broker.Change) error {
	if coversRights(rightsIn(t.progress.user.Access, permission.VHost), permission.Permission) {
		return nil
	}
	for _, failed := range t.progress.failed {
		if failed.Op != broker.SetTopic || failed.VHost != permission.VHost {
			continue
		}
		failed.Permission = blocked
		if err := t.write(ctx, provider, failed); err != nil {
			t.progress.failed = append(t.progress.failed, permission)
			return err
		}
	}
	return nil
}

// describe passes the names that the object does not know through quote.
func (t *task) describe(change broker.Change) string {
	known := overlay(t.intent.managed, t.intent.declared)
	if _, ok := known.Topics[broker.Exchange{VHost: change.VHost, Name: change.Exchange}]; !ok {
		change.Exchange = t.intent.quote(change.Exchange)
	}
	if !slices.Contains(vhostsOf(known), change.VHost) {
		change.VHost = t.intent.quote(change.VHost)
	}
	return change.String()
}

// disconnectOwedStep closes the connections before the changes of access, which cannot then hold it up.
func (t *task) disconnectOwedStep(shrinking bool) step {
	change := broker.Change{Op: broker.CloseConnections, User: t.intent.name}
	return step{change.String(), func(ctx context.Context, provider broker.Provider) error {
		if err := provider.Apply(ctx, change); err != nil {
			return err
		}
		t.pass.Object.Status.PendingDisconnect = ""
		if shrinking {
			t.pass.Object.Status.PendingDisconnect = fingerprint(t.delta.have)
		}
		return nil
	}}
}

// disconnectShrunkStep closes the connections if access really has shrunk. An entry that the
// broker keeps refusing must not cut the application off at every retry.
func (t *task) disconnectShrunkStep() step {
	change := broker.Change{Op: broker.CloseConnections, User: t.intent.name}
	return step{change.String(), func(ctx context.Context, provider broker.Provider) error {
		status := &t.pass.Object.Status
		if !shrinks(t.delta.have, t.progress.user) {
			status.PendingDisconnect = fingerprint(t.progress.user)
			return loop.ErrSkipped
		}
		if err := provider.Apply(ctx, change); err != nil {
			return err
		}
		status.PendingDisconnect = ""
		return nil
	}}
}
