package vault

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func (m *model) checkNeverLocked(t *testing.T) {
	t.Helper()
	m.at(func() {
		if m.mostStrikes >= 5 {
			t.Errorf("Vault counted %d failed logins, and locked the role", m.mostStrikes)
		}
	})
}

func TestWrongSecretIDsShutOutNoneThatWorks(t *testing.T) {
	for _, wrong := range []int{2, 3, 4, 5, 12} {
		withModel(t, func(t *testing.T, m *model, right store.Provider) {
			work(t, right, time.Second, nil)
			var backends sync.WaitGroup
			for i := range wrong {
				backend := m.open(t, fmt.Sprint("mistyped-", i))
				backends.Go(func() { work(t, backend, 3*time.Hour, providers.ErrRejected) })
			}
			// Each time, the one that works has to log in again.
			for range 8 {
				time.Sleep(7 * time.Minute)
				m.at(func() { clear(m.expires) })
				work(t, right, time.Second, nil)
			}
			backends.Wait()
			m.checkNeverLocked(t)
		})
	}
}

func TestANewSecretIDIsTriedBesideThreeWrongOnes(t *testing.T) {
	for _, after := range []time.Duration{time.Second, 5 * time.Minute, 17 * time.Minute, 50 * time.Minute} {
		withModel(t, func(t *testing.T, m *model, right store.Provider) {
			var backends sync.WaitGroup
			for i := range 3 {
				backend := m.open(t, fmt.Sprint("mistyped-", i))
				backends.Go(func() { work(t, backend, time.Hour, providers.ErrRejected) })
			}
			time.Sleep(after)
			work(t, right, time.Second, nil)
			backends.Wait()
		})
	}
}

func TestTheCountOutlivesTheClientsThatMadeIt(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, _ store.Provider) {
		attempt := func(secretID string) error {
			conn := m.connection(secretID)
			conn.Credentials["role_id"] = "used by no other client"
			client, err := m.process.Open(conn)
			if err != nil {
				t.Fatal(err)
			}
			return errors.Join(client.Check(t.Context()), client.Close())
		}
		for i := range 10 {
			if err := attempt(fmt.Sprint("guess-", i)); !errors.Is(err, providers.ErrRejected) || strings.Contains(err.Error(), "held back") != (i >= 4) {
				t.Errorf("guess %d: %v", i, err)
			}
			runtime.GC()
		}
		m.checkNeverLocked(t)
		time.Sleep(lockoutPause)
		if err := attempt("right"); err != nil {
			t.Error(err)
		}
	})
}

func TestSecretIDsThatEndTogetherLockNothing(t *testing.T) {
	withModel(t, func(t *testing.T, m *model, _ store.Provider) {
		var clients []store.Provider
		for i := range 8 {
			m.at(func() { m.secretID = fmt.Sprint("own-", i) })
			clients = append(clients, m.open(t, m.secretID))
			work(t, clients[i], time.Second, nil)
		}
		m.at(func() { m.secretID = "another"; clear(m.expires) })
		var backends sync.WaitGroup
		for _, client := range clients {
			backends.Go(func() { work(t, client, time.Hour, providers.ErrRejected) })
		}
		backends.Wait()
		m.checkNeverLocked(t)
	})
}

func TestEveryRefusedSecretIDGetsItsTurn(t *testing.T) {
	const wrong = 6
	for mended := range wrong {
		withModel(t, func(t *testing.T, m *model, _ store.Provider) {
			var clients []store.Provider
			for i := range wrong {
				clients = append(clients, m.open(t, fmt.Sprint("unknown-", i)))
			}
			// They always ask in the same order, so the first would take every turn.
			rounds := func(span time.Duration) (last error) {
				for range span / time.Minute {
					time.Sleep(time.Minute)
					for i, client := range clients {
						if err := client.Check(t.Context()); i == mended {
							last = err
						}
					}
				}
				return last
			}
			if rounds(2*time.Hour) == nil {
				t.Fatal("a wrong secret id logged in")
			}
			m.at(func() { m.secretID = fmt.Sprint("unknown-", mended) })
			if err := rounds((wrong + 1) * lockoutPause); err != nil {
				t.Errorf("secret id %d was never tried again: %v", mended, err)
			}
		})
	}
}
