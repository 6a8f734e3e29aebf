// Package rabbitmq manages users and virtual hosts through RabbitMQ's management API.
package rabbitmq

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// identityAge bounds how long a wiped broker goes by its old identity where nothing calls Check.
const identityAge = 10 * time.Minute

type identity struct {
	id     string
	readAt time.Time
}

type client struct {
	endpoint           string
	username, password string
	http               *http.Client

	identity  atomic.Pointer[identity]
	directory *directory
	vhosts    vhostSnapshot
}

// Open returns a client for the broker that conn describes. It does no I/O.
func Open(conn providers.Connection) (broker.Provider, error) {
	if conn.Spec.RabbitMQ == nil || conn.Spec.RabbitMQ.URL == "" {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend has no rabbitmq.url")
	}
	for _, key := range []string{"username", "password"} {
		switch value := conn.Credentials[key]; {
		case value == "":
			return nil, providers.Errorf(providers.ErrInvalid, "the broker's credentials have no %s; add that key", key)
		case strings.HasSuffix(value, "\n"):
			return nil, providers.Errorf(providers.ErrInvalid,
				"the %s in the broker's credentials ends in a newline; write it with printf or echo -n", key)
		}
	}
	c := &client{
		// People paste the address with and without a slash or the API's own prefix.
		endpoint: strings.TrimSuffix(strings.TrimRight(string(conn.Spec.RabbitMQ.URL), "/"), "/api"),
		username: conn.Credentials["username"],
		password: conn.Credentials["password"],
		http:     conn.HTTP,
	}
	if strings.HasSuffix(c.endpoint, ":/") { // the host itself is called api
		c.endpoint += "/api"
	}
	c.directory = newDirectory(c.listUsers, c.listAccess)
	return c, nil
}

// Check also rereads the broker's identity, which changes when the broker is wiped.
func (c *client) Check(ctx context.Context) error {
	me, err := c.api(ctx).Whoami()
	switch {
	case err != nil:
		return classify(err)
	case me == nil || me.Name == "":
		return errNotRabbitMQ
	case !slices.Contains(me.Tags, "administrator"):
		return errUnauthorized
	}
	_, err = c.readIdentity(ctx)
	return err
}

func (c *client) Identity(ctx context.Context) (string, error) {
	if known := c.identity.Load(); known != nil && time.Since(known.readAt) < identityAge {
		return known.id, nil
	}
	return c.readIdentity(ctx)
}

// readIdentity uses the id that a cluster draws when it is formed. The cluster's name
// would not do: it can be edited, and unrelated brokers are all called rabbit@localhost.
func (c *client) readIdentity(ctx context.Context) (string, error) {
	var parameter struct {
		Value string `json:"value"`
	}
	err := c.get(ctx, "global-parameters/internal_cluster_id", &parameter)
	if errors.Is(err, errMissing) || err == nil && parameter.Value == "" {
		return "", providers.Errorf(providers.ErrUnavailable,
			"the broker has no internal_cluster_id parameter; it sets one when a node starts")
	}
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(parameter.Value))
	id := "rabbitmq:" + hex.EncodeToString(sum[:16])
	c.identity.Store(&identity{id: id, readAt: time.Now()})
	return id, nil
}

// Close has nothing to end: the connections belong to the HTTP client.
func (c *client) Close() error { return nil }

// api returns a rabbit-hole client whose requests end with ctx.
func (c *client) api(ctx context.Context) *rabbithole.Client {
	api := &rabbithole.Client{Endpoint: c.endpoint, Username: c.username, Password: c.password}
	api.SetTransport(roundTripper(func(req *http.Request) (*http.Response, error) {
		return c.send(req.Clone(ctx))
	}))
	return api
}

// get reads what rabbit-hole has no call for, or decodes only in part.
func (c *client) get(ctx context.Context, path string, into any) error {
	res, err := c.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	return classify(json.NewDecoder(res.Body).Decode(into))
}

func (c *client) request(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.endpoint+"/api/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend's rabbitmq.url is not a valid address")
	}
	req.SetBasicAuth(c.username, c.password)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	return c.send(req)
}

// guard refuses the names that must never reach the API.
func (c *client) guard(username string) error {
	if username == c.username {
		return providers.Errorf(providers.ErrDenied,
			"user %q is the account that the Backend logs in with, which no User may manage; choose another username", username)
	}
	if err := broker.CheckUsername(username); err != nil {
		return providers.Errorf(providers.ErrInvalid, "the username %s", err)
	}
	return nil
}
