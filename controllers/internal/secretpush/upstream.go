package secretpush

import (
	"errors"
	"maps"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// upstream remembers what each push's last pass asked about other objects, as topics, and wakes
// the push when an object comes, goes or changes that could answer otherwise.
type upstream struct {
	wake func(client.ObjectKey)

	mu     sync.Mutex
	askers map[string]sets.Set[client.ObjectKey]
	topics map[client.ObjectKey][]string
}

func newUpstream(wake func(client.ObjectKey)) *upstream {
	return &upstream{wake: wake, askers: map[string]sets.Set[client.ObjectKey]{}, topics: map[client.ObjectKey][]string{}}
}

// secretTopic stands for the writers of a Secret, and with no namespace for the fanouts among them.
func secretTopic(namespace, name string) string { return namespace + "/" + name }

// pathTopic stands for the pushes to a path, or below it. It is the same for all spellings in any store.
func pathTopic(path string) string { return ":" + strings.ToLower(strings.ReplaceAll(path, "/", "")) }

func (u *upstream) watch(s *scope.Scope) error {
	pathOf := func(object client.Object) string { return pathTopic(object.(*secretsv1alpha1.SecretPush).Spec.Path) }
	return errors.Join(
		s.Index(&secretsv1alpha1.SecretPush{}, func(object client.Object) []string { return []string{pathOf(object)} }),
		s.Watch(&secretsv1alpha1.SecretPush{}, where, u.onEdit(func(object client.Object) (prefixes []string) {
			for path := pathOf(object); path != ""; path = path[:len(path)-1] {
				prefixes = append(prefixes, path)
			}
			return prefixes
		})),
		s.Watch(&secretsv1alpha1.SecretDefinition{}, scope.Tenants, u.onEdit(func(object client.Object) []string {
			return []string{secretTopic(object.GetNamespace(), secretOfDefinition(object.(*secretsv1alpha1.SecretDefinition)))}
		})),
		s.Watch(&secretsv1alpha1.SecretFanout{}, scope.Operator|scope.Optional, u.onEdit(func(object client.Object) []string {
			return []string{secretTopic("", secretOfFanout(object.(*secretsv1alpha1.SecretFanout)))}
		})),
	)
}

// onEdit wakes those who asked about an object's topics, as it was or as it is.
func (u *upstream) onEdit(topicsOf func(client.Object) []string) scope.Handler {
	return func(before, after client.Object) {
		if before != nil && after != nil && before.GetUID() == after.GetUID() && before.GetGeneration() == after.GetGeneration() {
			return
		}
		for _, object := range []client.Object{before, after} {
			if object != nil {
				for push := range u.askersOf(topicsOf(object)) {
					u.wake(push)
				}
			}
		}
	}
}

func (u *upstream) askersOf(topics []string) sets.Set[client.ObjectKey] {
	u.mu.Lock()
	defer u.mu.Unlock()
	askers := sets.New[client.ObjectKey]()
	for _, topic := range topics {
		maps.Copy(askers, u.askers[topic])
	}
	return askers
}

// add is called before the cache is asked, so that no change can fall between the two.
func (u *upstream) add(push client.ObjectKey, topics ...string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, topic := range topics {
		if u.askers[topic] == nil {
			u.askers[topic] = sets.New[client.ObjectKey]()
		}
		if !u.askers[topic].Has(push) {
			u.askers[topic].Insert(push)
			u.topics[push] = append(u.topics[push], topic)
		}
	}
}

func (u *upstream) forget(push client.ObjectKey) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, topic := range u.topics[push] {
		if u.askers[topic].Delete(push).Len() == 0 {
			delete(u.askers, topic)
		}
	}
	delete(u.topics, push)
}
