// Package gcpsm reads, lists and writes the secrets in Google Cloud's Secret Manager, through its REST API.
package gcpsm

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/gcpauth"
	"github.com/credkeel/credkeel/providers/internal/tenant"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	service = "Secret Manager"
	// probe is what a health check asks for. It need not exist or be readable.
	probe = "/credkeel-health-check/versions/latest:access"
)

type client struct {
	naming  store.Naming
	session *gcpauth.Session
	// secrets is the URL of the project's secrets in the Backend's location.
	secrets      string
	regional     bool
	keepVersions int
}

// Open returns a client for the project that conn describes. It logs in on first use.
func Open(conn providers.Connection) (store.Provider, error) {
	spec := conn.Spec.GCP
	if spec == nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend does not describe a project in Secret Manager")
	}
	c := &client{naming: store.NamingOf(conn.Spec), secrets: secretsURL(spec), regional: isRegional(spec), keepVersions: int(spec.KeepVersions)}
	if tenant.Missing(conn) {
		return tenant.HealthOnly(func(ctx context.Context) error { return c.checkAnonymously(ctx, conn.HTTP) }), nil
	}
	var err error
	if c.session, err = gcpauth.NewSession(conn); err != nil {
		return nil, err
	}
	return store.Cached(writing.Guard(c.naming, c)), nil
}

func isRegional(spec *corev1alpha1.GCP) bool { return spec.Location != "" && spec.Location != "global" }

func secretsURL(spec *corev1alpha1.GCP) string {
	address, parent := "https://secretmanager.googleapis.com", "/v1/projects/"+url.PathEscape(spec.Project)
	if isRegional(spec) {
		location := url.PathEscape(spec.Location)
		address, parent = "https://secretmanager."+location+".rep.googleapis.com", parent+"/locations/"+location
	}
	return cmp.Or(strings.TrimRight(string(spec.Endpoint), "/"), address) + parent + "/secrets"
}

// request takes what follows secrets in the URL.
func (c *client) request(method, rest string, body any) gcpauth.Request {
	return gcpauth.Request{Service: service, Method: method, URL: c.secrets + rest, Body: body}
}

func (c *client) get(ctx context.Context, rest string, reply any) error {
	return c.session.Send(ctx, c.request(http.MethodGet, rest, nil), reply)
}

func (c *client) Check(ctx context.Context) error {
	err := c.get(ctx, probe, &struct{}{})
	// Any answer about the secret itself shows that the login was accepted.
	if isGone(err) || gcpauth.RefusalOf(err).Forbidden() {
		return nil
	}
	return err
}

func (c *client) checkAnonymously(ctx context.Context, client *http.Client) error {
	err := c.request(http.MethodGet, probe, nil).Send(ctx, client, "", &struct{}{})
	if r := gcpauth.RefusalOf(err); r.Status == "UNAUTHENTICATED" || r.Forbidden() {
		return nil
	}
	return err
}

func (*client) Close() error { return nil }
