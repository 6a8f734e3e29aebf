package principal

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func (w *world) waitRotation(u *iamv1alpha1.IAMUser, what string, want string, field func(iamv1alpha1.KeyRotationStatus) string) {
	w.t.Helper()
	w.Eventually(func() error {
		w.Must(w.Get(u))
		return differ(what, want, field(u.Status.Rotation))
	})
}

func previousKey(s iamv1alpha1.KeyRotationStatus) string { return s.PreviousAccessKeyID }

func TestKeys(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)

	w.run("a schedule rotates", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, rotation: {interval: 5s, overlap: 1s}}`)
		w.replaced(u, w.published(u))
		w.equal("writes", "CreateUser CreateAccessKey CreateAccessKey UpdateAccessKey DeleteAccessKey", strings.Join(w.writes(name)[:5], " "))
	})

	w.run("the old key waits for the rollout", func(w *world) {
		app := &appsv1.Deployment{ObjectMeta: harness.Meta(w.ns, "app")}
		w.decode(`{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}`, &app.Spec)
		w.Create(app)
		u, _ := w.readyUser(`{accessKey: {}, rotation: {overlap: 0s}, restart: [{kind: Deployment, name: app}]}`)
		old := w.published(u)
		w.annotate(u, rotateAt, "1")
		w.waitRotation(u, "waiting for", "true", func(s iamv1alpha1.KeyRotationStatus) string {
			return fmt.Sprint(strings.Contains(s.WaitingFor, "rollout"))
		})
		w.Must(w.Get(app))
		w.equal("restarted, and the old key works", []any{1, true}, []any{len(app.Spec.Template.Annotations), w.works(old)})
		app.Status = appsv1.DeploymentStatus{ObservedGeneration: app.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
		w.Must(w.Client.Status().Update(w.Context(), app))
		w.replaced(u, old)
	})

	w.run("revoke-at ends both keys of an overlap, for good", func(w *world) {
		u, _ := w.readyUser(`{accessKey: {}}`)
		first := w.published(u)
		w.annotate(u, rotateAt, "1")
		w.waitRotation(u, "previous key", first.ID, previousKey)
		second := w.replaced(u, first, first.ID)
		w.annotate(u, revokeAt, "1")
		third := w.replaced(u, second)
		w.Reconcile(u)
		w.equal("key and request", []any{third, "1"}, []any{w.published(u), u.Status.Revocation.Request})
	})

	w.run("revoke-at needs no grant", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}}`)
		old := w.published(u)
		w.respec(u, `{accessKey: {}, policies: [`+admin+`]}`)
		w.WaitReason(u, corev1alpha1.ReasonDenied)
		w.annotate(u, revokeAt, "1")
		w.refused(u, corev1alpha1.ReasonDenied, "without a key")
		w.equal("keys and policies", 0, len(w.keysOf(name))+len(w.inIAM(name).Policies))
		w.respec(u, `{accessKey: {}}`)
		w.replaced(u, old)
	})

	w.run("a lost Secret gets a new key", func(w *world) {
		u, _ := w.readyUser(`{accessKey: {}}`)
		old := w.published(u)
		w.Delete(w.secretOf(u))
		w.replaced(u, old)
	})

	w.run("a renamed Secret keeps its key", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}}`)
		key := w.published(u)
		w.respec(u, `{accessKey: {secretName: renamed}}`)
		w.WaitGone(w.secretOf(u))
		data, err := w.Secret(w.ns, "renamed")
		w.Must(err)
		w.equal("Secret", map[string]string{"AWS_ACCESS_KEY_ID": key.ID, "AWS_SECRET_ACCESS_KEY": key.Secret}, data)
		w.equal("keys", []string{key.ID}, w.keysOf(name))
	})

	w.run("somebody else's key is never ended or published", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}}`)
		own, foreign, secret := w.published(u), w.iam.AddAccessKey(name), w.secretOf(u)
		w.annotate(u, rotateAt, "1")
		w.refused(u, corev1alpha1.ReasonConflict, "never deletes "+foreign.ID)
		w.equal("status", []string{foreign.ID}, u.Status.ForeignAccessKeys)

		w.Update(secret, func() {
			secret.Data = map[string][]byte{"AWS_ACCESS_KEY_ID": []byte(foreign.ID), "AWS_SECRET_ACCESS_KEY": []byte(foreign.Secret)}
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, "credkeel.io/previous-username", foreign.ID)
		})
		next := w.replaced(u, foreign, foreign.ID)
		w.annotate(u, revokeAt, "1")
		w.replaced(u, next, foreign.ID)
		w.equal("which keys work", []bool{true, false, false}, []bool{w.works(foreign), w.works(own), w.works(next)})
	})

	w.run("a key whose answer was lost is deleted", func(w *world) {
		u, name := w.user(`{accessKey: {}}`)
		var cut atomic.Bool
		w.iam.After(func(call strictiam.Call) *strictiam.Fault {
			if call.Action == "CreateAccessKey" && call.Params.Get("UserName") == name && !cut.Swap(true) {
				return strictiam.Cut()
			}
			return nil
		})
		w.Create(u)
		w.replaced(u, strictiam.AccessKey{})
		w.equal("writes", "CreateUser CreateAccessKey UpdateAccessKey DeleteAccessKey CreateAccessKey", strings.Join(w.writes(name), " "))
	})
}

