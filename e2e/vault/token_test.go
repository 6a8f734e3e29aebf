package vault

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
)

func TestATokenIsReplacedBeforeItEnds(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		role  object
		renew int // the status of its renewals, or 0 for none
	}{
		"at its maximum TTL":         {object{"token_ttl": 6, "token_max_ttl": 9}, http.StatusOK},
		"as a batch token":           {object{"token_ttl": 6, "token_type": "batch"}, 0},
		"without the default policy": {object{"token_ttl": 6, "token_no_default_policy": true}, http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			mount := f.enable("approle")
			r := f.open(f.withAppRole(mount, f.appRole(mount, tc.role)))
			f.Must(r.Check(t.Context()))
			f.Must(r.holds(at(f.path), "first"))

			// Nothing is read meanwhile, so it is not a failed read that brings the login about.
			f.waitCount("logins", 2, logins)
			f.Eventually(func() error { return r.holds(at(f.path), "first") })
			f.wantCount("failed reads", 0, reads(f.path), func(r harness.Request) bool { return r.Status != http.StatusOK })
			var first int
			if sent := f.proxy.Requests(renewals); len(sent) > 0 {
				first = sent[0].Status
			}
			if first != tc.renew {
				t.Errorf("the first renewal was answered with %d, want %d", first, tc.renew)
			}
		})
	}
}

func TestAGivenTokenIsKeptAliveUntilItIsRevoked(t *testing.T) {
	f := newFixture(t)
	token := f.token(api.TokenCreateRequest{TTL: "6s"})
	var expiry atomic.Pointer[time.Time]
	conn := f.withToken(token)
	conn.OnExpiry = func(at time.Time) { expiry.Store(&at) }
	r := f.open(conn)
	f.Must(r.Check(t.Context()))
	first := *expiry.Load()

	f.waitCount("renewals", 2, renewals)
	f.Must(r.holds(at(f.path), "first"))
	if last := *expiry.Load(); first.IsZero() || !last.After(first) {
		t.Errorf("the expiry went from %v to %v", first, last)
	}

	f.Must(f.root.Auth().Token().RevokeTree(token))
	f.Must(r.refuses(at(f.path), providers.ErrRejected, "replace it"))
}

func TestAGivenTokenNeedsNoDefaultPolicyAndOutlivesItsClient(t *testing.T) {
	f := newFixture(t)
	token := f.token(api.TokenCreateRequest{NoDefaultPolicy: true})
	for range 2 {
		r := f.open(f.withToken(token))
		f.Must(r.Check(t.Context()))
		f.Must(r.holds(at(f.path), "first"))
		f.Must(r.Close())
	}
}

func TestWorkersWithAWrongSecretIDShareOneAttempt(t *testing.T) {
	f := newFixture(t)
	mount := f.enable("approle")
	right := f.appRole(mount, nil)
	wrong := map[string]string{"role_id": right["role_id"], "secret_id": "mistyped"}

	r := f.open(f.withAppRole(mount, wrong))
	var workers sync.WaitGroup
	for i := range 16 {
		workers.Go(func() {
			for range 10 {
				if err := r.refuses(at(f.path+strings.Repeat("x", i)), providers.ErrRejected, "correct role_id and secret_id"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
	f.wantCount("logins", 1, logins)
	f.Must(f.open(f.withAppRole(mount, right)).holds(at(f.path), "first"))

	// What is being avoided: five failures shut out the right secret id too.
	for range 5 {
		f.Must(f.open(f.withAppRole(mount, wrong)).refuses(at(f.path), providers.ErrRejected, "secret_id"))
	}
	f.Must(f.open(f.withAppRole(mount, right)).refuses(at(f.path), providers.ErrRejected, "has not locked the role out"))
}

func TestALoginHealsOnceItsMethodIsMounted(t *testing.T) {
	f := newFixture(t)
	elsewhere := f.enable("approle")
	r := f.open(f.withAppRole(f.name, f.appRole(elsewhere, nil)))
	f.Must(r.refuses(at(f.path), providers.ErrRejected, "AppRole is mounted there"))

	f.write("sys/remount", object{"from": "auth/" + elsewhere, "to": "auth/" + f.name})
	f.Eventually(func() error { return r.holds(at(f.path), "first") })
}
