package rabbitmq

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// maxTagged bounds the reads that one Ref can cause. An interrupted rename leaves two or three.
const maxTagged = 32

func (c *client) Observe(ctx context.Context, ref broker.Ref) (broker.State, error) {
	for _, name := range ref.Names {
		if err := c.guard(name); err != nil {
			return broker.State{}, err
		}
	}
	if err := c.directory.prepare(ctx, ref); err != nil {
		return broker.State{}, err
	}
	started := time.Now()
	state := broker.State{Users: map[string]broker.User{}, AsOf: started}

	tagged := slices.DeleteFunc(c.directory.tagged(ref.Tags), func(name string) bool { return c.guard(name) != nil })
	if len(tagged) > maxTagged {
		return broker.State{}, providers.Errorf(providers.ErrConflict,
			"more than %d users on the broker carry this object's ownership tag; remove it from the copies", maxTagged)
	}
	named := slices.Clone(ref.Names)
	for _, name := range ref.IfSeen {
		if c.directory.seen(name) && c.guard(name) == nil {
			named = append(named, name)
		}
	}
	names := slices.Concat(named, tagged)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		user, asOf, remembered := c.directory.lookup(name, ref.MaxAge)
		if !remembered {
			var err error
			if user, err = c.readUser(ctx, name); err != nil {
				return broker.State{}, err
			}
			c.directory.saw(name, user)
		} else if asOf.Before(state.AsOf) {
			state.AsOf = asOf
		}
		carries := user != nil && slices.ContainsFunc(ref.Tags, func(tag string) bool { return slices.Contains(user.Tags, tag) })
		if !carries && !remembered && slices.Contains(tagged, name) {
			c.directory.forget(name, ref.Tags, started)
		}
		if carries || user != nil && slices.Contains(named, name) {
			state.Users[name] = *user
		}
	}
	return state, nil
}

// HasVHost implements broker.VHostFinder.
func (c *client) HasVHost(ctx context.Context, name string) (bool, error) {
	if err := check(broker.Change{Op: broker.SetPermission, VHost: name}); err != nil {
		return false, err
	}
	err := c.get(ctx, "vhosts/"+url.PathEscape(name), &struct{}{})
	if errors.Is(err, errMissing) {
		return false, nil
	}
	return err == nil, err
}

// account is a user as the API gives it. rabbit-hole drops the limits, which would cost another call.
type account struct {
	rabbithole.UserInfo
	Limits map[broker.Limit]int `json:"limits"`
}

func (a account) user() *broker.User {
	user := &broker.User{Tags: slices.DeleteFunc(a.Tags, func(tag string) bool { return tag == "" })}
	if a.PasswordHash != "" {
		user.Password = broker.Password{Algorithm: string(a.HashingAlgorithm), Hash: a.PasswordHash}
	}
	for limit, value := range a.Limits {
		if known(limit) {
			put(&user.Limits, limit, value)
		}
	}
	return user
}

// readUser returns nil if there is no such user, which takes one call. Otherwise it takes three.
func (c *client) readUser(ctx context.Context, name string) (*broker.User, error) {
	var found account
	switch err := c.get(ctx, "users/"+url.PathEscape(name), &found); {
	case errors.Is(err, errMissing):
		return nil, nil
	case err != nil:
		return nil, err
	case found.Name != name:
		return nil, errNotRabbitMQ
	}
	users := map[string]*broker.User{name: found.user()}
	api := c.api(ctx)
	err := addAccess(users,
		func() ([]rabbithole.PermissionInfo, error) { return api.ListPermissionsOf(name) },
		func() ([]rabbithole.TopicPermissionInfo, error) { return api.ListTopicPermissionsOf(name) })
	if errors.Is(err, errMissing) {
		return nil, providers.Errorf(providers.ErrUnavailable, "the user was deleted while it was being read")
	}
	return users[name], err
}

// listUsers returns every user, without permissions.
func (c *client) listUsers(ctx context.Context) (map[string]*broker.User, error) {
	var accounts []account
	err := c.get(ctx, "users", &accounts)
	// The broker fails a listing during which a user is deleted.
	if errors.Is(err, errInternal) {
		err = c.get(ctx, "users", &accounts)
	}
	if errors.Is(err, errMissing) || err == nil && accounts == nil {
		return nil, errNotRabbitMQ
	} else if err != nil {
		return nil, err
	}
	users := make(map[string]*broker.User, len(accounts))
	for _, account := range accounts {
		users[account.Name] = account.user()
	}
	return users, nil
}

// listAccess adds every permission on the broker to users.
func (c *client) listAccess(ctx context.Context, users map[string]*broker.User) error {
	api := c.api(ctx)
	err := addAccess(users, api.ListPermissions, api.ListTopicPermissions)
	if errors.Is(err, errMissing) {
		return errNotRabbitMQ
	}
	return err
}

func addAccess(
	users map[string]*broker.User,
	listPermissions func() ([]rabbithole.PermissionInfo, error),
	listTopics func() ([]rabbithole.TopicPermissionInfo, error),
) error {
	permissions, err := listPermissions()
	if err != nil {
		return classify(err)
	}
	topics, err := listTopics()
	if err != nil {
		return classify(err)
	}
	if permissions == nil || topics == nil {
		return errNotRabbitMQ
	}
	for _, p := range permissions {
		if user := users[p.User]; user != nil {
			put(&user.Permissions, p.Vhost, broker.Permission{Configure: p.Configure, Write: p.Write, Read: p.Read})
		}
	}
	for _, t := range topics {
		// The nameless exchange is no topic exchange, so its entry does nothing. Nor
		// can it be removed without removing the others in its vhost.
		if user := users[t.User]; user != nil && t.Exchange != "" {
			put(&user.Topics, broker.Exchange{VHost: t.Vhost, Name: t.Exchange}, broker.Permission{Write: t.Write, Read: t.Read})
		}
	}
	return nil
}

// put makes the map on first use: most of a snapshot's maps stay empty.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
