// Package awsiam implements package iam for AWS Identity and Access Management.
package awsiam

import (
	"context"
	"sync"
	"weak"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// Accounts makes clients, and lets the trusted ones of each account share one rate limiter
// and its snapshots. The zero value is ready for use.
type Accounts struct {
	mu sync.Mutex
	// Weak, so that a snapshot goes with the last client of its account.
	shared map[awsauth.Account]weak.Pointer[account]
}

// account is the state that the clients of one account have in common.
type account struct {
	name         awsauth.Account
	pace         *pace
	groups       *snapshot[iam.State]
	users, roles *snapshot[iam.PrincipalState]
}

func newAccount(name awsauth.Account) *account {
	return &account{
		name: name, pace: newPace(),
		groups: newSnapshot[iam.State](), users: newSnapshot[iam.PrincipalState](), roles: newSnapshot[iam.PrincipalState](),
	}
}

// Open returns a client for the account that conn logs in to.
func (a *Accounts) Open(conn providers.Connection) (iam.Provider, error) {
	session, err := awsauth.Open(conn)
	if err != nil {
		return nil, err
	}
	// An untrusted Backend's server can claim to be any account, so it shares nothing.
	c := &client{session: session, join: newAccount}
	if conn.Trusted {
		c.join = a.share
	}
	api := sdk.NewFromConfig(session.Config(), sdk.WithAPIOptions(c.paced, requireEnvelope))
	c.api, c.users, c.roles = callsOf(api), userCallsOf(api), roleCallsOf(api)
	c.getPolicyVersion = api.GetPolicyVersion
	return c, nil
}

func (a *Accounts) share(name awsauth.Account) *account {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.shared[name].Value(); known != nil {
		return known
	}
	if a.shared == nil {
		a.shared = map[awsauth.Account]weak.Pointer[account]{}
	}
	made := newAccount(name)
	a.shared[name] = weak.Make(made)
	return made
}

type client struct {
	session *awsauth.Session
	api     calls
	users   userCalls
	roles   roleCalls
	join    func(awsauth.Account) *account
	listing listing
	// getPolicyVersion is for an audit alone, so the operator's role need not allow it.
	getPolicyVersion call[sdk.GetPolicyVersionInput, sdk.GetPolicyVersionOutput]

	mu     sync.Mutex
	joined *joined
}

// joined is an account as one client may see it.
type joined struct {
	*account
	groups     *view[iam.State]
	principals map[iam.PrincipalKind]*view[iam.PrincipalState]
}

func (c *client) Check(ctx context.Context) error { return c.session.Check(ctx) }

func (c *client) Close() error { return c.session.Close() }

func (c *client) Identity(ctx context.Context) (string, error) {
	name, err := c.session.Account(ctx)
	if err != nil {
		return "", err
	}
	return name.Partition + ":" + name.ID, nil
}

// account follows the login, since the operator's own identity can change under a client.
func (c *client) account(ctx context.Context) (*joined, error) {
	name, err := c.session.Account(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.joined == nil || c.joined.name != name {
		c.joined = c.viewsOf(c.join(name))
	}
	return c.joined, nil
}

func (c *client) viewsOf(a *account) *joined {
	of := func(kind iam.PrincipalKind, shared *snapshot[iam.PrincipalState]) *view[iam.PrincipalState] {
		return &view[iam.PrincipalState]{snapshot: shared, read: func(ctx context.Context) (map[string]iam.PrincipalState, error) {
			return c.readPrincipals(ctx, kind)
		}}
	}
	return &joined{
		account:    a,
		groups:     &view[iam.State]{snapshot: a.groups, read: c.readGroups},
		principals: map[iam.PrincipalKind]*view[iam.PrincipalState]{iam.User: of(iam.User, a.users), iam.Role: of(iam.Role, a.roles)},
	}
}
