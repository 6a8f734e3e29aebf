// Package awsstore implements package store for an AWS account, which has two secret stores:
// a path that starts with store.ParameterPrefix is Parameter Store's, and any other is
// Secrets Manager's.
package awsstore

import (
	"context"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsstore/internal/ecr"
	"github.com/credkeel/credkeel/providers/awsstore/internal/secretsmanager"
	"github.com/credkeel/credkeel/providers/awsstore/internal/ssm"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

// Open returns a client for both stores and the image registry, under one login.
func Open(conn providers.Connection) (store.Provider, error) {
	session, err := awsauth.Open(conn)
	if err != nil {
		return nil, err
	}
	naming := store.NamingOf(conn.Spec)
	stores := store.Cached(writing.Guard(naming, &client{
		Session:    session,
		naming:     naming,
		secrets:    secretsmanager.New(session, naming),
		parameters: ssm.New(session, naming),
	}))
	return provider{Store: stores.(writing.Store), RegistryIssuer: ecr.New(session)}, nil
}

// provider shares reads between callers, and never a registry's login.
type provider struct {
	writing.Store
	store.RegistryIssuer
}

// client sends each call to the store that its path names.
type client struct {
	*awsauth.Session
	naming              store.Naming
	secrets, parameters writing.Store
}

func (c *client) storeOf(path string) writing.Store {
	if strings.HasPrefix(c.naming.Pattern(path), store.ParameterPrefix) {
		return c.parameters
	}
	return c.secrets
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	// Both services take ARNs and selectors in place of a name, so none may reach them.
	var err error
	if ref.Path, err = c.naming.Canonical(ref.Path); err != nil {
		return store.State{}, err
	}
	return c.storeOf(ref.Path).Observe(ctx, ref)
}

func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	return c.storeOf(query.Under).List(ctx, query)
}

func (c *client) Inspect(ctx context.Context, path string) (store.Stored, error) {
	return c.storeOf(path).Inspect(ctx, path)
}

func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	return c.storeOf(seen.Path).Put(ctx, seen, content, mark)
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) error {
	return c.storeOf(seen.Path).Mark(ctx, seen, mark)
}

func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	return c.storeOf(seen.Path).Delete(ctx, seen)
}

func (c *client) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	return c.storeOf(seen.Path).Recover(ctx, seen, content, mark)
}
