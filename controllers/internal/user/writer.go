package user

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// userWriter makes the steps for one broker user: the one in service, or the previous one of a
// rotation. A refused entry holds up no other, so later steps look at what came of earlier ones.
type userWriter struct {
	userDiff
	provider broker.Provider

	// The rest is what the steps have done so far.
	// state is the user as they have left it, and connected as its open connections know it.
	state, connected broker.User
	// pendingClose is the user's pendingDisconnect for status.
	pendingClose string
	refused      []broker.Change
	// missingExchanges holds, by vhost, those that could not be restricted because they do not exist.
	missingExchanges map[string][]string
	deleted          bool
}

// begin gives the writer its work.
func (w *userWriter) begin(d userDiff) { w.userDiff, w.state, w.connected = d, d.have, d.have }

// write sends a change to the broker as it is.
func (w *userWriter) write(ctx context.Context, change broker.Change) error {
	if err := w.provider.Apply(ctx, change); err != nil {
		w.refused = append(w.refused, change)
		return err
	}
	w.state = changed(w.state, change)
	return nil
}

// addPut adds the step that sets the password and tags. It returns nil if they are as wanted.
func (w *userWriter) addPut(plan *loop.Plan, locked bool) *loop.Step {
	if w.put == nil {
		return nil
	}
	if w.closed {
		return w.addOpen(plan, locked)
	}
	var verb, detail string
	switch {
	case !w.exists:
		verb = "create"
	case w.ownedBy == ownertag.Nobody:
		verb = "adopt"
		if w.have.Password != w.want.Password {
			detail += " and set its password"
		}
		if !slices.Equal(ownertag.Plain(w.have.Tags), ownertag.Plain(w.want.Tags)) {
			detail += " and set its tags"
		}
	case w.ownedBy == ownertag.Predecessor:
		verb = "take over"
	case w.have.Password == w.want.Password:
		verb = "set the tags of"
	case locked:
		verb = "lock"
	case slices.Equal(sortedSet(w.have.Tags), sortedSet(w.want.Tags)):
		verb = "set the password of"
	default:
		verb = "set the password and tags of"
	}
	return plan.Add(loop.Step{
		Text: fmt.Sprintf("%s user %q%s", verb, w.name, detail),
		Do:   func(ctx context.Context) error { return w.write(ctx, *w.put) },
	})
}

// addOpen is addPut for a closed user, which is let in only after its access has been changed.
func (w *userWriter) addOpen(plan *loop.Plan, locked bool) *loop.Step {
	first := len(plan.Steps)
	w.addChanges(plan)
	setCause(plan.Steps[first:], loop.CauseApplied)

	verb, detail := "enable", ""
	if w.adopting() {
		verb = "adopt and enable"
	}
	if locked {
		verb = "lock"
	} else if w.have.Password != w.want.Password {
		detail = " and set its password"
	}
	return plan.Add(loop.Step{
		Text: fmt.Sprintf("%s user %q%s", verb, w.name, detail),
		If: func() bool {
			return !slices.ContainsFunc(w.refused, func(change broker.Change) bool { return change.Op == broker.ClearPermission })
		},
		Do: func(ctx context.Context) error {
			// The put comes last, since it removes the note of the earlier limit.
			if err := w.write(ctx, openLimit(w.name, w.want.Access)); err != nil {
				return err
			}
			return w.write(ctx, *w.put)
		},
	})
}

// addAccess follows addPut, with the changes of access that it has left.
func (w *userWriter) addAccess(plan *loop.Plan) {
	if !w.closed {
		w.addChanges(plan)
	}
}

// addChanges adds the changes of access, and the closes that they call for.
func (w *userWriter) addChanges(plan *loop.Plan) {
	// An entry that the broker keeps refusing must not cut the application off at every retry.
	hasShrunk := func() bool { return shrinks(w.connected, w.state) }
	narrowed, closed := map[string]bool{}, false
	for _, change := range w.changes {
		step := loop.Step{Text: w.describe(change), Independent: true, Do: func(ctx context.Context) error { return w.apply(ctx, change) }}
		switch change.Op {
		case broker.SetPermission, broker.ClearPermission:
			narrowed[change.VHost] = !coversRights(rightsIn(w.want.Access, change.VHost), rightsIn(w.have.Access, change.VHost))
		case broker.SetTopic, broker.ClearTopic:
			// A topic change that follows a permission is safe only with that permission in place.
			step.If = func() bool {
				return !slices.ContainsFunc(w.refused, func(c broker.Change) bool { return c.VHost == change.VHost && c.Exchange == "" })
			}
			// Open channels remember their rights, so after a loss of rights it would give them more than they had.
			if narrowed[change.VHost] && !closed {
				w.addClose(plan, hasShrunk)
				closed = true
			}
		}
		plan.Add(step)
	}
	if w.shrinks {
		w.addClose(plan, hasShrunk)
	}
}

// addClose closes the connections, if needed is nil or says so. Either way, they then have no
// more access than the user has, and only a change that is still to come calls for another close.
func (w *userWriter) addClose(plan *loop.Plan, needed func() bool) {
	change := broker.Change{Op: broker.CloseConnections, User: w.name}
	plan.Add(loop.Step{Text: change.String(), If: needed, Do: func(ctx context.Context) error { return w.provider.Apply(ctx, change) }})
	plan.Add(loop.Step{Text: "note the access of the connections", Quiet: true, Do: func(context.Context) error {
		w.connected, w.pendingClose = w.state, ""
		if shrinks(w.state, w.want) {
			w.pendingClose = fingerprint(w.state)
		}
		return nil
	}})
}

// apply makes a change, with regard for refused restrictions and for exchanges that do not exist yet.
func (w *userWriter) apply(ctx context.Context, change broker.Change) error {
	switch change.Op {
	case broker.SetTopic:
		return w.restrict(ctx, change)
	case broker.SetPermission:
		if err := w.blockRefusedTopics(ctx, change); err != nil {
			return err
		}
		return w.permit(ctx, change.VHost, change.Permission)
	default:
		return w.write(ctx, change)
	}
}

// blockRefusedTopics allows no routing key on the exchanges whose restriction the broker refused,
// so that wider rights in their vhost can be given all the same.
func (w *userWriter) blockRefusedTopics(ctx context.Context, permission broker.Change) error {
	if coversRights(rightsIn(w.state.Access, permission.VHost), permission.Permission) {
		return nil
	}
	for _, topic := range slices.Clone(w.refused) {
		if topic.Op != broker.SetTopic || topic.VHost != permission.VHost {
			continue
		}
		topic.Permission = blocked
		if err := w.restrict(ctx, topic); err != nil && !errors.Is(err, errUndeclared) {
			w.refused = append(w.refused, permission)
			return err
		}
	}
	return nil
}

// describe passes the names that the object does not know through quote.
func (d userDiff) describe(change broker.Change) string {
	known := overlay(d.managed, d.declared)
	if _, ok := known.Topics[broker.Exchange{VHost: change.VHost, Name: change.Exchange}]; !ok {
		change.Exchange = quote(d.withhold, change.Exchange)
	}
	if !slices.Contains(vhostsOf(known), change.VHost) {
		change.VHost = quote(d.withhold, change.VHost)
	}
	return change.String()
}
