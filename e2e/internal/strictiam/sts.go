package strictiam

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const sessionLength = 15 * time.Minute

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/\d{8}/([^/]+)/[^/]+/aws4_request, SignedHeaders=([^,]+), Signature=`)

// Trust says who may assume a role.
type Trust struct {
	// ExternalID, if set, must come with AssumeRole.
	ExternalID string
	// WebIdentityToken, if set, is the token that AssumeRoleWithWebIdentity accepts. The
	// role is then closed to AssumeRole.
	WebIdentityToken string
	// TagSession admits a caller whose session has transitive tags.
	TagSession bool
}

type key struct {
	secret, token, caller string
	expired               bool
}

type callerIdentity struct{ Account, Arn string }

type wireSession struct {
	AccessKeyID     string    `xml:"Credentials>AccessKeyId"`
	SecretAccessKey string    `xml:"Credentials>SecretAccessKey"`
	SessionToken    string    `xml:"Credentials>SessionToken"`
	Expiration      time.Time `xml:"Credentials>Expiration"`
	Arn             string    `xml:"AssumedRoleUser>Arn"`
}

// AddRole creates a role, or replaces its trust, and returns its ARN.
func (s *Server) AddRole(name string, trust Trust) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	arn := s.arn("role/" + name)
	s.trusts[arn] = trust
	if under, name := path.Split("/" + name); s.roles.get(name) == nil {
		role := newPrincipal("Role", name, under)
		role.trust = `{"Statement":[{"Effect":"Allow","Principal":{"AWS":"` + s.arn("root") + `"},"Action":"sts:AssumeRole"}]}`
		s.roles.store(name, role, 0)
	}
	return arn
}

// AddKey makes an access key that calls as the named user, which need not exist and does not list it.
func (s *Server) AddKey(user string) (accessKeyID, secretAccessKey string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	accessKeyID, secretAccessKey = newID("KEY"), rand.Text()
	s.keys[accessKeyID] = key{secret: secretAccessKey, caller: s.arn("user/" + user)}
	return accessKeyID, secretAccessKey
}

// AddPodKey is AddKey for EKS Pod Identity, whose session tags pass on to each role that it assumes.
func (s *Server) AddPodKey(user string) (accessKeyID, secretAccessKey string) {
	accessKeyID, secretAccessKey = s.AddKey(user)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tagged[s.keys[accessKeyID].caller] = true
	return accessKeyID, secretAccessKey
}

// ExpireSessions ends the sessions of all assumed roles before their time.
func (s *Server) ExpireSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, k := range s.keys {
		k.expired = k.token != ""
		s.keys[id] = k
	}
}

func (s *Server) assumeRole(call Call) (any, *Fault) {
	role := call.Params.Get("RoleArn")
	trust, exists := s.trusts[role]
	switch {
	case !exists, (call.Action == "AssumeRoleWithWebIdentity") != (trust.WebIdentityToken != ""):
		return nil, accessDenied(call)
	case trust.WebIdentityToken != call.Params.Get("WebIdentityToken"):
		return nil, faultf(http.StatusBadRequest, "InvalidIdentityToken", "The token could not be validated.")
	case trust.ExternalID != "" && trust.ExternalID != call.Params.Get("ExternalId"):
		return nil, accessDenied(call)
	case s.tagged[call.Caller] && !trust.TagSession:
		call.Action = "TagSession"
		return nil, accessDenied(call)
	}
	session := wireSession{
		AccessKeyID:     newID("TMP"),
		SecretAccessKey: rand.Text(),
		SessionToken:    rand.Text(),
		Expiration:      time.Now().UTC().Add(sessionLength).Truncate(time.Second),
		Arn:             "arn:" + s.Partition + ":sts::" + s.Account + ":assumed-role/" + path.Base(role) + "/" + call.Params.Get("RoleSessionName"),
	}
	s.keys[session.AccessKeyID] = key{secret: session.SecretAccessKey, token: session.SessionToken, caller: session.Arn}
	return session, nil
}

// authenticate returns the ARN of the principal whose key signed the request.
func (s *Server) authenticate(r *http.Request, body []byte, service string) (string, *Fault) {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return "", faultf(http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token")
	}
	id, region, headers := parts[1], parts[2], strings.Split(parts[3], ";")
	s.mu.Lock()
	k, known := s.accepted(id)
	s.mu.Unlock()
	keys := aws.Credentials{AccessKeyID: id, SecretAccessKey: k.secret, SessionToken: k.token}
	switch {
	case !known || k.token != r.Header.Get("X-Amz-Security-Token"):
		return "", faultf(http.StatusForbidden, "InvalidClientTokenId", "The security token included in the request is invalid.")
	case !signedWith(keys, r, body, headers, service, region):
		return "", faultf(http.StatusForbidden, "SignatureDoesNotMatch", "The request signature we calculated does not match.")
	case k.expired:
		return "", faultf(http.StatusForbidden, "ExpiredToken", "The security token included in the request is expired")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastUsed[id] = thisSecond()
	return k.caller, nil
}

// signedWith signs the same request again and compares.
func signedWith(keys aws.Credentials, r *http.Request, body []byte, headers []string, service, region string) bool {
	signed, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if err != nil {
		return false
	}
	again, err := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return false
	}
	for _, name := range headers {
		if name != "host" && name != "content-length" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	digest := sha256.Sum256(body)
	err = v4.NewSigner().SignHTTP(r.Context(), keys, again, hex.EncodeToString(digest[:]), service, region, signed)
	return err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
}
