// Package fakeazure serves a key vault and its logins on loopback. The vault follows Key Vault's
// documentation, and has the Azure SDK's own fake server challenge a request without a token. The
// logins imitate Microsoft Entra and App Service's identity endpoint.
package fakeazure

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/pki"
)

// The identity that the fake knows from the start, and its credentials.
const (
	TenantID       = "11111111-1111-1111-1111-111111111111"
	ClientID       = "22222222-2222-2222-2222-222222222222"
	ResourceID     = "/subscriptions/3/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/i"
	ClientSecret   = "planted-client-secret"
	federatedToken = "planted-federated-token"
	identityHeader = "planted-identity-header"
)

// VaultURL is an address under Key Vault's domain, for use with Server.Client alone.
const VaultURL = "https://fake.vault.azure.net"

// Server is one key vault.
type Server struct {
	// URL is the loopback address of the vault and of the authority.
	URL string
	// CAPEM signs the certificate served there.
	CAPEM string

	ca       *pki.CA
	dir      string
	identity string

	mu        sync.Mutex
	secrets   map[string]*secret // by name, in lower case
	denied    []string
	lag       int
	shortPage int
	pagesSent int
	refusals  map[string]string
	tokens    map[string]string    // the start of the names that each reaches
	federated map[string]Federated // by client id
	logins    []Login
	challenge string
	methods   []string
	paths     []string
	failLater bool
	linkHost  string
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	ca, err := pki.NewCA()
	must(err)
	serving, err := ca.Issue("azure")
	must(err)
	s := &Server{
		CAPEM: string(ca.CertPEM), ca: ca, dir: t.TempDir(),
		secrets: map[string]*secret{}, refusals: map[string]string{}, tokens: map[string]string{}, federated: map[string]Federated{},
	}
	must(os.WriteFile(filepath.Join(s.dir, "ca.pem"), ca.CertPEM, 0o600))
	must(os.WriteFile(filepath.Join(s.dir, "token"), []byte(federatedToken), 0o600))

	mux := http.NewServeMux()
	s.routeVault(mux)
	mux.HandleFunc("GET /"+TenantID+"/v2.0/.well-known/openid-configuration", serveDiscovery)
	mux.HandleFunc("POST /"+TenantID+"/oauth2/v2.0/token", s.serveToken)
	secure := httptest.NewUnstartedServer(mux)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{serving.TLS}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	identity := httptest.NewServer(http.HandlerFunc(s.serveIdentity))
	t.Cleanup(identity.Close)
	s.URL, s.identity = secure.URL, identity.URL
	return s
}

// Env makes a process trust the fake, and send it every kind of login. Without it, a process
// that logs in would reach for Azure itself.
func (s *Server) Env() []string {
	return []string{
		"SSL_CERT_FILE=" + filepath.Join(s.dir, "ca.pem"),
		"AZURE_AUTHORITY_HOST=" + s.URL,
		"IDENTITY_ENDPOINT=" + s.identity,
		"IDENTITY_HEADER=" + identityHeader,
	}
}

// WorkloadEnv is what Azure's webhook adds to a pod with a workload identity.
func (s *Server) WorkloadEnv() []string {
	return []string{
		"AZURE_FEDERATED_TOKEN_FILE=" + filepath.Join(s.dir, "token"),
		"AZURE_TENANT_ID=" + TenantID,
		"AZURE_CLIENT_ID=" + ClientID,
	}
}

// Client connects to the fake whatever host a request names, and resolves no name.
func (s *Server) Client() *http.Client {
	address := s.URL[len("https://"):]
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.ca.Pool(), ServerName: "localhost"},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
}

type object = map[string]any

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has left is the test's to notice.
}
