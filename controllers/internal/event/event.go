// Package event writes Kubernetes events.
//
// client-go's recorder keeps a copy of each event for six minutes, sends all of them at once
// beside the writes that someone is waiting for, and drops the message of a second event with
// the same reason. Here a namespace's events go out one after the other, and only a hash is kept.
package event

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create,namespace=credkeel-system

const (
	controller = "credkeel"
	workers    = 4
	// An event that repeats, about an object that has not changed, is written once in this time.
	repeatInterval = 10 * time.Minute
	writeTimeout   = 30 * time.Second
	retryInterval  = 5 * time.Second

	// The API server's limits.
	maxNoteBytes     = 1024
	maxInstanceBytes = 128
)

// Recorder logs events at once, and writes them while it runs.
type Recorder struct {
	api      client.Client
	log      logr.Logger
	instance string
	queue    *queue.Queue // of namespaces

	mu       sync.Mutex
	backlogs map[string]*backlog
	// recent holds the hashes of the events since forgotAt.
	recent   map[uint64]struct{}
	seed     maphash.Seed
	forgotAt time.Time
}

type pending struct {
	kind                    schema.GroupVersionKind
	name                    string
	uid                     types.UID
	at                      time.Time
	eventType, reason, note string
}

// NewRecorder returns a recorder that writes nothing before Start.
func NewRecorder(api client.Client, log logr.Logger) *Recorder {
	host, _ := os.Hostname()
	return &Recorder{
		api: api, log: log,
		instance: text.Line(controller+"-"+host, maxInstanceBytes),
		queue:    queue.New(workers, func(key queue.Key) queue.Place { return queue.Place{Lane: key.Namespace} }),
		backlogs: map[string]*backlog{},
		seed:     maphash.MakeSeed(),
	}
}

// Record tells of something that happened to an object. It never waits.
func (r *Recorder) Record(object client.Object, eventType, reason, message string) {
	// Only a type that is not in the scheme has no kind, and such an object cannot have been read.
	kind, _ := r.api.GroupVersionKindFor(object)
	namespace, note := object.GetNamespace(), text.Line(message, maxNoteBytes)
	r.log.Info(reason, "kind", kind.Kind, "namespace", namespace, "name", object.GetName(), "message", note)

	r.mu.Lock()
	defer r.mu.Unlock()
	b := cmp.Or(r.backlogs[namespace], &backlog{})
	if len(b.events) == maxBacklog || r.repeats(object, reason, note) {
		return
	}
	r.backlogs[namespace] = b
	if b.add(&pending{kind, object.GetName(), object.GetUID(), time.Now(), eventType, reason, note}); len(b.events) == 1 {
		r.queue.Add(queue.Key{Namespace: namespace}, queue.Urgent)
	}
}

func (r *Recorder) repeats(object client.Object, reason, note string) bool {
	if time.Since(r.forgotAt) >= repeatInterval {
		r.recent, r.forgotAt = map[uint64]struct{}{}, time.Now()
	}
	hash := maphash.Comparable(r.seed, [...]string{string(object.GetUID()), object.GetResourceVersion(), reason, note})
	_, seen := r.recent[hash]
	r.recent[hash] = struct{}{}
	return seen
}

// Start writes events until ctx ends.
func (r *Recorder) Start(ctx context.Context) error {
	r.queue.Run(ctx, r.writeOldest)
	return nil
}

func (r *Recorder) writeOldest(ctx context.Context, key queue.Key) {
	oldest := r.next(key)
	if oldest == nil {
		return
	}
	started := time.Now()
	switch err := r.write(ctx, key.Namespace, oldest); {
	case err == nil, apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
	case unanswered(err):
		r.queue.AddAfter(key, retryInterval)
		return
	default:
		r.log.Error(err, "Writing an event failed", "kind", oldest.kind.Kind, "namespace", key.Namespace, "name", oldest.name)
	}
	r.wrote(key, time.Since(started))
}

// next returns a namespace's event that is due. Without one, it looks again later if there is anything to wait for.
func (r *Recorder) next(key queue.Key) *pending {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.backlogs[key.Namespace]
	if b == nil || len(b.events) == 0 && b.quiet() {
		delete(r.backlogs, key.Namespace)
		return nil
	}
	due := b.due()
	if due == nil {
		r.queue.AddAfter(key, lull)
	}
	return due
}

// wrote drops a namespace's oldest event, and times the next.
func (r *Recorder) wrote(key queue.Key, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.backlogs[key.Namespace]
	if b.long() {
		r.queue.AddAfter(key, min(took*time.Duration(4*r.longBacklogs()-1), maxDelay))
	} else {
		r.queue.Add(key, queue.Urgent)
	}
	b.events[0], b.events = nil, b.events[1:]
}

func (r *Recorder) longBacklogs() (count int) {
	for _, b := range r.backlogs {
		if b.long() {
			count++
		}
	}
	return count
}

func unanswered(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	return !refused || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err)
}

// write may be repeated: the event's name follows from its time.
func (r *Recorder) write(ctx context.Context, namespace string, p *pending) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return r.api.Create(ctx, &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: namespace, Name: util.GenerateEventName(p.name, p.at.UnixNano())},
		Regarding:           corev1.ObjectReference{APIVersion: p.kind.GroupVersion().String(), Kind: p.kind.Kind, Namespace: namespace, Name: p.name, UID: p.uid},
		EventTime:           metav1.NewMicroTime(p.at),
		ReportingController: controller,
		ReportingInstance:   r.instance,
		Action:              "Reconcile",
		Type:                p.eventType,
		Reason:              p.reason,
		Note:                p.note,
	})
}
