package broker

import "context"

// Lister is a Provider that can list the whole broker. Each call reads live, and returns
// everything or an error, never a part.
type Lister interface {
	// ListUsers returns every user with its access, by name. That includes Login.
	ListUsers(ctx context.Context) (map[string]User, error)
	// ListVHosts returns every virtual host with its limits and policies, by name.
	ListVHosts(ctx context.Context) (map[string]VHost, error)
	// Login names the user that the client logs in as.
	Login() string
}
