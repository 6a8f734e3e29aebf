package rabbitmq

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

var _ broker.VHosts = (*client)(nil)

// withoutRates spares the broker the sums over every queue and connection.
const withoutRates = "?disable_stats=true"

// vhostSettings is a virtual host as the API takes it. rabbit-hole joins the tags with commas.
type vhostSettings struct {
	Description      string   `json:"description"`
	Tags             []string `json:"tags"`
	DefaultQueueType string   `json:"default_queue_type,omitempty"`
}

type vhostInfo struct {
	vhostSettings
	Name      string `json:"name"`
	Protected bool   `json:"protected_from_deletion"`
}

func (v vhostInfo) vhost() *broker.VHost {
	if v.DefaultQueueType == "undefined" { // left by an upgrade from 3.x
		v.DefaultQueueType = ""
	}
	return &broker.VHost{VHostSettings: broker.VHostSettings(v.vhostSettings), Protected: v.Protected}
}

type policySettings struct {
	Pattern    string          `json:"pattern"`
	ApplyTo    string          `json:"apply-to"`
	Priority   int             `json:"priority"`
	Definition json.RawMessage `json:"definition"`
}

func (c *client) ObserveVHost(ctx context.Context, name string, maxAge time.Duration) (*broker.VHost, time.Time, error) {
	if maxAge > 0 {
		if err := c.vhosts.refresh(ctx, maxAge, c.listVHosts); err != nil {
			return nil, time.Time{}, err
		}
		if found, asOf, ok := c.vhosts.lookup(name); ok {
			return found, asOf, nil
		}
	}
	started := time.Now()
	found, err := c.readVHost(ctx, name)
	if err == nil {
		c.vhosts.saw(name, found)
	}
	return found, started, err
}

// readVHost returns nil if there is no such virtual host, which takes one call. Otherwise it takes three.
func (c *client) readVHost(ctx context.Context, name string) (*broker.VHost, error) {
	below, err := segments(name)
	if err != nil {
		return nil, err
	}
	var info vhostInfo
	switch err := c.get(ctx, "vhosts"+below+withoutRates, &info); {
	case errors.Is(err, errMissing):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Name != name:
		return nil, errNotRabbitMQ
	}
	found := info.vhost()
	err = c.addLimitsAndPolicies(ctx, below, map[string]*broker.VHost{name: found})
	if errors.Is(err, errMissing) {
		return nil, providers.Errorf(providers.ErrUnavailable, "the vhost was deleted while it was being read")
	}
	return found, err
}

// listVHosts returns nil, and no error, if the limits or the policies cannot be listed. One
// tenant's policies can make that list too long, which must not fail the others.
func (c *client) listVHosts(ctx context.Context) (map[string]*broker.VHost, error) {
	var infos []vhostInfo
	if err := c.get(ctx, "vhosts"+withoutRates, &infos); errors.Is(err, errMissing) || err == nil && infos == nil {
		return nil, errNotRabbitMQ
	} else if err != nil {
		return nil, err
	}
	vhosts := make(map[string]*broker.VHost, len(infos))
	for _, info := range infos {
		vhosts[info.Name] = info.vhost()
	}
	if c.addLimitsAndPolicies(ctx, "", vhosts) != nil {
		vhosts = nil
	}
	return vhosts, nil
}

// addLimitsAndPolicies reads those of one virtual host, given as a path segment, or with "" of all.
func (c *client) addLimitsAndPolicies(ctx context.Context, below string, vhosts map[string]*broker.VHost) error {
	var limits []struct {
		VHost string               `json:"vhost"`
		Value map[broker.Limit]int `json:"value"`
	}
	var policies []struct {
		policySettings
		VHost string `json:"vhost"`
		Name  string `json:"name"`
	}
	if err := c.get(ctx, "vhost-limits"+below, &limits); err != nil {
		return err
	}
	if err := c.get(ctx, "policies"+below, &policies); err != nil {
		return err
	}
	if limits == nil || policies == nil {
		return errNotRabbitMQ
	}
	for _, set := range limits {
		for limit, value := range set.Value {
			// A negative limit is the broker's other way to say that there is none.
			if vhost := vhosts[set.VHost]; vhost != nil && value >= 0 {
				put(&vhost.Limits, limit, value)
			}
		}
	}
	for _, p := range policies {
		// One that cannot be read is left empty, and so differs from any that is declared.
		definition, _ := broker.ParseDefinition(p.Definition)
		if vhost := vhosts[p.VHost]; vhost != nil {
			put(&vhost.Policies, p.Name, broker.Policy{Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Definition: definition})
		}
	}
	return nil
}

func (c *client) Usage(ctx context.Context, vhost string) (usage broker.Usage, err error) {
	below, err := segments(vhost)
	if err != nil {
		return usage, err
	}
	var connections []struct{}
	var queues []struct {
		Name     string `json:"name"`
		Messages *int   `json:"messages"`
	}
	if err := c.get(ctx, "vhosts"+below+"/connections?columns=name", &connections); err != nil {
		return usage, err
	}
	// With these options a classic queue is asked for its count. Only those of other types lag.
	if err := c.get(ctx, "queues"+below+withoutRates+"&enable_queue_totals=true&columns=name,messages", &queues); err != nil {
		return usage, err
	}
	if connections == nil || queues == nil {
		return usage, errNotRabbitMQ
	}
	usage.Connections = len(connections)
	for _, queue := range queues {
		if queue.Messages == nil || *queue.Messages > 0 {
			usage.NotEmpty = append(usage.NotEmpty, queue.Name)
		}
	}
	slices.Sort(usage.NotEmpty)
	return usage, nil
}

// segments spells names as the end of a path.
func segments(names ...string) (path string, err error) {
	for _, name := range names {
		if name == "" || name == "." || name == ".." {
			return "", providers.Errorf(providers.ErrInvalid, "the management API cannot address a vhost or policy with an empty name, . or ..; use rabbitmqctl")
		}
		path += "/" + url.PathEscape(name)
	}
	return path, nil
}
