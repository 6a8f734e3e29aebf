package harness

import (
	"context"
	"net/http"
	"path"
	"sync"
)

// Lag lets a test hold back the watches of a resource, such as "secrets", that start after this
// call. hold does so until its release is called or the test ends.
func (p *Proxy) Lag(resource string) (hold func() (release func())) {
	open := make(chan struct{}, 1)
	open <- struct{}{}
	p.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(gatedWriter{w, r.Context().Done(), open}, r)
	}, func(r Request) bool { return r.Query.Has("watch") && path.Base(r.Path) == resource })
	return func() func() {
		<-open
		return sync.OnceFunc(func() { open <- struct{}{} })
	}
}

// gatedWriter writes only while open holds a token.
type gatedWriter struct {
	http.ResponseWriter
	ended <-chan struct{}
	open  chan struct{}
}

func (w gatedWriter) Write(data []byte) (int, error) {
	select {
	case <-w.open:
		w.open <- struct{}{}
		return w.ResponseWriter.Write(data)
	case <-w.ended:
		return 0, context.Canceled
	}
}

func (w gatedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
