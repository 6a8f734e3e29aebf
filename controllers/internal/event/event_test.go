package event

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// server is silent towards the namespace "away" until it is back, and refuses the note "refused".
type server struct {
	client.Client
	mu    sync.Mutex
	back  bool
	delay time.Duration
	notes map[string][]string
}

func (*server) GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error) {
	return corev1.SchemeGroupVersion.WithKind("Secret"), nil
}

func (s *server) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	time.Sleep(s.delay) // The clock is synctest's.
	s.mu.Lock()
	defer s.mu.Unlock()
	event := object.(*eventsv1.Event)
	switch {
	case event.Namespace == "away" && !s.back:
		return errors.New("connection refused")
	case event.Note == "refused":
		return apierrors.NewBadRequest("no")
	}
	s.notes[event.Namespace] = append(s.notes[event.Namespace], event.Note)
	return nil
}

func (s *server) want(t *testing.T, notes map[string][]string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(notes, s.notes); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
}

func secretIn(namespace string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "s", UID: types.UID(namespace)}}
}

func TestEventsArriveInOrderAndOnceAndWaitOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		go func() { _ = r.Start(t.Context()) }()
		record := func(namespace, message string) {
			r.Record(secretIn(namespace), corev1.EventTypeNormal, "Applied", message)
		}

		var kept []string
		for i := range maxBacklog + 1 {
			record("away", fmt.Sprint(i))
			kept = append(kept, fmt.Sprint(i))
		}
		for _, message := range []string{"first", "refused", "first", "a\x1bb", strings.Repeat("x", 2000)} {
			record("shop", message)
		}
		shop := []string{"first", "a b", strings.Repeat("x", maxNoteBytes-3) + "..."}
		api.want(t, map[string][]string{"shop": shop})

		api.mu.Lock()
		api.back = true
		api.mu.Unlock()
		time.Sleep(retryInterval + time.Second)
		api.want(t, map[string][]string{"shop": shop, "away": kept[:maxBacklog]})

		time.Sleep(repeatInterval)
		record("shop", "first")
		api.want(t, map[string][]string{"shop": append(shop, "first"), "away": kept[:maxBacklog]})
	})
}

func TestABurstGivesWayToOtherWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{delay: time.Second, notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		var notes []string
		for i := range longBacklog + 10 {
			notes = append(notes, fmt.Sprint(i))
			r.Record(secretIn("shop"), corev1.EventTypeNormal, "Applied", notes[i])
		}
		time.Sleep(lull)
		go func() { _ = r.Start(t.Context()) }()

		time.Sleep(40 * time.Second)
		api.want(t, map[string][]string{"shop": notes[:10]})
		time.Sleep(longBacklog * time.Second)
		api.want(t, map[string][]string{"shop": notes})
	})
}

func TestAGrowingBurstWaitsForALullButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		var notes []string
		record := func() {
			notes = append(notes, fmt.Sprint(len(notes)))
			r.Record(secretIn("shop"), corev1.EventTypeNormal, "Applied", notes[len(notes)-1])
		}
		recordFor := func(d time.Duration) {
			for range d / (lull / 5) {
				time.Sleep(lull / 5)
				record()
			}
		}
		for range 10 * longBacklog {
			record()
		}
		go func() { _ = r.Start(t.Context()) }()

		recordFor(maxDelay - lull)
		api.want(t, map[string][]string{})
		recordFor(3 * lull)
		synctest.Wait()
		api.mu.Lock()
		written := len(api.notes["shop"])
		api.mu.Unlock()
		if written < 10*longBacklog {
			t.Errorf("%d events are written, and %d have waited for %s", written, 10*longBacklog, maxDelay)
		}
		time.Sleep(3 * lull)
		api.want(t, map[string][]string{"shop": notes})
	})
}

func TestLongBacklogsShareTheirQuarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{delay: time.Second, notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		var notes []string
		for i := range longBacklog + 10 {
			notes = append(notes, fmt.Sprint(i))
			r.Record(secretIn("a"), corev1.EventTypeNormal, "Applied", notes[i])
			r.Record(secretIn("b"), corev1.EventTypeNormal, "Applied", notes[i])
		}
		time.Sleep(lull)
		go func() { _ = r.Start(t.Context()) }()

		time.Sleep(38 * time.Second)
		r.Record(secretIn("quiet"), corev1.EventTypeNormal, "Applied", "at once")
		time.Sleep(time.Second)
		api.want(t, map[string][]string{"a": notes[:5], "b": notes[:5], "quiet": {"at once"}})
		time.Sleep(2 * longBacklog * time.Second)
		api.want(t, map[string][]string{"a": notes, "b": notes, "quiet": {"at once"}})
	})
}

func TestABurstWaitsEvenIfItsWritesKeepUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		go func() { _ = r.Start(t.Context()) }()
		var notes []string
		record := func(n int) {
			for range n {
				time.Sleep(lull / 5)
				notes = append(notes, fmt.Sprint(len(notes)))
				r.Record(secretIn("shop"), corev1.EventTypeNormal, "Applied", notes[len(notes)-1])
			}
		}

		record(2 * burst)
		api.want(t, map[string][]string{"shop": notes[:burst]})
		time.Sleep(2 * lull)
		api.want(t, map[string][]string{"shop": notes})
		record(burst)
		api.want(t, map[string][]string{"shop": notes})

		time.Sleep(2 * lull)
		synctest.Wait()
		if len(r.backlogs) > 0 {
			t.Errorf("%d quiet namespaces are remembered", len(r.backlogs))
		}
	})
}

func TestTheRestAfterASlowWriteIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = 20 * time.Second
		api := &server{delay: slow, notes: map[string][]string{}}
		r := NewRecorder(api, logr.Discard())
		for i := range longBacklog + 1 {
			r.Record(secretIn("shop"), corev1.EventTypeNormal, "Applied", fmt.Sprint(i))
		}
		time.Sleep(lull)
		go func() { _ = r.Start(t.Context()) }()

		time.Sleep(slow + maxDelay + slow + time.Second)
		api.want(t, map[string][]string{"shop": {"0", "1"}})
		time.Sleep(longBacklog * slow)
	})
}
