package strictiam

import (
	"maps"
	"net/http"
	"net/url"
	"path"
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

type wireUser struct {
	UserName string
	ID       string `xml:"UserId"`
	Arn      string
	Groups   []string `xml:"GroupList>member"`
}

type wireAttached struct{ PolicyName, PolicyArn string }

type wireInline struct{ PolicyName, PolicyDocument string }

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
	Users        []wireUser        `xml:"Users>member"`
	Attached     []wireAttached    `xml:"AttachedPolicies>member"`
	PolicyNames  []string          `xml:"PolicyNames>member"`
	UserDetails  []wireUser        `xml:"UserDetailList>member"`
	GroupDetails []wireGroupDetail `xml:"GroupDetailList>member"`
}

func (s *Server) wireGroup(g *group) wireGroup {
	return wireGroup{Path: g.path, GroupName: g.name, ID: g.id, Arn: s.groupARN(g), CreateDate: g.created}
}

func (s *Server) wireUser(u *user, groups []string) wireUser {
	return wireUser{UserName: u.name, ID: u.id, Arn: s.arn("user/" + u.name), Groups: groups}
}

func attached(arn string) wireAttached {
	return wireAttached{PolicyName: path.Base(arn), PolicyArn: arn}
}

// wire percent-encodes the document as RFC 3986 does, where a space is never a plus sign.
func (p inlinePolicy) wire() wireInline {
	return wireInline{PolicyName: p.name, PolicyDocument: strings.ReplaceAll(url.QueryEscape(p.document), "+", "%20")}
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
	g := s.visible(fold(name))
	if g == nil {
		return nil, noSuch("group", name)
	}
	switch call.Action {
	case "GetGroup":
		page, fault := s.list(call.Params, g.members, func(page *wirePage, member string) {
			if u := s.users[member]; u != nil {
				page.Users = append(page.Users, s.wireUser(u, nil))
			}
		})
		if fault == nil {
			page.Group = new(s.wireGroup(g))
		}
		return page, fault
	case "ListAttachedGroupPolicies":
		return s.list(call.Params, g.policies, func(page *wirePage, arn string) {
			page.Attached = append(page.Attached, attached(arn))
		})
	case "ListGroupPolicies":
		return s.list(call.Params, slices.Sorted(maps.Keys(g.inline)), func(page *wirePage, key string) {
			page.PolicyNames = append(page.PolicyNames, g.inline[key].name)
		})
	default:
		policy, ok := g.inline[fold(call.Params.Get("PolicyName"))]
		if !ok {
			return nil, noSuch("group policy", call.Params.Get("PolicyName"))
		}
		return policy.wire(), nil
	}
}

func (s *Server) readUser(name string) (any, *Fault) {
	u := s.users[fold(name)]
	if u == nil {
		return nil, noSuch("user", name)
	}
	return struct{ User wireUser }{s.wireUser(u, nil)}, nil
}

func (s *Server) readPolicy(arn string) (any, *Fault) {
	if !s.policies[arn] {
		return nil, faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s was not found.", arn)
	}
	return struct {
		Arn string `xml:"Policy>Arn"`
	}{arn}, nil
}

// authorizationDetails lists users and groups as one sequence, as far as the filter has them.
func (s *Server) authorizationDetails(params url.Values) (any, *Fault) {
	var filter []string
	for name, values := range params {
		if strings.HasPrefix(name, "Filter.member.") {
			filter = append(filter, values...)
		}
	}
	var keys []string
	groups, joined := s.visibleGroups(), map[string][]string{}
	for name, g := range groups {
		if filter == nil || slices.Contains(filter, "Group") {
			keys = append(keys, "group/"+name)
		}
		for _, member := range g.members {
			joined[member] = append(joined[member], g.name)
		}
	}
	if filter == nil || slices.Contains(filter, "User") {
		for name := range s.users {
			keys = append(keys, "user/"+name)
		}
	}
	slices.Sort(keys)
	return s.list(params, keys, func(page *wirePage, key string) {
		if kind, name, _ := strings.Cut(key, "/"); kind == "user" {
			page.UserDetails = append(page.UserDetails, s.wireUser(s.users[name], joined[name]))
		} else {
			page.GroupDetails = append(page.GroupDetails, s.groupDetail(groups[name]))
		}
	})
}

func (s *Server) groupDetail(g *group) wireGroupDetail {
	detail := wireGroupDetail{wireGroup: s.wireGroup(g)}
	for _, arn := range g.policies {
		detail.Attached = append(detail.Attached, attached(arn))
	}
	for _, policy := range g.inline {
		detail.Inline = append(detail.Inline, policy.wire())
	}
	return detail
}
