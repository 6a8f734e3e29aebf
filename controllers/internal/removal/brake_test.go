package removal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

const period = time.Minute

// rig is a Backend that allows two removals in a period. The clock is synctest's.
type rig struct {
	*testing.T
	*Brake
	api     client.Client
	outage  error
	backend *corev1alpha1.Backend
	woken   []string
}

func (r *rig) restart() { r.Brake = New(r.api, "ops", func(client.ObjectKey) {}) }

func (r *rig) try(asker, removals string) ([]string, error) {
	return r.Ask(r.Context(), func() *corev1alpha1.Backend { return r.backend },
		Asker{Name: asker, Wake: func() { r.woken = append(r.woken, asker) }}, strings.Fields(removals))
}

func (r *rig) ask(asker, removals, wantHeld string) {
	r.Helper()
	if held, err := r.try(asker, removals); err != nil || strings.Join(held, " ") != wantHeld {
		r.Fatalf("%s asks for %q: %q is held (%v), want %q", asker, removals, held, err, wantHeld)
	}
}

func (r *rig) holds(want int) {
	r.Helper()
	if held, err := r.Review(r.Context(), r.backend, true); err != nil || held != want {
		r.Fatalf("%d removals are held (%v), want %d", held, err, want)
	}
}

func (r *rig) annotate(value string) {
	r.backend.Annotations = map[string]string{corev1alpha1.ReleaseAtAnnotation: value}
}

func (r *rig) engage() {
	r.Helper()
	r.ask("first", "1 2", "")
	r.ask("a", "a", "a")
}

func TestBrake(t *testing.T) {
	for why, test := range map[string]func(*rig){
		"a name counts once, however often and long it is tried": func(r *rig) {
			r.ask("a", "a a", "")
			r.ask("a", "a", "")
			r.ask("its stand-in", "a", "")
			r.ask("b", "b", "")
			r.ask("c", "c", "c")
			time.Sleep(2 * period)
			r.restart()
			r.ask("a", "a", "")
		},
		"a plan passes whole or not at all": func(r *rig) {
			r.ask("a", "1 2 3", "1 2 3")
			r.ask("a", "1", "1")
			r.ask("a", "4 5", "")
		},
		"a new period frees room": func(r *rig) {
			r.ask("a", "1 2", "")
			time.Sleep(period)
			r.ask("b", "3 4", "")
		},
		"but not while anything is held, also after a restart": func(r *rig) {
			r.engage()
			time.Sleep(period)
			r.restart()
			r.ask("b", "b", "b")
			r.ask("a", "a", "a")
			r.Withdraw("a")
			r.Forget("b")
			r.ask("c", "c", "")
		},
		"the count survives a restart": func(r *rig) {
			r.ask("a", "1 2", "")
			r.restart()
			r.ask("b", "b", "b")
		},
		"a release frees what is held, and nothing later": func(r *rig) {
			r.engage()
			r.annotate("1")
			r.ask("b", "b", "b")
			if !slices.Contains(r.woken, "a") {
				r.Error("what was released is not woken")
			}
			r.ask("a", "a more", "more")
			r.Forget("a")
			r.ask("a", "a", "a")
		},
		"a release while no operator runs": func(r *rig) {
			r.engage()
			r.ask("b", "b", "b")
			r.holds(2)
			r.annotate("1")
			r.restart()
			r.ask("c", "c", "c")
			r.ask("b", "b", "")
		},
		"an old value releases nothing": func(r *rig) {
			for _, value := range []string{"1", "2"} {
				r.annotate(value)
				r.holds(0)
			}
			r.engage()
			for _, value := range []string{"2", "", "1"} {
				r.restart()
				r.annotate(value)
				r.holds(1)
			}
		},
		"nothing passes that is not on record": func(r *rig) {
			r.outage = errors.New("down")
			for range 2 {
				if _, err := r.try("a", "a"); !errors.Is(err, r.outage) {
					r.Fatalf("got %v, want the outage", err)
				}
			}
			r.outage = nil
			r.ask("a", "a", "")
			r.restart()
			r.ask("b", "b c", "b c")
		},
		"a hold whose object went while no operator ran lapses": func(r *rig) {
			r.engage()
			r.ask("b", "b", "b")
			r.holds(2)
			r.restart()
			r.ask("b", "b", "b")
			time.Sleep(silence)
			if held, _ := r.Review(r.Context(), r.backend, false); held != 2 {
				r.Fatalf("%d are held during an outage, want 2", held)
			}
			time.Sleep(silence)
			r.holds(1)
		},
		"without the limit nothing is held or kept": func(r *rig) {
			r.engage()
			r.backend.Spec.RemovalLimit = nil
			r.holds(0)
			r.ask("a", "a", "")
			var kept corev1.ConfigMapList
			if err := r.api.List(r.Context(), &kept); err != nil || len(kept.Items) > 0 {
				r.Errorf("got %v and %d records, want none", err, len(kept.Items))
			}
		},
	} {
		t.Run(why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &rig{T: t, backend: &corev1alpha1.Backend{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "broker"}}}
				r.backend.Spec.RemovalLimit = &corev1alpha1.RemovalLimit{Count: 2, Per: metav1.Duration{Duration: period}}
				r.api = fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
					Create: func(ctx context.Context, api client.WithWatch, object client.Object, _ ...client.CreateOption) error {
						if r.outage != nil {
							return r.outage
						}
						return api.Create(ctx, object)
					},
				}).Build()
				r.restart()
				test(r)
			})
		})
	}
}

func TestNoPeriodHasMoreRemovalsThanTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := corev1alpha1.RemovalLimit{Count: rapid.Int32Range(0, 5).Draw(t, "count"), Per: metav1.Duration{Duration: period}}
		tally, now := newTally("ops/broker"), time.Unix(0, 0)
		var passed []time.Time
		for i := range 30 {
			now = now.Add(time.Duration(rapid.IntRange(0, 40).Draw(t, "seconds")) * time.Second)
			var removals []digest
			for j := range rapid.IntRange(1, 3).Draw(t, "removals") {
				removals = append(removals, digest(fmt.Sprint(i, "/", j)))
			}
			waiting, _ := tally.ask(limit, digest(fmt.Sprint(i%3)), removals, now)
			passed = append(passed, slices.Repeat([]time.Time{now}, len(removals)-len(waiting))...)
			if passed = slices.DeleteFunc(passed, func(at time.Time) bool { return now.Sub(at) >= period }); len(passed) > int(limit.Count) {
				t.Fatalf("%d removals passed in one period", len(passed))
			}
		}
	})
}

func TestTheLargestPruneFitsInARecord(t *testing.T) {
	tally := newTally("ops/broker")
	for i := range maxHeld {
		name := digestOf(fmt.Sprint(i))
		tally.Counted[name], tally.Held[name] = time.Now().UnixMilli(), []digest{name}
	}
	tally.release("1")
	more := make([]digest, maxHeld+1)
	for i := range more {
		more[i] = digestOf(fmt.Sprint("more", i))
	}
	waiting, _ := tally.ask(corev1alpha1.RemovalLimit{Per: metav1.Duration{Duration: time.Hour}}, "fanout", more, time.Now())
	if text, err := records.Encode(tally); err != nil || len(text) > records.MaxSize || len(waiting) != len(more) || tally.held() != maxHeld {
		t.Errorf("got %v, %d bytes, %d waiting and %d listed", err, len(text), len(waiting), tally.held())
	}
}
