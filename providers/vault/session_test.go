package vault

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// model keeps Vault's rules for tokens and lockouts, so that days can pass on a fake clock.
// The end-to-end tests check the same rules on Vault itself.
type model struct {
	sync.Mutex

	process  Logins
	secretID string
	down     bool
	// terse leaves "invalid token" out of a dead token's 403.
	terse bool

	born, expires map[string]time.Time
	lastStrike    time.Time

	requests, logins, strikes, mostStrikes, deadUses int
}

const (
	modelTTL    = time.Hour
	modelMaxTTL = 6 * time.Hour
)

func (m *model) RoundTrip(req *http.Request) (*http.Response, error) {
	m.Lock()
	defer m.Unlock()
	m.requests++
	status, body := m.answer(req)
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return w.Result(), nil
}

func (m *model) answer(req *http.Request) (int, string) {
	id := req.Header.Get("X-Vault-Token")
	switch {
	case m.down:
		return http.StatusServiceUnavailable, `{"errors":["Vault is sealed"]}`
	case strings.HasSuffix(req.URL.Path, "/login"):
		if time.Since(m.lastStrike) > 15*time.Minute {
			m.strikes = 0
		}
		if m.strikes >= 5 {
			return http.StatusForbidden, `{"errors":["permission denied"]}`
		}
		if body, _ := io.ReadAll(req.Body); !strings.Contains(string(body), strconv.Quote(m.secretID)) {
			m.strikes, m.lastStrike = m.strikes+1, time.Now()
			m.mostStrikes = max(m.mostStrikes, m.strikes)
			return http.StatusBadRequest, `{"errors":["invalid role or secret ID"]}`
		}
		m.logins, m.strikes = m.logins+1, 0
		id = strconv.Itoa(m.logins)
		m.born[id] = time.Now()
	case !time.Now().Before(m.expires[id]):
		m.deadUses++
		if m.terse {
			return http.StatusForbidden, `{"errors":["permission denied"]}`
		}
		return http.StatusForbidden, `{"errors":["2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n"]}`
	case strings.HasSuffix(req.URL.Path, "/lookup-self"):
		return http.StatusOK, `{"data":{}}`
	}
	ttl := min(modelTTL, modelMaxTTL-time.Since(m.born[id]))
	m.expires[id] = time.Now().Add(ttl)
	return http.StatusOK, fmt.Sprintf(`{"auth":{"client_token":%q,"lease_duration":%d,"renewable":true}}`, id, int(ttl.Seconds()))
}

// at runs f while nothing else does.
func (m *model) at(f func()) {
	synctest.Wait()
	m.Lock()
	defer m.Unlock()
	f()
}

func (m *model) connection(secretID string) providers.Connection {
	return providers.Connection{
		Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{
			URL: "http://localhost", Auth: corev1alpha1.VaultAuth{AppRole: &corev1alpha1.VaultAppRoleAuth{}},
		}},
		Credentials: map[string]string{"role_id": "role", "secret_id": secretID},
		HTTP:        &http.Client{Transport: m},
	}
}

// open returns a client like any other of this process, with the given secret id.
func (m *model) open(t *testing.T, secretID string) store.Provider {
	provider, err := m.process.Open(m.connection(secretID))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Close() })
	return provider
}

func withModel(t *testing.T, test func(*testing.T, *model, store.Provider)) {
	synctest.Test(t, func(t *testing.T) {
		m := &model{secretID: "right", born: map[string]time.Time{}, expires: map[string]time.Time{}}
		test(t, m, m.open(t, "right"))
	})
}

// work has several workers check every ten seconds for a while, and expects the class want.
func work(t *testing.T, provider store.Provider, span time.Duration, want error) {
	t.Helper()
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for began := time.Now(); time.Since(began) < span; time.Sleep(10 * time.Second) {
				if err := provider.Check(t.Context()); !errors.Is(err, want) {
					t.Errorf("after %s: got %v, want %v", time.Since(began), err, want)
					return
				}
			}
		})
	}
	workers.Wait()
}

func TestAWrongSecretIDNeverAddsUpToALockout(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, provider store.Provider) {
		m.secretID = "another"
		work(t, provider, 24*time.Hour, providers.ErrRejected)
		m.at(func() {
			if m.mostStrikes != 2 {
				t.Errorf("Vault counted up to %d failed logins, want 2", m.mostStrikes)
			}
			m.secretID = "right"
		})
		time.Sleep(lockoutPause)
		work(t, provider, time.Minute, nil)
	})
}

func TestBackendsShareAWrongSecretIDsFailures(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, right store.Provider) {
		var backends sync.WaitGroup
		for range 6 {
			wrong := m.open(t, "mistyped")
			backends.Go(func() { work(t, wrong, time.Hour, providers.ErrRejected) })
		}
		time.Sleep(time.Minute)
		work(t, right, time.Minute, nil)
		backends.Wait()
		m.at(func() {
			if m.mostStrikes != 2 {
				t.Errorf("Vault counted up to %d failed logins, want 2", m.mostStrikes)
			}
		})
	})
}

func TestAnIdleClientAlwaysHoldsALiveToken(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, provider store.Provider) {
		work(t, provider, time.Second, nil)
		for range 24 * 60 {
			time.Sleep(time.Minute)
			m.at(func() {
				if !time.Now().Before(m.expires[strconv.Itoa(m.logins)]) {
					t.Fatalf("token %d has expired without a successor", m.logins)
				}
			})
		}
		m.at(func() {
			// A day holds four maximum TTLs.
			if m.logins != 5 || m.deadUses != 0 || m.requests > 45 {
				t.Errorf("a day took %d requests, with %d logins and %d uses of a dead token", m.requests, m.logins, m.deadUses)
			}
		})
	})
}

func TestARenewalIsRetriedThroughAnOutage(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, provider store.Provider) {
		work(t, provider, time.Second, nil)
		m.at(func() { m.down = true })
		time.Sleep(modelTTL * 5 / 6)
		m.at(func() { m.down = false })
		time.Sleep(modelTTL)
		work(t, provider, time.Second, nil)
		m.at(func() {
			if m.logins != 1 {
				t.Errorf("%d logins, want the first token kept", m.logins)
			}
		})
	})
}

func TestARevokedTokenIsReplacedOnce(t *testing.T) {
	for _, terse := range []bool{false, true} {
		withModel(t, func(t *testing.T, m *model, provider store.Provider) {
			m.terse = terse
			work(t, provider, time.Second, nil)
			m.at(func() { clear(m.expires) })
			work(t, provider, time.Minute, nil)
			m.at(func() {
				if m.logins != 2 {
					t.Errorf("terse = %v: %d logins, want 2", terse, m.logins)
				}
			})
		})
	}
}

func TestCloseEndsRenewals(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, provider store.Provider) {
		work(t, provider, time.Second, nil)
		if err := provider.Close(); err != nil {
			t.Fatal(err)
		}
		m.at(func() { m.requests = 0 })
		time.Sleep(modelMaxTTL)
		m.at(func() {
			if m.requests != 0 {
				t.Errorf("%d requests after Close", m.requests)
			}
		})
	})
}
