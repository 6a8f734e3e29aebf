package group

import (
	"context"
	"fmt"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// faults fails one write of a pass, before or after it takes effect. A kill fails all later ones too.
type faults struct {
	countdown         int
	after, kill, dead bool
	// refused makes the failure a definite answer.
	refused bool
	// unreadable is a group whose reads fail.
	unreadable string
}

func (f *faults) around(write func() error) error {
	f.countdown--
	if f.countdown != 0 && !f.dead {
		return write()
	}
	if f.after && !f.dead {
		_ = write()
	}
	f.dead = f.kill
	if f.refused {
		return providers.Errorf(providers.ErrRejected, "denied")
	}
	return providers.Errorf(providers.ErrUnavailable, "no answer")
}

// faultyWriter passes the record store's writes through faults.
type faultyWriter struct {
	client.Client
	faults *faults
	writes *int
}

func (w faultyWriter) write(call func() error) error {
	*w.writes++
	return w.faults.around(call)
}

func (w faultyWriter) Create(ctx context.Context, o client.Object, options ...client.CreateOption) error {
	return w.write(func() error { return w.Client.Create(ctx, o, options...) })
}

func (w faultyWriter) Update(ctx context.Context, o client.Object, options ...client.UpdateOption) error {
	return w.write(func() error { return w.Client.Update(ctx, o, options...) })
}

func (w faultyWriter) Delete(ctx context.Context, o client.Object, options ...client.DeleteOption) error {
	return w.write(func() error { return w.Client.Delete(ctx, o, options...) })
}

// account is an IAM in memory, on a clock of its own, whose reads lag behind its writes.
type account struct {
	iam.Provider
	faults   *faults
	now      time.Time
	lag      time.Duration
	versions []version
	writes   int
	// removing is told before a user leaves a group.
	removing func(group, user string)
}

type version struct {
	at     time.Time
	groups map[string]iam.State
}

func (a *account) present() map[string]iam.State { return a.versions[len(a.versions)-1].groups }

func (a *account) Observe(_ context.Context, ref iam.Ref) (iam.State, error) {
	var state iam.State
	if iam.Fold(ref.Group) == a.faults.unreadable {
		return state, providers.Errorf(providers.ErrRejected, "denied")
	}
	for _, v := range a.versions {
		if !v.at.After(a.now.Add(-a.lag)) {
			state = v.groups[iam.Fold(ref.Group)]
		}
	}
	if !ref.Policies {
		state.Policies, state.InlinePolicies = nil, nil
	}
	state.AsOf = a.now
	return state, nil
}

func (a *account) Apply(_ context.Context, change iam.Change) error {
	a.writes++
	return a.faults.around(func() error {
		if c, ok := change.(iam.RemoveMember); ok && a.present()[iam.Fold(c.Group)].Members[iam.Fold(c.User)] != "" {
			a.removing(iam.Fold(c.Group), iam.Fold(c.User))
		}
		return a.change(change)
	})
}

func (a *account) change(change iam.Change) error {
	groups, name := maps.Clone(a.present()), iam.Fold(change.Target())
	group, exists := groups[name]
	switch c := change.(type) {
	case iam.CreateGroup:
		if exists {
			return providers.ErrConflict
		}
		*c.Result = iam.Group{Name: c.Group, Path: c.Path, ID: fmt.Sprint("id", len(a.versions)), Created: a.now}
		groups[name] = iam.State{Group: *c.Result}
	case iam.DeleteGroup:
		if len(group.Members)+len(group.Policies) > 0 {
			return providers.ErrConflict
		}
		delete(groups, name)
	case iam.UpdateGroup:
		if !exists {
			return providers.ErrNotFound
		}
		if delete(groups, name); groups[iam.Fold(c.NewName)].Exists() {
			return providers.ErrConflict
		}
		groups[iam.Fold(c.NewName)], _ = replay(group, change)
	case iam.RemoveMember, iam.DetachPolicy:
		if exists {
			groups[name], _ = replay(group, change)
		}
	default:
		if !exists {
			return providers.ErrNotFound
		}
		groups[name], _ = replay(group, change)
	}
	a.versions = append(a.versions, version{at: a.now, groups: groups})
	return nil
}
