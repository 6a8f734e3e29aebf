package backend

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/egress"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

const (
	defaultTimeout = 10 * time.Second

	// A shared broker's list of users is long. A tenant's server gets far less of the operator's memory.
	maxTrustedReplyBytes = 32 << 20
	maxLocalReplyBytes   = 4 << 20
	maxLocalReplyValues  = 250_000

	// TenantIdleTime is how long a namespace's own login is kept renewed without being used.
	TenantIdleTime = 2 * time.Hour
)

// connection holds the clients made from one state of a Backend. They share its rate limit.
type connection struct {
	backend  *liveBackend
	settings settings
	// common is what all its clients are made from.
	common       providers.Connection
	tenantTokens *tenantTokens // set if each tenant has its own identity

	mu      sync.Mutex
	clients map[clientKey]*liveClient // nil once closed
}

// clientKey gives each tenant that logs in for itself a client of its own, since a client holds
// tokens and cached reads.
type clientKey struct {
	kind   corev1alpha1.Kind
	tenant string
}

type liveClient struct {
	providers.Client
	lastUsed time.Time
}

func (b *liveBackend) newConnection(s settings) (*connection, error) {
	tlsConfig, err := b.tlsConfig(s)
	if err != nil {
		return nil, err
	}
	t, trusted := backendtype.Of(&s.spec), b.scope != corev1alpha1.ScopeLocal
	policy := egress.Policy{
		TLS:            tlsConfig,
		QPS:            int(ptr.Deref(s.spec.QPS, t.QPS)),
		Timeout:        defaultTimeout,
		MaxReplyBytes:  maxLocalReplyBytes,
		MaxReplyValues: maxLocalReplyValues,
		Hosts:          b.hosts(),
		UseProxy:       trusted,
		AwaitLease:     b.registry.config.AwaitLease,
		Observe:        b.observeRequest,
	}
	if s.spec.Timeout != nil {
		policy.Timeout = s.spec.Timeout.Duration
	}
	if trusted {
		policy.MaxReplyBytes, policy.MaxReplyValues = maxTrustedReplyBytes, 0
	}
	c := &connection{
		backend:  b,
		settings: s,
		common:   providers.Connection{Spec: s.spec, Credentials: s.credentials, HTTP: egress.NewClient(policy), Trusted: trusted},
		clients:  map[clientKey]*liveClient{},
	}
	switch config := &b.registry.config; {
	case t.PerTenant():
		c.tenantTokens = &tenantTokens{api: config.API, rest: config.REST, login: t.Tenant}
	case t.JWT != nil && t.Login != nil:
		c.common.JWT = fixedToken(s.credentials["token"])
	case t.JWT != nil:
		c.common.JWT = tokenFromFile(config.TokenFile)
	}
	return c, nil
}

// client returns the client for a kind, as the given namespace if each has its own identity.
func (c *connection) client(kind corev1alpha1.Kind, namespace string) (providers.Client, error) {
	key, made := clientKey{kind: kind}, c.common
	if c.tenantTokens != nil && namespace != "" {
		key.tenant, made.Tenant = namespace, namespace
		made.JWT, made.TenantAnnotation = c.tenantTokens.tokenFor(namespace), c.tenantTokens.annotationFor(namespace)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients == nil {
		return nil, failure.ErrRaced
	}
	if _, ok := c.clients[key]; !ok {
		made.OnExpiry = func(at time.Time) { c.backend.observeExpiry(key.tenant, at) }
		opened, err := c.backend.registry.config.Open[kind](made)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.backend, err)
		}
		c.clients[key] = &liveClient{Client: opened}
	}
	c.clients[key].lastUsed = time.Now()
	return c.clients[key].Client, nil
}

func (c *connection) closeIdleTenants() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, live := range c.clients {
		if key.tenant != "" && time.Since(live.lastUsed) > TenantIdleTime {
			c.closeClient(key)
		}
	}
}

func (c *connection) close() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.clients {
		c.closeClient(key)
	}
	c.clients = nil
	c.common.HTTP.CloseIdleConnections()
}

func (c *connection) closeClient(key clientKey) {
	if err := c.clients[key].Close(); err != nil {
		c.backend.registry.config.Log.Error(err, "Closing a client failed", "backend", c.backend.label)
	}
	delete(c.clients, key)
	c.backend.observeExpiry(key.tenant, time.Time{})
}

func (b *liveBackend) observeRequest(status int, elapsed time.Duration) {
	if b.removed.Load() {
		return
	}
	m, code := b.registry.config.Metrics, "none"
	if status != 0 {
		code = fmt.Sprintf("%dxx", status/100)
	}
	m.BackendRequests.WithLabelValues(b.label, code).Inc()
	m.BackendLatency.WithLabelValues(b.label).Observe(elapsed.Seconds())
	failures := m.BackendErrors.WithLabelValues(b.label)
	switch {
	case status == http.StatusUnauthorized && backendtype.Of(&b.object.Load().Spec).PerTenant():
		// That is how a health check without a login is answered.
	case status == 0, status >= http.StatusInternalServerError,
		status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests:
		failures.Inc()
	}
}

func (b *liveBackend) observeExpiry(tenant string, at time.Time) {
	switch expiry := b.registry.config.Metrics.TokenExpiry; {
	case b.removed.Load():
	case at.IsZero():
		expiry.DeleteLabelValues(b.label, tenant)
	default:
		expiry.WithLabelValues(b.label, tenant).Set(float64(at.Unix()))
	}
}
