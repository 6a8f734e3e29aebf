package vhost

import (
	"net/http"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestDeletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.New(t))

	w.run("by default only the tag goes", func(w *world) {
		v, name := w.ready(`{tags: [prod], defaultQueueType: quorum, policies: [` + shortPolicy + `]}`)
		conn := w.connect(name)
		w.publish(conn, "kept")
		w.Delete(v)
		w.WaitGone(v)
		want := plain(shortState)
		want.Tags, want.QueueType = []string{"prod"}, "quorum"
		w.has(name, want)
		w.consume(conn, "kept")
	})

	w.run("a connection keeps it until the annotation", func(w *world) {
		v, name := w.ready(`{deletionPolicy: Delete}`)
		w.connect(name)
		w.Delete(v)
		w.refused(v, corev1alpha1.ReasonConflict, "has connections")
		w.Eventually(func() error { return w.differs(name, plain()) })
		w.Update(v, func() { v.Annotations[brokerv1alpha1.DeleteMessagesAnnotation] = "true" })
		w.WaitGone(v)
		w.has(name, nil)
	})

	// A quorum queue's count lags, so the first reading may well be zero.
	w.run("a message from the last moment keeps it until it is consumed", func(w *world) {
		v, name := w.ready(`{deletionPolicy: Delete, defaultQueueType: quorum}`)
		conn := w.connect(name)
		w.publish(conn, "late")
		w.Must(conn.Close())
		w.Delete(v)
		w.refused(v, corev1alpha1.ReasonConflict, `holds messages, in queue "orders"`)

		conn = w.connect(name)
		w.consume(conn, "late")
		w.Must(conn.Close())
		w.refused(v, corev1alpha1.ReasonDrifted, "is closed to new connections")
		w.WaitGone(v)
		w.has(name, nil)
	})

	w.run("the broker's protection is named", func(w *world) {
		v, name := w.ready(`{deletionPolicy: Delete}`)
		broker := w.Stack.RabbitMQ
		protect, err := http.NewRequestWithContext(w.Context(), http.MethodPost, broker.URL+"/api/vhosts/"+name+"/deletion/protection", nil)
		w.Must(err)
		protect.SetBasicAuth(broker.Username, broker.Password)
		response, err := http.DefaultClient.Do(protect)
		w.Must(err)
		w.Must(response.Body.Close())
		w.Delete(v)
		w.refused(v, corev1alpha1.ReasonDenied, "protects the vhost")
		w.has(name, plain())
	})
}

func TestAVhostGoesWithANamespaceWhoseBackendWentFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.New(t))
	w.declareBackend(w.ns, "own", "")
	v, name := w.ready(`{deletionPolicy: Delete, backendRef: {name: own, scope: Local}}`)
	w.Delete(&corev1alpha1.Backend{ObjectMeta: harness.Meta(w.ns, "own")})
	w.WaitReason(v, corev1alpha1.ReasonBackendNotFound)
	w.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", w.ns)})
	w.WaitGone(v)
	w.has(name, nil)
}

func TestAVhostThatAKillLeftClosedOpensAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.New(t))
	v, name := w.ready(`{deletionPolicy: Delete, limits: {connections: 7}}`)
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() {
		w.op.Kill()
		close(killed)
	})
	w.proxy.After(func(harness.Request) { kill() }, harness.Writes, harness.Path("/max-connections"))
	w.Delete(v)
	<-killed
	w.has(name, &state{QueueType: "classic", Tags: []string{"owned", "credkeel:closed=7"}, Limits: map[string]int{"max-connections": 0}})

	w.respec(v, `{deletionPolicy: Retain}`)
	w.op.Restart()
	w.WaitGone(v)
	w.has(name, &state{QueueType: "classic", Limits: map[string]int{"max-connections": 7}})
}
