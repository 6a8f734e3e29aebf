// Package awsstore implements package store for an AWS account, which has two secret stores:
// a path that starts with store.ParameterPrefix is Parameter Store's, and any other is
// Secrets Manager's.
package awsstore

import (
	"context"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsstore/internal/secretsmanager"
	"github.com/credkeel/credkeel/providers/awsstore/internal/ssm"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/store"
)

// Open returns a client for both stores, under one login.
func Open(conn providers.Connection) (store.Provider, error) {
	session, err := awsauth.Open(conn)
	if err != nil {
		return nil, err
	}
	return store.Cached(&client{
		Session:    session,
		naming:     store.NamingOf(conn.Spec),
		secrets:    secretsmanager.New(session),
		parameters: ssm.New(session),
	}), nil
}

type client struct {
	*awsauth.Session
	naming              store.Naming
	secrets, parameters store.Provider
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	// Both services take ARNs and selectors in place of a name, so none may reach them.
	var err error
	if ref.Path, err = c.naming.Canonical(ref.Path); err != nil {
		return store.State{}, err
	}
	if strings.HasPrefix(ref.Path, store.ParameterPrefix) {
		return c.parameters.Observe(ctx, ref)
	}
	return c.secrets.Observe(ctx, ref)
}
