package strictiam

import (
	"net/url"
	"slices"
	"strings"
)

// Call is one request.
type Call struct {
	Action string
	// Params holds GroupName, UserName, PolicyArn and so on.
	Params url.Values
	// Caller is the ARN of the principal that signed it.
	Caller string
	// Code is the error that it was answered with, if any. Hooks see none.
	Code string
}

// IsWrite reports whether the call asks IAM for a change.
func (c Call) IsWrite() bool {
	return c.service() == "iam" && !strings.HasPrefix(c.Action, "Get") && !strings.HasPrefix(c.Action, "List")
}

func (c Call) service() string {
	if c.Action == "GetCallerIdentity" || c.Action == "TagSession" || strings.HasPrefix(c.Action, "AssumeRole") {
		return "sts"
	}
	return "iam"
}

// Calls returns the answered requests for the given actions, or all of them, oldest first.
func (s *Server) Calls(actions ...string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool {
		return len(actions) > 0 && !slices.Contains(actions, c.Action)
	})
}

// Writes returns the requests that asked for a change, whether or not they got it.
func (s *Server) Writes() []Call {
	return slices.DeleteFunc(s.Calls(), func(c Call) bool { return !c.IsWrite() })
}

// ResetCalls empties the log.
func (s *Server) ResetCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = nil
}
