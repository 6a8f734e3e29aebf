package rabbitmq

import (
	"context"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

var _ broker.Lister = (*client)(nil)

// Login implements broker.Lister.
func (c *client) Login() string { return c.username }

// ListUsers implements broker.Lister.
func (c *client) ListUsers(ctx context.Context) (map[string]broker.User, error) {
	users, err := c.listUsers(ctx)
	if err == nil {
		err = c.listAccess(ctx, users)
	}
	if err != nil {
		return nil, err
	}
	return byValue(users), nil
}

// ListVHosts implements broker.Lister.
func (c *client) ListVHosts(ctx context.Context) (map[string]broker.VHost, error) {
	vhosts, err := c.listVHosts(ctx)
	if err != nil {
		return nil, err
	}
	if vhosts == nil {
		return nil, providers.Errorf(providers.ErrUnavailable, "the broker did not list its vhosts' limits and policies; if there are many, raise the Backend's timeout")
	}
	return byValue(vhosts), nil
}

func byValue[T any](things map[string]*T) map[string]T {
	values := make(map[string]T, len(things))
	for name, thing := range things {
		values[name] = *thing
	}
	return values
}
