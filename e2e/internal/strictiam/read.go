package strictiam

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const defaultPageSize = 100

type wireGroup struct {
	Path       string
	GroupName  string
	ID         string `xml:"GroupId"`
	Arn        string
	CreateDate time.Time
}

type wireGroupDetail struct {
	wireGroup
	Inline   []wireInline   `xml:"GroupPolicyList>member"`
	Attached []wireAttached `xml:"AttachedManagedPolicies>member"`
}

// wirePage is the reply to any listing. Each fills in its own lists.
type wirePage struct {
	IsTruncated  bool
	Marker       string `xml:",omitempty"`
	Group        *wireGroup
	Users        []wirePrincipal   `xml:"Users>member"`
	Groups       []wireGroup       `xml:"Groups>member"`
	Attached     []wireAttached    `xml:"AttachedPolicies>member"`
	PolicyNames  []string          `xml:"PolicyNames>member"`
	Keys         []wireKey         `xml:"AccessKeyMetadata>member"`
	Profiles     []wireProfile     `xml:"InstanceProfiles>member"`
	UserDetails  []wirePrincipal   `xml:"UserDetailList>member"`
	RoleDetails  []wirePrincipal   `xml:"RoleDetailList>member"`
	GroupDetails []wireGroupDetail `xml:"GroupDetailList>member"`
	MFADevices   []wireHeld        `xml:"MFADevices>member"`
	Certificates []wireHeld        `xml:"Certificates>member"`
	SSHKeys      []wireHeld        `xml:"SSHPublicKeys>member"`
}

func (s *Server) wireGroup(g *group) wireGroup {
	return wireGroup{Path: g.path, GroupName: g.name, ID: g.id, Arn: s.groupARN(g), CreateDate: g.created}
}

// list returns one page of sorted keys, calling add for each. A marker holds the next key,
// so a write between two pages makes neither skip nor repeat an entry.
func (s *Server) list(params url.Values, keys []string, add func(page *wirePage, key string)) (*wirePage, *Fault) {
	if params.Has("Marker") {
		_, next, ok := strings.Cut(params.Get("Marker"), " ")
		if !ok {
			return nil, faultf(http.StatusBadRequest, "InvalidInput", "Invalid Marker.")
		}
		at, _ := slices.BinarySearch(keys, next)
		keys = keys[at:]
	}
	size, err := strconv.Atoi(params.Get("MaxItems"))
	if err != nil {
		size = defaultPageSize
	}
	if s.pagesSent++; s.shortPage > 0 {
		size = min(size, s.pagesSent%(s.shortPage+1))
	}
	page := &wirePage{}
	if len(keys) > size {
		page.IsTruncated, page.Marker = true, strconv.Itoa(s.pagesSent)+" "+keys[size]
		keys = keys[:size]
	}
	for _, key := range keys {
		add(page, key)
	}
	return page, nil
}

func (s *Server) readGroup(call Call) (any, *Fault) {
	name := call.Params.Get("GroupName")
	g := s.groups.visible(name)
	if g == nil {
		return nil, noSuch("group", name)
	}
	if call.Action != "GetGroup" {
		return s.readPolicies("Group", g.policySet, call)
	}
	page, fault := s.list(call.Params, g.members, func(page *wirePage, member string) {
		if u := s.users.get(member); u != nil {
			page.Users = append(page.Users, s.wireNames(u))
		}
	})
	if fault == nil {
		page.Group = new(s.wireGroup(g))
	}
	return page, fault
}

func (s *Server) readPolicy(arn string) (any, *Fault) {
	if !s.policies[arn] {
		return nil, faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s was not found.", arn)
	}
	return struct {
		Arn     string `xml:"Policy>Arn"`
		Version string `xml:"Policy>DefaultVersionId"`
	}{arn, versionID(len(s.documents(arn)) - 1)}, nil
}

// authorizationDetails lists groups, roles and users as one sequence, as far as the filter has them.
func (s *Server) authorizationDetails(params url.Values) (any, *Fault) {
	filter := members(params, "Filter", "")
	var keys []string
	add := func(kind, name string) {
		if filter == nil || slices.Contains(filter, kind) {
			keys = append(keys, kind+"/"+name)
		}
	}
	groups, users, roles, joined := s.groups.allVisible(), s.users.allVisible(), s.roles.allVisible(), map[string][]string{}
	for name, g := range groups {
		add("Group", name)
		for _, member := range g.members {
			joined[member] = append(joined[member], g.name)
		}
	}
	for name := range users {
		add("User", name)
	}
	for name := range roles {
		add("Role", name)
	}
	slices.Sort(keys)
	return s.list(params, keys, func(page *wirePage, key string) {
		switch kind, name, _ := strings.Cut(key, "/"); kind {
		case "User":
			detail := s.wirePrincipal(users[name])
			detail.Groups = joined[name]
			detail.Attached, detail.UserPolicies = users[name].wirePolicies()
			page.UserDetails = append(page.UserDetails, detail)
		case "Role":
			detail := s.wirePrincipal(roles[name])
			detail.MaxSessionDuration = 0
			detail.Attached, detail.RolePolicies = roles[name].wirePolicies()
			page.RoleDetails = append(page.RoleDetails, detail)
		default:
			detail := wireGroupDetail{wireGroup: s.wireGroup(groups[name])}
			detail.Attached, detail.Inline = groups[name].wirePolicies()
			page.GroupDetails = append(page.GroupDetails, detail)
		}
	})
}

// members returns a list parameter, or one field, such as ".Key", of each of its entries.
func members(params url.Values, list, field string) []string {
	var values []string
	for {
		value, ok := params[list+".member."+strconv.Itoa(len(values)+1)+field]
		if !ok {
			return values
		}
		values = append(values, value[0])
	}
}
