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

func TestUsersAreReadOneByOneWhileAllPermissionsCannotBeListed(t *testing.T) {
	replies := map[string]string{
		"/api/users":                     `[{"name": "a"}]`,
		"/api/users/a":                   `{"name": "a"}`,
		"/api/users/a/permissions":       `[{"user": "a", "vhost": "v", "read": ".*"}]`,
		"/api/users/a/topic-permissions": `[]`,
	}
	var failed atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.URL.Path]
		if !ok {
			failed.Add(1)
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	provider, err := Open(providers.Connection{
		Spec:        corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(server.URL)}},
		Credentials: map[string]string{"username": "operator", "password": "p"},
		HTTP:        server.Client(),
	})
	if err != nil {
		t.Fatal(err)
	}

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
