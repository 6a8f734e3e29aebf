package secretdefinition

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestLeaseIsReplacedBeforeItsTokenEnds(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"with a token that cannot be renewed": func(f *fixture) {
			e := f.brokerEngine("1h", "2h", fields{"token_ttl": "12s", "token_max_ttl": "12s"})
			e.reconnectUntilDead(e.leased(""))
			e.checkReplaced(8 * time.Second)
		},
		"with a replaced client": func(f *fixture) {
			e := f.brokerEngine("1h", "2h", fields{"token_ttl": "12s"})
			d, first := e.leased("")
			f.Update(e.backend, func() { e.backend.Spec.Vault.URL += "/" })
			e.reconnectUntilDead(d, first)
			e.checkIssued(2)
		},
	})
}

func TestLeasesAcrossARestart(t *testing.T) {
	f := alone(t)
	lasting, given := f.brokerEngine("1h", "2h", nil), f.brokerEngine("1h", "2h", nil)
	kept, login := lasting.leased("")
	// The given token is the older of the two, so it is renewed just before the restart, and
	// would end before the other does.
	given.useToken("15s")
	_, onGivenToken := given.leased("")
	brief := f.brokerEngine("1h", "2h", fields{"token_ttl": "15s"})
	d, first := brief.leased("")

	// While its token is renewed, a lease is kept.
	expiry := d.Status.ExpiresAt
	f.Eventually(func() error {
		if f.Must(f.Get(d)); !expiry.Before(d.Status.ExpiresAt) {
			return errors.New("the token has not been renewed")
		}
		return nil
	})
	brief.checkIssued(1)

	secret := f.secret(kept.Name)
	f.operator.Stop()
	f.operator.Restart()
	brief.reconnectUntilDead(d, first)
	brief.checkIssued(2)

	// The new process has the same token, and keeps it renewed.
	f.Must(f.logIn(onGivenToken))
	given.checkIssued(1)

	f.Reconcile(kept)
	f.checkUntouched(secret)
	f.Must(f.logIn(login))
	lasting.checkIssued(1)

	f.Delete(kept)
	f.WaitGone(kept)
	f.Must(f.refused(login))
}

func TestIssuingIsInterrupted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	api := h.KubernetesProxy()
	f := start(t, h, harness.Through(api))
	e := f.brokerEngine("1h", "2h", nil)

	// Writes that fail are repeated with the same credentials.
	undoRecord := api.Fail(http.StatusInternalServerError, "", harness.Writes, harness.Path("/configmaps"))
	undoSecret := api.Fail(http.StatusInternalServerError, "", harness.Writes, harness.Path(f.ns+"/secrets"))
	d := e.define("dynamic: {path: %s}", e.path)
	f.Reconcile(d)
	f.Reconcile(d)
	undoRecord()
	f.Reconcile(d)
	undoSecret()
	f.Reconcile(d)
	first := f.data(d)
	f.Must(f.logIn(first))
	e.checkIssued(1)

	// A kill loses the values, but not the lease once that is on record.
	undo := api.After(func(harness.Request) { f.operator.Kill() }, harness.Writes, harness.Path("/configmaps"))
	f.Delete(f.secret(d.Name))
	f.operator.Wait()
	undo()
	f.operator.Restart()
	f.Must(f.logIn(f.waitOther(d, "username", first["username"])))
	e.checkIssued(3)

	f.Delete(d)
	f.WaitGone(d)
	left, err := f.Vault().Logical().List("sys/leases/lookup/" + e.path)
	if f.Must(err); left != nil {
		t.Errorf("leases were left behind: %v", left.Data)
	}

	api.Reset()
	plain, _ := f.synced("")
	f.Reconcile(plain)
	if got := api.Requests(harness.Path("/configmaps")); len(got) > 0 || len(plain.Finalizers) > 0 {
		t.Errorf("a plain definition has finalizers %q and cost %v", plain.Finalizers, got)
	}
}
