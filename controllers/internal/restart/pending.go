package restart

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// pendingAnnotation, on a Secret, holds <first>/<last>: when its content changed since the
	// workloads were last restarted.
	pendingAnnotation = "credkeel.io/restart-pending"
	// undated is its value from the write that changes the content until the next.
	undated = "true"
	// restartedAnnotation, on a pod template or a Rollout, holds when it was last restarted.
	restartedAnnotation = "credkeel.io/restarted-at"

	// gather is how long after a change others are waited for. At the default refresh interval,
	// the drift checks that share a read are spread over six seconds.
	gather = 8 * time.Second
	// skew allows for the clocks of another replica and of the API server.
	skew = time.Second
)

// pending is a restart that is owed. The zero value is none.
type pending struct {
	first, last time.Time
}

func (r *Restarter) noteKey() string { return pendingAnnotation + r.NoteSuffix }

// pendingOn reads the note on a Secret, which may be nil. A note that is undated, spoiled or
// in the future is not sound: a restart is owed, but there is no telling since when.
func (r *Restarter) pendingOn(secret *corev1.Secret, now time.Time) (p pending, sound bool) {
	if secret == nil || secret.Annotations[r.noteKey()] == "" {
		return pending{}, true
	}
	from, to, _ := strings.Cut(secret.Annotations[r.noteKey()], "/")
	first, errFirst := time.Parse(time.RFC3339Nano, from)
	last, errLast := time.Parse(time.RFC3339Nano, to)
	if errFirst != nil || errLast != nil || first.IsZero() || last.Before(first) || last.After(now) {
		return pending{now, now}, false
	}
	return pending{first, last}, true
}

func (p pending) owed() bool { return !p.first.IsZero() }

// add returns p with one more change. Changes that never pause cannot put the restart off,
// and one that comes after it fell due gathers its own company.
func (p pending) add(now time.Time) pending {
	if !p.owed() || now.After(p.first.Add(gather)) {
		return pending{now, now}
	}
	return pending{p.first, now}
}

func (p pending) due() time.Time {
	if covering := p.last.Add(skew); covering.After(p.first.Add(gather)) {
		return covering
	}
	return p.first.Add(gather)
}

// coveredBy reports whether pods that were started at this time have the last change.
func (p pending) coveredBy(started, now time.Time) bool {
	return !started.Before(p.last.Add(skew)) && !started.After(now)
}

func (p pending) String() string { return stamp(p.first) + "/" + stamp(p.last) }

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }
