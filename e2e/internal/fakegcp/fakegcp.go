// Package fakegcp serves one project's Secret Manager on loopback, with the OAuth token endpoint,
// the Security Token Service, IAM Credentials and the metadata server. It follows Google's REST
// reference, refuses fields and parameters that it does not know, and allows nothing unasked.
package fakegcp

import (
	"context"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/credkeel/credkeel/e2e/internal/pki"
)

// The project, and the service account that the metadata server stands for.
const (
	Project         = "shop-prod"
	ProjectNumber   = "123456789012"
	OperatorAccount = "credkeel@shop-prod.iam.gserviceaccount.com"
)

// Server is one project.
type Server struct {
	// URL is the loopback address of everything but the metadata server.
	URL string
	// CAPEM signs the certificate served there.
	CAPEM string

	t        testing.TB
	ca       *pki.CA
	caFile   string
	metadata string

	mu        sync.Mutex
	keys      map[string]*rsa.PrivateKey // by email
	issuer    string
	issuerSet jose.JSONWebKeySet
	tokens    map[string]token
	lifetime  time.Duration
	logins    []Login
	bindings  []binding
	secrets   map[place]*Secret
	etags     int
	shortPage int
	lag       int
	calls     []Call
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{
		t: t, caFile: filepath.Join(t.TempDir(), "ca.pem"), lifetime: time.Hour,
		keys: map[string]*rsa.PrivateKey{}, tokens: map[string]token{}, secrets: map[place]*Secret{},
	}
	var err error
	s.ca, err = pki.NewCA()
	s.must(err)
	serving, err := s.ca.Issue("gcp")
	s.must(err)
	s.must(os.WriteFile(s.caFile, s.ca.CertPEM, 0o600))

	mux := http.NewServeMux()
	mux.Handle("POST /token", s.handle(s.serveKeyLogin))
	mux.Handle("POST /sts/v1/token", s.handle(s.serveExchange))
	mux.Handle("POST /iamcredentials/v1/projects/-/serviceAccounts/{call}", s.handle(s.serveIAMCredentials))
	mux.Handle("/v1/projects/", s.handle(s.serveSecrets))
	secure := httptest.NewUnstartedServer(mux)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{serving.TLS}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	metadata := httptest.NewServer(http.HandlerFunc(s.serveMetadata))
	t.Cleanup(metadata.Close)
	s.URL, s.CAPEM, s.metadata = secure.URL, string(s.ca.CertPEM), metadata.Listener.Addr().String()
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Env makes a process trust the fake, and send it every kind of login. Without it, a process
// that logs in without a key would reach for Google itself.
func (s *Server) Env() []string {
	return []string{
		"SSL_CERT_FILE=" + s.caFile,
		"GCE_METADATA_HOST=" + s.metadata,
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_STS=" + s.URL + "/sts/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS=" + s.URL + "/iamcredentials/",
	}
}

// Client connects to the fake whatever host a request names, and resolves no name.
func (s *Server) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.ca.Pool(), ServerName: "localhost"},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(s.URL, "https://"))
		},
	}}
}

type object = map[string]any

type reply struct {
	status int
	body   object
}

func ok(body object) reply { return reply{http.StatusOK, body} }

// refuse is an error in the form of google.rpc.Status.
func refuse(code, format string, args ...any) reply {
	status := map[string]int{
		"INVALID_ARGUMENT": http.StatusBadRequest, "FAILED_PRECONDITION": http.StatusBadRequest, "UNAUTHENTICATED": http.StatusUnauthorized,
		"PERMISSION_DENIED": http.StatusForbidden, "NOT_FOUND": http.StatusNotFound, "ALREADY_EXISTS": http.StatusConflict,
	}[code]
	return reply{status, object{"error": object{"code": status, "status": code, "message": fmt.Sprintf(format, args...)}}}
}

func (r reply) because(reason string) reply {
	r.body["error"].(object)["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "googleapis.com"}}
	return r
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // A client that has left is the test's to notice.
}

// handle serves one request at a time.
func (s *Server) handle(serve func(*http.Request) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		serve(r).write(w)
	}
}

// decodes reports whether the request has only the given query parameters, and a JSON body that fits into, if that is not nil.
func decodes(r *http.Request, into any, parameters ...string) bool {
	for name := range r.URL.Query() {
		if !slices.Contains(parameters, name) {
			return false
		}
	}
	if into == nil {
		return r.ContentLength == 0
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && decoder.Decode(into) == nil
}

func malformed() reply { return refuse("INVALID_ARGUMENT", "Request contains an invalid argument.") }
