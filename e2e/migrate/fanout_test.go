package migrate_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// This is the only test that leaves a ClusterExternalSecret on the shared servers, since a hand-over finds them all.
func TestAClusterExternalSecretIsHandedOver(t *testing.T) {
	f := newFixture(t)
	own := f.withClusterStore()
	f.store("pull", map[string]any{"token": "t"})
	// A verdict lists only a few steps, so there are more namespaces than that.
	var namespaces []string
	for range 8 {
		namespaces = append(namespaces, f.Namespace())
	}
	slices.Sort(namespaces)
	first := namespaces[0]
	const spec = "{secretStoreRef: STORE, target: {deletionPolicy: Delete}, dataFrom: [{extract: {key: pull}}]}"
	f.given(`{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret,
 metadata: {name: NAMESPACE, finalizers: [externalsecrets.external-secrets.io/clusterexternalsecret-cleanup]},
 spec: {externalSecretName: pull, namespaces: [` + strings.Join(namespaces, ", ") + `], externalSecretSpec: ` + spec + `}}`)
	parent := f.old(originals.ExternalSecrets.WithKind("ClusterExternalSecret"), "", f.ns)
	t.Cleanup(func() {
		if f.TryUpdate(parent, func() { parent.SetFinalizers(nil) }) == nil {
			f.Delete(parent)
		}
	})
	uids := map[string]types.UID{}
	for _, name := range namespaces {
		child := parent.DeepCopy()
		child.Object = map[string]any{"spec": parent.Object["spec"].(map[string]any)["externalSecretSpec"]}
		child.SetGroupVersionKind(originals.ExternalSecrets.WithKind("ExternalSecret"))
		child.SetNamespace(name)
		child.SetName("pull")
		child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(parent, parent.GroupVersionKind())})
		f.Create(child)
		originals.ExternalSecret(f.Harness, child, "pull", map[string]string{"token": "t"})
		namespace, secret := &corev1.Namespace{ObjectMeta: harness.Meta("", name)}, &corev1.Secret{ObjectMeta: harness.Meta(name, "pull")}
		f.Update(namespace, func() { namespace.Finalizers = []string{"externalsecrets.external-secrets.io/ces-" + f.ns} })
		f.Must(f.Get(secret))
		uids[name] = secret.UID
	}
	f.Operator(harness.Watch(namespaces...), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	args := []string{"--kinds=clusterexternalsecret", "--operator-namespace", own}
	f.migrate(2, args, "add --all-namespaces")
	args = append(args, "-A")
	f.applyBackends(args)

	t.Log("one Secret that would change, however far down the list, stops it")
	odd := &corev1.Secret{ObjectMeta: harness.Meta(namespaces[5], "pull")}
	f.Update(odd, func() { odd.Data["extra"] = []byte("by hand") })
	f.migrate(2, apply(args...), "0 handed over, 9 left", "remove key extra")
	f.Update(odd, func() { delete(odd.Data, "extra") })

	t.Log("a run that stops after the parent is gone leaves the children to the next")
	proxy := f.throughProxy()
	childDeletion := func(r harness.Request) bool {
		return realWrite(r) && r.Method == http.MethodDelete && harness.Path("/externalsecrets/")(r)
	}
	undo := proxy.Fail(http.StatusForbidden, "no", childDeletion)
	f.migrate(2, apply(args...), "cannot be removed")
	f.WaitGone(parent)
	undo()

	t.Log("a child that makes itself its Secret's controller again at the last moment does not take the Secret along")
	var reclaimed atomic.Bool
	child, secret := f.old(originals.ExternalSecrets.WithKind("ExternalSecret"), first, "pull"), &corev1.Secret{ObjectMeta: harness.Meta(first, "pull")}
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		reclaimed.Store(nil == f.TryUpdate(secret, func() {
			secret.OwnerReferences = append(secret.OwnerReferences, *metav1.NewControllerRef(child, child.GroupVersionKind()))
		}))
		forward.ServeHTTP(httptest.NewRecorder(), r)
		// The run dies here, so only the garbage collector can deal with that reference.
		http.Error(w, "no", http.StatusForbidden)
	}, childDeletion, harness.Path("/"+first+"/"))
	f.migrate(2, apply(args...), "cannot be removed")
	f.equal("that the child took the Secret back", true, reclaimed.Load())
	f.Eventually(func() error {
		if f.Must(f.Get(secret)); metav1.GetControllerOf(secret) != nil {
			return fmt.Errorf("its owners are %v", secret.OwnerReferences)
		}
		return nil
	})
	f.migrate(0, apply(args...), " 0 left")

	for _, name := range namespaces {
		namespace, secret := &corev1.Namespace{ObjectMeta: harness.Meta("", name)}, &corev1.Secret{ObjectMeta: harness.Meta(name, "pull")}
		f.Must(f.Get(namespace))
		f.Must(f.Get(secret))
		f.equal("the finalizers of "+name, 0, len(namespace.Finalizers))
		f.equal("the Secret in "+name, []any{uids[name], "t"}, []any{secret.UID, string(secret.Data["token"])})
		if name != first && len(secret.OwnerReferences) > 0 {
			t.Errorf("the Secret in %s is still owned by %v", name, secret.OwnerReferences)
		}
		child.SetNamespace(name)
		f.WaitGone(child)
	}
	fanout := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(own, f.ns)}
	f.store("pull", map[string]any{"token": "renewed"})
	f.Reconcile(fanout)
	f.WaitReady(fanout)
	f.equal("a copy", map[string]string{"token": "renewed"}, f.data(namespaces[7], "pull"))
}
