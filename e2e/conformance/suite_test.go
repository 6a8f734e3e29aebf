// Package conformance holds every provider to the contract in package providers, with one
// set of cases. A provider joins by describing itself as a subject, in a file of its own.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
)

func TestMain(m *testing.M) { harness.Main(m) }

// subject is a provider and the server behind it. The suite sees each thing on that server as
// a name and one value, such as a secret's content, a user's tag or a group's path. Both are
// made of lower-case letters, digits and dashes.
type subject[P providers.Provider[Ref, State], Ref, State any] struct {
	open func(providers.Connection) (P, error)
	// conn works. Its HTTP may be nil, for a plain client.
	conn providers.Connection
	// wrongCredentials are refused by the server. They are nil if a fake accepts any.
	wrongCredentials map[string]string

	ref func(name string, maxAge time.Duration) Ref
	// write creates or changes a thing without the provider.
	write func(name, value string)
	// value returns what write stored, and "" for the state of a thing that does not exist.
	value func(State) string
	// absent is the error of observing such a thing, or nil if it is no error.
	absent error
	// harmless picks the requests that change nothing though harness.Writes matches them, such as logins.
	harmless harness.Match
	// sharesReads is set if an answer is reused for as long as maxAge allows.
	sharesReads bool

	// create and remove go through Apply. They are nil for a provider that only reads.
	create func(ctx context.Context, provider P, name, value string) error
	remove func(ctx context.Context, provider P, name string) error
}

// run gives each case a subject of its own.
func run[P providers.Provider[Ref, State], Ref, State any](t *testing.T, describe func(*testing.T, *harness.Harness) subject[P, Ref, State]) {
	t.Parallel()
	h := harness.New(t)
	cases := map[string]func(*trial[P, Ref, State]){
		"opening does no I/O":                        (*trial[P, Ref, State]).opensOffline,
		"live reads follow the server, only reading": (*trial[P, Ref, State]).followsTheServer,
		"a missing thing is told from a failure":     (*trial[P, Ref, State]).reportsAbsence,
		"callers may be concurrent":                  (*trial[P, Ref, State]).servesConcurrently,
		"faults are classed, stable and heal":        (*trial[P, Ref, State]).survivesFaults,
		"a server that is down at first heals":       (*trial[P, Ref, State]).startsWhileDown,
		"a hung server holds no caller":              (*trial[P, Ref, State]).letsGoOfHungCalls,
	}
	abilities := describe(t, h)
	if abilities.wrongCredentials != nil {
		cases["wrong credentials are rejected"] = (*trial[P, Ref, State]).rejectsWrongCredentials
	}
	if abilities.sharesReads {
		cases["recent answers are shared"] = (*trial[P, Ref, State]).sharesRecentAnswers
	}
	if abilities.create != nil {
		cases["writes are seen at once, and removal repeats"] = (*trial[P, Ref, State]).readsItsWrites
		cases["identity is shared and remembered"] = (*trial[P, Ref, State]).knowsItsSystem
	}
	for name, check := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := h.For(t)
			c := &trial[P, Ref, State]{subject: describe(t, h), t: t, h: h, name: harness.Name("conform")}
			c.wire = newWire(c.conn.HTTP)
			c.provider = c.connect(c.conn.Credentials)
			check(c)
		})
	}
}

// trial is one case under way.
type trial[P providers.Provider[Ref, State], Ref, State any] struct {
	subject[P, Ref, State]

	t        *testing.T
	h        *harness.Harness
	wire     *wire
	provider P
	name     string
}

func (c *trial[P, Ref, State]) connect(credentials map[string]string) P {
	conn := c.conn
	conn.HTTP, conn.Credentials = &http.Client{Transport: c.wire}, credentials
	provider, err := c.open(conn)
	c.h.Must(err)
	c.t.Cleanup(func() { c.h.Must(provider.Close()) })
	return provider
}

// sees returns nil if the provider observes the value want.
func (c *trial[P, Ref, State]) sees(want string, maxAge time.Duration) error {
	state, err := c.provider.Observe(c.t.Context(), c.ref(c.name, maxAge))
	if want == "" && c.absent != nil {
		if !errors.Is(err, c.absent) {
			return fmt.Errorf("observing a missing thing gave %w, want %w", err, c.absent)
		}
	} else if err != nil {
		return err
	}
	if got := c.value(state); got != want {
		return fmt.Errorf("observed %q, want %q", got, want)
	}
	return nil
}

// fails requires Observe and Check to fail with class, twice alike, quoting nothing they must not.
func (c *trial[P, Ref, State]) fails(provider P, class error, credentials map[string]string) {
	c.t.Helper()
	for call, do := range map[string]func() error{
		"Check": func() error { return provider.Check(c.t.Context()) },
		"Observe": func() error {
			_, err := provider.Observe(c.t.Context(), c.ref(c.name, 0))
			return err
		},
	} {
		first, second := do(), do()
		if !errors.Is(first, class) || !errors.Is(second, class) {
			c.t.Errorf("%s gave %v and then %v, want class %q", call, first, second, class)
			continue
		}
		if first.Error() != second.Error() {
			c.t.Errorf("%s gave %q and then %q", call, first, second)
		}
		if strings.Contains(first.Error(), planted) {
			c.t.Errorf("%s quotes the reply: %v", call, first)
		}
		for key, secret := range credentials {
			if key != "username" && strings.Contains(first.Error(), secret) {
				c.t.Errorf("%s quotes %s: %v", call, key, first)
			}
		}
	}
}
