package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// A fault changes objects while something is broken, and has mended it when it returns. It
// waits until the operator has run into it, so none passes unnoticed.
type fault struct {
	name   string
	strike func(*world)
}

func quickFaults() []fault {
	return []fault{
		{"kill the operator after some writes", (*world).killAfterSomeWrites},
		{"kill the operator amid draws, pushes, copies and access keys", (*world).killAmidFlows},
		{"hand leadership over", func(w *world) { w.operator.handOver((*harness.Operator).Stop) }},
		{"restart the API server", (*world).restartAPIServer},
		{"seal Vault", (*world).sealVault},
		{"revoke Vault's tokens", (*world).revokeTokens},
		{"stop and wipe the broker", func(w *world) { w.stopBroker(true) }},
		{"cut replies", func(w *world) { w.spoilReplies(cut) }},
		{"truncate replies", func(w *world) { w.spoilReplies(truncate) }},
		{"delay replies", func(w *world) { w.spoilReplies(delay(300 * time.Millisecond)) }},
		{"throttle IAM", (*world).throttleIAM},
		{"delete a namespace", (*world).deleteNamespace},
		{"kill the operator while access expires and returns", (*world).expireAccess},
	}
}

// slowFaults wait for a timeout or a lease to run out, or restart something many times.
func slowFaults() []fault {
	return []fault{
		{"kill the operator after each write", (*world).killAfterEachWrite},
		{"kill the leader beside a standby", func(w *world) { w.operator.handOver((*harness.Operator).Kill) }},
		{"freeze the leader past its lease", func(w *world) { w.operator.freeze() }},
		{"kill the operator while a tenant is offboarded and returns", (*world).offboardTenant},
		{"lose a node of the broker", (*world).loseBrokerNode},
		{"stop the broker", func(w *world) { w.stopBroker(false) }},
		{"delay replies past the timeout", func(w *world) { w.spoilReplies(delay(backendTimeout + time.Second)) }},
	}
}

func (w *world) restartAPIServer() {
	server := w.Stack.Kubernetes.APIServer
	w.churn()
	w.Must(server.Kill(w.Context()))
	w.store(pick(w, kvNames))
	w.Must(server.Start(w.Context()))
	w.churn()
	w.operator.awaitLeader()
}

func (w *world) sealVault() {
	refused := func(r harness.Request) bool { return r.Status == http.StatusServiceUnavailable }
	before := w.toVault.Count(refused)
	w.Must(w.Vault().Sys().Seal())
	w.sealed = true
	w.churn()
	w.await("the operator to find Vault sealed", func() error { return atLeast(3, w.toVault.Count(refused)-before) })
	_, err := w.Vault().Sys().Unseal(w.Stack.Vault.UnsealKey)
	w.Must(err)
	w.await("Vault to serve again", func() error {
		_, err := w.Vault().KVv2("secret").Get(w.Context(), kvNames[0])
		return err
	})
	w.sealed = false
}

// judgeSoFar waits for the repair of earlier faults. Wiping the broker or revoking every lease
// would otherwise clear their orphans away unseen.
func (w *world) judgeSoFar() { w.await("earlier damage to be repaired", w.asDeclared) }

// revokeTokens also ends every lease, since a lease dies with its token.
func (w *world) revokeTokens() {
	w.judgeSoFar()
	w.churn()
	before, revoked := w.toVault.Count(isLogin), false
	// It is repeated, since a login that is under way may end after the first time.
	w.await("the operator to log in again", func() error {
		if revoked && w.toVault.Count(isLogin) > before {
			return nil
		}
		if err := w.Vault().Sys().RevokePrefix("auth/approle/login"); err != nil {
			return err
		}
		revoked = true
		w.logins.Store(1)
		return errors.New("it has not")
	})
}

func isLogin(r harness.Request) bool { return strings.HasSuffix(r.Path, "/login") }

// A spoiler is what becomes of the reply to a request that the backend has carried out.
type spoiler func(http.ResponseWriter, *httptest.ResponseRecorder)

func cut(http.ResponseWriter, *httptest.ResponseRecorder) { panic(http.ErrAbortHandler) }

func truncate(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func delay(by time.Duration) spoiler {
	return func(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
		time.Sleep(by)
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

// spoilReplies spoils the reply to every write and to every third read, so that passes get far
// enough to write.
func (w *world) spoilReplies(spoil spoiler) {
	spoiled := make([]atomic.Int64, 3)
	for i, proxy := range []*harness.Proxy{w.toBroker, w.toVault, w.toIAM} {
		var reads atomic.Int64
		undo := proxy.Intercept(func(client http.ResponseWriter, r *http.Request, forward http.Handler) {
			if isLogin(harness.Request{Path: r.URL.Path}) {
				w.logins.Add(1)
			}
			reply := httptest.NewRecorder()
			forward.ServeHTTP(reply, r)
			maps.Copy(client.Header(), reply.Header())
			spoiled[i].Add(1)
			spoil(client, reply)
		}, func(r harness.Request) bool { return harness.Writes(r) || reads.Add(1)%3 == 0 })
		defer undo()
	}
	w.churn()
	w.await("replies of each backend to be spoiled", func() error {
		return atLeast(4, int(min(spoiled[0].Load(), spoiled[1].Load(), spoiled[2].Load())))
	})
}

// throttleIAM refuses more calls in a row than one request is retried.
func (w *world) throttleIAM() {
	const burst = 6
	var calls atomic.Int64
	undo := w.iam.Before(func(strictiam.Call) *strictiam.Fault {
		if calls.Add(1) > burst {
			return nil
		}
		return strictiam.Throttling()
	})
	defer undo()
	w.churn()
	w.await("calls to be throttled", func() error { return atLeast(burst, int(calls.Load())) })
}

// deleteNamespace replaces the oldest tenant. The fanouts that were made for it go too.
func (w *world) deleteNamespace() {
	w.churn()
	ns := w.tenants[0]
	w.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", ns)})
	w.tenants = w.tenants[1:]
	for _, f := range w.all(fannedSecret) {
		if f.GetLabels()["tenant"] == ns {
			w.remove(f)
		}
	}
	w.declared = slices.DeleteFunc(w.declared, func(o corev1alpha1.Object) bool { return o.GetNamespace() == ns })
	w.addTenant()
}

func atLeast(want, got int) error {
	if got < want {
		return fmt.Errorf("%d of %d so far", got, want)
	}
	return nil
}
