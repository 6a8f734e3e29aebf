// Package restart tests spec.restart through the binary. No controller runs workloads here, so
// the tests write their status, and count restarts by their generation.
package restart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const pendingAnnotation = "credkeel.io/restart-pending"

// world is a namespace and an operator that watches it, which reaches Kubernetes through a proxy.
type world struct {
	*harness.Harness
	t    *testing.T
	ns   string
	op   *harness.Operator
	kube *harness.Proxy
}

func newWorld(t *testing.T) *world { return newWorldWith(t, "restart") }

// newWorldWith gives the operator the chart's rights for its reconcilers, and these opt-in ones.
func newWorldWith(t *testing.T, features ...string) *world {
	h := harness.New(t)
	w := &world{Harness: h, t: t, ns: h.Namespace(), kube: h.KubernetesProxy()}
	w.permit(append(features, "core", "user", "secretdefinition")...)
	w.op = h.Operator(harness.Controllers("user,secretdefinition"), harness.Watch(w.ns), harness.InNamespace(w.ns), h.WithRabbitMQ(), h.WithVault(),
		harness.As(h.Token(w.ns, "operator")), harness.Through(w.kube), harness.Flags("--refresh-interval=1h"))
	return w
}

// permit returns once the API server gives the operator the features' rights.
func (w *world) permit(features ...string) {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.Root, "config/helm/credkeel/files/rbac.yaml"))
	w.Must(err)
	var catalog map[string]struct{ Tenant, Operator []rbacv1.PolicyRule }
	w.Must(yaml.Unmarshal(text, &catalog))
	role := &rbacv1.Role{ObjectMeta: harness.Meta(w.ns, harness.Name("role"))}
	for _, feature := range features {
		role.Rules = slices.Concat(role.Rules, catalog[feature].Tenant, catalog[feature].Operator)
	}
	w.Create(role, &rbacv1.RoleBinding{
		ObjectMeta: harness.Meta(w.ns, role.Name),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.ns, Name: "operator"}},
	})
	rule := role.Rules[0]
	w.Eventually(func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + w.ns + ":operator",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: w.ns, Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]},
		}}
		if err := w.Client.Create(w.Context(), review); err != nil || !review.Status.Allowed {
			return errors.Join(errors.New("the Role is not in force yet"), err)
		}
		return nil
	})
}

type workload struct {
	client.Object
	ref corev1alpha1.Workload
}

func (w *world) workload(kind string) workload {
	w.t.Helper()
	meta, labels := harness.Meta(w.ns, harness.Name("app")), map[string]string{"app": "any"}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	object := map[string]client.Object{
		"Deployment":  &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
		"StatefulSet": &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}},
		"DaemonSet":   &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
	}[kind]
	w.Create(object)
	return workload{object, corev1alpha1.Workload{Kind: kind, Name: meta.Name}}
}

func refs(workloads ...workload) (all []corev1alpha1.Workload) {
	for _, each := range workloads {
		all = append(all, each.ref)
	}
	return all
}

// finishRollout does what the workload's controller would.
func (w *world) finishRollout(app workload) {
	w.t.Helper()
	w.Must(w.Get(app.Object))
	switch o := app.Object.(type) {
	case *appsv1.Deployment:
		o.Status = appsv1.DeploymentStatus{ObservedGeneration: o.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	case *appsv1.StatefulSet:
		o.Status = appsv1.StatefulSetStatus{ObservedGeneration: o.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{ObservedGeneration: o.Generation, DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberAvailable: 1}
	}
	w.Must(w.Client.Status().Update(w.Context(), app.Object))
}

// restarted requires that each workload has by now been restarted so many times.
func (w *world) restarted(times int64, workloads ...workload) {
	w.t.Helper()
	for _, app := range workloads {
		w.Must(w.Get(app.Object))
		if got := app.GetGeneration() - 1; got != times {
			w.t.Fatalf("%v was restarted %d times, want %d", app.ref, got, times)
		}
	}
}

// nothingOwed waits until none of the Secrets notes a restart that is still to come.
func (w *world) nothingOwed(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.Eventually(func() error {
			secret := &corev1.Secret{ObjectMeta: harness.Meta(w.ns, name)}
			err := w.Get(secret)
			if note, ok := secret.Annotations[pendingAnnotation]; ok {
				return errors.Join(fmt.Errorf("Secret %s owes the restart %s", name, note), err)
			}
			return err
		})
	}
}

// definition returns a definition of a Vault secret of the same name.
func (w *world) definition(workloads ...corev1alpha1.Workload) *secretsv1alpha1.SecretDefinition {
	w.t.Helper()
	name := harness.Name("d")
	d := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(w.ns, name)}
	d.Spec.DataFrom = []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: w.PutKV(name, map[string]any{"password": "first"})}}}
	d.Spec.Restart = workloads
	w.Create(d)
	return d
}

