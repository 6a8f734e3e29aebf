package group

import (
	"context"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// membershipSync puts a Membership's user into the groups in names, and takes it out of those
// it has left. A deleted Membership is one with no names.
type membershipSync struct {
	*task
	user    string
	deleted bool
	status  *iamv1alpha1.MembershipStatus
}

func (m *membershipSync) Authorize(grants grant.Set) error {
	return grants.AllowGroups(joinRequest(m.user, spellings(m.names)))
}

func (m *membershipSync) Observe(ctx context.Context, provider iam.Provider, maxAge time.Duration) (time.Time, error) {
	asOf, err := m.task.Observe(ctx, provider, maxAge)
	if err == nil && m.preview && len(m.wished) > 0 {
		w := wish{name: m.wished[0].name, users: byFold([]string{m.user})}
		m.lookUp(ctx, provider, wishedAdditions(w, m.blocked, slices.Concat(m.wished, m.former)))
	}
	return asOf, err
}

func (m *membershipSync) Diff() (loop.OldPlan, error) {
	var (
		edits                     []*edit
		missing, blocked, waiting []string
	)
	for _, s := range slices.Concat(m.former, m.wished) {
		w, keptOut := wish{self: m.self}, m.blocked.users()
		name, wished := m.names[iam.Fold(s.name)]
		if wished {
			w.users = byFold([]string{m.user})
		} else {
			keptOut = nil
		}
		d := diffMissing(s, w)
		if s.state.Exists() {
			d = diffContents(s, w, keptOut)
		} else if wished {
			missing = append(missing, name)
		}
		edits, blocked, waiting = append(edits, newEdit(s, w, d)), append(blocked, d.blocked...), append(waiting, d.waiting...)
	}

	var plan loop.OldPlan
	schedule(&plan, edits...)
	m.waiters.add(m.self, m.system, waiting...)
	switch {
	case len(blocked) > 0:
		plan.Unmet = blockedError(slices.Compact(blocked))
	case len(m.unread) > 0:
		plan.Unmet = sampleOf(m.unread)
	case len(missing) > 0:
		noGroup := failure.New(corev1alpha1.ReasonNotFound, "there is no group %s; create it, or drop it from spec.groups", quoted(missing))
		plan.Unmet = sampleOf(append([]error{noGroup}, m.absent...))
	case len(m.absent) > 0:
		plan.Unmet = sampleOf(m.absent)
	case m.deleted && len(waiting) > 0:
		plan.Unmet = failure.New(corev1alpha1.ReasonBackendUnavailable,
			"another object also claims %s and has yet to take over; wait for it, or set deletionPolicy to Retain", quoted(waiting[:1]))
	}
	return plan, nil
}

func (m *membershipSync) Report() {
	m.status.Groups = nil
	for _, s := range m.wished {
		_, member := s.state.Members[iam.Fold(m.user)]
		for _, change := range m.made {
			if _, user := entry(s.record.Added, change); change.Target() == s.name && iam.Fold(user) == iam.Fold(m.user) {
				_, member = change.(iam.AddMember)
			}
		}
		if member {
			m.status.Groups = append(m.status.Groups, s.name)
		}
	}
}
