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

// RabbitMQ is one broker node with the management plugin.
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

// StartRabbitMQ starts a broker of one node.
func (h *Host) StartRabbitMQ(ctx context.Context) (RabbitMQ, error) {
	site, err := h.startRabbitMQSite(ctx)
	if err != nil {
		return RabbitMQ{}, err
	}
	r, err := h.prepareRabbitMQ(ctx, site, "credkeel@localhost")
	if err != nil {
		return r, err
	}
	return r, r.Node.Start(ctx)
}

// rabbitMQSite is what the nodes of one broker share.
type rabbitMQSite struct {
	password, cookie string
	// config is added to each node's.
	config string
	env    []string
}

// startRabbitMQSite starts the broker's own Erlang port mapper, which would otherwise be left behind as a daemon.
func (h *Host) startRabbitMQSite(ctx context.Context) (rabbitMQSite, error) {
	site := rabbitMQSite{password: "pw" + rand.Text(), cookie: rand.Text()}
	ports, err := process.FreePorts(ctx, 1)
	if err != nil {
		return site, err
	}
	site.env = []string{"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + ports[0].String()}
	dir, err := h.prepare("epmd", nil)
	if err != nil {
		return site, err
	}
	return site, h.run(ctx, server{dir: dir, env: site.env, argv: []string{h.Tools.Conda("bin", "epmd")}, ready: process.Listens(ports[0])})
}

// prepareRabbitMQ returns a node that has yet to be started.
func (h *Host) prepareRabbitMQ(ctx context.Context, site rabbitMQSite, name string) (RabbitMQ, error) {
	ports, err := process.FreePorts(ctx, 3)
	if err != nil {
		return RabbitMQ{}, err
	}
	management, client, distribution := ports[0], ports[1], ports[2]
	r := RabbitMQ{URL: "http://" + management.Addr(), AMQPURL: "amqp://" + client.Addr(), Username: "admin", Password: site.password}
	dir, err := h.prepare("rabbitmq", map[string][]byte{
		"rabbitmq.conf":   fmt.Appendf(nil, rabbitMQConfig+"%s", client.Addr(), management, r.Username, r.Password, site.config),
		"enabled_plugins": []byte("[rabbitmq_management].\n"),
		".erlang.cookie":  []byte(site.cookie),
	})
	if err != nil {
		return r, err
	}
	env := append([]string{
		"RABBITMQ_NODENAME=" + name,
		"RABBITMQ_DIST_PORT=" + distribution.String(),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"),
		"RABBITMQ_LOG_BASE=" + filepath.Join(dir, "log"),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(dir, "rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(dir, "enabled_plugins"),
		// These also reach the node that it starts to look for its peers. The +sbwt flags keep idle schedulers from spinning.
		"ERL_AFLAGS=-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
	}, site.env...)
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
	return r, nil
}
