package conformance

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
)

func (c *trial[P, Ref, State]) opensOffline() {
	if sent := c.wire.sent(); len(sent) > 0 {
		c.t.Errorf("Open sent %v", sent)
	}
	c.h.Must(c.provider.Check(c.t.Context()))
	if len(c.wire.sent()) == 0 {
		c.t.Error("Check sent nothing through the connection's HTTP client")
	}
}

func (c *trial[P, Ref, State]) followsTheServer() {
	c.h.Must(c.provider.Check(c.t.Context()))
	c.write(c.name, "first")
	c.h.Must(c.sees("first", time.Hour))
	c.write(c.name, "second")
	c.h.Must(c.sees("second", 0))
	for _, request := range c.wire.sent() {
		if harness.Writes(request) && (c.harmless == nil || !c.harmless(request)) {
			c.t.Errorf("reading sent %v", request)
		}
	}
}

func (c *trial[P, Ref, State]) reportsAbsence() {
	c.h.Must(c.sees("", 0))
	c.write(c.name, "late")
	c.h.Must(c.sees("late", 0))
}

func (c *trial[P, Ref, State]) servesConcurrently() {
	c.write(c.name, "shared")
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() {
			if err := c.sees("shared", time.Duration(i%2)*time.Hour); err != nil {
				c.t.Error(err)
			}
		})
	}
	callers.Wait()
}

func (c *trial[P, Ref, State]) survivesFaults() {
	c.write(c.name, "kept")
	for name, fault := range faults() {
		c.h.Eventually(func() error { return c.sees("kept", 0) })
		c.t.Log("fault:", name)
		c.wire.inject(fault)
		c.fails(c.provider, providers.ErrUnavailable, c.conn.Credentials)
		c.wire.inject(nil)
	}
	c.h.Eventually(func() error { return c.sees("kept", 0) })
}

func (c *trial[P, Ref, State]) startsWhileDown() {
	c.write(c.name, "waiting")
	c.wire.inject(refuseConnection)
	c.fails(c.provider, providers.ErrUnavailable, c.conn.Credentials)
	c.wire.inject(nil)
	c.h.Eventually(func() error { return c.sees("waiting", 0) })
}

func (c *trial[P, Ref, State]) letsGoOfHungCalls() {
	c.h.Must(c.provider.Check(c.t.Context()))
	reached := make(chan struct{})
	c.wire.inject(hang(sync.OnceFunc(func() { close(reached) }), c.t.Context().Done()))
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := c.provider.Observe(ctx, c.ref(c.name, 0))
		result <- err
	}()
	select {
	case <-reached:
	case err := <-result:
		c.t.Fatalf("Observe gave %v without asking the server", err)
	}

	c.h.Must(c.provider.Close())
	cancel()
	select {
	case err := <-result:
		if !errors.Is(err, providers.ErrUnavailable) {
			c.t.Errorf("a cancelled Observe gave %v, want class %q", err, providers.ErrUnavailable)
		}
	case <-time.After(harness.Timeout):
		c.t.Error("Observe outlasts its context")
	}
}

func (c *trial[P, Ref, State]) rejectsWrongCredentials() {
	c.write(c.name, "guarded")
	c.fails(c.connect(c.wrongCredentials), providers.ErrRejected, c.wrongCredentials)
}

func (c *trial[P, Ref, State]) sharesRecentAnswers() {
	c.write(c.name, "old")
	c.h.Must(c.sees("old", 0))
	c.write(c.name, "new")
	before := len(c.wire.sent())
	c.h.Must(c.sees("old", time.Hour))
	if sent := c.wire.sent()[before:]; len(sent) > 0 {
		c.t.Errorf("a read that allows an old answer sent %v", sent)
	}
	c.h.Must(c.sees("new", 0))
	c.h.Must(c.sees("new", time.Hour))
}

func (c *trial[P, Ref, State]) readsItsWrites() {
	c.h.Must(c.sees("", time.Hour))
	c.h.Must(c.create(c.t.Context(), c.provider, c.name, "made"))
	c.h.Must(c.sees("made", time.Hour))
	for range 2 {
		c.h.Must(c.remove(c.t.Context(), c.provider, c.name))
		c.h.Must(c.sees("", time.Hour))
	}
	c.h.Must(c.sees("", 0))
}

func (c *trial[P, Ref, State]) knowsItsSystem() {
	identify := func(provider P) string {
		identity, err := any(provider).(providers.Identifier).Identity(c.t.Context())
		c.h.Must(err)
		return identity
	}
	own, other := identify(c.provider), identify(c.connect(c.conn.Credentials))
	if own == "" || own != other {
		c.t.Errorf("two clients of one system have the identities %q and %q", own, other)
	}
	before := len(c.wire.sent())
	identify(c.provider)
	if sent := c.wire.sent()[before:]; len(sent) > 0 {
		c.t.Errorf("asking again sent %v", sent)
	}
}
