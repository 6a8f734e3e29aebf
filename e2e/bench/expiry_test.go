package bench

import (
	"net/http"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// BenchmarkExpiry gives 1,000 Users one expiresAt, and times the closing of their connections, which follows their lock-out.
func BenchmarkExpiry(b *testing.B) {
	r, n := newRig(b), sized(1000)
	date := metav1.NewTime(time.Now().Add(time.Minute)).Rfc3339Copy()
	r.each(n, func(i int) error {
		u := user(r.namespace, i)
		u.Spec.ExpiresAt = &date
		return r.Client.Create(r.Context(), u)
	})
	var mu sync.Mutex
	closed := map[string]bool{}
	late := make(chan time.Duration, n)
	r.broker.After(func(request harness.Request) {
		mu.Lock()
		defer mu.Unlock()
		if !closed[request.Path] {
			closed[request.Path] = true
			late <- time.Since(date.Time)
		}
	}, harness.Method(http.MethodDelete), harness.Path("/connections/"))
	r.converge([]load{{&brokerv1alpha1.UserList{}, r.namespace, n}})

	for i := range n {
		select {
		case after := <-late:
			if i == 0 {
				b.ReportMetric(after.Seconds(), "s-first")
			}
			b.ReportMetric(after.Seconds(), "s-last")
		case <-time.After(5 * time.Minute):
			b.Fatalf("only %d of %d Users have expired", i, n)
		}
	}
}
