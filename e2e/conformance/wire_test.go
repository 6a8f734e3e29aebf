package conformance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing/iotest"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// planted is in every faulty reply, and must be in no error.
const planted = "PlantedReplyText"

// fault answers a request in place of the server.
type fault func(*http.Request) (*http.Response, error)

// wire is the transport of a provider under test. It records requests and injects faults.
type wire struct {
	server http.RoundTripper

	mu       sync.Mutex
	requests []harness.Request
	fault    fault
}

func newWire(client *http.Client) *wire {
	if client == nil || client.Transport == nil {
		return &wire{server: &http.Transport{}}
	}
	return &wire{server: client.Transport}
}

func (w *wire) inject(f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = f
}

func (w *wire) sent() []harness.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
	record := harness.Request{Method: req.Method, Path: req.URL.Path, Query: req.URL.Query(), Header: req.Header.Clone()}
	if req.Body != nil && req.Body != http.NoBody {
		defer req.Body.Close()
		var err error
		if record.Body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(record.Body))
	}
	w.mu.Lock()
	w.requests = append(w.requests, record)
	fault := w.fault
	w.mu.Unlock()
	if fault != nil {
		return fault(req)
	}
	return w.server.RoundTrip(req)
}

// faults are the ways to fail that say nothing about the thing that was asked for.
func faults() map[string]fault {
	const (
		asJSON = `{"errors":[%[1]q],"error":%[1]q,"reason":%[1]q,"message":%[1]q}`
		asHTML = `<html><body>%s</body></html>`
	)
	return map[string]fault{
		"connection refused":  refuseConnection,
		"internal error":      answer(http.StatusInternalServerError, asJSON, nil),
		"throttled":           answer(http.StatusTooManyRequests, asJSON, nil),
		"gateway without one": answer(http.StatusServiceUnavailable, asHTML, nil),
		"a proxy's 404":       answer(http.StatusNotFound, asHTML, nil),
		"a login page":        answer(http.StatusOK, asHTML, nil),
		"reply cut short":     answer(http.StatusOK, `{"data":{"name":%q`, io.ErrUnexpectedEOF),
	}
}

func refuseConnection(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Net: planted + rand.Text(), Err: syscall.ECONNREFUSED}
}

// answer sends a body that differs each time, as one with a request id does, and then end.
func answer(status int, format string, end error) fault {
	return func(req *http.Request) (*http.Response, error) {
		var body io.Reader = strings.NewReader(fmt.Sprintf(format, planted+rand.Text()))
		if end != nil {
			body = io.MultiReader(body, iotest.ErrReader(end))
		}
		return &http.Response{
			Request: req, StatusCode: status, Status: fmt.Sprint(status, " ", planted),
			Header: http.Header{}, Body: io.NopCloser(body), ContentLength: -1,
		}, nil
	}
}

func hang(reached func(), release <-chan struct{}) fault {
	return func(req *http.Request) (*http.Response, error) {
		reached()
		select {
		case <-req.Context().Done():
			return nil, req.Context().Err()
		case <-release:
			return nil, io.EOF
		}
	}
}
