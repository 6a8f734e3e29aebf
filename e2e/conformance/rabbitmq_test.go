package conformance

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/rabbitmq"
)

func brokerAt(h *harness.Harness, url string) providers.Connection {
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(url)}},
		Credentials: map[string]string{"username": h.Stack.RabbitMQ.Username, "password": h.Stack.RabbitMQ.Password},
	}
}

func TestRabbitMQ(t *testing.T) {
	run(t, func(_ *testing.T, h *harness.Harness) subject[broker.Provider, broker.Ref, broker.State] {
		server := h.Stack.RabbitMQ
		return subject[broker.Provider, broker.Ref, broker.State]{
			open:             rabbitmq.Open,
			conn:             brokerAt(h, server.URL+"/"),
			wrongCredentials: map[string]string{"username": server.Username, "password": "not-the-password"},
			ref: func(name string, maxAge time.Duration) broker.Ref {
				return broker.Ref{Names: []string{name}, MaxAge: maxAge}
			},
			write: func(name, tag string) {
				res, err := h.Broker().PutUserWithoutPassword(name, rabbithole.UserSettings{Tags: rabbithole.UserTags{tag}})
				h.Must(err)
				h.Must(res.Body.Close())
			},
			value: func(state broker.State) string {
				var tags []string
				for _, user := range state.Users {
					tags = append(tags, user.Tags...)
				}
				return strings.Join(tags, ",")
			},
			create: func(ctx context.Context, provider broker.Provider, name, tag string) error {
				return provider.Apply(ctx, broker.Change{Op: broker.PutUser, User: name, Tags: []string{tag}})
			},
			remove: func(ctx context.Context, provider broker.Provider, name string) error {
				return provider.Apply(ctx, broker.Change{Op: broker.DeleteUser, User: name})
			},
		}
	})
}

func TestRabbitMQSharesOneSnapshot(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy(h.Stack.RabbitMQ.URL)
	var dials atomic.Int32
	conn := brokerAt(h, proxy.URL+"/api/")
	conn.HTTP = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
	provider, err := rabbitmq.Open(conn)
	h.Must(err)

	tag := harness.Name("tag")
	plant := func() string {
		name := harness.Name("tagged")
		res, err := h.Broker().PutUserWithoutPassword(name, rabbithole.UserSettings{Tags: rabbithole.UserTags{tag}})
		h.Must(err)
		h.Must(res.Body.Close())
		return name
	}
	finds := func(ref broker.Ref, want ...string) {
		t.Helper()
		state, err := provider.Observe(t.Context(), ref)
		if got := slices.Sorted(maps.Keys(state.Users)); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%+v found %v, %v; want %v", ref, got, err, want)
		}
	}
	live, shared := broker.Ref{Tags: []string{tag}}, broker.Ref{Tags: []string{tag}, MaxAge: time.Hour}

	first := plant()
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() { finds(shared, first) })
	}
	callers.Wait()
	if calls := proxy.Requests(); len(calls) != 3 {
		t.Errorf("16 drift checks made the calls %v, want three lists", calls)
	}

	own, second := harness.Name("tagged"), plant()
	h.Must(provider.Apply(t.Context(), broker.Change{Op: broker.PutUser, User: own, Tags: []string{tag}}))
	finds(live, first, own)
	finds(shared, first, own)
	finds(broker.Ref{Tags: []string{tag}, Relist: true}, first, own, second)
	finds(shared, first, own, second)
	if n := dials.Load(); n != 1 {
		t.Errorf("the client opened %d connections, want 1", n)
	}
}

func TestRabbitMQRefusesWhatTheAPIWouldMisread(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy(h.Stack.RabbitMQ.URL)
	proxy.Drop()
	conn := brokerAt(h, proxy.URL)
	conn.HTTP = http.DefaultClient
	provider, err := rabbitmq.Open(conn)
	h.Must(err)
	for _, tc := range []struct {
		change broker.Change
		want   error
	}{
		{broker.Change{Op: broker.PutUser, User: "u", Tags: []string{"x,administrator"}}, providers.ErrInvalid},
		{broker.Change{Op: broker.PutUser, User: ".."}, providers.ErrInvalid},
		{broker.Change{Op: broker.ClearTopic, User: "u", VHost: "v"}, providers.ErrInvalid},
		{broker.Change{Op: broker.SetPermission, User: "u", VHost: ".."}, providers.ErrInvalid},
		{broker.Change{Op: broker.ClearLimit, User: "u", Limit: "../x"}, providers.ErrInvalid},
		{broker.Change{Op: broker.DeleteUser, User: h.Stack.RabbitMQ.Username}, providers.ErrDenied},
	} {
		if err := provider.Apply(t.Context(), tc.change); !errors.Is(err, tc.want) {
			t.Errorf("%s gave %v, want class %q", tc.change, err, tc.want)
		}
	}
}
