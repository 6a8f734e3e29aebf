package grant

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// DefaultSession is IAM's own limit on a role's sessions, and that of a grant that names none.
const DefaultSession = time.Hour

// Principal is everything that one IAMUser or IAMRole asks for.
type Principal struct {
	Role bool   `json:"role,omitempty"`
	Name string `json:"name"`
	// Paths needs no grant for "" and "/".
	Paths          []string      `json:"paths,omitempty"`
	Tags           []Tag         `json:"tags,omitempty"`
	Policies       []string      `json:"policies,omitempty"`
	InlinePolicies bool          `json:"inlinePolicies,omitempty"`
	AccessKeys     bool          `json:"accessKeys,omitempty"`
	Session        time.Duration `json:"session,omitempty"`
	Adopt          bool          `json:"-"`

	// Groups and Attachments are held by one that is to be adopted. No grant covers an attachment, such as a login profile.
	Groups, Attachments []string `json:"-"`
}

// Tag is a tag in IAM.
type Tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Terms are what the grant that covers a principal imposes on it. They are zero where no grant is needed.
type Terms struct {
	Chosen
	// Boundary is the ARN of the permissions boundary, if there is one.
	Boundary string
}

// ChoosePrincipal returns the terms of the first grant that covers the whole request, or else a Denied error.
func (s Set) ChoosePrincipal(request Principal) (Terms, error) {
	subject := "iamUsers"
	if request.Role {
		subject = "iamRoles"
	}
	if s.flags {
		return Terms{}, needsBackendObject(subject, nil)
	}
	chosen, err := s.asking(Request{Principal: &request}).Choose(subject, func(grant *corev1alpha1.Grant) (Excess, bool) {
		if request.section(grant) == nil {
			return nil, false
		}
		return s.principalExcess(request, grant), true
	})
	if chosen.Grant == nil {
		return Terms{}, err
	}
	return Terms{Chosen: chosen, Boundary: strings.ReplaceAll(request.section(chosen.Grant).PermissionsBoundary, placeholder, s.namespace)}, nil
}

// section returns the part of a grant that is about the request's kind, or nil.
func (p Principal) section(grant *corev1alpha1.Grant) *corev1alpha1.PrincipalsGrant {
	switch {
	case p.Role && grant.IAMRoles != nil:
		return &grant.IAMRoles.PrincipalsGrant
	case !p.Role && grant.IAMUsers != nil:
		return &grant.IAMUsers.PrincipalsGrant
	default:
		return nil
	}
}

func (s Set) principalExcess(request Principal, grant *corev1alpha1.Grant) (over Excess) {
	granted := request.section(grant)
	over.Require("name", s.FoldedNames(granted.Names), request.Name)
	over.Require("path", s.Paths(append([]string{"/"}, granted.Paths...)), slices.DeleteFunc(slices.Clone(request.Paths), func(path string) bool { return path == "" })...)
	for _, tag := range request.Tags {
		over.Require("tag", Allowed{Match: func(string) bool { return s.allowsTag(granted.Tags, tag) }, Patterns: tagPatterns(granted.Tags)}, tag.Key+"="+tag.Value)
	}
	over.Require("policy", s.Names(granted.Policies), request.Policies...)
	over.RequireFlag("setting inline policies", request.InlinePolicies, granted.InlinePolicies)
	over.RequireFlag("setting inline policies without a permissionsBoundary in the grant", request.InlinePolicies && granted.InlinePolicies, granted.PermissionsBoundary != "")
	over.RequireFlag("adoption", request.Adopt, granted.Adopt)
	for _, attachment := range request.Attachments {
		over.Add("having " + attachment)
	}
	for _, group := range request.Groups {
		joins := grant.Groups != nil && s.FoldedNames(grant.Groups.Members).Match(request.Name) && s.FoldedNames(slices.Concat(grant.Groups.Names, grant.Groups.Join)).Match(group)
		over.RequireFlag(fmt.Sprintf("membership of group %q", group), true, joins)
	}
	if !request.Role {
		over.RequireFlag("having an access key", request.AccessKeys, grant.IAMUsers.AccessKeys)
		return over
	}
	longest := DefaultSession
	if limit := grant.IAMRoles.MaxSessionDuration; limit != nil {
		longest = limit.Duration
	}
	over.RequireFlag(fmt.Sprintf("a session of %s (the most is %s)", request.Session, longest), true, request.Session <= longest)
	return over
}

func (s Set) allowsTag(granted map[string]corev1alpha1.Patterns, tag Tag) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(granted)), func(key string) bool {
		return s.FoldedNames([]string{key}).Match(tag.Key) && s.Names(granted[key]).Match(tag.Value)
	})
}

// tagPatterns spells each as key=value.
func tagPatterns(granted map[string]corev1alpha1.Patterns) (patterns []string) {
	for _, key := range slices.Sorted(maps.Keys(granted)) {
		for _, value := range granted[key] {
			patterns = append(patterns, key+"="+value)
		}
	}
	return patterns
}
