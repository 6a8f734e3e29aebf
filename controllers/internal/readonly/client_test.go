package readonly

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

func TestAWriteNeverLeavesTheProcess(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"versions": ["v1"], "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true}]}`))
	}))
	defer server.Close()
	c, err := New(&rest.Config{Host: server.URL}, scheme.Scheme)
	if err != nil {
		t.Fatal(err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "token"}}
	for _, err := range []error{c.Create(t.Context(), secret), c.Update(t.Context(), secret), c.Delete(t.Context(), secret)} {
		if err == nil || !strings.Contains(err.Error(), "does not write") || writes.Load() > 0 {
			t.Errorf("got %v after %d writes", err, writes.Load())
		}
	}
}
