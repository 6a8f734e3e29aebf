// Package egress builds the HTTP client through which every request to a backend goes.
package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/credkeel/credkeel/providers"
)

const (
	maxIdleConnections = 64
	// A reply is read in chunks, and counts as long if it fills the first.
	chunkBytes = 256 << 10
)

// Policy bounds the requests to one backend.
type Policy struct {
	// TLS holds the authorities to trust and the client certificate.
	TLS *tls.Config
	// QPS is the most requests per second; 0 is unlimited.
	QPS int
	// Timeout covers one request and its whole reply, but not the wait for the rate limit.
	Timeout time.Duration
	// MaxReplyBytes is the longest reply that is read.
	MaxReplyBytes int64
	// MaxReplyValues is the most JSON or XML values in a reply; 0 is unlimited. Decoded, each takes
	// about a hundred bytes however short it was, so length alone does not bound memory.
	MaxReplyValues int
	// Hosts are the only ones that may be reached.
	Hosts Hosts
	// UseProxy honours HTTPS_PROXY and its like.
	UseProxy bool
	// AwaitLease, if set, is the last thing that a request waits for. Reads wait too, since Vault
	// issues credentials on a GET.
	AwaitLease func(context.Context) error
	// Observe is told of each request's outcome; status is 0 if there was no reply.
	Observe func(status int, elapsed time.Duration)
}

// NewClient returns a client that keeps to the policy. Its errors are those of package providers.
func NewClient(policy Policy) *http.Client {
	base := &http.Transport{
		DialContext:            (&net.Dialer{Timeout: policy.Timeout, Control: refuseForbiddenAddress}).DialContext,
		TLSClientConfig:        policy.TLS,
		TLSHandshakeTimeout:    policy.Timeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}
	if policy.UseProxy {
		base.Proxy = http.ProxyFromEnvironment
	}
	limiter := rate.NewLimiter(rate.Inf, 0)
	if policy.QPS > 0 {
		limiter = rate.NewLimiter(rate.Limit(policy.QPS), policy.QPS)
	}
	return &http.Client{Transport: &transport{base: base, policy: policy, limiter: limiter, longReply: make(chan struct{}, 1)}}
}

type transport struct {
	base    *http.Transport
	policy  Policy
	limiter *rate.Limiter
	// longReply is held while a long reply is read.
	longReply chan struct{}
}

func (t *transport) CloseIdleConnections() { t.base.CloseIdleConnections() }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.admit(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	started := time.Now()
	response, err := t.exchange(request)
	if err != nil {
		t.policy.Observe(0, time.Since(started))
		return nil, providers.Unanswered(err)
	}
	t.policy.Observe(response.StatusCode, time.Since(started))

	// Refused here, not in CheckRedirect, because some SDKs follow redirects by themselves.
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		if target, err := response.Location(); err != nil || !sameOrigin(request.URL, target) {
			return nil, providers.Errorf(providers.ErrDenied, "the server redirected to another address, and credentials are never sent there; put the final address in the Backend")
		}
	}
	return response, nil
}

func (t *transport) admit(request *http.Request) error {
	if err := t.policy.Hosts.Check(request.URL); err != nil {
		return err
	}
	if t.limiter.Wait(request.Context()) != nil {
		return providers.Errorf(providers.ErrUnavailable, "the Backend's limit of %d requests per second left no time for this one", t.policy.QPS)
	}
	if await := t.policy.AwaitLease; await != nil && await(request.Context()) != nil {
		return providers.Errorf(providers.ErrUnavailable, "this replica of the operator may no longer be the leader, so it sent nothing")
	}
	return nil
}

// exchange reads the whole reply, so that a slow, cut or endless one fails here and no SDK
// decodes a part of it.
func (t *transport) exchange(request *http.Request) (*http.Response, error) {
	ctx, cancel := providers.RequestTimeout(request.Context(), t.policy.Timeout)
	defer cancel()
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	stream := response.Body
	defer func() { _ = stream.Close() }()
	// The body of such a reply is the bare connection, which no deadline would end.
	if response.StatusCode == http.StatusSwitchingProtocols {
		return nil, providers.Errorf(providers.ErrUnavailable, "the server switched to another protocol; check the Backend's address")
	}
	body, err := t.read(ctx, stream)
	if err != nil {
		return nil, err
	}
	if limit := t.policy.MaxReplyValues; limit > 0 && mostValues(body) > limit {
		return nil, providers.Errorf(providers.ErrUnavailable, "the server's reply holds more than the limit of %d values", limit)
	}
	response.Body, response.Request = io.NopCloser(&body), request
	return response, nil
}

// mostValues bounds the number of values in JSON or XML by the characters that lead up to one.
func mostValues(body net.Buffers) (count int) {
	for _, chunk := range body {
		for _, mark := range []byte(",[{<") {
			count += bytes.Count(chunk, []byte{mark})
		}
	}
	return count
}

// read takes long replies one at a time. A server that never stops answering would otherwise
// cost the limit's worth of memory for each worker.
func (t *transport) read(ctx context.Context, stream io.Reader) (net.Buffers, error) {
	var body net.Buffers
	for size := int64(0); ; {
		chunk, err := io.ReadAll(io.LimitReader(stream, chunkBytes))
		if err != nil {
			return nil, err
		}
		if size += int64(len(chunk)); size > t.policy.MaxReplyBytes {
			return nil, providers.Errorf(providers.ErrUnavailable, "the server's reply is longer than the limit of %d MiB", t.policy.MaxReplyBytes>>20)
		}
		if body = append(body, chunk); len(chunk) < chunkBytes {
			return body, nil
		}
		if len(body) == 1 {
			select {
			case t.longReply <- struct{}{}:
				defer func() { <-t.longReply }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}
