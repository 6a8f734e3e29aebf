package strictiam

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

const getAuthorizationToken = "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken"

// Registry is the account's ECR, as far as logins go. Like the rest, it is written from AWS's documentation.
type Registry struct {
	// URL is the endpoint of ECR, and also of the account's IAM and STS.
	URL string

	account *Server
	life    time.Duration

	mu     sync.Mutex
	tokens map[string]token // by password
	fault  *Fault
}

type token struct {
	host    string
	expires time.Time
}

// StartRegistry serves ECR until the test ends. Its tokens last for life, in place of 12 hours.
func (s *Server) StartRegistry(life time.Duration) *Registry {
	r := &Registry{account: s, life: life, tokens: map[string]token{}}
	server := httptest.NewServer(r)
	s.t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Host is the registry's name in a region.
func (r *Registry) Host(region string) string {
	return r.account.Account + ".dkr.ecr." + region + ".amazonaws.com"
}

// Login fails unless `docker login` at host would succeed now.
func (r *Registry) Login(host, username, password string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch t, known := r.tokens[password]; {
	case !known, username != "AWS", host != t.host:
		return errors.New("the registry does not know this login")
	case !time.Now().Before(t.expires):
		return errors.New("the token has expired")
	default:
		return nil
	}
}

// Issued is the number of tokens so far.
func (r *Registry) Issued() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.tokens)
}

// Fail answers every request for a token with fault, or with nil serves them again.
func (r *Registry) Fail(fault *Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

// ServeHTTP answers one request.
func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("X-Amz-Target") == "" {
		r.account.ServeHTTP(w, request)
		return
	}
	result, fault := r.answer(request)
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if fault != nil {
		w.WriteHeader(fault.Status)
		result = map[string]string{"__type": fault.Code, "message": fault.Message}
	}
	_ = json.NewEncoder(w).Encode(result) // The client may have left.
}

func (r *Registry) answer(request *http.Request) (any, *Fault) {
	body, _ := io.ReadAll(request.Body) // A part of it fails the signature.
	if _, fault := r.account.authenticate(request, body, "ecr"); fault != nil {
		return nil, faultf(http.StatusBadRequest, "UnrecognizedClientException", "%s", fault.Message)
	}
	var input map[string]json.RawMessage
	switch {
	case request.Method != http.MethodPost, request.URL.Path != "/", request.Header.Get("X-Amz-Target") != getAuthorizationToken,
		request.Header.Get("Content-Type") != "application/x-amz-json-1.1":
		return nil, faultf(http.StatusBadRequest, "UnknownOperationException", "Only GetAuthorizationToken is served.")
	case json.Unmarshal(body, &input) != nil, len(input) > 0:
		return nil, faultf(http.StatusBadRequest, "InvalidParameterException", "The one parameter, registryIds, is deprecated.")
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fault != nil {
		return nil, r.fault
	}
	region := authorization.FindStringSubmatch(request.Header.Get("Authorization"))[2]
	password, issued := rand.Text()+"==", token{host: r.Host(region), expires: time.Now().Add(r.life).Truncate(time.Millisecond)}
	r.tokens[password] = issued
	type data struct {
		Token    []byte  `json:"authorizationToken"`
		Expires  float64 `json:"expiresAt"`
		Endpoint string  `json:"proxyEndpoint"`
	}
	return map[string][]data{"authorizationData": {{[]byte("AWS:" + password), float64(issued.expires.UnixMilli()) / 1000, "https://" + issued.host}}}, nil
}
