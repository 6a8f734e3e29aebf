package bench

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// load is a number of objects of one kind, which exist before the operator starts.
type load struct {
	list client.ObjectList
	n    int
}

var fields = map[string]any{"a": "one", "b": "two", "c": "three", "d": "four", "e": "five"}

func definition(namespace string, i int) *secretsv1alpha1.SecretDefinition {
	d := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, fmt.Sprint("definition-", i))}
	d.Spec.KeysMap = map[string]secretsv1alpha1.KeySource{}
	for key := range fields {
		d.Spec.KeysMap[key] = secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: fmt.Sprint("secret/data/", namespace, "/", i)}, Key: key}
	}
	return d
}

func user(namespace string, i int) *brokerv1alpha1.User {
	return &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, fmt.Sprint("user-", i))}
}

// definitions each take five keys from a path of their own.
func (r *rig) definitions(n int) load {
	vault := r.Vault().Logical()
	r.each(n, func(i int) error {
		d := definition(r.namespace, i)
		if _, err := vault.Write(d.Spec.KeysMap["a"].Path, map[string]any{"data": fields}); err != nil {
			return err
		}
		return r.Client.Create(r.Context(), d)
	})
	return load{&secretsv1alpha1.SecretDefinitionList{}, n}
}

// users have generated credentials.
func (r *rig) users(n int) load {
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), user(r.namespace, i)) })
	return load{&brokerv1alpha1.UserList{}, n}
}

// groups each have one inline policy.
func (r *rig) groups(n int) load {
	const policy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}]}`
	r.each(n, func(i int) error {
		return r.Client.Create(r.Context(), &iamv1alpha1.Group{
			ObjectMeta: harness.Meta(r.namespace, fmt.Sprint("group-", i)),
			Spec:       iamv1alpha1.GroupSpec{InlinePolicies: map[string]iamv1alpha1.PolicyDocument{"list": policy}},
		})
	})
	return load{&iamv1alpha1.GroupList{}, n}
}

// watchReady starts watching a load, and returns a function that waits until all of it is Ready.
func (r *rig) watchReady(l load) (wait func()) {
	watcher, err := client.NewWithWatch(r.Stack.Kubernetes.Config(), client.Options{Scheme: r.Client.Scheme()})
	r.Must(err)
	r.Must(watcher.List(r.Context(), l.list, client.InNamespace(r.namespace), client.Limit(1)))
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	from := &client.ListOptions{Namespace: r.namespace, Raw: &metav1.ListOptions{ResourceVersion: l.list.GetResourceVersion()}}
	changes, err := watcher.Watch(ctx, l.list, from)
	r.Must(err)

	ready, done := map[string]bool{}, make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for change := range changes.ResultChan() {
			object, ok := change.Object.(corev1alpha1.Object)
			if ok && meta.IsStatusConditionTrue(object.SyncStatus().Conditions, corev1alpha1.ConditionReady) {
				if ready[object.GetName()] = true; len(ready) == l.n {
					return
				}
			}
		}
	}()
	return func() {
		if <-done; len(ready) < l.n {
			r.b.Fatalf("only %d of %d objects became Ready", len(ready), l.n)
		}
	}
}
