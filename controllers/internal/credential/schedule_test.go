package credential

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// at returns a time by its distance from the tests' present.
func at(minutes int) time.Time {
	return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(minutes) * time.Minute)
}

var hourly = Schedule{Declared: true, Interval: time.Hour}

func TestDecide(t *testing.T) {
	asked := Schedule{Request: "2"}
	for name, tc := range map[string]struct {
		schedule Schedule
		rotation Rotation
		want     Decision
	}{
		"no schedule":                     {},
		"within the interval":             {hourly, Rotation{Since: at(-59)}, Decision{WakeAt: at(1)}},
		"at its end":                      {hourly, Rotation{Since: at(-60)}, Decision{Due: true, Rotate: true}},
		"a new request":                   {asked, Rotation{Request: "1"}, Decision{Due: true, Rotate: true}},
		"a request that was met":          {asked, Rotation{Request: "2"}, Decision{}},
		"a request that was removed":      {Schedule{}, Rotation{Request: "2"}, Decision{}},
		"the overlap ends first":          {hourly, Rotation{Since: at(0), Previous: "a", OverlapEnds: at(5)}, Decision{WakeAt: at(5)}},
		"a request waits for a free slot": {asked, Rotation{Previous: "a", OverlapEnds: at(5)}, Decision{Due: true, WakeAt: at(5)}},
		"the end of the overlap":          {hourly, Rotation{Since: at(-5), Previous: "a", OverlapEnds: at(0)}, Decision{Retire: true, WakeAt: at(55)}},
		"frees the slot in the same pass": {asked, Rotation{Previous: "a", OverlapEnds: at(0)}, Decision{Due: true, Retire: true, Rotate: true}},
	} {
		if diff := cmp.Diff(tc.want, Decide(tc.schedule, tc.rotation, at(0))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAdjust(t *testing.T) {
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(at(-500))}}
	overlapping := Rotation{Last: at(-10), Previous: "a", OverlapEnds: at(90)}
	for name, tc := range map[string]struct {
		schedule     Schedule
		source       *corev1.Secret
		stored, want Rotation
	}{
		"the first interval counts from the Secret": {hourly, source, Rotation{}, Rotation{Since: at(-500)}},
		"or from a rotation on request":             {hourly, source, Rotation{Last: at(-10)}, Rotation{Since: at(-10), Last: at(-10)}},
		"a time in the future holds nothing off":    {hourly, source, Rotation{Since: at(2)}, Rotation{Since: at(-500)}},
		"without an interval nothing is counted":    {Schedule{}, source, Rotation{Since: at(-5)}, Rotation{}},
		"a new credential meets a request": {
			Schedule{Interval: time.Hour, Request: "1"}, nil, Rotation{Since: at(-70)}, Rotation{Since: at(0), Request: "1"},
		},
		"an overlap follows the spec":    {hourly, source, overlapping, Rotation{Since: at(-10), Last: at(-10), Previous: "a", OverlapEnds: at(20)}},
		"and runs its course without it": {Schedule{}, source, overlapping, overlapping},
		"one with no end gets one":       {Schedule{}, source, Rotation{Previous: "a"}, Rotation{Previous: "a", OverlapEnds: at(60)}},
	} {
		if diff := cmp.Diff(tc.want, tc.schedule.Adjust(tc.stored, tc.source, at(0))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheStoredRecordIsStable(t *testing.T) {
	stored := map[string]string{
		"credkeel.io/password-since": "2030-01-01T12:01:00Z", "credkeel.io/rotated-at": "2030-01-01T12:02:00Z",
		"credkeel.io/overlap-ends": "2030-01-01T12:03:00Z", "credkeel.io/rotate-request": "1", "credkeel.io/previous-username": "a",
	}
	record := Rotation{Since: at(1), Last: at(2), OverlapEnds: at(3), Request: "1", Previous: "a"}
	read := ReadRotation(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: stored}})
	if diff := cmp.Diff([]any{record, stored}, []any{read, record.annotations()}); diff != "" {
		t.Error(diff)
	}
}
