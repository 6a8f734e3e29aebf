package rabbitmq

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/credkeel/credkeel/providers/broker"
)

func (c *client) PutVHost(ctx context.Context, vhost string, settings broker.VHostSettings) error {
	defer c.directory.doubt(vhost)
	settings.Tags = append([]string{}, settings.Tags...)
	return c.writeVHost(ctx, vhostSettings(settings), "vhosts", vhost)
}

func (c *client) DeleteVHost(ctx context.Context, vhost string) error {
	return c.writeVHost(ctx, nil, "vhosts", vhost)
}

func (c *client) SetVHostLimit(ctx context.Context, vhost string, limit broker.Limit, value int) error {
	return c.writeVHost(ctx, map[string]int{"value": value}, "vhost-limits", vhost, string(limit))
}

func (c *client) ClearVHostLimit(ctx context.Context, vhost string, limit broker.Limit) error {
	return c.writeVHost(ctx, nil, "vhost-limits", vhost, string(limit))
}

func (c *client) PutPolicy(ctx context.Context, vhost, name string, p broker.Policy) error {
	settings := policySettings{Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Definition: json.RawMessage(p.Definition)}
	return c.writeVHost(ctx, settings, "policies", vhost, name)
}

func (c *client) DeletePolicy(ctx context.Context, vhost, name string) error {
	return c.writeVHost(ctx, nil, "policies", vhost, name)
}

// writeVHost puts content at a path that starts with a collection and a virtual host. With nil
// content, it deletes what is there.
func (c *client) writeVHost(ctx context.Context, content any, collection string, names ...string) error {
	below, err := segments(names...)
	if err != nil {
		return err
	}
	method, body := http.MethodDelete, []byte(nil)
	if content != nil {
		method = http.MethodPut
		if body, err = json.Marshal(content); err != nil {
			return classify(err)
		}
	}
	// A write that fails may still have been made, so it is noted whatever comes of it.
	defer c.vhosts.wrote(names[0])

	res, err := c.request(ctx, method, collection+below, body)
	switch {
	case err == nil:
		return classify(res.Body.Close())
	case !errors.Is(err, errMissing):
		return err
	case content == nil:
		return nil
	default:
		return errNoVHost
	}
}
