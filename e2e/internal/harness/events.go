package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AllEvents lists the events about obj once all that op has recorded so far have arrived. Events
// trail status, so use it in place of Events to show that there is no event of some sort. It
// fails the test if obj has no event at all.
func (h *Harness) AllEvents(op *Operator, obj client.Object) []corev1.Event {
	h.t.Helper()
	var about []corev1.Event
	h.Eventually(func() error {
		about = slices.DeleteFunc(h.NamespaceEvents(op, obj.GetNamespace()), func(event corev1.Event) bool { return event.InvolvedObject.UID != obj.GetUID() })
		if len(about) == 0 {
			return fmt.Errorf("%s has no event to look at", describe(obj))
		}
		return nil
	})
	return about
}

// NamespaceEvents lists a namespace's events once all that op has recorded so far have arrived.
// There may be none.
func (h *Harness) NamespaceEvents(op *Operator, namespace string) []corev1.Event {
	h.t.Helper()
	// Events give way to other requests, so listing a thousand of them again and again would hold them up.
	api, err := client.NewWithWatch(h.Stack.Kubernetes.Config(), client.Options{})
	h.Must(err)
	recorded := op.recorded(namespace)
	var events corev1.EventList
	h.Must(api.List(h.Context(), &events, client.InNamespace(namespace)))
	if arrived(recorded, events.Items) == nil {
		return events.Items
	}
	since := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: events.ResourceVersion}}
	changes, err := api.Watch(h.Context(), &corev1.EventList{}, since)
	h.Must(err)
	defer changes.Stop()
	for err = arrived(recorded, events.Items); err != nil; err = arrived(recorded, events.Items) {
		select {
		case change, open := <-changes.ResultChan():
			event, ok := change.Object.(*corev1.Event)
			if !open || !ok {
				h.t.Fatalf("the watch on events ended with %v: %v", change.Object, err)
			}
			if change.Type == watch.Added {
				events.Items = append(events.Items, *event)
			}
		case <-time.After(Timeout):
			h.t.Fatalf("still after %s: %v", Timeout, err)
		}
	}
	return events.Items
}

// loggedEvent is the line that the operator logs for an event, before it queues it.
type loggedEvent struct {
	Reason    string `json:"msg"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Message   string `json:"message"`
}

// recorded lists the events that the running process has logged. An earlier one took its queue with it.
func (o *Operator) recorded(namespace string) []loggedEvent {
	var events []loggedEvent
	for line := range strings.Lines(o.Log()[o.earlierLog:]) {
		var event loggedEvent
		if strings.Contains(line, `"message":`) && json.Unmarshal([]byte(line), &event) == nil && event.Namespace == namespace {
			events = append(events, event)
		}
	}
	return events
}

func arrived(recorded []loggedEvent, events []corev1.Event) error {
	written := map[loggedEvent]bool{}
	for _, event := range events {
		about := event.InvolvedObject
		written[loggedEvent{event.Reason, about.Kind, about.Namespace, about.Name, event.Message}] = true
	}
	for _, event := range recorded {
		if !written[event] {
			return fmt.Errorf("the event %+v was logged and has not arrived", event)
		}
	}
	return nil
}
