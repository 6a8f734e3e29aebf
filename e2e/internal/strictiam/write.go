package strictiam

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
)

func noSuch(kind, name string) *Fault {
	return faultf(http.StatusNotFound, "NoSuchEntity", "The %s with name %s cannot be found.", kind, name)
}

func overQuota(quota string, limit int) *Fault {
	return faultf(http.StatusConflict, "LimitExceeded", "Cannot exceed quota for %s: %d", quota, limit)
}

func taken(name string) *Fault {
	return faultf(http.StatusConflict, "EntityAlreadyExists", "Group with name %s already exists.", name)
}

func (s *Server) createGroup(params url.Values) (any, *Fault) {
	name := params.Get("GroupName")
	if s.groups[fold(name)] != nil {
		return nil, taken(name)
	}
	if len(s.groups) >= s.groupQuota {
		return nil, overQuota("GroupsPerAccount", s.groupQuota)
	}
	g := newGroup(name, params.Get("Path"))
	s.store(name, g)
	return struct{ Group wireGroup }{s.wireGroup(g)}, nil
}

// changeGroup runs a write on a copy of the group, and keeps the copy if the write succeeds.
func (s *Server) changeGroup(call Call) *Fault {
	change := map[string]func(*group, url.Values) *Fault{
		"UpdateGroup":         s.updateGroup,
		"DeleteGroup":         requireEmpty,
		"AddUserToGroup":      s.addMember,
		"RemoveUserFromGroup": s.removeMember,
		"AttachGroupPolicy":   s.attachPolicy,
		"DetachGroupPolicy":   detachPolicy,
		"PutGroupPolicy":      putInline,
		"DeleteGroupPolicy":   deleteInline,
	}[call.Action]
	if change == nil {
		return faultf(http.StatusBadRequest, "InvalidAction", "Could not find operation %s", call.Action)
	}
	name := call.Params.Get("GroupName")
	current := s.groups[fold(name)]
	if current == nil {
		return noSuch("group", name)
	}
	next := *current
	if fault := change(&next, call.Params); fault != nil {
		return fault
	}
	if call.Action == "DeleteGroup" || fold(next.name) != fold(name) {
		s.store(name, nil)
	}
	if call.Action != "DeleteGroup" {
		s.store(next.name, &next)
	}
	return nil
}

func (s *Server) updateGroup(g *group, params url.Values) *Fault {
	g.name, g.path = cmp.Or(params.Get("NewGroupName"), g.name), cmp.Or(params.Get("NewPath"), g.path)
	if holder := s.groups[fold(g.name)]; holder != nil && holder.id != g.id {
		return taken(g.name)
	}
	return nil
}

func requireEmpty(g *group, _ url.Values) *Fault {
	if len(g.members)+len(g.policies)+len(g.inline) > 0 {
		return faultf(http.StatusConflict, "DeleteConflict", "Cannot delete entity, must remove users and policies first.")
	}
	return nil
}

func (s *Server) addMember(g *group, params url.Values) *Fault {
	name := params.Get("UserName")
	if s.users[fold(name)] == nil {
		return noSuch("user", name)
	}
	if !has(g.members, fold(name)) && s.groupCount(fold(name)) >= groupsPerUser {
		return overQuota("GroupsPerUser", groupsPerUser)
	}
	g.members = with(g.members, fold(name))
	return nil
}

// removeMember succeeds for a user that is no member.
func (s *Server) removeMember(g *group, params url.Values) *Fault {
	name := params.Get("UserName")
	if s.users[fold(name)] == nil {
		return noSuch("user", name)
	}
	g.members = without(g.members, fold(name))
	return nil
}

func (s *Server) attachPolicy(g *group, params url.Values) *Fault {
	arn := params.Get("PolicyArn")
	if !s.policies[arn] {
		return faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s does not exist or is not attachable.", arn)
	}
	if g.policies = with(g.policies, arn); len(g.policies) > policiesPerGroup {
		return overQuota("PoliciesPerGroup", policiesPerGroup)
	}
	return nil
}

func detachPolicy(g *group, params url.Values) *Fault {
	arn := params.Get("PolicyArn")
	if !has(g.policies, arn) {
		return faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s was not found.", arn)
	}
	g.policies = without(g.policies, arn)
	return nil
}

func putInline(g *group, params url.Values) *Fault {
	put := inlinePolicy{name: params.Get("PolicyName"), document: params.Get("PolicyDocument")}
	if !validDocument(put.document) {
		return faultf(http.StatusBadRequest, "MalformedPolicyDocument", "Syntax errors in policy.")
	}
	inline := map[string]inlinePolicy{}
	maps.Copy(inline, g.inline)
	if existing, ok := inline[fold(put.name)]; ok {
		put.name = existing.name
	}
	inline[fold(put.name)] = put
	size := 0
	for _, policy := range inline {
		size += documentSize(policy.document)
	}
	if size > inlineCharacters {
		return overQuota("GroupPolicySize", inlineCharacters)
	}
	g.inline = inline
	return nil
}

func deleteInline(g *group, params url.Values) *Fault {
	name := params.Get("PolicyName")
	if _, ok := g.inline[fold(name)]; !ok {
		return noSuch("group policy", name)
	}
	g.inline = maps.Clone(g.inline)
	delete(g.inline, fold(name))
	return nil
}
