package scope

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Handler is told of a change to a cached object, which it must not modify. before is nil for
// a new object. after is nil for one that was deleted or whose namespace became unreadable.
type Handler func(before, after client.Object)

type watch struct {
	object   client.Object
	kind     schema.GroupVersionKind
	where    Where
	handler  Handler
	indexers toolscache.Indexers
}

func (w watch) optional() bool { return w.where&Optional != 0 }

func (h Handler) forInformer() toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { h(nil, objectOf(added)) },
		UpdateFunc: func(before, after any) { h(objectOf(before), objectOf(after)) },
		DeleteFunc: func(deleted any) {
			if tombstone, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
				deleted = tombstone.Obj
			}
			if deleted != nil {
				h(objectOf(deleted), nil)
			}
		},
	}
}

// outside returns a handler that ignores one namespace.
func (h Handler) outside(namespace string) Handler {
	return func(before, after client.Object) {
		if Either(before, after).GetNamespace() != namespace {
			h(before, after)
		}
	}
}

// Either returns the latest state that a Handler was given.
func Either(before, after client.Object) client.Object { return cmp.Or(after, before) }