// change returns once the definition's Secret has the new value.
func (w *world) change(d *secretsv1alpha1.SecretDefinition, value string) {
	w.t.Helper()
	w.PutKV(d.Name, map[string]any{"password": value})
	w.Reconcile(d)
	data, err := w.Secret(w.ns, d.Name)
	if err != nil || data["password"] != value {
		w.t.Fatalf("Secret %s did not follow: %v", d.Name, err)
	}
}

// startChange is change without the wait.
func (w *world) startChange(d *secretsv1alpha1.SecretDefinition, value string) {
	w.t.Helper()
	w.PutKV(d.Name, map[string]any{"password": value})
	w.Update(d, func() { metav1.SetMetaDataAnnotation(&d.ObjectMeta, corev1alpha1.ReconcileAtAnnotation, value) })
}

// killAfter calls start, and returns once the operator has been killed after a matching request.
func (w *world) killAfter(start func(), match ...harness.Match) {
	w.t.Helper()
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() { w.op.Kill(); close(killed) })
	defer w.kube.After(func(harness.Request) { kill() }, match...)()
	start()
	select {
	case <-killed:
	case <-time.After(harness.Timeout):
		w.t.Fatal("the request never came")
	}
}

// rotating returns a User whose previous user waits for nothing but rollouts.
func (w *world) rotating(workloads ...workload) *brokerv1alpha1.User {
	w.t.Helper()
	u := &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.ns, harness.Name("u")), Spec: brokerv1alpha1.UserSpec{
		Rotation: &brokerv1alpha1.Rotation{Overlap: &metav1.Duration{}}, Restart: refs(workloads...),
	}}
	w.Create(u)
	return u
}

func (w *world) rotate(u *brokerv1alpha1.User) {
	w.t.Helper()
	w.Update(u, func() { metav1.SetMetaDataAnnotation(&u.ObjectMeta, brokerv1alpha1.RotateAtAnnotation, "1") })
}

// waitsFor waits until status names what holds the previous user, and requires that user to
// exist exactly if something does.
func (w *world) waitsFor(u *brokerv1alpha1.User, what string) {
	w.t.Helper()
	w.Eventually(func() error {
		err := w.Get(u)
		if got := u.Status.Rotation; got.Last == nil || got.WaitingFor != what || (got.PreviousUsername == "") != (what == "") {
			return errors.Join(fmt.Errorf("status.rotation = %+v, want it waiting for %q", got, what), err)
		}
		return err
	})
	if _, err := w.Broker().GetUser(w.ns + "." + u.Name); (err == nil) != (what != "") {
		w.t.Fatalf("waiting for %q, and reading the previous user gives %v", what, err)
	}
}

// certificate returns a definition of a certificate from a PKI mount of its own.
func (w *world) certificate(workloads ...corev1alpha1.Workload) *secretsv1alpha1.SecretDefinition {
	w.t.Helper()
	name := harness.Name("pki")
	write := func(path string, data map[string]any) {
		_, err := w.Vault().Logical().WriteWithContext(w.Context(), path, data)
		w.Must(err)
	}
	write("sys/mounts/"+name, map[string]any{"type": "pki"})
	write(name+"/root/generate/internal", map[string]any{"common_name": "root", "key_type": "ec", "ttl": "24h"})
	write(name+"/roles/app", map[string]any{"allow_any_name": true, "key_type": "ec", "ttl": "1h"})
	d := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(w.ns, name)}
	d.Spec.Certificate, d.Spec.Restart = &secretsv1alpha1.Certificate{Path: name + "/issue/app", CommonName: "a.example.com"}, workloads
	w.Create(d)
	return d
}
