package rabbitmq

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

func (c *client) Apply(ctx context.Context, change broker.Change) error {
	if err := c.guard(change.User); err != nil {
		return err
	}
	if err := check(change); err != nil {
		return err
	}
	// A write that fails may still have been made, so it is noted whatever comes of it.
	defer c.directory.wrote(change.User, change.Tags)

	res, err := write(c.api(ctx), change)
	if err == nil {
		return classify(res.Body.Close())
	}
	err = classify(err)
	if errors.Is(err, errMissing) && removes(change.Op) {
		return nil
	}
	return err
}

func write(api *rabbithole.Client, change broker.Change) (*http.Response, error) {
	user, vhost, p := change.User, change.VHost, change.Permission
	switch change.Op {
	case broker.PutUser:
		settings := rabbithole.UserSettings{
			Name:             user,
			Tags:             change.Tags,
			PasswordHash:     change.Password.Hash,
			HashingAlgorithm: rabbithole.HashingAlgorithm(change.Password.Algorithm),
		}
		if settings.PasswordHash == "" {
			return api.PutUserWithoutPassword(user, settings)
		}
		return api.PutUser(user, settings)
	case broker.DeleteUser:
		return api.DeleteUser(user)
	case broker.SetPermission:
		return api.UpdatePermissionsIn(vhost, user, rabbithole.Permissions(p))
	case broker.ClearPermission:
		return api.ClearPermissionsIn(vhost, user)
	case broker.SetTopic:
		return api.UpdateTopicPermissionsIn(vhost, user,
			rabbithole.TopicPermissions{Exchange: change.Exchange, Write: p.Write, Read: p.Read})
	case broker.ClearTopic:
		return api.DeleteTopicPermissionsIn(vhost, user, change.Exchange)
	case broker.SetLimit:
		return api.PutUserLimits(user, rabbithole.UserLimitsValues{string(change.Limit): change.Value})
	case broker.ClearLimit:
		return api.DeleteUserLimits(user, rabbithole.UserLimits{string(change.Limit)})
	case broker.CloseConnections:
		return api.CloseAllConnectionsOfUser(user)
	default:
		return nil, providers.Errorf(providers.ErrInvalid, "%s", change)
	}
}

func removes(op broker.Op) bool {
	return slices.Contains([]broker.Op{
		broker.DeleteUser, broker.ClearPermission, broker.ClearTopic, broker.ClearLimit, broker.CloseConnections,
	}, op)
}

// check refuses a change that the API would take for a different one.
func check(change broker.Change) error {
	var segments []string
	switch change.Op {
	case broker.PutUser:
		// Tags travel joined by commas, so "x,administrator" would be two.
		if slices.ContainsFunc(change.Tags, func(tag string) bool { return strings.Contains(tag, ",") }) {
			return providers.Errorf(providers.ErrInvalid, "a tag holds a comma")
		}
	case broker.SetPermission, broker.ClearPermission:
		segments = []string{change.VHost}
	case broker.SetTopic, broker.ClearTopic:
		segments = []string{change.VHost, change.Exchange}
	case broker.SetLimit, broker.ClearLimit:
		if !known(change.Limit) {
			return providers.Errorf(providers.ErrInvalid, "the broker has no such limit")
		}
	}
	// With such a segment the path names its parent: all of a vhost's topic permissions, say.
	if slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return providers.Errorf(providers.ErrInvalid,
			"the management API cannot address a vhost or exchange with an empty name, . or ..; use rabbitmqctl")
	}
	return nil
}

func known(limit broker.Limit) bool {
	return limit == broker.MaxConnections || limit == broker.MaxChannels
}
