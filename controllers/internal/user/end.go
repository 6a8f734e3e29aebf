package user

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// connectionLag is how long a broker is given to count a connection that opened just before its user was closed.
const connectionLag = 2 * time.Second

// listingAge lets the users that end together share a listing of the broker. The provider knows what it has written since.
const listingAge = 10 * time.Second

var _ loop.Ender[*brokerv1alpha1.User, broker.Provider] = kind{}

func (k kind) End(_ context.Context, pass *pass) (loop.Observer[broker.Provider], error) {
	return ending{pass: pass, owner: k.ownership(pass.Object)}, nil
}

// Ended leaves the names of the user and its Secret, from which the next sync goes on.
func (kind) Ended(user *brokerv1alpha1.User) {
	user.Status.Binding, user.Status.Rotation.Next = nil, nil
}

// hasEnded reports whether status says that the access has expired or was revoked.
func hasEnded(user *brokerv1alpha1.User) bool {
	ready := meta.FindStatusCondition(user.Status.Conditions, corev1alpha1.ConditionReady)
	return ready != nil && (ready.Reason == corev1alpha1.ReasonExpired || ready.Reason == corev1alpha1.ReasonRevoked)
}

// ending closes every broker user that carries an object's tag; see closed.go. Observe returns a
// copy with the rest filled in.
type ending struct {
	pass  *pass
	owner ownertag.Owner

	provider broker.Provider
	users    map[string]broker.User
	// connected holds the users that have connections. Asking the broker, and not a note, also
	// finds those that a kill has left open.
	connected map[string]bool
}

func (e ending) Observe(ctx context.Context, provider broker.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	state, err := readOwn(ctx, e.pass, provider, e.owner, broker.Ref{MaxAge: read.MaxAge, Relist: read.Lock, RelistAfter: listingAge})
	if err != nil {
		return nil, state.AsOf, err
	}
	e.provider, e.users, e.connected = provider, state.Users, map[string]bool{}
	counter, counts := provider.(broker.ConnectionCounter)
	for name, user := range e.users {
		if !counts || len(closeChanges(name, user)) > 0 {
			continue
		}
		count, err := counter.CountConnections(ctx, name)
		if err != nil {
			return nil, state.AsOf, fmt.Errorf("looking for the connections of %s: %w", describeUser(e.pass, name), err)
		}
		e.connected[name] = count > 0
	}
	return e, state.AsOf, nil
}

func (e ending) Plan(now time.Time) (plan loop.Plan, _ error) {
	for _, name := range slices.Sorted(maps.Keys(e.users)) {
		// A user that the broker refuses to change holds up no other.
		step := loop.Step{Cause: e.pass.Ends, Independent: true}
		if _, begun := beforeClosing(e.users[name]); !begun && e.pass.Ends == corev1alpha1.ReasonRevoked {
			step.Removes = accountOf(e.pass, name)
		}
		add := func(text string, changes ...broker.Change) {
			step.Text, step.Do = text+describeUser(e.pass, name), func(ctx context.Context) error { return applyAll(ctx, e.provider, changes) }
			plan.Add(step)
		}
		changes := closeChanges(name, e.users[name])
		if len(changes) > 0 {
			add("disable ", changes...)
			plan.WakeBy(now.Add(connectionLag))
		}
		if len(changes) > 0 || e.connected[name] {
			add("close the connections of ", broker.Change{Op: broker.CloseConnections, User: name})
		}
	}
	return plan, nil
}

func applyAll(ctx context.Context, provider broker.Provider, changes []broker.Change) error {
	for _, change := range changes {
		if err := provider.Apply(ctx, change); err != nil {
			return err
		}
	}
	return nil
}
