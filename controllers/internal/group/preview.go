package group

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

func thing(group string) string { return fmt.Sprintf("IAM group %q", iam.Fold(group)) }

// Anticipate lets a group that a Group is about to create be joined.
func (m *membershipSync) Anticipate(coming func(thing string) bool) {
	for _, s := range m.wished {
		if !s.state.Exists() && coming(thing(s.name)) {
			s.state.Group = iam.Group{Name: s.name, ID: "coming"}
		}
	}
}

// additions are the changes that each name something which must exist beforehand.
type additions struct{ users, policies []iam.Change }

// wishedAdditions returns the wished users and managed policies that no observed group proves to exist.
func wishedAdditions(w wish, blocked blocklist, sites []*site) (a additions) {
	users, policies := maps.Clone(w.users), maps.Clone(w.policies)
	for _, s := range sites {
		for user := range s.state.Members {
			delete(users, user)
		}
		for _, arn := range s.state.Policies {
			delete(policies, iam.Fold(arn))
		}
	}
	for user := range blocked {
		delete(users, user)
	}
	for _, user := range spellings(users) {
		a.users = append(a.users, iam.AddMember{Group: w.name, User: user})
	}
	for _, arn := range spellings(policies) {
		a.policies = append(a.policies, iam.AttachPolicy{Group: w.name, ARN: arn})
	}
	return a
}

// lookUp finds the additions that IAM would refuse for want of their user or policy. That takes
// rights which the operator can do without, so a failure is only a warning, and ends that list.
func (t *task) lookUp(ctx context.Context, provider iam.Provider, a additions) {
	finder, ok := provider.(iam.Finder)
	if !ok {
		return
	}
	check := func(what string, changes []iam.Change) {
		for _, change := range changes {
			switch err := finder.Find(ctx, change); {
			case errors.Is(err, providers.ErrNotFound):
				t.absent = append(t.absent, err)
			case err != nil:
				t.warn(failure.Reason(err), fmt.Sprintf("whether the %s exist could not be checked: %v", what, err))
				return
			}
		}
	}
	t.absent = nil
	check("users", a.users)
	check("managed policies", a.policies)
}
