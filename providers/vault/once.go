package vault

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/credkeel/credkeel/providers"
)

// once carries a request that creates something each time it arrives.
type once struct {
	next http.RoundTripper
	// sent is set once the latest attempt has left.
	sent atomic.Bool
}

// through returns client, with its requests carried by o.
func (o *once) through(client *http.Client) *http.Client {
	if o.next = client.Transport; o.next == nil {
		o.next = http.DefaultTransport
	}
	own := *client
	own.Transport = o
	return &own
}

func (o *once) RoundTrip(request *http.Request) (*http.Response, error) {
	// An earlier attempt was answered: with a redirect, or because its token had died.
	o.sent.Store(false)
	trace := &httptrace.ClientTrace{WroteHeaders: func() { o.sent.Store(true) }}
	request = request.WithContext(providers.WantLateAnswer(httptrace.WithClientTrace(request.Context(), trace)))
	if request.Body == nil {
		// When a connection breaks, net/http repeats a GET unless it has a body that it cannot read again.
		request.Body, request.GetBody = io.NopCloser(strings.NewReader("")), nil
	}
	return o.next.RoundTrip(request)
}
