package strictiam

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	tagKey   = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+@-]{1,128}$`)
	tagValue = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+@-]{0,256}$`)
)

// principal is a user or a role. Like a group, it is never changed once stored.
type principal struct {
	kind           string // User or Role
	name, path, id string
	created        time.Time
	boundary       string
	tags           map[string]tag // by folded key
	policySet

	keys []userKey
	held logins

	trust      string
	maxSession time.Duration
	profiles   []string // sorted
}

type tag struct{ Key, Value string }

func newPrincipal(kind, name, path string) *principal {
	p := &principal{kind: kind, name: name, path: cmp.Or(path, "/"), id: newID("AIDA"), created: thisSecond()}
	if kind == "Role" {
		p.id, p.maxSession = newID("AROA"), time.Hour
	}
	return p
}

func (s *Server) principalARN(p *principal) string { return s.arn(fold(p.kind) + p.path + p.name) }

func (s *Server) principals(kind string) *table[principal] {
	if kind == "Role" {
		return s.roles
	}
	return s.users
}

// onPrincipal runs a write on a copy of the user or role, and keeps the copy if the write succeeds.
func (s *Server) onPrincipal(kind string, call Call) (result any, fault *Fault) {
	all, name := s.principals(kind), call.Params.Get(kind+"Name")
	current := all.get(name)
	if !call.IsWrite() {
		current = all.visible(name)
	}
	switch {
	case name == "":
		return nil, noAction(call)
	case call.Action == "Create"+kind:
		return s.createPrincipal(kind, name, call.Params)
	case current == nil:
		return nil, noSuch(fold(kind), name)
	case !call.IsWrite():
		return s.readPrincipal(current, call)
	}
	next := new(*current)
	switch call.Action {
	case "Delete" + kind:
		next, fault = nil, s.requireBare(current)
	case "CreateAccessKey":
		result, fault = s.createKey(next)
	case "UpdateRole":
		result, fault = struct{}{}, setMaxSession(next, call.Params)
	default:
		fault = s.changePrincipal(next, call)
	}
	if fault == nil {
		all.store(name, next, s.lag)
	}
	return result, fault
}

func (s *Server) changePrincipal(p *principal, call Call) *Fault {
	if write := s.policyWrite(p.kind, call.Action); write != nil {
		return write(&p.policySet, call.Params)
	}
	switch call.Action {
	case "Tag" + p.kind:
		return setTags(p, call.Params)
	case "Untag" + p.kind:
		p.tags = maps.Clone(p.tags)
		for _, key := range members(call.Params, "TagKeys", "") {
			delete(p.tags, fold(key))
		}
		return nil
	case "Put" + p.kind + "PermissionsBoundary":
		return s.setBoundary(p, call.Params)
	case "UpdateAssumeRolePolicy":
		p.trust = call.Params.Get("PolicyDocument")
		return checkTrust(p.trust)
	case "UpdateAccessKey", "DeleteAccessKey":
		return changeKey(p, call)
	case "UpdateUser":
		if !call.Params.Has("NewUserName") {
			p.path = cmp.Or(call.Params.Get("NewPath"), p.path)
			return nil
		}
	}
	return noAction(call)
}

func (s *Server) createPrincipal(kind, name string, params url.Values) (any, *Fault) {
	all, quota := s.principals(kind), s.userQuota
	p := newPrincipal(kind, name, params.Get("Path"))
	fault := cmp.Or(setTags(p, params), s.setBoundary(p, params))
	if kind == "Role" {
		p.trust, quota = params.Get("AssumeRolePolicyDocument"), s.roleQuota
		fault = cmp.Or(fault, checkTrust(p.trust), setMaxSession(p, params))
	}
	switch {
	case fault != nil:
		return nil, fault
	case all.get(name) != nil:
		return nil, taken(kind, name)
	case len(all.now) >= quota:
		return nil, overQuota(kind+"sPerAccount", quota)
	}
	all.store(name, p, s.lag)
	return only(p, s.wireNames(p)), nil
}

func (s *Server) requireBare(p *principal) *Fault {
	switch {
	case len(p.policies)+len(p.inline) > 0:
		return stillHolds("policies")
	case len(p.keys) > 0:
		return stillHolds("access keys")
	case p.held != logins{}:
		return stillHolds("its login profile and other credentials")
	case len(p.profiles) > 0:
		return stillHolds("roles from instance profile")
	case p.kind == "User" && len(groupsOf(s.groups.now, p.name)) > 0:
		return stillHolds("users from group")
	}
	return nil
}

func (s *Server) setBoundary(p *principal, params url.Values) *Fault {
	if !params.Has("PermissionsBoundary") {
		return nil
	}
	p.boundary = params.Get("PermissionsBoundary")
	return s.attachable(p.boundary)
}

func setMaxSession(p *principal, params url.Values) *Fault {
	if !params.Has("MaxSessionDuration") {
		return nil
	}
	seconds, err := strconv.Atoi(params.Get("MaxSessionDuration"))
	if p.maxSession = time.Duration(seconds) * time.Second; err != nil || p.maxSession < time.Hour || p.maxSession > 12*time.Hour {
		return faultf(http.StatusBadRequest, "ValidationError", "Value at 'maxSessionDuration' failed to satisfy constraint")
	}
	return nil
}

func setTags(p *principal, params url.Values) *Fault {
	keys, values := members(params, "Tags", ".Key"), members(params, "Tags", ".Value")
	if len(keys) != len(values) || len(keys) > tagsPerPrincipal || params.Has("Tags") {
		return faultf(http.StatusBadRequest, "ValidationError", "Value at 'tags' failed to satisfy constraint")
	}
	tags := map[string]tag{}
	for i, key := range keys {
		switch _, repeated := tags[fold(key)]; {
		case !tagKey.MatchString(key), !tagValue.MatchString(values[i]):
			return faultf(http.StatusBadRequest, "ValidationError", "Value at 'tags.%d.member' failed to satisfy constraint", i+1)
		case strings.HasPrefix(fold(key), "aws:"):
			return faultf(http.StatusBadRequest, "InvalidInput", "Tag keys beginning with aws: are reserved for system use.")
		case repeated:
			return faultf(http.StatusBadRequest, "InvalidInput", "Duplicate tag keys found. Tag keys are case insensitive.")
		}
		tags[fold(key)] = tag{key, values[i]}
	}
	for key, kept := range p.tags {
		tags[key] = cmp.Or(tags[key], kept)
	}
	if p.tags = tags; len(tags) > tagsPerPrincipal {
		return overQuota("TagsPer"+p.kind, tagsPerPrincipal)
	}
	return nil
}

// logins are the ways to sign in as a user, other than its access keys.
type logins struct{ profile, mfa, certificate, sshKey, service bool }
