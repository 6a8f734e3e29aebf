package egress

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/credkeel/credkeel/providers"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func policy() Policy {
	return Policy{Timeout: time.Minute, MaxReplyBytes: 1 << 20, MaxReplyValues: 1 << 16, Observe: func(int, time.Duration) {}}
}

func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", providers.Unanswered(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	var elsewhere atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) })
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, "here")
	})
	client := NewClient(policy())
	if body, err := get(t.Context(), client, origin+"?to=/moved"); body != "here" {
		t.Errorf("within the origin: got %q, %v", body, err)
	}
	if _, err := get(t.Context(), client, origin+"?to="+other); !errors.Is(err, providers.ErrDenied) || elsewhere.Load() != 0 {
		t.Errorf("to another origin: got %v and %d requests there", err, elsewhere.Load())
	}
}

func TestBadRepliesFailWholeAndAreNotQuoted(t *testing.T) {
	raw := func(reply string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(connection, reply)
			_ = connection.Close()
		}
	}
	for want, c := range map[string]struct {
		timeout time.Duration
		handler http.HandlerFunc
	}{
		"longer than the limit of 1 MiB": {time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("private", 1000))
			}
		}},
		"did not answer in time": {50 * time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}},
		"switched to another protocol": {time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			defer connection.Close()
			_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: private\r\n\r\n")
			_ = connection.SetDeadline(time.Now().Add(10 * time.Second))
			_, _ = io.Copy(io.Discard, connection)
		}},
		"more than the limit of 65536 values": {time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "["+strings.Repeat("{},", 100_000)+"{}]")
		}},
		"connection to the server failed": {time.Minute, raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nprivate")},
		"could not be understood":         {time.Minute, raw("private banner\r\n\r\n")},
	} {
		p := policy()
		p.Timeout = c.timeout
		_, err := get(t.Context(), NewClient(p), serve(t, c.handler))
		if !errors.Is(err, providers.ErrUnavailable) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") {
			t.Errorf("got %v, want it to say only %q", err, want)
		}
	}
}

func TestRequestsPastTheRateAreNotSent(t *testing.T) {
	var served atomic.Int32
	url := serve(t, func(http.ResponseWriter, *http.Request) { served.Add(1) })
	p := policy()
	p.QPS = 1
	client := NewClient(p)
	// Book the next hour, so that the outcome does not depend on this machine's speed.
	for range 3600 {
		client.Transport.(*transport).limiter.Reserve()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := get(ctx, client, url); err == nil || !strings.Contains(err.Error(), "limit of 1 requests per second") || served.Load() != 0 {
		t.Errorf("got %v after %d requests, want the limit named and none sent", err, served.Load())
	}
}
