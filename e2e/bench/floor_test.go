package bench

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// againstFloor reports how long work took. A shared machine's speed drifts by a third within
// minutes, so the floor is the mean of one just before and one just after.
func (r *rig) againstFloor(work func() time.Duration) {
	before := r.floor()
	took := work()
	floor := (before + r.floor()) / 2
	r.b.ReportMetric(took.Seconds(), "s")
	r.b.ReportMetric(floor.Seconds(), "s-floor")
	r.b.ReportMetric(took.Seconds()/floor.Seconds(), "floors")
}

// floor times a plain client that creates 1,000 Secrets and patches 1,000 objects.
func (r *rig) floor() time.Duration {
	const n = 1000
	namespace := r.Namespace()
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), definition(namespace, i)) })
	started := time.Now()
	r.each(n, func(i int) error {
		object := definition(namespace, i)
		if err := r.Client.Create(r.Context(), &corev1.Secret{ObjectMeta: object.ObjectMeta, StringData: map[string]string{"a": "b"}}); err != nil {
			return err
		}
		patch := client.MergeFrom(object.DeepCopy())
		object.Annotations = map[string]string{"example.com/touched": "true"}
		return r.Client.Patch(r.Context(), object, patch)
	})
	return time.Since(started)
}

// usersByPlainClient bounds what tuning can do for Users. It makes only the requests
// that no safe operator can leave out, with no start-up, no cache and no event.
func usersByPlainClient(b *testing.B) {
	const n = 1000
	r := newRig(b)
	wait := r.watchReady(r.users(n))
	broker, err := rabbithole.NewTLSClient(r.broker.URL, r.Stack.RabbitMQ.Username, r.Stack.RabbitMQ.Password, keepAlive{&http.Transport{MaxIdleConnsPerHost: workers}})
	r.Must(err)

	r.againstFloor(func() time.Duration {
		started := time.Now()
		r.each(n, func(i int) error { return r.provision(broker, user(r.namespace, i)) })
		wait()
		return time.Since(started)
	})
}

func (r *rig) provision(broker *rabbithole.Client, u *brokerv1alpha1.User) error {
	name, password := u.Namespace+"."+u.Name, rand.Text()
	for _, slot := range []string{name, name + "~alt"} {
		_, err := broker.GetUser(slot)
		if reply, _ := errors.AsType[rabbithole.ErrorResponse](err); reply.StatusCode != http.StatusNotFound {
			return fmt.Errorf("user %s is not known to be missing: %w", slot, err)
		}
	}
	patch := client.MergeFrom(u.DeepCopy())
	u.Finalizers = []string{corev1alpha1.Finalizer}
	if err := r.Client.Patch(r.Context(), u, patch); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: harness.Meta(u.Namespace, u.Name), StringData: map[string]string{"username": name, "password": password}}
	if err := r.Client.Create(r.Context(), secret); err != nil {
		return err
	}
	reply, err := broker.PutUser(name, rabbithole.UserSettings{Password: password})
	if err != nil {
		return err
	}
	if err := reply.Body.Close(); err != nil {
		return err
	}
	u.ManagedFields, u.Status.Username, u.Status.Credentials = nil, name, &corev1alpha1.SecretRef{Name: secret.Name}
	meta.SetStatusCondition(&u.Status.Conditions, metav1.Condition{Type: corev1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: corev1alpha1.ReasonSynced})
	return r.Client.Status().Update(r.Context(), u)
}

// keepAlive stops rabbit-hole from closing the connection after each request.
type keepAlive struct{ http.RoundTripper }

func (k keepAlive) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = false
	return k.RoundTripper.RoundTrip(request)
}
