package tenancy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// local returns a Backend of each type in shop, each with an object that uses it.
func (c *cluster) local(name string, url func(server string) string) map[*corev1alpha1.Backend]corev1alpha1.Object {
	pairs := map[*corev1alpha1.Backend]corev1alpha1.Object{
		c.vault(c.shop, name+"-vault", url(c.Stack.Vault.URL)):        definition(c.shop, name, c.stored(c.shop, "v")),
		c.rabbitMQ(c.shop, name+"-broker", url(c.Stack.RabbitMQ.URL)): user(c.shop, name),
		c.aws(c.shop, name+"-aws", url(c.Stack.AWS.URL)):              group(c.shop, name),
	}
	for backend, object := range pairs {
		c.Create(backend, through(backend, object))
	}
	return pairs
}

func direct(url string) string { return url }

func TestALocalBackendServesItsOwnNamespaceAlone(t *testing.T) {
	c := start(t)
	for backend, object := range c.local("own", direct) {
		c.WaitReady(backend)
		c.WaitReady(object)
	}
	c.wantPassword(c.shop, "own", "v")
	c.wantBrokerUser(c.shop+".own", true)
	c.wantMembers(c.shop + ".own")

	boastful := c.share(c.vault(c.shop, "boastful", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	c.wantFailure(boastful, corev1alpha1.ReasonInvalidSpec, "no effect on a local Backend")
	neighbour := definition(c.bank, "db", c.stored(c.bank, "v"))
	c.Create(neighbour)
	c.WaitReason(neighbour, corev1alpha1.ReasonBackendNotFound)
}

func TestALocalBackendNeverGetsTheOperatorsIdentity(t *testing.T) {
	c := start(t)
	server := c.Proxy(c.Stack.Vault.URL)
	c.Create(&corev1.Secret{
		Type:       corev1.SecretTypeServiceAccountToken,
		ObjectMeta: metav1.ObjectMeta{Namespace: c.shop, Name: "token", Annotations: map[string]string{corev1.ServiceAccountNameKey: "default"}},
		StringData: map[string]string{"token": "of a ServiceAccount"},
	})
	for name, login := range map[string]corev1alpha1.VaultJWTAuth{
		"operator": {Role: "r"},
		"minted":   {Role: "r", ServiceAccountName: "default"},
		"stored":   {Role: "r", SecretRef: &corev1alpha1.SecretRef{Name: "token"}},
	} {
		backend := c.vault(c.shop, name, server.URL)
		backend.Spec.Vault.Auth = corev1alpha1.VaultAuth{Kubernetes: &login}
		db := through(backend, definition(c.shop, name+"-db", "secret/data/a"))
		c.Create(backend, db)
		c.wantFailure(backend, corev1alpha1.ReasonDenied, "ServiceAccount token")
		c.WaitReason(db, corev1alpha1.ReasonDenied)
	}
	if requests := server.Requests(); len(requests) > 0 {
		t.Errorf("the tenant's server got %v", requests)
	}
}

func TestALocalBackendsRepliesGoNowhere(t *testing.T) {
	c := start(t)
	const private = "private-reply-text"
	elsewhere := c.Proxy(c.Stack.Vault.URL)
	replying := func(handler http.HandlerFunc) func(string) string {
		return func(url string) string {
			proxy := c.Proxy(url)
			proxy.Handle(handler)
			return proxy.URL
		}
	}
	for backend, object := range c.local("redirect", replying(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
	})) {
		c.wantFailure(backend, corev1alpha1.ReasonDenied, "redirected")
		c.wantFailure(object, corev1alpha1.ReasonDenied, "redirected")
	}
	if requests := elsewhere.Requests(); len(requests) > 0 {
		t.Errorf("a redirect was followed: %v", requests)
	}

	for backend := range c.local("wide", replying(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "[", strings.Repeat("0,", 250_000), "0]")
	})) {
		c.wantFailure(backend, corev1alpha1.ReasonBackendUnavailable, "limit of 250000 values")
	}

	for i, reply := range []struct {
		status int
		body   string
	}{
		{http.StatusOK, private},
		{http.StatusBadRequest, fmt.Sprintf(`{"errors": [%q], "error": %[1]q, "reason": %[1]q}`, private)},
		{http.StatusForbidden, fmt.Sprintf(`<ErrorResponse><Error><Code>%s</Code><Message>%[1]s</Message></Error></ErrorResponse>`, private)},
	} {
		for backend, object := range c.local(fmt.Sprint("echo", i), replying(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, reply.body, reply.status)
		})) {
			for _, reporter := range []client.Object{backend, object} {
				c.Reconcile(reporter)
				c.NotShown(c.operator, reporter, private, corev1alpha1.ReasonSynced)
			}
		}
	}
}

func TestLocalBackendsCanBeLimitedOrTurnedOff(t *testing.T) {
	c := start(t)
	allowed, other := c.Proxy(c.Stack.Vault.URL), c.Proxy(c.Stack.Vault.URL)
	c.operator.Restart(harness.Flags("--allowed-backend-hosts=*.example.com, " + strings.TrimPrefix(allowed.URL, "http://")))
	near, far := c.vault(c.shop, "near", allowed.URL), c.vault(c.shop, "far", other.URL)
	path := c.stored(c.shop, "v")
	db, refused := through(near, definition(c.shop, "db", path)), through(far, definition(c.shop, "refused", path))
	c.Create(far, refused)
	c.wantFailure(far, corev1alpha1.ReasonDenied, "--allowed-backend-hosts")
	c.wantFailure(refused, corev1alpha1.ReasonDenied, "--allowed-backend-hosts")
	if requests := other.Requests(); len(requests) > 0 {
		t.Errorf("a host that is not allowed got %v", requests)
	}
	// The limit is on tenants, not on the administrators.
	shared := c.share(c.vault(c.operator.Namespace, "shared", other.URL))
	c.createReady(near, db, through(shared, definition(c.shop, "shared", path)))

	c.operator.Restart(harness.Flags("--tenant-backends=false"))
	c.wantFailure(near, corev1alpha1.ReasonDenied, "--tenant-backends=false")
	c.wantFailure(db, corev1alpha1.ReasonDenied, "--tenant-backends=false")
	c.wantPassword(c.shop, "db", "v")
}
