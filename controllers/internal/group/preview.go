package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// previewClaim is what `credkeel plan` and `credkeel validate` call a group.
func previewClaim(group string) string { return describeGroup(iam.Fold(group)) }

// findAbsent looks up the desired users and managed policies that no observed group proves to
// exist. That takes rights which the operator can do without, so a failure is only a warning.
func findAbsent(ctx context.Context, finder iam.Finder, o *observation, coming func(thing string) bool) (absent []error, warnings []loop.Warning) {
	if len(o.named) == 0 {
		return nil, nil
	}
	users, policies := maps.Clone(o.want.users), maps.Clone(o.want.policies)
	maps.DeleteFunc(users, func(user, _ string) bool {
		return o.blocked.has(user) || coming != nil && coming(loop.Thing{What: loop.IAMUser, Name: user}.String())
	})
	for _, g := range slices.Concat(o.named, o.former) {
		for user := range g.state.Members {
			delete(users, user)
		}
		for _, arn := range g.state.Policies {
			delete(policies, iam.Fold(arn))
		}
	}

	check := func(what string, names map[string]string, addition func(name string) iam.Change) {
		for _, name := range iamname.Spellings(names) {
			switch err := finder.Find(ctx, addition(name)); {
			case errors.Is(err, providers.ErrNotFound):
				absent = append(absent, err)
			case err != nil:
				message := fmt.Sprintf("whether the %s exist could not be checked: %v", what, err)
				warnings = append(warnings, loop.Warning{Reason: failure.Reason(err), Message: message})
				return
			}
		}
	}
	group := o.named[0].name
	check("users", users, func(user string) iam.Change { return iam.AddMember{Group: group, User: user} })
	check("managed policies", policies, func(arn string) iam.Change { return iam.AttachPolicy{Group: group, ARN: arn} })
	return absent, warnings
}
