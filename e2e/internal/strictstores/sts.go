package strictstores

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/oidc"
)

var (
	signedBy    = regexp.MustCompile(`Credential=([^/]+)/`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

// Role can be assumed with a token of one ServiceAccount, and reaches the secrets whose names start with Prefix.
type Role struct {
	Issuer                    *oidc.Issuer
	Subject, Audience, Prefix string
}

type session struct{ arn, token, prefix string }

// AddRole creates a role for web identities.
func (s *Server) AddRole(name string, role Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles["arn:aws:iam::"+Account+":role/"+name] = role
}

// Sessions lists the role sessions so far, as role/session name, which is how CloudTrail names them.
func (s *Server) Sessions() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		_, name, _ := strings.Cut(session.arn, "/")
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (s *Server) serveSTS(w http.ResponseWriter, r *http.Request) {
	action, result, failed := r.FormValue("Action"), "", &fault{Code: "InvalidAction"}
	switch action {
	case "GetCallerIdentity":
		caller := cmp.Or(s.sessionOf(r).arn, "arn:aws:iam::"+Account+":user/administrator")
		result, failed = fmt.Sprintf("<Account>%s</Account><Arn>%s</Arn>", Account, caller), nil
	case "AssumeRoleWithWebIdentity":
		result, failed = s.assumeRole(r)
	}
	if failed == nil {
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
		return
	}
	status := http.StatusBadRequest
	if failed.Code == "AccessDenied" {
		status = http.StatusForbidden
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code></Error></ErrorResponse>", failed.Code)
}

func (s *Server) assumeRole(r *http.Request) (string, *fault) {
	arn, name, token := r.FormValue("RoleArn"), r.FormValue("RoleSessionName"), r.FormValue("WebIdentityToken")
	// STS ignores a signature here. Refusing one shows that no other identity had a part in the login.
	if len(arn) < 20 || len(token) < 4 || !sessionName.MatchString(name) || r.Header.Get("Authorization") != "" {
		return "", &fault{Code: "ValidationError"}
	}
	role, exists := s.roles[arn]
	if !exists {
		return "", &fault{Code: "AccessDenied"}
	}
	switch subject, err := role.Issuer.Subject(token, role.Audience); {
	case err != nil:
		return "", &fault{Code: "InvalidIdentityToken"}
	case subject != role.Subject:
		return "", &fault{Code: "AccessDenied"}
	}
	key := rand.Text()
	s.sessions[key] = session{arn: "arn:aws:sts::" + Account + ":assumed-role/" + path.Base(arn) + "/" + name, token: rand.Text(), prefix: role.Prefix}
	return fmt.Sprintf("<Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials>",
		key, rand.Text(), s.sessions[key].token, time.Now().Add(time.Hour).UTC().Format(time.RFC3339)), nil
}

// sessionOf returns the zero session for the keys of anyone but a role.
func (s *Server) sessionOf(r *http.Request) session {
	if key := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); key != nil {
		return s.sessions[key[1]]
	}
	return session{}
}

// authorize holds a role to its prefix, and leaves the request's body to be read again.
func (s *Server) authorize(r *http.Request) *fault {
	session := s.caller
	if session.arn == "" {
		return nil
	}
	if r.Header.Get("X-Amz-Security-Token") != session.token {
		return &fault{Code: "UnrecognizedClientException"}
	}
	var (
		body  bytes.Buffer
		named struct {
			SecretID, Name      string
			SecretIDList, Names []string
		}
	)
	err := json.NewDecoder(io.TeeReader(r.Body, &body)).Decode(&named)
	r.Body = io.NopCloser(&body)
	if len(named.SecretIDList)+len(named.Names) > 0 {
		// A batch's names are judged one by one.
		return nil
	}
	name := cmp.Or(named.SecretID, named.Name)
	if _, ofARN, isARN := strings.Cut(name, ":secret:"); isARN {
		name = ofARN
	}
	if err != nil || !strings.HasPrefix(strings.TrimPrefix(name, "/"), session.prefix) {
		return &fault{"AccessDeniedException", "User: " + session.arn + " is not authorized"}
	}
	return nil
}
