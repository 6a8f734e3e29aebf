package harness_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// With raceVariable set, the test binary stands in for an operator that has a race.
const raceVariable, raceOver = "PLANTED_RACE", "the race is over"

func TestMain(m *testing.M) {
	if os.Getenv(raceVariable) != "" {
		race()
	}
	harness.Main(m)
}

// race writes one variable from two goroutines, and then waits to be killed.
func race() {
	var shared int
	var writer sync.WaitGroup
	writer.Go(func() { shared++ })
	shared++
	writer.Wait()
	fmt.Println(raceOver, shared)
	time.Sleep(harness.Timeout)
	os.Exit(1)
}

// Many tests assert that a proxy saw no write, which proves something only if it
// would have seen one.
func TestProxy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var served atomic.Int32
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		served.Add(1)
		fmt.Fprint(w, "answer")
	}))
	t.Cleanup(target.Close)
	p := h.Proxy(target.URL)
	send := func(method, body string) string {
		req, _ := http.NewRequestWithContext(t.Context(), method, p.URL+"/thing", strings.NewReader(body))
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return "no answer"
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		return fmt.Sprint(resp.StatusCode, " ", string(text))
	}
	expect := func(what string, got, want any) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}

	send(http.MethodGet, "")
	send(http.MethodPut, "{}")
	send(http.MethodPost, "Action=GetGroup")
	send(http.MethodPost, "Action=CreateGroup")
	expect("writes", fmt.Sprint(p.Requests(harness.Writes)), "[PUT /thing POST /thing CreateGroup]")
	expect("recorded response", string(p.Requests()[0].Response), "answer")

	undo := p.Fail(http.StatusServiceUnavailable, "sealed", harness.Writes)
	expect("failed write", send(http.MethodPut, ""), "503 sealed")
	expect("read beside it", send(http.MethodGet, ""), "200 answer")
	undo()

	undo = p.Drop()
	expect("dropped write", send(http.MethodPut, ""), "no answer")
	undo()

	served.Store(0)
	undo = p.After(func(harness.Request) { served.Add(10) })
	send(http.MethodPut, "")
	expect("target and hook both ran before the answer", served.Load(), int32(11))
	undo()

	p.Reset()
	served.Store(0)
	undo = p.Hang()
	answer := make(chan string)
	go func() { answer <- send(http.MethodGet, "") }()
	h.Eventually(func() error {
		if p.Count() == 0 {
			return errors.New("no request has arrived")
		}
		return nil
	})
	expect("served while hanging", served.Load(), int32(0))
	undo()
	expect("released request", <-answer, "200 answer")
}

func TestSealingAPrivateVaultSparesTheSharedOne(t *testing.T) {
	t.Parallel()
	shared := harness.New(t)
	own := shared.PrivateVaultTLS(shared.CA())
	path := own.PutKV("thing", map[string]any{"key": "value"})

	own.Must(own.Vault().Sys().Seal())
	if _, err := own.Vault().Logical().Read(path); err == nil {
		t.Error("a sealed Vault answered")
	}
	shared.PutKV(harness.Name("thing"), map[string]any{"key": "value"})

	_, err := own.Vault().Sys().Unseal(own.Stack.Vault.UnsealKey)
	own.Must(err)
	own.Eventually(func() error {
		_, err := own.Vault().KVv2("secret").Get(t.Context(), "thing")
		return err
	})
}
