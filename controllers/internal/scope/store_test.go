package scope

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAStoreAndItsIndexAgreeWithAPlainMap(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		s, want := newStore([]watch{{keysOf: client.Object.GetFinalizers}}), map[client.ObjectKey]cached{}
		for range rapid.IntRange(1, 30).Draw(t, "changes") {
			key, before := client.ObjectKey{Namespace: word.Draw(t, "namespace"), Name: word.Draw(t, "name")}, maps.Clone(want)
			if delete(want, key); rapid.Bool().Draw(t, "exists") {
				object := &corev1.ConfigMap{}
				object.Namespace, object.Name, object.Finalizers = key.Namespace, key.Name, rapid.SliceOfN(word, 0, 3).Draw(t, "keys")
				want[key] = object
			}
			if s.set(key, want[key]) != before[key] || s.get(key) != want[key] || s.empty() != (len(want) == 0) {
				t.Fatalf("the store is wrong about %s", key)
			}
		}
		asked := word.Draw(t, "asked")
		check := func(what string, got []cached, belongs func(client.Object) bool) {
			expected := slices.DeleteFunc(slices.Collect(maps.Values(want)), func(object cached) bool { return !belongs(objectOf(object)) })
			if len(got) != len(expected) || !sets.New(got...).HasAll(expected...) {
				t.Fatalf("%s gives %v, want %v", what, got, expected)
			}
		}
		check("all", s.all(), func(client.Object) bool { return true })
		check("in", s.in(asked), func(object client.Object) bool { return object.GetNamespace() == asked })
		check("under", s.under(asked), func(object client.Object) bool { return slices.Contains(object.GetFinalizers(), asked) })
	})
}
