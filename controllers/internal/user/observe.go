package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// task is what Kubernetes says about one User.
type task struct {
	user        *brokerv1alpha1.User
	owner       ownertag.Owner
	declared    broker.Access
	secrets     secrets
	credentials credentials

	// mustRevoke is set while a password waits to be revoked. An error that would stop the sync is
	// then kept as the obstacle, and the plan locks the broker users until it is out of the way.
	// With an obstacle, secrets and credentials may be incomplete.
	mustRevoke bool
	obstacle   error

	pass          *pass
	restarter     *restart.Restarter
	lastPasswords *sync.Map
}

// observation adds what the broker says.
type observation struct {
	task
	provider broker.Provider
	address  *url.URL
	// users holds those that have one of the User's names or its ownership tag. Those that closed
	// names are as they were before their access ended.
	users  map[string]broker.User
	closed map[string]bool
	// lastPassword is the one that this process last put in service, if any.
	lastPassword *broker.Password
	// missingVHosts, each in quotes, is read only for a preview. The operator learns of them from its writes.
	missingVHosts []string
	// lockable holds the users that carry this cluster's tag. It is read only if mustRevoke.
	lockable map[string]broker.User
}

func (t *task) Authorize(grants grant.Set) error {
	if t.mustRevoke { // A lock only takes away, so it needs no grant. For anything more, Observe asks.
		return nil
	}
	return cmp.Or(checkPatterns(t.pass), grants.AllowUser(t.grantRequest()))
}

func (t *task) grantRequest() grant.User {
	spec := t.user.Spec
	return grant.User{
		Name: baseName(t.credentials.username), VHosts: vhostsOf(t.declared), Tags: ownertag.Plain(spec.Tags), Adopt: spec.Adopt,
		TopicsOnly: slices.DeleteFunc(vhostsOf(t.declared), func(vhost string) bool {
			_, permitted := t.declared.Permissions[vhost]
			return permitted
		}),
	}
}

func (t *task) Observe(ctx context.Context, provider broker.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	o := &observation{task: *t, provider: provider}
	last, _ := t.lastPasswords.Load(t.user.UID)
	o.lastPassword, _ = last.(*broker.Password)
	if !t.mustRevoke {
		asOf, err := o.read(ctx, read)
		return o, asOf, err
	}
	if o.obstacle == nil {
		o.obstacle = cmp.Or(checkPatterns(t.pass), t.pass.Backend.Grants.AllowUser(t.grantRequest()))
	}
	if o.obstacle == nil {
		if _, o.obstacle = o.read(ctx, loop.Read{Lock: true}); o.obstacle != nil && !isObstacle(o.obstacle) {
			return nil, time.Time{}, o.obstacle
		}
	}
	state, err := readOwn(ctx, t.pass, provider, t.owner, broker.Ref{Relist: o.obstacle != nil})
	o.lockable = state.Users
	return o, state.AsOf, err
}

func (o *observation) read(ctx context.Context, read loop.Read) (asOf time.Time, err error) {
	connection, err := o.pass.Backend.Connection(ctx)
	if err != nil {
		return asOf, err
	}
	if o.address, err = amqpAddress(connection.Spec.RabbitMQ); err != nil {
		return asOf, err
	}
	// The base name stands for both of a rotation's. The object's other users carry its tag, so
	// nobody else would touch them, and the tag stands for them all.
	if read.Lock {
		if err := o.pass.Lock(ctx, baseName(o.credentials.username), o.owner.Tag(false)); err != nil {
			return asOf, err
		}
	}
	if asOf, err = o.readUsers(ctx, read); err != nil {
		return asOf, err
	}
	o.users, o.closed = allBeforeClosing(o.users)
	if o.secrets.keeps {
		if o.credentials, err = o.keptCredentials(); err != nil {
			return asOf, err
		}
	} else if o.wouldReviveSuspect() {
		o.credentials = o.credentials.revoke()
	}
	if finder, ok := o.provider.(broker.VHostFinder); ok && o.pass.Preview {
		err = o.readVHosts(ctx, finder, read.Coming)
	}
	return asOf, err
}