func TestNoCallFailsAcrossRotationsAndKills(t *testing.T) {
	// A rotation writes the intent, the key, its record, the Secret and the record again. It then
	// deactivates and deletes the old key, and notes that in the record and on the Secret.
	const rotations, writesPerRotation = 20, 9
	w := newWorld(t)
	w.iam.LateKeys(600 * time.Millisecond)
	kubernetes := w.KubernetesProxy()
	w.start(w.iam.URL, harness.Through(kubernetes))
	u, _ := w.readyUser(`{accessKey: {}, rotation: {overlap: 200ms}}`)

	var countdown atomic.Int32
	wrote := func() {
		if countdown.Add(-1) == 0 {
			w.op.Kill()
		}
	}
	kubernetes.After(func(harness.Request) { wrote() }, harness.Writes, func(r harness.Request) bool {
		return strings.Contains(r.Path, "/configmaps") || strings.Contains(r.Path, "/secrets")
	})
	w.iam.After(func(call strictiam.Call) *strictiam.Fault {
		if call.IsWrite() {
			wrote()
		}
		return nil
	})

	var application sync.WaitGroup
	var calls atomic.Int64
	ticks, done := time.NewTicker(20*time.Millisecond), make(chan struct{})
	defer application.Wait()
	defer close(done)
	reader := u.DeepCopy()
	application.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			// A key that has left the Secret since it was read only shows that this goroutine was held up.
			if key := w.published(reader); !key.Active && w.published(reader).ID == key.ID {
				t.Errorf("a call with key %q failed", key.ID)
			}
			calls.Add(1)
		}
	})

	key := w.published(u)
	for i := range rotations {
		countdown.Store(int32(i%writesPerRotation + 1))
		w.annotate(u, rotateAt, fmt.Sprint(i))
		w.op.Wait()
		w.op.Restart()
		key = w.replaced(u, key)
		w.waitRotation(u, "request and previous key", fmt.Sprint(i), func(s iamv1alpha1.KeyRotationStatus) string { return s.Request + s.PreviousAccessKeyID })
	}
	w.WaitReady(u)
	w.equal("key in service", key, w.published(u))
	if calls.Load() < rotations {
		t.Errorf("the application made only %d calls", calls.Load())
	}
}

func TestAKeyThatIsWaitedForHoldsNoWorker(t *testing.T) {
	w := newWorld(t)
	w.iam.LateKeys(time.Hour)
	w.start(w.iam.URL, harness.Flags("--concurrency=1"))
	waiting, name := w.user(`{accessKey: {}}`)
	w.Create(waiting)
	w.Eventually(func() error { return differ("keys", 1, len(w.keysOf(name))) })

	w.readyUser(`{}`)
	// Its first status is that it has given up on the key.
	w.Must(w.Get(waiting))
	w.equal("conditions of the user that waits", 0, len(waiting.Status.Conditions))
}
