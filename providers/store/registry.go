package store

import (
	"context"
	"time"
)

// RegistryIssuer is a store whose account also has an image registry.
type RegistryIssuer interface {
	// IssueRegistryLogin makes a login. It leaves nothing behind, so it is safe to repeat.
	IssueRegistryLogin(ctx context.Context) (RegistryLogin, error)
}

// Registry says which login to an image registry is wanted, and in which form.
type Registry struct {
	// Type is the kind of registry, such as ECR.
	Type string
	// DockerConfig asks for the one field of an image pull Secret, in place of the login's parts.
	DockerConfig bool
}

// RegistryLogin is a short-lived login to an image registry.
type RegistryLogin struct {
	// Host is the registry as an image's name starts with it.
	Host               string
	Username, Password string
	Expires            time.Time
}
