package credential

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These annotations hold a Rotation. One write changes them together with the credential, so
// they still agree after a kill, and after a restore that drops status.
const (
	sinceAnnotation       = "credkeel.io/password-since"
	lastAnnotation        = "credkeel.io/rotated-at"
	requestAnnotation     = "credkeel.io/rotate-request"
	previousAnnotation    = "credkeel.io/previous-username"
	overlapEndsAnnotation = "credkeel.io/overlap-ends"
)

const (
	defaultOverlap = time.Hour
	// clockSkew is how far ahead another replica's clock may have been.
	clockSkew = time.Minute
)

// Schedule is what an object says about rotation.
type Schedule struct {
	// Declared is set if the object has spec.rotation, even an empty one.
	Declared bool
	// Interval is zero for no scheduled rotations, and Overlap is nil for the default.
	Interval time.Duration
	Overlap  *metav1.Duration
	// Request is the value of the annotation rotate-at.
	Request string
}

// Rotation is the record of an object's rotations.
type Rotation struct {
	// Since is when the credential came into service. It is kept only while there is an interval.
	Since time.Time
	// Last is when the Secret was last switched, and Request the last rotate-at that was met.
	Last    time.Time
	Request string
	// Previous is the ID of the credential that was in service until then, for as long as it works.
	Previous    string
	OverlapEnds time.Time
}

// Decision is what is to be done about rotation at one moment.
type Decision struct {
	// Due is set if the interval has passed or there is a new request.
	Due bool
	// Retire ends the previous credential, and Rotate then replaces the one in service.
	Retire, Rotate bool
	// WakeAt is when the decision next changes by itself, or zero for never.
	WakeAt time.Time
}

// Decide is the one place where a rotation is decided, and where an overlap runs out. A kind may
// cut an overlap short, as for a revocation, and a rollout may prolong it.
func Decide(s Schedule, r Rotation, now time.Time) Decision {
	next := s.Next(r)
	requested := s.Request != "" && s.Request != r.Request
	d := Decision{Due: requested || !next.IsZero() && !now.Before(next)}
	if r.Previous != "" && now.Before(r.OverlapEnds) {
		// Both slots are in use, so even a rotation that is due has to wait.
		d.WakeAt = r.OverlapEnds
	} else {
		d.Retire, d.Rotate = r.Previous != "", d.Due
	}
	if next.After(now) && (d.WakeAt.IsZero() || next.Before(d.WakeAt)) {
		d.WakeAt = next
	}
	return d
}

// Next returns when the interval ends, or zero if there is none.
func (s Schedule) Next(r Rotation) time.Time {
	if r.Since.IsZero() {
		return time.Time{}
	}
	return r.Since.Add(s.Interval)
}

// Due is Next for a metric, from the times in status. A rotation that was asked for during an overlap is due when that ends.
func (s Schedule) Due(next, overlapEnds *metav1.Time, met string) time.Time {
	switch {
	case s.Request != "" && s.Request != met && overlapEnds != nil:
		return overlapEnds.Time
	case s.Interval > 0 && next != nil:
		return next.Time
	default:
		return time.Time{}
	}
}

// StatusTime drops what status would not store, so that an unchanged time is no change.
func StatusTime(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}

// Adjust returns the record as it should be under the schedule, which may have been edited since
// it was written. source is the Secret that the credential was read from, or nil for a new credential.
func (s Schedule) Adjust(r Rotation, source *corev1.Secret, now time.Time) Rotation {
	if source == nil { // A new credential is all that a rotation would bring.
		r.Since, r.Request = now, cmp.Or(s.Request, r.Request)
	}
	if s.Interval == 0 {
		r.Since = time.Time{}
	} else if r.Since.IsZero() || r.Since.After(now.Add(clockSkew)) {
		r.Since = source.CreationTimestamp.Time
		if r.Last.After(r.Since) && r.Last.Before(now) {
			r.Since = r.Last
		}
	}

	switch {
	case r.Previous == "":
		r.OverlapEnds = time.Time{}
	case s.Declared && !r.Last.IsZero():
		r.OverlapEnds = r.Last.Add(s.overlap())
	case r.OverlapEnds.IsZero():
		r.OverlapEnds = now.Add(s.overlap())
	}
	return r
}

func (s Schedule) overlap() time.Duration {
	if s.Overlap != nil {
		return s.Overlap.Duration
	}
	return min(cmp.Or(s.Interval/2, defaultOverlap), defaultOverlap)
}

// ReadRotation returns the record on a Secret. A time that cannot be read counts as absent.
func ReadRotation(found *corev1.Secret) Rotation {
	read := func(key string) time.Time {
		at, _ := time.Parse(time.RFC3339Nano, found.Annotations[key])
		return at
	}
	return Rotation{
		Since: read(sinceAnnotation), Last: read(lastAnnotation), OverlapEnds: read(overlapEndsAnnotation),
		Request: found.Annotations[requestAnnotation], Previous: found.Annotations[previousAnnotation],
	}
}

// WasRotated reports whether a rotation has ever switched the Secret.
func WasRotated(found *corev1.Secret) bool { return found.Annotations[lastAnnotation] != "" }

// annotations is the inverse of ReadRotation. One that is empty is to be absent.
func (r Rotation) annotations() map[string]string {
	stamp := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.UTC().Format(time.RFC3339Nano)
	}
	return map[string]string{
		sinceAnnotation: stamp(r.Since), lastAnnotation: stamp(r.Last), overlapEndsAnnotation: stamp(r.OverlapEnds),
		requestAnnotation: r.Request, previousAnnotation: r.Previous,
	}
}
