package harness

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Request is one request that reached a Proxy.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
	// Status and Response are the target's answer so far. Status is 0 without one.
	Status   int
	Response []byte
}

func (r Request) String() string {
	return strings.TrimSpace(r.Method + " " + r.Path + " " + r.Action())
}

// Action is the operation of an AWS query request, and otherwise empty.
func (r Request) Action() string {
	form, _ := url.ParseQuery(string(r.Body)) // Any other body has no Action.
	return form.Get("Action")
}

// Match selects requests. Where a method takes several, all must hold, so none
// selects every request.
type Match func(Request) bool

// Method matches any of the HTTP methods.
func Method(methods ...string) Match {
	return func(r Request) bool { return slices.Contains(methods, r.Method) }
}

// Path matches a decoded path that contains part.
func Path(part string) Match {
	return func(r Request) bool { return strings.Contains(r.Path, part) }
}

// Body matches a request body that contains part.
func Body(part string) Match {
	return func(r Request) bool { return bytes.Contains(r.Body, []byte(part)) }
}

// Action matches any of the AWS operations.
func Action(actions ...string) Match {
	return func(r Request) bool { return slices.Contains(actions, r.Action()) }
}

// Not inverts a match.
func Not(match Match) Match {
	return func(r Request) bool { return !match(r) }
}

// Writes matches what may change something: by operation for AWS, which posts
// everything, and otherwise by method.
func Writes(r Request) bool {
	if action := r.Action(); action != "" {
		return !strings.HasPrefix(action, "Get") && !strings.HasPrefix(action, "List")
	}
	return !Method(http.MethodGet, http.MethodHead, "LIST")(r)
}

func (r Request) matches(all []Match) bool {
	return !slices.ContainsFunc(all, func(match Match) bool { return !match(r) })
}