func (o *observation) readUsers(ctx context.Context, read loop.Read) (time.Time, error) {
	name, other := o.credentials.username, counterpart(o.credentials.username)
	ref := broker.Ref{Names: []string{name}, IfSeen: []string{other}, Tags: o.owner.Tags(), MaxAge: read.MaxAge}
	if previous := o.credentials.rotation.Previous; previous != "" {
		ref.Names = append(ref.Names, previous)
	}
	state, err := o.provider.Observe(ctx, ref)
	o.users = state.Users
	if _, seen := o.users[other]; err != nil || seen || !read.Lock || o.owner.Holds(o.users[name].Tags) {
		return state.AsOf, err
	}
	// The name is about to be taken. Its owner may have rotated, through another Backend or in
	// another cluster, since this Backend last listed the broker.
	live, err := o.provider.Observe(ctx, broker.Ref{Names: []string{other}})
	if errors.Is(err, providers.ErrInvalid) || errors.Is(err, providers.ErrDenied) { // no User can have that name
		err = nil
	}
	o.users = merged(o.users, live.Users)
	return state.AsOf, err
}

// wouldReviveSuspect reports whether a password that may have been revoked is about to come into service.
func (o *observation) wouldReviveSuspect() bool {
	c, status := o.credentials, &o.user.Status
	// With closeAll noted, a revocation is halfway: its new password is in the Secret only.
	if !c.suspect || c.revoking || status.PendingDisconnect == closeAll {
		return false
	}
	have, exists := o.users[c.username]
	// A Secret from before a rotation names the other user of the two.
	if other := counterpart(c.username); !exists && (other != c.rotation.Previous || other == status.Username) {
		have, exists = o.users[other]
	}
	return (!exists || o.owner.Holds(have.Tags)) && o.passwordEdited(have.Password)
}

// ownAlgorithm is the hash function of the passwords that Credkeel hashes itself.
var ownAlgorithm = broker.HashPassword("").Algorithm

// passwordEdited reports whether the wanted password differs from the broker's because a Secret
// has changed, and not the broker.
func (o *observation) passwordEdited(have broker.Password) bool {
	want := o.credentials.forBroker()
	if want.is(have) {
		return false
	}
	if last := o.lastPassword; last != nil {
		return want.toStore(*last) != *last
	}
	// With no memory of it, the hash function is the clue: by default, the broker's own tools use another than Credkeel.
	return have != broker.Password{} && (have.Algorithm == want.hash.Algorithm || have.Algorithm == ownAlgorithm)
}

// readVHosts finds the declared vhosts that the broker lacks, and that no Vhost is about to create.
func (o *observation) readVHosts(ctx context.Context, finder broker.VHostFinder, coming func(thing string) bool) error {
	for _, vhost := range vhostsOf(o.declared) {
		if exists, err := finder.HasVHost(ctx, vhost); err != nil {
			return fmt.Errorf("looking for vhost %q: %w", vhost, err)
		} else if !exists && !coming(loop.Thing{What: loop.VHost, Name: vhost}.String()) {
			o.missingVHosts = append(o.missingVHosts, fmt.Sprintf("%q", vhost))
		}
	}
	return nil
}

// readOwn returns the users that carry this cluster's tag. One that still has the predecessor's
// was never taken over. ref says how fresh the answer must be, and a live read locks the users first.
func readOwn(ctx context.Context, pass *pass, provider broker.Provider, owner ownertag.Owner, ref broker.Ref) (broker.State, error) {
	if ref.MaxAge == 0 {
		if err := pass.Lock(ctx, owner.Tag(false)); err != nil {
			return broker.State{}, err
		}
	}
	owner.Predecessor = ""
	ref.Tags = owner.Tags()
	state, err := provider.Observe(ctx, ref)
	state.Users = maps.Clone(state.Users)
	maps.DeleteFunc(state.Users, func(_ string, user broker.User) bool { return !owner.Holds(user.Tags) })
	return state, err
}
