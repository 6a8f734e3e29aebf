package rabbitmq

import (
	"context"
	"errors"
	"net/url"
)

// CountConnections implements broker.ConnectionCounter.
func (c *client) CountConnections(ctx context.Context, user string) (int, error) {
	if err := c.guard(user); err != nil {
		return 0, err
	}
	var connections []struct{}
	err := c.get(ctx, "connections/username/"+url.PathEscape(user), &connections)
	if errors.Is(err, errMissing) {
		return 0, nil
	}
	return len(connections), err
}
