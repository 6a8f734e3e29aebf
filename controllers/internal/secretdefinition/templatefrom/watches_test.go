package templatefrom

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type counter struct{ wakes atomic.Int32 }

func (c *counter) Wake() { c.wakes.Add(1) }

// woken lets the watches run, and returns how often c was woken since it was last asked.
func (c *counter) woken() int32 {
	synctest.Wait()
	return c.wakes.Swap(0)
}

// server hands out watches, unless it refuses.
type server struct {
	refuses atomic.Bool
	opened  chan *watch.FakeWatcher
}

func newServer(t *testing.T) (*server, *watches) {
	s := &server{opened: make(chan *watch.FakeWatcher, 2*maxWatched)}
	w := newWatches(func(context.Context, client.ObjectKey) (watch.Interface, error) {
		if s.refuses.Load() {
			return nil, apierrors.NewForbidden(corev1.Resource("configmaps"), "", nil)
		}
		stream := watch.NewFake()
		s.opened <- stream
		return stream, nil
	})
	t.Cleanup(w.stop)
	return s, w
}

func TestAWatchIsSharedAndEndsWithItsLastUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, w := newServer(t)
		a, b := &counter{}, &counter{}
		w.use(a, "ns", []string{"x", "x"})
		stream := <-s.opened
		if a.woken() != 1 {
			t.Error("the opening of the watch did not wake its user")
		}
		w.use(a, "ns", []string{"x"})
		w.use(b, "ns", []string{"x"})
		stream.Modify(&corev1.ConfigMap{})
		if a.woken() != 1 || b.woken() != 1 || len(s.opened) > 0 {
			t.Error("one watch did not wake each user once")
		}
		w.use(a, "ns", nil)
		stream.Delete(&corev1.ConfigMap{})
		if a.woken() != 0 || b.woken() != 1 {
			t.Error("the event did not go to the remaining user alone")
		}
		w.use(b, "", nil)
		if synctest.Wait(); !stream.IsStopped() || len(w.watched)+len(w.uses) > 0 {
			t.Errorf("left over: %v, %v", w.watched, w.uses)
		}
	})
}

func TestAWatchIsOpenedAgainAndWaitsForItsRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, w := newServer(t)
		a := &counter{}
		w.use(a, "ns", []string{"x"})
		stream := <-s.opened
		a.woken()
		s.refuses.Store(true)
		stream.Stop()
		time.Sleep(time.Minute)
		if a.woken() != 1 || w.use(a, "ns", []string{"x"})["x"] != rightsAdvice {
			t.Error("the refusal was not told once")
		}
		s.refuses.Store(false)
		<-s.opened
		if a.woken() != 1 || len(w.use(a, "ns", []string{"x"})) > 0 {
			t.Error("the arrival of the right was not told")
		}
	})
}

func TestANamespaceHasALimitOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, w := newServer(t)
		first, late := &counter{}, &counter{}
		w.use(first, "full", []string{"first"})
		for i := range maxWatched - 1 {
			w.use(&counter{}, "full", []string{strconv.Itoa(i)})
		}
		if unwatched := w.use(late, "full", []string{"0", "late"}); len(unwatched) != 1 || unwatched["late"] == "" {
			t.Errorf("got %v, want only late unwatched", unwatched)
		}
		if unwatched := w.use(&counter{}, "other", []string{"late"}); len(unwatched) > 0 {
			t.Errorf("another namespace gets %v", unwatched)
		}
		w.use(first, "", nil)
		if unwatched := w.use(late, "full", []string{"0", "late"}); len(unwatched) > 0 {
			t.Errorf("with room again: %v", unwatched)
		}
	})
}
