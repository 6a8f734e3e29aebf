package strictiam

import (
	"maps"
	"slices"
	"time"
)

// wirePrincipal is a user or a role in any reply. Each fills in its own part.
type wirePrincipal struct {
	UserName           string `xml:",omitempty"`
	UserID             string `xml:"UserId,omitempty"`
	RoleName           string `xml:",omitempty"`
	RoleID             string `xml:"RoleId,omitempty"`
	Path, Arn          string
	CreateDate         time.Time
	Boundary           *wireBoundary  `xml:"PermissionsBoundary"`
	Tags               []tag          `xml:"Tags>member"`
	Trust              string         `xml:"AssumeRolePolicyDocument,omitempty"`
	MaxSessionDuration int            `xml:",omitempty"`
	Groups             []string       `xml:"GroupList>member"`
	Attached           []wireAttached `xml:"AttachedManagedPolicies>member"`
	UserPolicies       []wireInline   `xml:"UserPolicyList>member"`
	RolePolicies       []wireInline   `xml:"RolePolicyList>member"`
}

type wireBoundary struct{ PermissionsBoundaryType, PermissionsBoundaryArn string }

type wireProfile struct{ InstanceProfileName string }

// wireHeld is an MFA device or another of a user's logins.
type wireHeld struct{ UserName string }

func (s *Server) wireNames(p *principal) wirePrincipal {
	wire := wirePrincipal{Path: p.path, Arn: s.principalARN(p), CreateDate: p.created}
	if p.kind == "Role" {
		wire.RoleName, wire.RoleID = p.name, p.id
	} else {
		wire.UserName, wire.UserID = p.name, p.id
	}
	return wire
}

func (s *Server) wirePrincipal(p *principal) wirePrincipal {
	wire := s.wireNames(p)
	wire.Tags = slices.Collect(maps.Values(p.tags))
	wire.Trust, wire.MaxSessionDuration = percentEncode(reformat(p.trust)), int(p.maxSession.Seconds())
	if p.boundary != "" {
		wire.Boundary = &wireBoundary{"Policy", p.boundary}
	}
	return wire
}

// only is the reply that holds one user or role.
func only(p *principal, wire wirePrincipal) any {
	if p.kind == "Role" {
		return struct{ Role wirePrincipal }{wire}
	}
	return struct{ User wirePrincipal }{wire}
}

func (s *Server) readPrincipal(p *principal, call Call) (any, *Fault) {
	held := func(has bool, list func(*wirePage) *[]wireHeld) (any, *Fault) {
		var keys []string
		if has {
			keys = []string{p.name}
		}
		return s.list(call.Params, keys, func(page *wirePage, name string) { *list(page) = []wireHeld{{name}} })
	}
	switch call.Action {
	case "Get" + p.kind:
		return only(p, s.wirePrincipal(p)), nil
	case "ListAccessKeys":
		return s.listKeys(p, call.Params)
	case "ListGroupsForUser":
		groups := s.groups.allVisible()
		return s.list(call.Params, groupsOf(groups, p.name), func(page *wirePage, name string) {
			page.Groups = append(page.Groups, s.wireGroup(groups[fold(name)]))
		})
	case "ListInstanceProfilesForRole":
		return s.list(call.Params, p.profiles, func(page *wirePage, name string) { page.Profiles = append(page.Profiles, wireProfile{name}) })
	case "GetLoginProfile":
		if !p.held.profile {
			return nil, noSuch("login profile", p.name)
		}
		return struct{ LoginProfile wireLoginProfile }{wireLoginProfile{p.name, p.created}}, nil
	case "ListMFADevices":
		return held(p.held.mfa, func(page *wirePage) *[]wireHeld { return &page.MFADevices })
	case "ListSigningCertificates":
		return held(p.held.certificate, func(page *wirePage) *[]wireHeld { return &page.Certificates })
	case "ListSSHPublicKeys":
		return held(p.held.sshKey, func(page *wirePage) *[]wireHeld { return &page.SSHKeys })
	}
	return s.readPolicies(p.kind, p.policySet, call)
}
