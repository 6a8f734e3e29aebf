package fakegcp

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// The two workload identity providers that trust the cluster: one made by hand, and GKE's own.
const (
	Provider    = "//iam.googleapis.com/projects/" + ProjectNumber + "/locations/global/workloadIdentityPools/clusters/providers/blue"
	GKEProvider = "identitynamespace:" + gkePool + ":https://container.googleapis.com/v1/projects/" + Project + "/locations/europe-west1/clusters/blue"

	gkePool       = Project + ".svc.id.goog"
	cloudPlatform = "https://www.googleapis.com/auth/cloud-platform"
	keyID         = "0123456789abcdef0123456789abcdef01234567"
)

// TokenPrefix starts every access token.
const TokenPrefix = "planted-ya29."

// Login is an access token that was issued.
type Login struct {
	// Method is key, metadata, federation or impersonation.
	Method string
	// Principal is a service account's email, or a federated token's subject.
	Principal string
}

type token struct {
	principal string
	expires   time.Time
}

// Logins returns those so far.
func (s *Server) Logins() []Login {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.logins)
}

// ResetTokens ends every access token, and sets how long later ones last.
func (s *Server) ResetTokens(lifetime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tokens)
	s.lifetime = lifetime
}

// Key returns a key file for a service account, whose earlier key stops working.
func (s *Server) Key(email string) string {
	s.t.Helper()
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	s.must(err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	s.must(err)
	file, err := json.MarshalIndent(object{
		"type": "service_account", "project_id": Project, "client_email": email, "token_uri": s.URL + "/token", "universe_domain": "googleapis.com",
		"private_key_id": keyID, "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	}, "", "  ")
	s.must(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[email] = private
	return string(file)
}

// GoogleKey is Key with Google's own token_uri. It must be used only through Client.
func (s *Server) GoogleKey(email string) string {
	s.t.Helper()
	return strings.Replace(s.Key(email), s.URL, "https://oauth2.googleapis.com", 1)
}

// PublicKey verifies what a service account signs, by its key file or through signJwt. It is nil before Key or AllowActingAs.
func (s *Server) PublicKey(email string) *rsa.PublicKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if private := s.keys[email]; private != nil {
		return &private.PublicKey
	}
	return nil
}

// AllowActingAs lets a principal get tokens of a service account, and sign as it.
func (s *Server) AllowActingAs(principal, email string) {
	if s.PublicKey(email) == nil {
		s.Key(email)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bindings = append(s.bindings, binding{principal: principal, account: email})
}

// TrustCluster has both providers accept a cluster's tokens. The keys are what it serves at /openid/v1/jwks.
func (s *Server) TrustCluster(issuer, keys string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issuer = issuer
	s.must(json.Unmarshal([]byte(keys), &s.issuerSet))
}

func (s *Server) issue(method, principal string) object {
	text := TokenPrefix + rand.Text()
	s.tokens[text] = token{principal, time.Now().Add(s.lifetime)}
	s.logins = append(s.logins, Login{method, principal})
	return object{"access_token": text, "token_type": "Bearer", "expires_in": int(s.lifetime.Seconds())}
}

// caller is empty for a request without a live token.
func (s *Server) caller(r *http.Request) string {
	text, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if token := s.tokens[text]; isBearer && time.Now().Before(token.expires) {
		return token.principal
	}
	return ""
}

func unauthenticated() reply {
	return refuse("UNAUTHENTICATED", "Request had invalid authentication credentials.")
}

func refuseGrant(code string) reply {
	return reply{http.StatusBadRequest, object{"error": code, "error_description": "planted-description"}}
}

// hasForm reports whether a request's form is the fixed fields and as many others.
func hasForm(r *http.Request, fixed map[string]string, others int) bool {
	for name, value := range fixed {
		if r.PostFormValue(name) != value {
			return false
		}
	}
	return len(r.PostForm) == len(fixed)+others && r.Header.Get("Authorization") == ""
}

func (s *Server) serveKeyLogin(r *http.Request) reply {
	if !hasForm(r, map[string]string{"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}, 1) {
		return refuseGrant("invalid_request")
	}
	var claims struct {
		jwt.Claims
		Scope string `json:"scope"`
	}
	assertion, err := jwt.ParseSigned(r.PostFormValue("assertion"), []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || assertion.UnsafeClaimsWithoutVerification(&claims) != nil {
		return refuseGrant("invalid_request")
	}
	switch key := s.keys[claims.Issuer]; {
	case key == nil, assertion.Headers[0].KeyID != keyID, assertion.Claims(&key.PublicKey, &claims) != nil,
		claims.Validate(jwt.Expected{AnyAudience: jwt.Audience{"https://" + r.Host + "/token"}}) != nil,
		claims.IssuedAt == nil, claims.Expiry == nil, claims.Expiry.Time().Sub(claims.IssuedAt.Time()) > time.Hour:
		return refuseGrant("invalid_grant")
	case claims.Subject != "" && claims.Subject != claims.Issuer:
		return refuseGrant("unauthorized_client")
	case claims.Scope != cloudPlatform:
		return refuseGrant("invalid_scope")
	}
	return ok(s.issue("key", claims.Issuer))
}

func (s *Server) serveExchange(r *http.Request) reply {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	if !hasForm(r, map[string]string{
		"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange", "scope": cloudPlatform,
		"requested_token_type": accessToken, "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
	}, 2) {
		return refuseGrant("invalid_request")
	}
	audiences := map[string]jwt.Audience{Provider: {Provider, "https:" + Provider}, GKEProvider: {gkePool}}[r.PostFormValue("audience")]
	if audiences == nil {
		return refuseGrant("invalid_target")
	}
	var claims jwt.Claims
	subject, err := jwt.ParseSigned(r.PostFormValue("subject_token"), []jose.SignatureAlgorithm{jose.RS256, jose.ES256})
	if err != nil || subject.Claims(s.issuerSet, &claims) != nil || claims.Expiry == nil ||
		claims.Validate(jwt.Expected{Issuer: s.issuer, AnyAudience: audiences}) != nil || claims.Subject == "" || len(claims.Subject) > 127 {
		return refuseGrant("invalid_grant")
	}
	issued := s.issue("federation", claims.Subject)
	issued["issued_token_type"] = accessToken
	return ok(issued)
}

func (s *Server) serveIAMCredentials(r *http.Request) reply {
	email, method, _ := strings.Cut(r.PathValue("call"), ":")
	var (
		wanted   struct{ Scope []string }
		unsigned struct{ Payload string }
	)
	switch caller := s.caller(r); {
	case caller == "":
		return unauthenticated()
	case !slices.Contains(s.bindings, binding{principal: caller, account: email}):
		return refuse("PERMISSION_DENIED", "Permission denied on resource (or it may not exist).").because("IAM_PERMISSION_DENIED")
	case method == "generateAccessToken" && decodes(r, &wanted) && slices.Equal(wanted.Scope, []string{cloudPlatform}):
		return ok(object{"accessToken": s.issue("impersonation", email)["access_token"], "expireTime": time.Now().Add(s.lifetime).UTC().Format(time.RFC3339)})
	case method == "signJwt" && decodes(r, &unsigned):
		return s.sign(email, unsigned.Payload)
	default:
		return malformed()
	}
}

func (s *Server) sign(email, payload string) reply {
	var claims object
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: s.keys[email], KeyID: keyID}}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil || json.Unmarshal([]byte(payload), &claims) != nil {
		return malformed()
	}
	signed, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		return malformed()
	}
	return ok(object{"keyId": keyID, "signedJwt": signed})
}

func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) {
	const account = "/computeMetadata/v1/instance/service-accounts/default/"
	w.Header().Set("Metadata-Flavor", "Google")
	switch {
	case r.Header.Get("Metadata-Flavor") != "Google", r.Header.Get("X-Forwarded-For") != "", r.Method != http.MethodGet:
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Path == account+"email":
		fmt.Fprint(w, OperatorAccount)
	case r.URL.Path == account+"token":
		s.handle(func(*http.Request) reply { return ok(s.issue("metadata", OperatorAccount)) })(w, r)
	default:
		http.NotFound(w, r)
	}
}
