package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// RabbitMQ is a single broker node with the management plugin.
type RabbitMQ struct {
	// URL is the management API.
	URL     string `json:"url"`
	AMQPURL string `json:"amqpURL"`
	// Username and Password belong to an administrator.
	Username string `json:"username"`
	Password string `json:"password"`
	// Node comes back from a wipe with only the administrator and the vhost "/".
	Node *Restartable `json:"-"`
}

// Client is an administrator's management client.
func (r RabbitMQ) Client() (*rabbithole.Client, error) {
	return rabbithole.NewClient(r.URL, r.Username, r.Password)
}

// Dial logs in over AMQP.
func (r RabbitMQ) Dial(username, password, vhost string) (*amqp.Connection, error) {
	return amqp.DialConfig(r.AMQPURL, amqp.Config{
		SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: username, Password: password}},
		Vhost: vhost,
	})
}

const rabbitMQConfig = `listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %s
default_user = %s
default_pass = %s
log.console = true
log.file = false
`

// StartRabbitMQ starts a broker with its own Erlang port mapper, which would
// otherwise be left behind as a daemon.
func (h *Host) StartRabbitMQ(ctx context.Context) (RabbitMQ, error) {
	ports, err := process.FreePorts(ctx, 4)
	if err != nil {
		return RabbitMQ{}, err
	}
	management, client, distribution, mapper := ports[0], ports[1], ports[2], ports[3]
	r := RabbitMQ{URL: "http://" + management.Addr(), AMQPURL: "amqp://" + client.Addr(), Username: "admin", Password: "pw" + rand.Text()}
	dir, err := h.prepare("rabbitmq", map[string][]byte{
		"rabbitmq.conf":   fmt.Appendf(nil, rabbitMQConfig, client.Addr(), management, r.Username, r.Password),
		"enabled_plugins": []byte("[rabbitmq_management].\n"),
	})
	if err != nil {
		return r, err
	}
	env := []string{
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + mapper.String(),
		"RABBITMQ_NODENAME=credkeel@localhost",
		"RABBITMQ_DIST_PORT=" + distribution.String(),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"),
		"RABBITMQ_LOG_BASE=" + filepath.Join(dir, "log"),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(dir, "rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(dir, "enabled_plugins"),
		// The +sbwt flags keep idle schedulers from spinning.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
	}
	if err := h.run(ctx, server{dir: dir, env: env, argv: []string{h.Tools.Conda("bin", "epmd")}, ready: process.Listens(mapper)}); err != nil {
		return r, err
	}
	admin := url.URL{Scheme: "http", Host: management.Addr(), User: url.UserPassword(r.Username, r.Password), Path: "/api/whoami"}
	r.Node = &Restartable{host: h, ports: []process.Port{management, client, distribution}, server: server{
		dir: dir,
		env: env,
		// The wrapper in bin insists on a data directory inside the installation.
		argv: []string{h.Tools.Conda("lib", "rabbitmq", "sbin", "rabbitmq-server")},
		ready: func(ctx context.Context) error {
			if err := process.Listens(client)(ctx); err != nil {
				return err
			}
			return process.Answers(http.DefaultClient, admin.String())(ctx)
		},
	}}
	return r, r.Node.Start(ctx)
}
