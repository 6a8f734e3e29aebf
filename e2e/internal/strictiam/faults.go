package strictiam

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Fault is an error reply.
type Fault struct {
	// Status is the HTTP status. Zero cuts the connection without a reply.
	Status  int `xml:"-"`
	Code    string
	Message string
}

func faultf(status int, code, format string, args ...any) *Fault {
	return &Fault{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Throttling is IAM's answer to too many requests.
func Throttling() *Fault { return faultf(http.StatusBadRequest, "Throttling", "Rate exceeded") }

// ServiceFailure is IAM's answer when it is at fault itself.
func ServiceFailure() *Fault {
	return faultf(http.StatusInternalServerError, "ServiceFailure", "Request failed")
}

// Cut closes the connection instead of answering.
func Cut() *Fault { return &Fault{Code: "Cut"} }

type hook struct {
	after bool
	run   func(Call) *Fault
}

// Before runs fn on each authenticated request before it is carried out. If fn returns a
// fault, that is the answer and nothing changes. Hooks run concurrently and may block.
func (s *Server) Before(fn func(Call) *Fault) (undo func()) { return s.addHook(&hook{run: fn}) }

// After runs fn on each request that was carried out, before the client hears of it. If fn
// returns a fault, that is the answer although the change stands.
func (s *Server) After(fn func(Call) *Fault) (undo func()) {
	return s.addHook(&hook{after: true, run: fn})
}

func (s *Server) addHook(added *hook) (undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks = append(s.hooks, added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.hooks = slices.DeleteFunc(s.hooks, func(h *hook) bool { return h == added })
	}
}

func (s *Server) runHooks(after bool, call Call) *Fault {
	s.mu.Lock()
	hooks := slices.Clone(s.hooks)
	s.mu.Unlock()
	for _, h := range hooks {
		if h.after != after {
			continue
		}
		if fault := h.run(call); fault != nil {
			return fault
		}
	}
	return nil
}

// Deny answers the given actions as a policy that lacks them would.
func (s *Server) Deny(actions ...string) (undo func()) {
	return s.Before(func(c Call) *Fault {
		if slices.Contains(actions, c.Action) {
			return accessDenied(c)
		}
		return nil
	})
}

func accessDenied(c Call) *Fault {
	return faultf(http.StatusForbidden, "AccessDenied", "User: %s is not authorized to perform: %s:%s", c.Caller, c.service(), c.Action)
}

// Throttle refuses the next n requests to IAM.
func (s *Server) Throttle(n int) {
	var seen atomic.Int64
	s.throttleIf(func() bool { return seen.Add(1) <= int64(n) })
}

// ThrottleAbove refuses the requests to IAM that exceed a rate, with a burst of a tenth of it.
func (s *Server) ThrottleAbove(perSecond int) (undo func()) {
	limiter := rate.NewLimiter(rate.Limit(perSecond), max(perSecond/10, 1))
	return s.throttleIf(func() bool { return !limiter.Allow() })
}

func (s *Server) throttleIf(refuse func() bool) (undo func()) {
	return s.Before(func(c Call) *Fault {
		if c.service() == "iam" && refuse() {
			return Throttling()
		}
		return nil
	})
}

// ShortPages makes pages hold from none to n entries in turn, however many were asked for.
// Zero ends that.
func (s *Server) ShortPages(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortPage = n
}

// StaleReads makes each later write invisible to reads for a while. Writes themselves, and
// the methods that seed and inspect, always work on the present. Zero ends that.
func (s *Server) StaleReads(lag time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lag = lag; lag == 0 {
		clear(s.groups.past)
		clear(s.users.past)
		clear(s.roles.past)
	}
}

// GroupQuota replaces the default quota of 300 groups.
func (s *Server) GroupQuota(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groupQuota = n
}
