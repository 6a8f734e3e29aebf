package awsiam

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/semaphore"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

const (
	// settleTime is how long after a write IAM may still answer without it.
	settleTime = 5 * time.Second
	// deniedPause keeps a missing permission from filling CloudTrail with refusals.
	deniedPause = 5 * time.Minute
)

// snapshot is the latest reading of all of an account's groups.
type snapshot struct {
	// turn is held by the one caller that may refresh.
	turn *semaphore.Weighted

	mu     sync.Mutex
	asOf   time.Time
	groups map[string]iam.State // by folded name; never changed once stored
	// settled is when a reading can be trusted to hold the last write to each group.
	settled map[string]time.Time
}

func newSnapshot() *snapshot {
	return &snapshot{turn: semaphore.NewWeighted(1), settled: map[string]time.Time{}}
}

// wrote keeps a group from being answered out of any reading that might lack a write.
func (s *snapshot) wrote(group string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled[iam.Fold(group)] = time.Now().Add(settleTime)
}

func (s *snapshot) settling(group string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled[iam.Fold(group)].After(time.Now())
}

func (s *snapshot) takenSince(oldest time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups != nil && !s.asOf.Before(oldest)
}

func (s *snapshot) store(asOf time.Time, groups map[string]iam.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asOf, s.groups = asOf, groups
	maps.DeleteFunc(s.settled, func(_ string, settled time.Time) bool { return settled.Before(asOf) })
}

// forgetSettled drops the writes that any later reading will hold, if there is no earlier one.
// Without it they would pile up in an account that never grants a snapshot.
func (s *snapshot) forgetSettled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); s.groups == nil {
		maps.DeleteFunc(s.settled, func(_ string, settled time.Time) bool { return settled.Before(now) })
	}
}

func (s *snapshot) lookup(ref iam.Ref) (state iam.State, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := iam.Fold(ref.Group)
	if _, written := s.settled[name]; written {
		return iam.State{}, false
	}
	state = s.groups[name]
	state.AsOf = s.asOf
	if !ref.Policies {
		state.Policies, state.InlinePolicies = nil, nil
	}
	return state, true
}

// fromSnapshot answers from the account's snapshot, refreshing it if it is too old for ref.
// If ok is false and there is no error, the group has to be read by itself.
func (c *client) fromSnapshot(ctx context.Context, ref iam.Ref) (state iam.State, ok bool, err error) {
	oldest := time.Now().Add(-ref.MaxAge)
	account, err := c.account(ctx)
	if err != nil {
		return iam.State{}, false, err
	}
	s := account.snapshot
	decided := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if time.Now().Before(c.liveUntil) || s.settling(ref.Group) {
			return true
		}
		if !c.entitled || !s.takenSince(oldest) {
			return false
		}
		state, ok = s.lookup(ref)
		return true
	}

	if decided() {
		return state, ok, nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return iam.State{}, false, providers.Unanswered(err)
	}
	defer s.turn.Release(1)
	if decided() { // by the caller whose turn came first
		return state, ok, nil
	}
	if err := c.refresh(ctx, s, ref.MaxAge); err != nil {
		return iam.State{}, false, err
	}
	decided()
	return state, ok, nil
}

// refresh takes a snapshot, or else switches the client to per-group reads for a while. It
// fails only where those would make matters worse.
func (c *client) refresh(ctx context.Context, s *snapshot, interval time.Duration) error {
	began := time.Now()
	groups, _, err := c.readAccount(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		s.store(began, groups)
		c.entitled = true
	case awsauth.AccessDenied(err):
		c.entitled, c.liveUntil = false, time.Now().Add(deniedPause)
		s.forgetSettled()
	case errors.Is(ctx.Err(), context.Canceled), awsauth.Throttled(err):
		return awsauth.Classify(err)
	default:
		c.liveUntil = time.Now().Add(min(interval, deniedPause))
	}
	return nil
}

// readAccount returns the groups and users by folded name, or the SDK's own error, for the caller
// to tell the causes apart.
func (c *client) readAccount(ctx context.Context) (map[string]iam.State, map[string]bool, error) {
	var r reading
	groups, users := map[string]iam.State{}, map[string]bool{}
	members := map[string]map[string]string{}
	err := r.pages(func(marker *string) (bool, *string, error) {
		page, err := c.api.GetAccountAuthorizationDetails(ctx, &sdk.GetAccountAuthorizationDetailsInput{
			Filter:   []types.EntityType{types.EntityTypeUser, types.EntityTypeGroup},
			Marker:   marker,
			MaxItems: aws.Int32(pageSize),
		})
		if err != nil {
			return false, nil, err
		}
		for _, user := range page.UserDetailList {
			name := r.text(nameFormat, user.UserName)
			users[iam.Fold(name)] = true
			for _, joined := range user.GroupList {
				group := iam.Fold(r.text(nameFormat, &joined))
				if members[group] == nil {
					members[group] = map[string]string{}
				}
				members[group][iam.Fold(name)] = name
			}
		}
		for _, detail := range page.GroupDetailList {
			state := r.groupDetail(detail)
			groups[iam.Fold(state.Name)] = state
		}
		return page.IsTruncated, page.Marker, nil
	})
	if err != nil {
		return nil, nil, err
	}
	for name, state := range groups {
		maps.Copy(state.Members, members[name])
	}
	return groups, users, nil
}

func (r *reading) groupDetail(detail types.GroupDetail) iam.State {
	state := iam.State{
		Group: r.group(&types.Group{
			GroupName: detail.GroupName, Path: detail.Path, GroupId: detail.GroupId, Arn: detail.Arn, CreateDate: detail.CreateDate,
		}),
		Members:        map[string]string{},
		Policies:       r.policyARNs(detail.AttachedManagedPolicies),
		InlinePolicies: map[string]string{},
	}
	slices.Sort(state.Policies)
	for _, policy := range detail.GroupPolicyList {
		state.InlinePolicies[r.text(nameFormat, policy.PolicyName)] = r.document(policy.PolicyDocument)
	}
	return state
}
