package dropin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// groupTakeOver is the ordinary task, which gives way to the adopting one once IAM shows that
// the group is the very one in ACK's status.
type groupTakeOver struct {
	ordinary, adopting loop.Task[iam.Provider]
	original           *ack.Group
	name               string
	// preview is set if whoever reads the messages may read the group too.
	preview bool
}

func (t *groupTakeOver) Authorize(grants grant.Set) error {
	return cmp.Or(t.adopting.Authorize(grants), t.ordinary.Authorize(grants))
}

func (t *groupTakeOver) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	if err := t.checkAccount(ctx, provider); err != nil {
		return nil, time.Time{}, err
	}
	switch state, err := provider.Observe(ctx, iam.Ref{Group: t.name}); {
	case err != nil:
		return nil, time.Time{}, err
	case !state.Exists() && t.original.DeletionTimestamp != nil:
		return groupGone{}, state.AsOf, nil
	case state.ID != t.original.Status.GroupID:
		return t.ordinary.Observe(ctx, provider, read)
	default:
		if err := t.checkMembers(state); err != nil {
			return nil, time.Time{}, err
		}
		return t.adopting.Observe(ctx, provider, read)
	}
}

// groupGone plans nothing: a group is not made again only to be deleted.
type groupGone struct{}

func (groupGone) Plan(time.Time) (loop.Plan, error) { return loop.Plan{}, nil }

// checkAccount keeps a group that ACK made in another account from being made again in this one.
func (t *groupTakeOver) checkAccount(ctx context.Context, provider iam.Provider) error {
	location := t.original.Status.ACKResourceMetadata
	identifier, ok := provider.(providers.Identifier)
	if !ok || location == nil || location.OwnerAccountID == "" {
		return nil
	}
	identity, err := identifier.Identity(ctx)
	if err != nil || strings.HasSuffix(identity, ":"+location.OwnerAccountID) {
		return err
	}
	return failure.New(corev1alpha1.ReasonConflict,
		"ACK made this group in account %.32q, and the operator's backend leads to another; serve this namespace from a release for that account", location.OwnerAccountID)
}

// checkMembers holds back a take-over that would change who is in the group. In status it names
// only declared users: the others may be more than the namespace's grant lets it know.
func (t *groupTakeOver) checkMembers(state iam.State) error {
	if t.original.Spec.Users == nil || t.original.DeletionTimestamp != nil {
		return nil
	}
	unlisted := maps.Clone(state.Members)
	var absent []string
	for _, name := range t.original.Spec.Users {
		if _, member := state.Members[iam.Fold(name)]; !member {
			absent = append(absent, name)
		}
		delete(unlisted, iam.Fold(name))
	}
	const advice = "make spec.users equal to the group's members, or drop it, until the Group is Ready"
	switch {
	case len(unlisted) > 0 && t.preview:
		return failure.New(corev1alpha1.ReasonConflict, "taking over group %q would remove %s; %s", state.Name, strings.Join(slices.Sorted(maps.Values(unlisted)), ", "), advice)
	case len(unlisted) > 0:
		return failure.New(corev1alpha1.ReasonConflict, "taking over group %q would remove %d of its members; %s", state.Name, len(unlisted), advice)
	case len(absent) > 0:
		slices.Sort(absent)
		return failure.New(corev1alpha1.ReasonConflict, "taking over group %q would add %s; %s", state.Name, text.Sample(absent, ", "), advice)
	default:
		return nil
	}
}
