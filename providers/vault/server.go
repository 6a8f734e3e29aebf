package vault

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/providers"
)

// server sends single requests to one Vault namespace.
//
// It builds them with the SDK but does without api.Client, which reads some twenty
// environment variables however it is configured, and retries and redirects by itself.
type server struct {
	http      *http.Client
	address   url.URL
	namespace string
}

func newServer(conn providers.Connection) (*server, error) {
	address, err := url.Parse(string(conn.Spec.Vault.URL))
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, providers.Errorf(providers.ErrInvalid, "the Vault address is not an http:// or https:// URL")
	}
	// The API's root is as often copied as the server's.
	prefix := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/v1")
	return &server{
		http:      conn.HTTP,
		address:   url.URL{Scheme: address.Scheme, Host: address.Host, Path: prefix},
		namespace: strings.Trim(conn.Spec.Vault.Namespace, "/"),
	}, nil
}

// identity is the same for the spellings of one address.
func (s *server) identity() string {
	port := map[string]string{"http": "80", "https": "443"}[s.address.Scheme]
	host := strings.TrimSuffix(strings.ToLower(s.address.Hostname()), ".")
	return net.JoinHostPort(host, cmp.Or(s.address.Port(), port)) + s.address.Path
}

type request struct {
	method string
	path   string
	query  url.Values
	body   map[string]string
	// document is a body that is more than a map of strings.
	document any
	// bodiless is set for a write, whose answer may be a status alone.
	bodiless bool
	// once is set for a request that must not be repeated.
	once *once
}

// reply is an answer from Vault itself, which may be a refusal.
type reply struct {
	status int

	Data          json.RawMessage `json:"data"`
	Auth          *api.SecretAuth `json:"auth"`
	LeaseID       string          `json:"lease_id"`
	LeaseDuration int             `json:"lease_duration"`
	Renewable     bool            `json:"renewable"`
	MountType     string          `json:"mount_type"`
	Errors        []string        `json:"errors"`
	Warnings      []string        `json:"warnings"`
	Initialized   bool            `json:"initialized"`
}

// send fails, with providers.ErrUnavailable, only if Vault gave no answer to the request.
// If something else did answer, or Vault says that it failed, that comes with the error.
func (s *server) send(ctx context.Context, token string, r request) (*reply, error) {
	req, err := s.build(token, r)
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "%q cannot be written as a Vault request", r.path)
	}
	client := s.http
	if r.once != nil {
		client = r.once.through(client)
	}
	resp, err := client.Do(req.WithContext(ctx))
	if err != nil {
		return nil, providers.Unanswered(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, providers.Unanswered(err)
	}

	answer := &reply{status: resp.StatusCode}
	undecoded := json.Unmarshal(body, answer)
	switch status := resp.StatusCode; {
	case status == http.StatusServiceUnavailable:
		return answer, providers.Errorf(providers.ErrUnavailable, "Vault is sealed or has no active node; unseal it")
	case status == http.StatusTooManyRequests:
		return answer, providers.Errorf(providers.ErrUnavailable, "Vault is throttling requests; lower the Backend's qps or raise Vault's rate limit quota")
	case status == http.StatusPreconditionFailed:
		return answer, providers.Errorf(providers.ErrUnavailable, "the Vault node has not caught up with the active one yet")
	case status >= http.StatusInternalServerError:
		return answer, providers.Errorf(providers.ErrUnavailable, "Vault failed with HTTP %d; see its log", status)
	case status == http.StatusNoContent && strings.HasPrefix(r.path, "sys/leases/revoke/"), r.bodiless && len(body) == 0:
	case undecoded != nil:
		return answer, answer.unexpected()
	}
	return answer, nil
}

func (s *server) build(token string, r request) (*http.Request, error) {
	address := s.address
	address.Path += "/v1/" + r.path
	built := &api.Request{
		Method:      r.method,
		URL:         &address,
		Host:        address.Host,
		Params:      r.query,
		Headers:     http.Header{api.RequestHeaderName: {"true"}},
		ClientToken: token,
	}
	if s.namespace != "" {
		built.Headers.Set(api.NamespaceHeaderName, s.namespace)
	}
	if r.method == http.MethodPatch {
		built.Headers.Set("Content-Type", "application/merge-patch+json")
	}
	if r.body != nil {
		r.document = r.body
	}
	if r.document != nil {
		if err := built.SetJSONBody(r.document); err != nil {
			return nil, err
		}
	}
	return built.ToHTTP()
}

// tokenIsDead tells a wrong, expired or revoked token from a denied path: both are a 403. Vault says
// which from 1.17 on. OpenBao and earlier versions do not, so it asks for what a live token gets.
func (s *server) tokenIsDead(ctx context.Context, token string, sent request, got *reply) (bool, error) {
	// The first needs the default policy. The second needs none, but its answer can be long.
	for _, probe := range []request{lookUpSelf(), {method: http.MethodGet, path: "sys/internal/ui/mounts"}} {
		if got.status != http.StatusForbidden || got.tokenIsDead() || probe.path == sent.path {
			continue
		}
		var err error
		if got, err = s.send(ctx, token, probe); err != nil {
			return false, err
		}
	}
	return got.status == http.StatusForbidden, nil
}

// tokenIsDead reports whether the reply itself says so.
func (r *reply) tokenIsDead() bool {
	return r.status == http.StatusForbidden && slices.ContainsFunc(r.Errors, func(text string) bool {
		// A list item of its own, since other errors repeat the path that was asked for.
		return text == "invalid token" || strings.Contains(text, "* invalid token\n")
	})
}

// decode reports whether the reply is a success whose data fits into data.
func (r *reply) decode(data any) bool {
	return r.status == http.StatusOK && string(r.Data) != "null" && json.Unmarshal(r.Data, data) == nil
}

func (r *reply) unexpected() error {
	return providers.Errorf(providers.ErrUnavailable, "the server's reply (HTTP %d) is not one that Vault gives; check the Backend's address and its scheme", r.status)
}
