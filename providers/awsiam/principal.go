package awsiam

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

var _ iam.Principals = (*client)(nil)

// principal is the calls for one user or role, which IAM names apart. Their errors are the SDK's own.
type principal interface {
	// get reads all that comes in one call, which is neither policies nor keys.
	get(ctx context.Context, r *reading) (iam.PrincipalState, error)
	attached(ctx context.Context, r *reading) (arns []string, err error)
	inline(ctx context.Context, r *reading) (names []string, err error)
	document(ctx context.Context, policy string) (*string, error)
	attachments(ctx context.Context, r *reading, state *iam.PrincipalState) error
	// create returns the names of what it made.
	create(ctx context.Context, r *reading, change iam.CreatePrincipal) (iam.PrincipalState, error)
	// send makes the one call that any other change takes.
	send(ctx context.Context, change iam.PrincipalChange) error
}

// reach returns the calls for a principal, and the snapshot that holds it.
func (c *client) reach(ctx context.Context, of iam.Principal) (principal, *view[iam.PrincipalState], error) {
	account, err := c.account(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case of.Kind == iam.User:
		return user{c.users, c.api.GetUser, &of.Name}, account.principals[of.Kind], nil
	case of.Kind == iam.Role:
		return role{c.roles, &of.Name}, account.principals[of.Kind], nil
	}
	return nil, nil, providers.Errorf(providers.ErrInvalid, "IAM has no principals of kind %q", of.Kind)
}

var errPrincipalChanged = providers.Errorf(providers.ErrUnavailable, "the user or role changed while it was being read")

// ObservePrincipal implements iam.Principals.
func (c *client) ObservePrincipal(ctx context.Context, ref iam.PrincipalRef) (iam.PrincipalState, error) {
	p, snapshot, err := c.reach(ctx, ref.Principal)
	if err != nil {
		return iam.PrincipalState{}, err
	}
	if ref.MaxAge > 0 && !ref.Attachments {
		state, asOf, err := snapshot.find(ctx, ref.Name, ref.MaxAge)
		if state.AsOf = asOf; err == nil && state.Exists() {
			err = c.complete(ctx, p, ref, &state)
		}
		if err != nil && !changed(err) {
			return iam.PrincipalState{}, awsauth.Classify(err)
		} else if err == nil && !asOf.IsZero() {
			return state, nil
		}
	}
	state, err := c.livePrincipal(ctx, p, ref)
	if changed(err) {
		// Only the first call of a read may say that there is no such principal: a later one may miss a policy.
		if state, err = c.livePrincipal(ctx, p, ref); changed(err) {
			err = errPrincipalChanged
		}
	}
	if err != nil {
		return iam.PrincipalState{}, awsauth.Classify(err)
	}
	return state, nil
}

// changed reports that something went away, or was replaced, after an earlier call had seen it.
func changed(err error) bool {
	return awsauth.Code(err) == codeNoSuchEntity || errors.Is(err, errPrincipalChanged)
}

// complete adds what a snapshot lacks, in one call.
func (c *client) complete(ctx context.Context, p principal, ref iam.PrincipalRef, state *iam.PrincipalState) (err error) {
	var r reading
	if ref.Kind == iam.Role {
		live, err := p.get(ctx, &r)
		if state.MaxSessionDuration = live.MaxSessionDuration; err == nil && live.ID != state.ID {
			return errPrincipalChanged
		}
		return err
	}
	if ref.Keys {
		state.AccessKeys, err = c.readKeys(ctx, &r, state.Name)
	}
	return err
}

func (c *client) livePrincipal(ctx context.Context, p principal, ref iam.PrincipalRef) (iam.PrincipalState, error) {
	var r reading
	began := time.Now()
	state, err := p.get(ctx, &r)
	if awsauth.Code(err) == codeNoSuchEntity {
		return iam.PrincipalState{AsOf: began}, nil
	}
	if state.AsOf = began; err == nil && iam.Fold(state.Name) != iam.Fold(ref.Name) {
		err = awsauth.Malformed()
	}
	if err == nil {
		state.Policies, err = p.attached(ctx, &r)
		slices.Sort(state.Policies)
		state.Policies = slices.Compact(state.Policies)
	}
	if err == nil {
		state.InlinePolicies, err = inlinePolicies(ctx, &r, p)
	}
	if err == nil && ref.Keys && ref.Kind == iam.User {
		state.AccessKeys, err = c.readKeys(ctx, &r, state.Name)
	}
	if err == nil && ref.Attachments {
		err = p.attachments(ctx, &r, &state)
	}
	return state, err
}

func inlinePolicies(ctx context.Context, r *reading, p principal) (map[string]string, error) {
	names, err := p.inline(ctx, r)
	if err != nil {
		return nil, err
	}
	documents := map[string]string{}
	for _, name := range names {
		if r.charge(pageCost); r.err != nil {
			break
		}
		document, err := p.document(ctx, name)
		if err != nil {
			return nil, err
		}
		documents[name] = r.document(document)
	}
	return documents, r.err
}

// ApplyPrincipal implements iam.Principals.
func (c *client) ApplyPrincipal(ctx context.Context, of iam.Principal, change iam.PrincipalChange) error {
	p, snapshot, err := c.reach(ctx, of)
	if err != nil {
		return err
	}
	// Whatever the outcome: a write whose reply was lost has still happened.
	defer snapshot.wrote(of.Name)
	create, ok := change.(iam.CreatePrincipal)
	if !ok {
		return explainFor(of, change, p.send(ctx, change))
	}
	var r reading
	made, err := p.create(ctx, &r, create)
	if err != nil {
		return explainFor(of, change, err)
	}
	if r.require(made.Name == of.Name); r.err != nil {
		return r.err
	}
	if of.Kind == iam.User {
		c.listing.add(of.Name)
	}
	if create.Result != nil {
		*create.Result = iam.PrincipalState{Name: made.Name, Path: made.Path, ID: made.ID, ARN: made.ARN}
	}
	return nil
}

func noCall(kind iam.PrincipalKind, change iam.PrincipalChange) error {
	return providers.Errorf(providers.ErrInvalid, "IAM has no call for a change of type %T to a %s", change, kind)
}

// principal takes in what users and roles have in common.
func (r *reading) principal(name, path, id, arn *string, tags []types.Tag, boundary *types.AttachedPermissionsBoundary) iam.PrincipalState {
	state := iam.PrincipalState{
		Name: r.text(nameFormat, name), Path: r.text(pathFormat, path), ID: r.text(idFormat, id), ARN: r.text(arnFormat, arn),
		Tags: make(map[string]string, len(tags)),
	}
	for _, tag := range tags {
		key, value := aws.ToString(tag.Key), aws.ToString(tag.Value)
		r.charge(entryCost + len(key) + len(value))
		state.Tags[key] = value
	}
	if boundary != nil && aws.ToString(boundary.PermissionsBoundaryArn) != "" {
		state.Boundary = r.text(arnFormat, boundary.PermissionsBoundaryArn)
	}
	return state
}

func (r *reading) names(listed []string) []string {
	for i := range listed {
		r.text(nameFormat, &listed[i])
	}
	return listed
}

func tagList(tags map[string]string) []types.Tag {
	var listed []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		listed = append(listed, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return listed
}

// optional leaves an empty parameter out.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
