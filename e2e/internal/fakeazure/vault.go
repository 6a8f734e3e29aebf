package fakeazure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets/fake"
)

type version struct{ id, value string }

// Put adds a version to a secret and returns its id.
func (s *Server) Put(name, value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name = strings.ToLower(name)
	id := fmt.Sprintf("abc%029x", len(s.secrets[name]))
	s.secrets[name] = append(s.secrets[name], version{id, value})
	return id
}

// Forbid answers reads of a secret with a 403 that has the given inner code, such as
// ForbiddenByRbac, ForbiddenByFirewall or SecretDisabled.
func (s *Server) Forbid(name, innerCode string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[strings.ToLower(name)] = innerCode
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
	return append([]string(nil), s.methods...)
}

// serveVault puts the SDK's fake, which is a client's transport, behind a socket.
func (s *Server) serveVault(w http.ResponseWriter, r *http.Request) {
	req := r.Clone(context.WithValue(r.Context(), runtime.CtxAPINameKey{}, "Client.GetSecret"))
	req.URL.Scheme, req.URL.Host = "https", strings.TrimPrefix(VaultURL, "https://")
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/secrets/"), "/")

	s.mu.Lock()
	s.methods = append(s.methods, r.Method)
	known := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	refusal, challenge := s.refusals[strings.ToLower(name)], s.challenge
	s.mu.Unlock()
	if !known {
		req.Header.Del("Authorization") // The fake takes any token, and challenges only a request with none.
	} else if refusal != "" {
		respond(w, http.StatusForbidden, object{"error": object{"code": "Forbidden", "innererror": object{"code": refusal}}})
		return
	}

	resp, err := fake.NewServerTransport(&fake.Server{GetSecret: s.getSecret}).Do(req)
	if failed, ok := errors.AsType[*azcore.ResponseError](err); ok {
		respond(w, failed.StatusCode, object{"error": object{"code": failed.ErrorCode}})
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	if !known && challenge != "" {
		w.Header().Set("WWW-Authenticate", challenge)
	}
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body) // A client that has left is the test's to notice.
}

func (s *Server) getSecret(_ context.Context, path, _ string, _ *azsecrets.GetSecretOptions) (resp azfake.Responder[azsecrets.GetSecretResponse], failure azfake.ErrorResponder) {
	// The fake's router leaves the version on the name.
	name, id, _ := strings.Cut(strings.ToLower(path), "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range slices.Backward(s.secrets[name]) {
		if id == "" || id == v.id {
			resp.SetResponse(http.StatusOK, azsecrets.GetSecretResponse{Secret: azsecrets.Secret{Value: &v.value}}, nil)
			return resp, failure
		}
	}
	failure.SetResponseError(http.StatusNotFound, "SecretNotFound")
	return resp, failure
}
