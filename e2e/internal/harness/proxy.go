package harness

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"github.com/credkeel/credkeel/e2e/internal/pki"
)

// Proxy is a loopback reverse proxy that records requests and can interfere with
// them. Each kind of interference returns a function that ends it, and where
// several apply the latest wins.
type Proxy struct {
	URL string

	ca          *pki.CA
	clientCerts bool
	keepHost    bool
	target      *url.URL
	transport   *http.Transport

	mu       sync.Mutex
	requests []*Request
	rules    []*rule
}

// rule either takes a request over or follows it.
type rule struct {
	match   []Match
	instead func(w http.ResponseWriter, r *http.Request, forward http.Handler)
	after   func(Request)
}

// ProxyOption shapes a Proxy.
type ProxyOption func(*Proxy)

// ServeTLS serves https with a certificate from ca.
func ServeTLS(ca *pki.CA) ProxyOption {
	return func(p *Proxy) { p.ca = ca }
}

// ServeMutualTLS is ServeTLS that also requires a client certificate from ca.
func ServeMutualTLS(ca *pki.CA) ProxyOption {
	return func(p *Proxy) { p.ca, p.clientCerts = ca, true }
}

// KeepHost forwards the client's Host header, which an AWS signature covers.
func KeepHost() ProxyOption {
	return func(p *Proxy) { p.keepHost = true }
}

func trustTarget(caPEM string) ProxyOption {
	return func(p *Proxy) {
		p.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		p.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(caPEM))
	}
}

// Proxy fronts the server at target until the test ends.
func (h *Harness) Proxy(target string, opts ...ProxyOption) *Proxy {
	h.t.Helper()
	p := &Proxy{transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true, ForceAttemptHTTP2: true}}
	var err error
	p.target, err = url.Parse(target)
	h.Must(err)
	for _, opt := range opts {
		opt(p)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	// Close waits for requests, so watches and hung ones are cancelled first.
	ctx, cancel := context.WithCancel(h.Context())
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	if p.ca == nil {
		server.Start()
	} else {
		serving, err := p.ca.Issue("proxy")
		h.Must(err)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{serving.TLS}}
		if p.clientCerts {
			server.TLS.ClientAuth, server.TLS.ClientCAs = tls.RequireAndVerifyClientCert, p.ca.Pool()
		}
		server.StartTLS()
	}
	h.t.Cleanup(func() {
		cancel()
		server.Close()
		p.transport.CloseIdleConnections()
	})
	p.URL = server.URL
	return p
}

// Requests lists the matching requests since the last Reset, oldest first.
func (p *Proxy) Requests(match ...Match) []Request {
	p.mu.Lock()
	all := make([]Request, len(p.requests))
	for i, r := range p.requests {
		all[i] = *r
	}
	p.mu.Unlock()
	return slices.DeleteFunc(all, func(r Request) bool { return !r.matches(match) })
}

// Count is the number of Requests.
func (p *Proxy) Count(match ...Match) int { return len(p.Requests(match...)) }

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// Handle answers matching requests with handler, in place of the target.
func (p *Proxy) Handle(handler http.HandlerFunc, match ...Match) (undo func()) {
	return p.add(&rule{match: match, instead: func(w http.ResponseWriter, r *http.Request, _ http.Handler) { handler(w, r) }})
}

// Intercept is Handle for a handler that may also forward the request to the target.
func (p *Proxy) Intercept(handler func(w http.ResponseWriter, r *http.Request, forward http.Handler), match ...Match) (undo func()) {
	return p.add(&rule{match: match, instead: handler})
}

// Fail answers matching requests with status and body.
func (p *Proxy) Fail(status int, body string, match ...Match) (undo func()) {
	return p.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}, match...)
}

// Drop closes the connection of matching requests, as a server that is down would.
func (p *Proxy) Drop(match ...Match) (undo func()) {
	return p.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, match...)
}

// Hang holds matching requests. Undo forwards those whose clients still wait.
func (p *Proxy) Hang(match ...Match) (undo func()) {
	released := make(chan struct{})
	remove := p.add(&rule{match: match, instead: func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		select {
		case <-released:
			forward.ServeHTTP(w, r)
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}})
	return sync.OnceFunc(func() {
		remove()
		close(released)
	})
}

// After calls hook when the target has answered a matching request and the
// client has not yet heard: the moment to kill an operator between two writes.
func (p *Proxy) After(hook func(Request), match ...Match) (undo func()) {
	return p.add(&rule{match: match, after: hook})
}

func (p *Proxy) add(r *rule) (undo func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, r)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rules = slices.DeleteFunc(p.rules, func(other *rule) bool { return other == r })
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	record := &Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body}
	p.mu.Lock()
	p.requests = append(p.requests, record)
	rules := slices.Clone(p.rules)
	p.mu.Unlock()

	forward := p.forwarder(record, rules)
	for _, rule := range slices.Backward(rules) {
		if rule.instead != nil && record.matches(rule.match) {
			rule.instead(w, r, forward)
			return
		}
	}
	forward.ServeHTTP(w, r)
}

func (p *Proxy) forwarder(record *Request, rules []*rule) http.Handler {
	return &httputil.ReverseProxy{
		Transport: p.transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(p.target)
			if p.keepHost {
				r.Out.Host = r.In.Host
			}
			r.Out.Header.Del("Accept-Encoding") // Keeps the recorded response readable.
		},
		ModifyResponse: func(resp *http.Response) error {
			p.mu.Lock()
			record.Status = resp.StatusCode
			p.mu.Unlock()
			for _, rule := range rules {
				if rule.after != nil && record.matches(rule.match) {
					rule.after(*record)
				}
			}
			resp.Body = &recordedBody{ReadCloser: resp.Body, mu: &p.mu, record: record}
			return nil
		},
	}
}

// recordedBody copies a response into its record as it streams by.
type recordedBody struct {
	io.ReadCloser

	mu     *sync.Mutex
	record *Request
}

func (b *recordedBody) Read(buf []byte) (int, error) {
	n, err := b.ReadCloser.Read(buf)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.record.Response = append(b.record.Response, buf[:n]...)
	return n, err
}

// CAPEM is the authority of a proxy that serves TLS.
func (p *Proxy) CAPEM() string { return string(p.ca.CertPEM) }
