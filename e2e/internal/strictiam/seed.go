package strictiam

import (
	"maps"
	"slices"
)

// Group is a group as tests seed and inspect it.
type Group struct {
	Name, Path string
	// ID and ARN are the server's to choose.
	ID, ARN string
	// Members and Policies come back sorted, and nil if there are none.
	Members, Policies []string
	InlinePolicies    map[string]string
}

// AddUsers creates the users that do not exist yet.
func (s *Server) AddUsers(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addUsers(names)
}

func (s *Server) addUsers(names []string) {
	for _, name := range names {
		if s.users.get(name) == nil {
			s.users.store(name, newPrincipal("User", name, ""), 0)
		}
	}
	if len(s.users.now) > userQuota {
		s.t.Errorf("strictiam: %d users are more than IAM's quota of %d", len(s.users.now), userQuota)
	}
}

// DeleteUser takes a user out of its groups and deletes it.
func (s *Server) DeleteUser(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users.store(name, nil, 0)
	for key, g := range s.groups.now {
		next := *g
		next.members = without(g.members, fold(name))
		s.groups.now[key] = &next
	}
}

// AddPolicy creates a managed policy and returns its ARN. AWS's own AdministratorAccess,
// ReadOnlyAccess and job-function/ViewOnlyAccess are always there.
func (s *Server) AddPolicy(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	arn := s.arn("policy/" + name)
	s.policies[arn] = true
	return arn
}

// PutGroup makes a new group, with a new id, in place of any of that name. Here and in
// EditGroup, members are created as needed, no quota applies and nothing is logged.
func (s *Server) PutGroup(seed Group) Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.export(s.seed(*newGroup(seed.Name, seed.Path), seed))
}

// EditGroup changes a group's members and policies behind the operator's back. It reports
// whether there is such a group. The edit must not call the server.
func (s *Server) EditGroup(name string, edit func(*Group)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.groups.get(name)
	if g == nil {
		return false
	}
	edited := s.export(g)
	edit(&edited)
	s.seed(*g, edited)
	return true
}

func (s *Server) seed(g group, content Group) *group {
	s.addUsers(content.Members)
	g.members = nil
	for _, member := range content.Members {
		g.members = append(g.members, fold(member))
	}
	slices.Sort(g.members)
	g.members = slices.Compact(g.members)
	g.policySet = newPolicySet(content.Policies, content.InlinePolicies)
	s.groups.store(g.name, &g, 0)
	return &g
}

// DeleteGroup removes a group with all that it holds.
func (s *Server) DeleteGroup(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups.store(name, nil, 0)
}

// Group returns a group by its name in any letter case.
func (s *Server) Group(name string) (Group, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.groups.get(name)
	if g == nil {
		return Group{}, false
	}
	return s.export(g), true
}

// Groups returns every group, sorted by name.
func (s *Server) Groups() []Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	var groups []Group
	for _, name := range slices.Sorted(maps.Keys(s.groups.now)) {
		groups = append(groups, s.export(s.groups.get(name)))
	}
	return groups
}

func (s *Server) export(g *group) Group {
	out := Group{Name: g.name, Path: g.path, ID: g.id, ARN: s.groupARN(g)}
	for _, member := range g.members {
		out.Members = append(out.Members, s.users.get(member).name)
	}
	slices.Sort(out.Members)
	out.Policies, out.InlinePolicies = g.exportPolicies()
	return out
}

func (s *Server) groupARN(g *group) string { return s.arn("group" + g.path + g.name) }
