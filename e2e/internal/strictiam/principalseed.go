package strictiam

import (
	"cmp"
	"slices"
	"time"
)

// Principal is a user or a role as tests seed and inspect it.
type Principal struct {
	Name, Path string
	// ID and ARN are the server's to choose.
	ID, ARN              string
	Boundary             string
	Tags, InlinePolicies map[string]string
	// Policies and Groups come back sorted, and nil if there are none. Groups and Keys cannot be seeded here.
	Policies, Groups []string
	Keys             []AccessKey

	// Each of these keeps a user from being deleted.
	LoginProfile, MFADevice, SigningCertificate, SSHPublicKey, ServiceCredential bool

	// TrustPolicy is as it was written. The API returns it reformatted.
	TrustPolicy        string
	MaxSessionDuration time.Duration
	InstanceProfiles   []string
}

// User returns a user by its name in any letter case.
func (s *Server) User(name string) (Principal, bool) { return s.principal(s.users, name) }

// Role returns a role by its name in any letter case.
func (s *Server) Role(name string) (Principal, bool) { return s.principal(s.roles, name) }

// PutUser makes a new user, with a new id and no keys, in place of any of that name. Here and in
// the other methods that seed, no quota applies, nothing is logged and reads follow at once.
func (s *Server) PutUser(seed Principal) Principal { return s.putPrincipal("User", seed) }

// PutRole is PutUser for a role. Without a trust policy, it trusts EC2.
func (s *Server) PutRole(seed Principal) Principal {
	seed.TrustPolicy = cmp.Or(seed.TrustPolicy,
		`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`)
	return s.putPrincipal("Role", seed)
}

// EditUser changes a user behind the operator's back, as EditGroup does a group.
func (s *Server) EditUser(name string, edit func(*Principal)) bool {
	return s.editPrincipal(s.users, name, edit)
}

// EditRole is EditUser for a role.
func (s *Server) EditRole(name string, edit func(*Principal)) bool {
	return s.editPrincipal(s.roles, name, edit)
}

// DeleteRole removes a role with all that it holds.
func (s *Server) DeleteRole(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles.store(name, nil, 0)
}

// PrincipalQuotas replaces the default quotas of 5,000 users and 1,000 roles.
func (s *Server) PrincipalQuotas(users, roles int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.userQuota, s.roleQuota = users, roles
}

func (s *Server) principal(all *table[principal], name string) (Principal, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := all.get(name)
	if p == nil {
		return Principal{}, false
	}
	return s.exportPrincipal(p), true
}

func (s *Server) putPrincipal(kind string, seed Principal) Principal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exportPrincipal(s.seedPrincipal(*newPrincipal(kind, seed.Name, seed.Path), seed))
}

func (s *Server) editPrincipal(all *table[principal], name string, edit func(*Principal)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := all.get(name)
	if p == nil {
		return false
	}
	edited := s.exportPrincipal(p)
	edit(&edited)
	s.seedPrincipal(*p, edited)
	return true
}

func (s *Server) seedPrincipal(p principal, content Principal) *principal {
	p.path, p.boundary, p.policySet = cmp.Or(content.Path, p.path), content.Boundary, newPolicySet(content.Policies, content.InlinePolicies)
	p.tags = map[string]tag{}
	for key, value := range content.Tags {
		p.tags[fold(key)] = tag{key, value}
	}
	p.held = logins{content.LoginProfile, content.MFADevice, content.SigningCertificate, content.SSHPublicKey, content.ServiceCredential}
	p.trust, p.maxSession = content.TrustPolicy, cmp.Or(content.MaxSessionDuration, p.maxSession)
	p.profiles = slices.Sorted(slices.Values(content.InstanceProfiles))
	s.principals(p.kind).store(p.name, &p, 0)
	return &p
}

func (s *Server) exportPrincipal(p *principal) Principal {
	out := Principal{
		Name: p.name, Path: p.path, ID: p.id, ARN: s.principalARN(p), Boundary: p.boundary, Tags: map[string]string{},
		LoginProfile: p.held.profile, MFADevice: p.held.mfa, SigningCertificate: p.held.certificate,
		SSHPublicKey: p.held.sshKey, ServiceCredential: p.held.service,
		TrustPolicy: p.trust, MaxSessionDuration: p.maxSession, InstanceProfiles: slices.Clone(p.profiles),
	}
	out.Policies, out.InlinePolicies = p.exportPolicies()
	for _, t := range p.tags {
		out.Tags[t.Key] = t.Value
	}
	for _, k := range p.keys {
		out.Keys = append(out.Keys, k.AccessKey)
	}
	if p.kind == "User" {
		out.Groups = groupsOf(s.groups.now, p.name)
	}
	return out
}
