package bench

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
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
	// namespace is "" for all.
	namespace string
	n         int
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
	return load{&secretsv1alpha1.SecretDefinitionList{}, r.namespace, n}
}

// users have generated credentials.
func (r *rig) users(n int) load {
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), user(r.namespace, i)) })
	return load{&brokerv1alpha1.UserList{}, r.namespace, n}
}

func group(namespace string, i int) *iamv1alpha1.Group {
	const policy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}]}`
	return &iamv1alpha1.Group{
		ObjectMeta: harness.Meta(namespace, fmt.Sprint("group-", i)),
		Spec:       iamv1alpha1.GroupSpec{InlinePolicies: map[string]iamv1alpha1.PolicyDocument{"list": policy}},
	}
}

// groups each have one inline policy.
func (r *rig) groups(n int) load {
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), group(r.namespace, i)) })
	return load{&iamv1alpha1.GroupList{}, r.namespace, n}
}

// mixed spreads n objects over some namespaces, in the proportions of the three loads together.
func (r *rig) mixed(namespaces []string, n int) (loads []load) {
	n /= len(namespaces)
	for _, namespace := range namespaces {
		in, ninth := *r, n/9
		in.namespace = namespace
		loads = append(loads, in.definitions(n-5*ninth), in.users(4*ninth), in.groups(ninth))
	}
	return loads
}

// watch follows a kind from now on. It goes on where the API server ends a watch.
func (r *rig) watch(ctx context.Context, list client.ObjectList, namespace string) <-chan watch.Event {
	api, err := client.NewWithWatch(r.Stack.Kubernetes.Config(), client.Options{Scheme: r.Client.Scheme()})
	r.Must(err)
	r.Must(api.List(ctx, list, client.InNamespace(namespace), client.Limit(1)))
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &from})
		},
	})
	r.Must(err)
	return watcher.ResultChan()
}

// watchReady starts watching some loads, and returns a function that waits until all of them are Ready.
func (r *rig) watchReady(loads ...load) (wait func()) {
	var watching errgroup.Group
	for _, l := range loads {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		changes := r.watch(ctx, l.list, l.namespace)
		watching.Go(func() error {
			defer cancel()
			ready := map[client.ObjectKey]bool{}
			for change := range changes {
				if object, ok := change.Object.(corev1alpha1.Object); ok && isReady(object) {
					if ready[client.ObjectKeyFromObject(object)] = true; len(ready) == l.n {
						return nil
					}
				}
			}
			return fmt.Errorf("only %d of %d objects became Ready", len(ready), l.n)
		})
	}
	return func() { r.Must(watching.Wait()) }
}

func isReady(object corev1alpha1.Object) bool {
	status := object.SyncStatus()
	return status.ObservedGeneration == object.GetGeneration() && meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionReady)
}
