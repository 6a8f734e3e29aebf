package user

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
)

// A User that rotates takes turns between two broker users, <name> and <name>~alt. The generated
// Secret's username says which is in service, and these annotations say the rest. One write
// changes them all, so neither a kill nor a restore without status can tell another story.
const (
	passwordSinceAnnotation = "credkeel.io/password-since"
	rotatedAnnotation       = "credkeel.io/rotated-at"
	rotateRequestAnnotation = "credkeel.io/rotate-request"
	previousAnnotation      = "credkeel.io/previous-username"
	overlapEndsAnnotation   = "credkeel.io/overlap-ends"

	altSuffix      = "~alt"
	defaultOverlap = time.Hour
	// clockSkew is how far ahead another replica's clock may have been.
	clockSkew = time.Minute
)

func baseName(name string) string { return strings.TrimSuffix(name, altSuffix) }

// counterpart returns the other name of the two.
func counterpart(name string) string {
	if base, isAlt := strings.CutSuffix(name, altSuffix); isAlt {
		return base
	}
	return name + altSuffix
}

// rotation is where a User stands with its rotations.
type rotation struct {
	// since is when the password came into service. It is kept only while there is a schedule.
	since time.Time
	// last is when the Secret was last switched, and request the last rotate-at that was met.
	last    time.Time
	request string
	// previous is the user that was in service until then, if it is still to work. Any other
	// user of the counterpart's name is left over from a rotation that never switched.
	previous    string
	overlapEnds time.Time
}

// resolveRotation works out the record that the generated Secret should hold.
func resolveRotation(user *brokerv1alpha1.User, secrets secrets, c credentials, now time.Time) rotation {
	if c.imported {
		return rotation{}
	}
	r := recordedRotation(user, secrets)
	// A new password is all that a rotation would bring.
	if c.fresh {
		r.since, r.request = now, cmp.Or(user.Annotations[brokerv1alpha1.RotateAtAnnotation], r.request)
	}
	if interval(user) == 0 {
		r.since = time.Time{}
	} else if r.since.IsZero() || r.since.After(now.Add(clockSkew)) {
		r.since = secrets.passwordSource().CreationTimestamp.Time
		if r.last.After(r.since) && r.last.Before(now) {
			r.since = r.last
		}
	}

	switch {
	case c.retiring || r.previous != counterpart(c.username):
		r.previous, r.overlapEnds = "", time.Time{}
	case user.Spec.Rotation != nil && !r.last.IsZero():
		r.overlapEnds = r.last.Add(overlap(user))
	case r.overlapEnds.IsZero():
		r.overlapEnds = now.Add(overlap(user))
	}
	return r
}

// recordedRotation reads the Secret. If that is lost, status keeps the previous user working.
func recordedRotation(user *brokerv1alpha1.User, secrets secrets) rotation {
	source := secrets.passwordSource()
	if source == nil {
		s := user.Status.Rotation
		return rotation{last: timeOf(s.Last), request: s.Request, previous: s.PreviousUsername, overlapEnds: timeOf(s.OverlapEnds)}
	}
	read := func(key string) time.Time {
		at, _ := time.Parse(time.RFC3339Nano, source.Annotations[key])
		return at
	}
	return rotation{
		since: read(passwordSinceAnnotation), last: read(rotatedAnnotation), overlapEnds: read(overlapEndsAnnotation),
		request: source.Annotations[rotateRequestAnnotation], previous: source.Annotations[previousAnnotation],
	}
}

// notes returns the record as annotations. An empty one is to be absent.
func (r rotation) notes() map[string]string {
	stamp := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.UTC().Format(time.RFC3339Nano)
	}
	return map[string]string{
		passwordSinceAnnotation: stamp(r.since), rotatedAnnotation: stamp(r.last), overlapEndsAnnotation: stamp(r.overlapEnds),
		rotateRequestAnnotation: r.request, previousAnnotation: r.previous,
	}
}

// next returns when the schedule calls for a rotation, or zero for never.
func (r rotation) next(user *brokerv1alpha1.User) time.Time {
	if r.since.IsZero() {
		return time.Time{}
	}
	return r.since.Add(interval(user))
}

func (r rotation) due(user *brokerv1alpha1.User, now time.Time) bool {
	request, next := user.Annotations[brokerv1alpha1.RotateAtAnnotation], r.next(user)
	return request != "" && request != r.request || !next.IsZero() && !now.Before(next)
}

// switched returns the record of a rotation away from previous. The schedule starts anew,
// so rotations that were missed are not made up for.
func (r rotation) switched(user *brokerv1alpha1.User, previous string, now time.Time) rotation {
	if interval(user) > 0 {
		r.since = now
	}
	r.last, r.previous, r.overlapEnds = now, previous, now.Add(overlap(user))
	r.request = cmp.Or(user.Annotations[brokerv1alpha1.RotateAtAnnotation], r.request)
	return r
}

func (r rotation) report(user *brokerv1alpha1.User, waitingFor string) {
	status := &user.Status.Rotation
	status.Last, status.Next, status.Request = statusTime(r.last), statusTime(r.next(user)), r.request
	status.PreviousUsername, status.OverlapEnds, status.WaitingFor = r.previous, statusTime(r.overlapEnds), waitingFor
	if r.previous == "" {
		status.PendingDisconnect = ""
	}
}

// deadlines exports the next rotation. One that was asked for during an overlap is due when that
// ends. A password does not expire.
func deadlines(user *brokerv1alpha1.User) (due, expiry time.Time) {
	status := user.Status.Rotation
	if interval(user) > 0 {
		due = timeOf(status.Next)
	}
	if request := user.Annotations[brokerv1alpha1.RotateAtAnnotation]; request != "" && request != status.Request && status.OverlapEnds != nil {
		due = status.OverlapEnds.Time
	}
	return due, time.Time{}
}

func interval(user *brokerv1alpha1.User) time.Duration {
	if spec := user.Spec.Rotation; spec != nil && spec.Interval != nil {
		return spec.Interval.Duration
	}
	return 0
}

func overlap(user *brokerv1alpha1.User) time.Duration {
	if spec := user.Spec.Rotation; spec != nil && spec.Overlap != nil {
		return spec.Overlap.Duration
	}
	return min(cmp.Or(interval(user)/2, defaultOverlap), defaultOverlap)
}

func timeOf(at *metav1.Time) time.Time {
	if at == nil {
		return time.Time{}
	}
	return at.Time
}

// statusTime drops what status would not store, so that an unchanged time is no change.
func statusTime(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}
