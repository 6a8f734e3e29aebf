package strictiam

import (
	"cmp"
	"net/http"
	"net/url"
)

func noSuch(kind, name string) *Fault {
	return faultf(http.StatusNotFound, "NoSuchEntity", "The %s with name %s cannot be found.", kind, name)
}

func noAction(call Call) *Fault {
	return faultf(http.StatusBadRequest, "InvalidAction", "Could not find operation %s", call.Action)
}

func stillHolds(what string) *Fault {
	return faultf(http.StatusConflict, "DeleteConflict", "Cannot delete entity, must remove %s first.", what)
}

func overQuota(quota string, limit int) *Fault {
	return faultf(http.StatusConflict, "LimitExceeded", "Cannot exceed quota for %s: %d", quota, limit)
}

func taken(kind, name string) *Fault {
	return faultf(http.StatusConflict, "EntityAlreadyExists", "%s with name %s already exists.", kind, name)
}

func (s *Server) createGroup(params url.Values) (any, *Fault) {
	name := params.Get("GroupName")
	if s.groups.get(name) != nil {
		return nil, taken("Group", name)
	}
	if len(s.groups.now) >= s.groupQuota {
		return nil, overQuota("GroupsPerAccount", s.groupQuota)
	}
	g := newGroup(name, params.Get("Path"))
	s.groups.store(name, g, s.lag)
	return struct{ Group wireGroup }{s.wireGroup(g)}, nil
}

// changeGroup runs a write on a copy of the group, and keeps the copy if the write succeeds.
func (s *Server) changeGroup(call Call) *Fault {
	change := map[string]func(*group, url.Values) *Fault{
		"UpdateGroup":         s.updateGroup,
		"DeleteGroup":         requireEmpty,
		"AddUserToGroup":      s.addMember,
		"RemoveUserFromGroup": s.removeMember,
	}[call.Action]
	if write := s.policyWrite("Group", call.Action); write != nil {
		change = func(g *group, params url.Values) *Fault { return write(&g.policySet, params) }
	}
	if change == nil {
		return noAction(call)
	}
	name := call.Params.Get("GroupName")
	current := s.groups.get(name)
	if current == nil {
		return noSuch("group", name)
	}
	next := *current
	if fault := change(&next, call.Params); fault != nil {
		return fault
	}
	if call.Action == "DeleteGroup" || fold(next.name) != fold(name) {
		s.groups.store(name, nil, s.lag)
	}
	if call.Action != "DeleteGroup" {
		s.groups.store(next.name, &next, s.lag)
	}
	return nil
}

func (s *Server) updateGroup(g *group, params url.Values) *Fault {
	g.name, g.path = cmp.Or(params.Get("NewGroupName"), g.name), cmp.Or(params.Get("NewPath"), g.path)
	if holder := s.groups.get(g.name); holder != nil && holder.id != g.id {
		return taken("Group", g.name)
	}
	return nil
}

func requireEmpty(g *group, _ url.Values) *Fault {
	if len(g.members)+len(g.policies)+len(g.inline) > 0 {
		return stillHolds("users and policies")
	}
	return nil
}

func (s *Server) addMember(g *group, params url.Values) *Fault {
	name := params.Get("UserName")
	if s.users.get(name) == nil {
		return noSuch("user", name)
	}
	if !has(g.members, fold(name)) && len(groupsOf(s.groups.now, name)) >= groupsPerUser {
		return overQuota("GroupsPerUser", groupsPerUser)
	}
	g.members = with(g.members, fold(name))
	return nil
}

// removeMember succeeds for a user that is no member.
func (s *Server) removeMember(g *group, params url.Values) *Fault {
	name := params.Get("UserName")
	if s.users.get(name) == nil {
		return noSuch("user", name)
	}
	g.members = without(g.members, fold(name))
	return nil
}
