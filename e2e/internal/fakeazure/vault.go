package fakeazure

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets/fake"
)

// Forbid answers requests about a secret with a 403 that has the given inner code, such as
// ForbiddenByRbac, ForbiddenByFirewall or SecretDisabled.
func (s *Server) Forbid(name, innerCode string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[strings.ToLower(name)] = innerCode
}

// Deny takes secret permissions from the identity: Get, List, Set, Delete or Recover.
// It replaces those denied before.
func (s *Server) Deny(permissions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied = permissions
}

// Challenge replaces the WWW-Authenticate header that the vault sends.
func (s *Server) Challenge(header string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.challenge = header
}

// Methods lists the HTTP method of each request to the vault so far.
func (s *Server) Methods() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.methods)
}

// Paths lists the URL path of each request to the vault so far.
func (s *Server) Paths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.paths)
}

// operation answers a request with the mutex held. found is nil if the request names no secret that exists.
type operation func(r *http.Request, found *secret) (status int, body any)

func (s *Server) routeVault(mux *http.ServeMux) {
	route := func(pattern, permission string, do operation) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serveVault(w, r, permission, do) })
	}
	route("GET /secrets", "List", s.list)
	route("GET /secrets/{name}/{version...}", "Get", get)
	route("GET /secrets/{name}", "Get", get)
	route("PUT /secrets/{name}", "Set", s.set)
	route("PATCH /secrets/{name}/{version...}", "Set", update)
	route("DELETE /secrets/{name}", "Delete", s.softDelete)
	route("GET /deletedsecrets/{name}", "Get", getDeleted)
	route("POST /deletedsecrets/{name}/recover", "Recover", s.recoverDeleted)
}

func (s *Server) serveVault(w http.ResponseWriter, r *http.Request, permission string, do operation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.methods, s.paths = append(s.methods, r.Method), append(s.paths, r.URL.Path)
	name := strings.ToLower(r.PathValue("name"))
	var status int
	var body any
	reach, issued := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	switch found := s.secrets[name]; {
	case !issued:
		s.sendChallenge(w, r)
		return
	case s.refusals[name] != "":
		status, body = refuse(http.StatusForbidden, "Forbidden", s.refusals[name])
	case slices.Contains(s.denied, permission), !strings.HasPrefix(name, reach):
		status, body = refuse(http.StatusForbidden, "Forbidden", "ForbiddenByRbac")
	case found != nil && found.busyFor > 0:
		found.busyFor--
		status, body = found.busy(r)
	default:
		status, body = do(r, found)
	}
	respond(w, status, body)
}

// sendChallenge has the SDK's fake, which is a client's transport, answer a request without a token.
func (s *Server) sendChallenge(w http.ResponseWriter, r *http.Request) {
	req := r.Clone(context.WithValue(r.Context(), runtime.CtxAPINameKey{}, "Client.GetSecret"))
	req.URL.Scheme, req.URL.Host = "https", strings.TrimPrefix(VaultURL, "https://")
	req.Header.Del("Authorization")
	resp, err := fake.NewServerTransport(&fake.Server{}).Do(req)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	if s.challenge != "" {
		w.Header().Set("WWW-Authenticate", s.challenge)
	}
	w.WriteHeader(resp.StatusCode)
}

func refuse(status int, code, innerCode string) (int, any) {
	return status, object{"error": object{"code": code, "innererror": object{"code": innerCode}}}
}

func notFound() (int, any) { return refuse(http.StatusNotFound, "SecretNotFound", "") }
