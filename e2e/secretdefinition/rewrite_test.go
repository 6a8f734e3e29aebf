package secretdefinition

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestRenamingAndReplacingLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	api := h.KubernetesProxy()
	holdSecretWatch := api.Lag("secrets")
	f := start(t, h, harness.Through(api))

	release := holdSecretWatch()
	renamedAheadOfTheWatch(f)
	release()
	killedBetweenWrites(f, api)
}

func renamedAheadOfTheWatch(f *fixture) {
	d, _ := f.synced("")
	f.Update(d, func() { d.Spec.Name = "renamed" })
	f.WaitReady(d)
	f.waitData("renamed", texts{"password": planted})
	f.checkAbsent(d.Name)
}

// killAt kills the operator when the next matching request has taken effect.
func (f *fixture) killAt(proxy *harness.Proxy, cause func(), match ...harness.Match) {
	f.t.Helper()
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() {
		f.operator.Kill()
		close(killed)
	})
	undo := proxy.After(func(harness.Request) { kill() }, match...)
	cause()
	f.Eventually(func() error {
		select {
		case <-killed:
			return nil
		default:
			return errors.New("the request has not come")
		}
	})
	undo()
}

func killedBetweenWrites(f *fixture, api *harness.Proxy) {
	d, _ := f.synced("")
	killAfter := func(method string, edit func()) {
		f.killAt(api, func() { f.Update(d, edit) }, harness.Method(method), harness.Path("/namespaces/"+f.ns+"/secrets"))
	}

	// Status never hears of the second name, and the spec forgets it.
	killAfter(http.MethodPost, func() { d.Spec.Name = "second" })
	f.waitData(d.Name, texts{"password": planted})
	f.Update(d, func() { d.Spec.Name = "third" })
	f.operator.Restart()
	f.WaitReady(d)
	f.checkAbsent(d.Name)
	f.checkAbsent("second")

	killAfter(http.MethodDelete, func() { d.Spec.Type = corev1.SecretTypeBasicAuth })
	f.operator.Restart()
	f.WaitReady(d)
	if secret := f.secret("third"); secret.Type != corev1.SecretTypeBasicAuth || string(secret.Data["password"]) != planted {
		f.t.Errorf("the Secret came back as %s with %d keys", secret.Type, len(secret.Data))
	}
}
