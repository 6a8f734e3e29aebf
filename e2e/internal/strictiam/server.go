// Package strictiam is a loopback IAM and STS server for one account. It speaks the query
// protocol to the real SDK and enforces what moto does not: signatures, the format and
// case-insensitivity of names, paging, quotas, tags, access keys, the order of deletion and role trust. It can
// also be made to misbehave as IAM does. Its rules come from AWS's documentation, not from
// a comparison with AWS itself.
package strictiam

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

// The keys of the account's administrator. They equal the ones the stack gives to moto, so
// an operator can be pointed at either server.
const (
	AccessKeyID     = "local"
	SecretAccessKey = "local-secret-key"
)

// Server is one account. Its methods are safe for concurrent use, also from hooks.
type Server struct {
	// URL is the endpoint of both IAM and STS.
	URL string
	// Account is a random account id.
	Account string
	// Partition is aws unless the server was started with StartIn.
	Partition string

	t testing.TB

	mu         sync.Mutex
	users      *table[principal]
	roles      *table[principal]
	groups     *table[group]
	policies   map[string]bool      // by ARN
	versions   map[string][]string  // the documents of a policy, by its ARN
	trusts     map[string]Trust     // by ARN
	lastUsed   map[string]time.Time // by key id
	keyLag     time.Duration
	roleQuota  int
	userQuota  int
	keys       map[string]key
	tagged     map[string]bool // by the caller's ARN
	groupQuota int
	shortPage  int
	pagesSent  int
	lag        time.Duration
	hooks      []*hook
	calls      []Call
}

// Start runs a server in the aws partition until the test ends.
func Start(t testing.TB) *Server { return StartIn(t, "aws") }

// StartIn is Start for another partition, such as aws-cn.
func StartIn(t testing.TB, partition string) *Server {
	s := &Server{
		Account:    fmt.Sprintf("%012d", rand.Int64N(1e12)),
		Partition:  partition,
		t:          t,
		users:      newTable[principal](),
		roles:      newTable[principal](),
		groups:     newTable[group](),
		policies:   map[string]bool{},
		trusts:     map[string]Trust{},
		lastUsed:   map[string]time.Time{},
		roleQuota:  roleQuota,
		userQuota:  userQuota,
		tagged:     map[string]bool{},
		groupQuota: defaultGroupQuota,
	}
	s.keys = map[string]key{AccessKeyID: {secret: SecretAccessKey, caller: s.arn("user/administrator")}}
	for _, name := range []string{"AdministratorAccess", "ReadOnlyAccess", "job-function/ViewOnlyAccess"} {
		s.policies["arn:"+partition+":iam::aws:policy/"+name] = true
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) arn(resource string) string {
	return "arn:" + s.Partition + ":iam::" + s.Account + ":" + resource
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	params, err := url.ParseQuery(string(body))
	if err != nil {
		http.Error(w, "the body is not a form", http.StatusBadRequest)
		return
	}
	call := Call{Action: params.Get("Action"), Params: params}
	result, fault := s.answer(&call, r, body)
	if fault != nil {
		call.Code = fault.Code
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	s.mu.Unlock()

	if fault != nil && fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	s.write(w, call.Action, result, fault)
}

func (s *Server) answer(call *Call, r *http.Request, body []byte) (result any, fault *Fault) {
	if call.Action != "AssumeRoleWithWebIdentity" {
		if call.Caller, fault = s.authenticate(r, body, call.service()); fault != nil {
			return nil, fault
		}
	}
	if fault = s.runHooks(false, *call); fault != nil {
		return nil, fault
	}
	if result, fault = s.dispatch(*call); fault != nil {
		return nil, fault
	}
	return result, s.runHooks(true, *call)
}

func (s *Server) dispatch(call Call) (any, *Fault) {
	if fault := validate(call.Params); fault != nil {
		return nil, fault
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call.Action {
	case "GetCallerIdentity":
		return callerIdentity{Account: s.Account, Arn: call.Caller}, nil
	case "AssumeRole", "AssumeRoleWithWebIdentity":
		return s.assumeRole(call)
	case "GetAccountAuthorizationDetails":
		return s.authorizationDetails(call.Params)
	case "GetGroup", "ListAttachedGroupPolicies", "ListGroupPolicies", "GetGroupPolicy":
		return s.readGroup(call)
	case "GetAccessKeyLastUsed":
		return s.keyLastUsed(call.Params.Get("AccessKeyId"))
	case "GetPolicy":
		return s.readPolicy(call.Params.Get("PolicyArn"))
	case "GetPolicyVersion":
		return s.readPolicyVersion(call.Params.Get("PolicyArn"), call.Params.Get("VersionId"))
	case "CreateGroup":
		return s.createGroup(call.Params)
	}
	switch {
	case call.Params.Has("GroupName"):
		return nil, s.changeGroup(call)
	case call.Params.Has("RoleName"):
		return s.onPrincipal("Role", call)
	default:
		// IAM takes a missing UserName to mean the caller, which no caller here should ever mean.
		return s.onPrincipal("User", call)
	}
}

func (s *Server) write(w http.ResponseWriter, action string, result any, fault *Fault) {
	status, outer, inner := http.StatusOK, action+"Response", action+"Result"
	if fault != nil {
		status, outer, inner, result = fault.Status, "ErrorResponse", "Error", fault
	}
	var body bytes.Buffer
	fmt.Fprintf(&body, "<%s>", outer)
	if result != nil {
		if err := xml.NewEncoder(&body).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: inner}}); err != nil {
			s.t.Errorf("strictiam: encoding the reply to %s: %v", action, err)
		}
	}
	fmt.Fprintf(&body, "</%s>", outer)
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes())
}

func fold(name string) string { return strings.ToLower(name) }
