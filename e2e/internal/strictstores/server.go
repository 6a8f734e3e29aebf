// Package strictstores is a loopback Secrets Manager and Parameter Store for one account. It speaks
// to the real SDK and enforces what moto does not: limits on values, names and tags, idempotency
// tokens, the moving of staging labels, scheduled deletion, paging and batches. Its rules come from AWS's
// documentation, not from a comparison with AWS itself. It takes any keys, and holds only those of a Role to a policy.
package strictstores

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const (
	// Account is the server's account id.
	Account = "111122223333"
	maxTags = 50
)

var tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// Server is one account. Its methods are safe for concurrent use.
type Server struct {
	// URL is the endpoint of both stores, and of the calls to STS that a login makes.
	URL string

	mu         sync.Mutex
	secrets    map[string]*secret
	parameters map[string]*parameter // by name, with its leading slash
	roles      map[string]Role       // by ARN
	sessions   map[string]session    // by access key id
	denied     []string
	shortPage  int
	pagesSent  int
	calls      []string
	batches    []Batch
	hidden     []string
	// caller is that of the request under way.
	caller session
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{secrets: map[string]*secret{}, parameters: map[string]*parameter{}, roles: map[string]Role{}, sessions: map[string]session{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config is for the SDK clients with which a test seeds and checks the stores.
func (s *Server) Config() aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: &s.URL, Credentials: credentials.NewStaticCredentialsProvider("local", "local-secret-key", "")}
}

// Deny answers the given actions, such as PutSecretValue, as a policy that lacks them would.
// It replaces those denied before.
func (s *Server) Deny(actions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied = actions
}

// ShortPages makes pages hold from none to n entries in turn, however many were asked for.
func (s *Server) ShortPages(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortPage = n
}

// Calls lists the action of each request to a store so far.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

type object = map[string]any

type fault struct {
	Code    string `json:"__type"`
	Message string `json:"message"`
}

func invalid(message string) *fault { return &fault{"ValidationException", message} }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	target, action, isStore := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isStore {
		s.serveSTS(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	s.calls = append(s.calls, action)
	var body any
	s.caller = s.sessionOf(r)
	failed := s.authorize(r)
	if failed == nil {
		body, failed = s.answer(target, action, json.NewDecoder(r.Body))
	}
	if failed != nil {
		body = failed
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(body) // A client that has left is the test's to notice.
}

func (s *Server) answer(target, action string, body *json.Decoder) (object, *fault) {
	// A field that the fake would ignore must not pass for one that it has checked.
	body.DisallowUnknownFields()
	if target == "secretsmanager" {
		return handle(s, "secretsmanager", action, body, s.secretsManager)
	}
	return handle(s, "ssm", action, body, s.parameterStore)
}

func handle[In any](s *Server, service, action string, body *json.Decoder, do func(string, In) (object, *fault)) (object, *fault) {
	var in In
	if err := body.Decode(&in); err != nil {
		return nil, &fault{"SerializationException", err.Error()}
	}
	if slices.Contains(s.denied, action) {
		return nil, &fault{"AccessDeniedException", "User: administrator is not authorized to perform: " + service + ":" + action}
	}
	return do(action, in)
}

// page cuts one page out of sorted names. A token is a page's number and, in hexadecimal, the first name of the next.
func (s *Server) page(names []string, token string, asked, most int, key string, describe func(string) object) (object, *fault) {
	if asked < 0 || asked > most {
		return nil, invalid("MaxResults is out of range")
	}
	size := cmp.Or(asked, 10)
	if s.shortPage > 0 {
		size = min(size, s.pagesSent%(s.shortPage+1))
	}
	s.pagesSent++
	_, first, _ := strings.Cut(token, " ")
	name, err := hex.DecodeString(first)
	if err != nil {
		return nil, &fault{Code: "InvalidNextToken"}
	}
	from, _ := slices.BinarySearch(names, string(name))
	names = names[from:]
	entries := []object{}
	for _, name := range names[:min(size, len(names))] {
		entries = append(entries, describe(name))
	}
	if size < len(names) {
		return object{key: entries, "NextToken": fmt.Sprintf("%d %x", s.pagesSent, names[size])}, nil
	}
	return object{key: entries}, nil
}

type tag struct{ Key, Value string }

type tags map[string]string

func (t tags) add(added []tag) *fault {
	all := maps.Clone(t)
	for _, tag := range added {
		if tag.Key == "" || len(tag.Key) > 128 || len(tag.Value) > 256 || strings.HasPrefix(tag.Key, "aws:") || !tagText.MatchString(tag.Key+tag.Value) {
			return invalid("a tag is not valid")
		}
		all[tag.Key] = tag.Value
	}
	if len(all) > maxTags {
		return invalid("too many tags")
	}
	maps.Copy(t, all)
	return nil
}

func (t tags) remove(keys []string) {
	maps.DeleteFunc(t, func(key, _ string) bool { return slices.Contains(keys, key) })
}

func (t tags) list() []tag {
	list := []tag{}
	for key, value := range t {
		list = append(list, tag{key, value})
	}
	return list
}
