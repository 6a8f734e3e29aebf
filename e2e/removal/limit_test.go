package removal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAPruneStopsAtTheLimitUntilItIsReleased(t *testing.T) {
	w := onBroker(t, "removalLimit: {count: 2, per: 1h}")
	w.release("0")
	u := w.users(7)
	w.Delete(u[0].User)
	w.removed(u[0])
	w.op.Restart()
	w.Delete(u[1].User)
	w.removed(u[1])
	w.Delete(u[2].User)
	w.Delete(u[3].User)
	w.holds(2)
	w.WaitEvent(w.backend, corev1alpha1.ReasonHeld)

	// The period is over, the operator is new, and the annotation is old.
	w.Update(w.backend, func() { w.backend.Spec.RemovalLimit.Per.Duration = time.Second })
	over := time.Now().Add(time.Second)
	w.op.Restart()
	w.Eventually(func() error {
		if time.Now().Before(over) {
			return fmt.Errorf("the period lasts until %s", over)
		}
		return nil
	})
	w.Delete(u[4].User)
	for _, waiting := range u[2:5] {
		w.held(waiting.User)
		w.logsIn(waiting)
	}
	w.holds(3)

	w.Update(u[4].User, func() { u[4].Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.WaitGone(u[4].User)
	w.logsIn(u[4])
	w.holds(2)

	w.release("1")
	w.removed(u[2], u[3])
	w.holds(0)
	w.Delete(u[5].User)
	w.removed(u[5])

	w.Update(w.backend, func() { w.backend.Spec.RemovalLimit.Count = 0 })
	w.WaitReady(w.backend)
	w.Delete(u[6].User)
	w.holds(1)
	w.release("0")
	w.Reconcile(w.backend)
	w.held(u[6].User)
	w.Update(w.backend, func() { w.backend.Spec.RemovalLimit = nil })
	w.removed(u[6])
}

func TestARevocationIsHeldButNoExpiryOrRevokeAt(t *testing.T) {
	w := onBroker(t, "removalLimit: {count: 0, per: 1h}\n  onDenied: {action: Revoke, after: 0s}")
	u := w.users(3)
	w.Must(w.Get(w.backend))
	grants := w.backend.Spec.Grants
	grant := func(grants []corev1alpha1.Grant) { w.Update(w.backend, func() { w.backend.Spec.Grants = grants }) }

	grant(nil)
	w.holds(3)
	w.held(u[0].User)
	w.logsIn(u...)
	grant(grants)
	w.holds(0)
	for _, restored := range u {
		w.WaitReady(restored.User)
	}

	w.Delete(u[0].User)
	w.holds(1)
	w.Update(u[1].User, func() { u[1].Spec.ExpiresAt = new(metav1.NewTime(time.Now().Add(time.Second))) })
	w.lockedOut(u[1], corev1alpha1.ReasonExpired)
	w.annotate(u[0].User, brokerv1alpha1.RevokeAtAnnotation, "leaked")
	w.removed(u[0])
	w.holds(0)

	grant(nil)
	w.holds(1)
	w.release("1")
	w.lockedOut(u[2], corev1alpha1.ReasonRevoked)
	w.holds(0)
	for name, want := range map[string]string{u[1].Name: "expiry", u[2].Name: "revocation"} {
		w.Must(w.op.Logged(`"logger":"audit"`, `"name":"`+name+`"`, `"cause":"`+want+`"`))
	}
}

func TestAHeldCleanUpOutlivesItsObject(t *testing.T) {
	w := onBroker(t, "removalLimit: {count: 0, per: 1h}")
	w.Update(w.backend, func() { w.backend.Spec.Grants[0].MustCleanUp = true })
	w.WaitReady(w.backend)
	u := w.users(1)[0]
	w.Delete(u.User)
	w.held(u.User)
	w.Update(u.User, func() { u.Finalizers = nil })
	w.WaitGone(u.User)
	w.holds(1)
	w.op.Kill()
	w.logsIn(u)

	w.release("while it is down")
	w.op.Restart()
	w.Eventually(func() error {
		if _, err := w.Broker().GetUser(u.username); !notFound(err) {
			return fmt.Errorf("got %v, want the broker user gone", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	w.holds(0)
}

func TestAHeldVhostStaysOpen(t *testing.T) {
	w := onBroker(t, "removalLimit: {count: 0, per: 1s}")
	vhost := &brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(w.ns, "main")}
	vhost.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	w.Create(vhost)
	w.WaitReady(vhost)
	broker, name := w.Stack.RabbitMQ, w.ns+".main"
	w.Delete(vhost)
	w.held(vhost)
	w.Must(w.Login(broker.Username, broker.Password, name))

	// One release covers both the closing and, several periods later, the deletion.
	w.release("1")
	w.WaitGone(vhost)
	if _, err := w.Broker().GetVhost(name); !notFound(err) {
		t.Errorf("got %v, want the vhost gone", err)
	}
}

func TestAFanoutsRemovalsAreHeldWhileItsWritesGoOn(t *testing.T) {
	w := prepare(t)
	tenants := []string{w.ns, w.Namespace(), w.Namespace()}
	w.onVault("removalLimit: {count: 1, per: 1h}", harness.Watch(tenants...))
	stored := harness.Name("pull")
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretFanout
metadata: {name: pull, namespace: %s}
spec:
  namespaces: [%s]
  secret: {keysMap: {password: {path: %s, key: password}}}
`, w.home, strings.Join(tenants, ", "), w.PutKV(stored, map[string]any{"password": "first"}))))
	fanout := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(w.home, "pull")}
	w.WaitReady(fanout)
	copies := func(want string) {
		t.Helper()
		var got []string
		for _, namespace := range tenants {
			data, err := w.Secret(namespace, "pull")
			if apierrors.IsNotFound(err) {
				data, err = map[string]string{"password": "none"}, nil
			}
			w.Must(err)
			got = append(got, data["password"])
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("the copies hold %q, want %q", got, want)
		}
	}

	w.PutKV(stored, map[string]any{"password": "second"})
	w.Update(fanout, func() { fanout.Spec.Namespaces = tenants[:1] })
	w.held(fanout)
	w.holds(2)
	copies("second first first")
	w.Update(fanout, func() { fanout.Spec.Namespaces = tenants })
	w.WaitReady(fanout)
	w.holds(0)

	w.Delete(fanout)
	w.held(fanout)
	w.holds(3)
	copies("second second second")
	w.release("1")
	w.WaitGone(fanout)
	copies("none none none")
}

func TestABackendWarnsOfAGrantThatDefeatsItsCleanUp(t *testing.T) {
	w := onBroker(t, "")
	w.Update(w.backend, func() {
		strict := *w.backend.Spec.Grants[0].DeepCopy()
		strict.MustCleanUp = true
		w.backend.Spec.Grants = append(w.backend.Spec.Grants, strict)
	})
	warning := w.WaitEvent(w.backend, "IneffectiveLimit").Message
	if ready := w.WaitReason(w.backend, corev1alpha1.ReasonSynced); !strings.Contains(warning, "grants[1]") || !strings.Contains(ready.Message, warning) {
		t.Errorf("the event says %q, and status %q", warning, ready.Message)
	}
}

func TestAHoldIsNotGivenUpWhenThePruneTakesTheBackendToo(t *testing.T) {
	w := onBroker(t, "removalLimit: {count: 0, per: 1h}")
	u := w.users(1)[0]
	w.WaitReady(w.backend)
	restored := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "main"), Spec: w.backend.Spec}
	w.Delete(w.backend)
	w.WaitReason(u.User, corev1alpha1.ReasonBackendNotFound)
	w.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", w.ns)})
	w.held(u.User)
	w.logsIn(u)

	w.Create(restored)
	w.holds(1)
	w.release("1")
	w.removed(u)
}

func TestAPushAndAMissingSourceAreHeld(t *testing.T) {
	w := prepare(t)
	w.onVault(`removalLimit: {count: 0, per: 1h}
  grants: [{namespaces: ["*"], secrets: {paths: ["secret/data/{namespace}/*"], writePaths: ["secret/data/{namespace}/*"]}}]`)
	put := func() { w.PutKV(w.ns+"/source", map[string]any{"password": "first"}) }
	put()
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata: {name: app, namespace: %[1]s}
spec: {whenMissing: Delete, exportable: true, keysMap: {password: {path: secret/data/%[1]s/source, key: password}}}
---
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretPush
metadata: {name: app, namespace: %[1]s}
spec: {secretRef: {name: app}, path: secret/data/%[1]s/pushed, deletionPolicy: Delete}
`, w.ns)))
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(w.ns, "app")}
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(w.ns, "app")}
	w.WaitReady(push)
	kv := w.Vault().KVv2("secret")
	exist := func(want bool) {
		t.Helper()
		_, secretErr := w.Secret(w.ns, "app")
		pushed, err := kv.Get(w.Context(), w.ns+"/pushed")
		if (secretErr == nil) != want || (err == nil && pushed.Data != nil) != want {
			t.Fatalf("the Secret gives %v and the store %v, %v; want existence to be %t", secretErr, pushed, err, want)
		}
	}
	lose := func() {
		t.Helper()
		w.Must(kv.DeleteMetadata(w.Context(), w.ns+"/source"))
		w.Reconcile(definition)
		w.held(definition)
	}

	lose()
	w.holds(1)
	put()
	w.Reconcile(definition)
	w.holds(0)

	lose()
	w.Delete(push)
	w.holds(2)
	exist(true)
	w.release("1")
	w.WaitGone(push)
	w.WaitReason(definition, corev1alpha1.ReasonNotFound)
	exist(false)
}
