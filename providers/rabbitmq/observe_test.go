package rabbitmq

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

func open(t *testing.T, handler http.HandlerFunc) broker.Provider {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	provider, err := Open(providers.Connection{
		Spec:        corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(server.URL)}},
		Credentials: map[string]string{"username": "operator", "password": "p"},
		HTTP:        server.Client(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func TestAListingThatTheBrokerFailsIsTriedOnceMore(t *testing.T) {
	for failures, works := range map[int32]bool{1: true, 2: false} {
		var listings atomic.Int32
		provider := open(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/users" && listings.Add(1) <= failures {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = io.WriteString(w, "[]")
		})
		if _, err := provider.Observe(t.Context(), broker.Ref{Tags: []string{"owner"}, Relist: true}); (err == nil) != works || listings.Load() != 2 {
			t.Errorf("after %d failures and %d listings: %v", failures, listings.Load(), err)
		}
	}
}

func TestUsersAreReadOneByOneWhileAllPermissionsCannotBeListed(t *testing.T) {
	replies := map[string]string{
		"/api/users":                     `[{"name": "a"}]`,
		"/api/users/a":                   `{"name": "a"}`,
		"/api/users/a/permissions":       `[{"user": "a", "vhost": "v", "read": ".*"}]`,
		"/api/users/a/topic-permissions": `[]`,
	}
	var failed atomic.Int32
	provider := open(t, func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.URL.Path]
		if !ok {
			failed.Add(1)
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		_, _ = io.WriteString(w, reply)
	})

	for range 2 {
		state, err := provider.Observe(t.Context(), broker.Ref{Names: []string{"a"}, MaxAge: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]broker.Permission{"v": {Read: ".*"}}, state.Users["a"].Permissions); diff != "" {
			t.Errorf("permissions (-want +got):\n%s", diff)
		}
	}
	if n := failed.Load(); n != 1 {
		t.Errorf("the listing was tried %d times, want once per snapshot", n)
	}
}
