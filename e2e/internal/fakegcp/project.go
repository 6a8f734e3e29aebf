package fakegcp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The states of a version.
const (
	Enabled   = "ENABLED"
	Disabled  = "DISABLED"
	Destroyed = "DESTROYED"
)

// Secret is one secret with its versions, of which the first has the number 1.
type Secret struct {
	Labels, Annotations map[string]string
	Aliases             map[string]int
	Versions            []Version
	// KeyDisabled is set if its customer-managed encryption key cannot be used.
	KeyDisabled bool

	etag string
}

// Version is one value.
type Version struct{ Value, State string }

// place has an empty location for a global secret.
type place struct{ location, name string }

// Call is a request to Secret Manager with a live token. Its Permission lacks "secretmanager.".
type Call struct{ Principal, Permission, Secret string }

// binding is on a service account, or else gives a permission on the secrets whose names have a prefix.
type binding struct{ principal, account, permission, prefix string }

// The permissions that the manual lists for each use, with spaces between them.
const (
	Read   = "versions.access"
	Find   = "secrets.list"
	Push   = "secrets.get secrets.create secrets.update versions.access versions.add"
	Delete = "versions.list versions.disable"
	Prune  = "versions.list versions.destroy"
)

// Allow gives permissions. A prefix is a condition on the resource's name, which a request about the
// project, to create or list secrets, never meets.
func (s *Server) Allow(principal, prefix string, permissions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for permission := range strings.FieldsSeq(strings.Join(permissions, " ")) {
		s.bindings = append(s.bindings, binding{principal: principal, permission: permission, prefix: prefix})
	}
}

func (s *Server) allows(call Call) bool {
	return slices.ContainsFunc(s.bindings, func(b binding) bool {
		return b.principal == call.Principal && b.permission == call.Permission && strings.HasPrefix(call.Secret, b.prefix)
	})
}

// Calls returns those so far, allowed or not.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// ShortPages ends each page after at most so many items.
func (s *Server) ShortPages(items int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortPage = items
}

// Lag keeps the alias latest so many versions behind, as it may be just after a write.
func (s *Server) Lag(versions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lag = versions
}

// Edit changes a secret, which it creates if need be. The location of a global one is empty.
func (s *Server) Edit(location, name string, edit func(*Secret)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := place{location, name}
	if s.secrets[at] == nil {
		s.secrets[at] = &Secret{}
	}
	edit(s.secrets[at])
	s.touch(s.secrets[at])
}

func (s *Server) touch(secret *Secret) {
	s.etags++
	secret.etag = fmt.Sprintf(`"%x"`, s.etags)
}

// Put adds a version.
func (s *Server) Put(location, name, value string) {
	s.Edit(location, name, func(secret *Secret) { secret.Versions = append(secret.Versions, Version{value, Enabled}) })
}

// Get returns a copy of a secret, or the zero Secret.
func (s *Server) Get(location, name string) Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret := s.secrets[place{location, name}]
	if secret == nil {
		return Secret{}
	}
	return Secret{Labels: maps.Clone(secret.Labels), Annotations: maps.Clone(secret.Annotations), Aliases: maps.Clone(secret.Aliases), Versions: slices.Clone(secret.Versions)}
}
