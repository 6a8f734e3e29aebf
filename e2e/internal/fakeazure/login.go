package fakeazure

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/oidc"
)

// Login is one request for a token.
type Login struct {
	// Method is secret, workload or managed.
	Method string
	// Authority is the host that was asked; empty for a managed identity.
	Authority string
	// Identity is a client id or a resource id; empty for a system-assigned identity.
	Identity string
	// Resource is what the token is for.
	Resource string
}

// Logins lists the requests for tokens so far, refused ones too.
func (s *Server) Logins() []Login {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.logins)
}

// Federated is an identity that trusts tokens of one ServiceAccount, and reaches the secrets whose names start with Prefix.
type Federated struct {
	Issuer                    *oidc.Issuer
	Subject, Audience, Prefix string
}

// Federate creates an identity.
func (s *Server) Federate(clientID string, identity Federated) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.federated[clientID] = identity
}

func (s *Server) trusts(clientID, assertion string) bool {
	s.mu.Lock()
	identity, exists := s.federated[clientID]
	s.mu.Unlock()
	if !exists {
		return clientID == ClientID && assertion == federatedToken
	}
	subject, err := identity.Issuer.Subject(assertion, identity.Audience)
	return err == nil && subject == identity.Subject
}

func serveDiscovery(w http.ResponseWriter, r *http.Request) {
	base := "https://" + r.Host + "/" + TenantID
	respond(w, http.StatusOK, object{
		"issuer":                 base + "/v2.0",
		"authorization_endpoint": base + "/oauth2/v2.0/authorize",
		"token_endpoint":         base + "/oauth2/v2.0/token",
	})
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	resource, _, _ := strings.Cut(r.FormValue("scope"), "/.default")
	login := Login{Method: "secret", Authority: r.Host, Identity: r.FormValue("client_id"), Resource: resource}
	right := r.FormValue("client_secret") == ClientSecret && login.Identity == ClientID
	if assertion := r.FormValue("client_assertion"); assertion != "" {
		login.Method, right = "workload", s.trusts(login.Identity, assertion) && r.FormValue("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
	}
	s.issue(w, login, right)
}

func (s *Server) serveIdentity(w http.ResponseWriter, r *http.Request) {
	login := Login{Method: "managed", Identity: cmp.Or(r.FormValue("client_id"), r.FormValue("mi_res_id")), Resource: r.FormValue("resource")}
	assigned := slices.Contains([]string{"", ClientID, ResourceID}, login.Identity)
	s.issue(w, login, assigned && r.Header.Get("X-Identity-Header") == identityHeader)
}

func (s *Server) issue(w http.ResponseWriter, login Login, right bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins = append(s.logins, login)
	if !right {
		respond(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "trace " + rand.Text()})
		return
	}
	token := rand.Text()
	s.tokens[token] = s.federated[login.Identity].Prefix
	body := object{"access_token": token, "token_type": "Bearer", "expires_in": 3600}
	if login.Method == "managed" {
		body["resource"], body["expires_on"] = login.Resource, strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	}
	respond(w, http.StatusOK, body)
}
