package harness

import (
	"github.com/aws/aws-sdk-go-v2/service/iam"
	vault "github.com/hashicorp/vault/api"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"github.com/credkeel/credkeel/e2e/internal/pki"
	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// Broker is an administrator's client for RabbitMQ's management API.
func (h *Harness) Broker() *rabbithole.Client {
	h.t.Helper()
	client, err := h.Stack.RabbitMQ.Client()
	h.Must(err)
	return client
}

// PrivateBroker returns a harness with a RabbitMQ of this test's own, which it may
// kill and wipe through Stack.RabbitMQ.Node. Starting one takes several seconds.
func (h *Harness) PrivateBroker() *Harness {
	h.t.Helper()
	own := h.For(h.t)
	var err error
	own.Stack.RabbitMQ, err = h.newHost().StartRabbitMQ(h.Context())
	h.Must(err)
	return own
}

// PrivateBrokerCluster is PrivateBroker with several nodes. Stack.RabbitMQ is the first.
func (h *Harness) PrivateBrokerCluster(size int) (*Harness, stack.RabbitMQCluster) {
	h.t.Helper()
	own := h.For(h.t)
	nodes, err := h.newHost().StartRabbitMQCluster(h.Context(), size)
	h.Must(err)
	own.Stack.RabbitMQ = nodes[0]
	return own, nodes
}

// Login logs in over AMQP and out again. Stack.RabbitMQ.Dial keeps the connection.
func (h *Harness) Login(username, password, vhost string) error {
	conn, err := h.Stack.RabbitMQ.Dial(username, password, vhost)
	if err != nil {
		return err
	}
	return conn.Close()
}

// IAM is a client for moto's default account.
func (h *Harness) IAM() *iam.Client { return h.Stack.AWS.IAM() }

// Vault is a root client for Vault.
func (h *Harness) Vault() *vault.Client {
	h.t.Helper()
	client, err := h.Stack.Vault.Client()
	h.Must(err)
	return client
}

// PutKV writes a secret to the KV v2 engine at secret/, and returns the API path
// that reads it.
func (h *Harness) PutKV(name string, data map[string]any) string {
	h.t.Helper()
	_, err := h.Vault().KVv2("secret").Put(h.Context(), name, data)
	h.Must(err)
	return "secret/data/" + name
}

// PrivateVault returns a harness with a Vault of this test's own, which it may seal.
func (h *Harness) PrivateVault() *Harness {
	h.t.Helper()
	return h.PrivateVaultTLS(nil)
}

// PrivateVaultTLS is PrivateVault over TLS, with a certificate from ca.
func (h *Harness) PrivateVaultTLS(ca *pki.CA) *Harness {
	h.t.Helper()
	own := h.For(h.t)
	var err error
	own.Stack.Vault, err = h.newHost().StartVault(h.Context(), ca)
	h.Must(err)
	return own
}

// CA makes a private certificate authority.
func (h *Harness) CA() *pki.CA {
	h.t.Helper()
	ca, err := pki.NewCA()
	h.Must(err)
	return ca
}
