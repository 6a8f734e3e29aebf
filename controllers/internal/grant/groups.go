package grant

import (
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Groups is everything that one Group or Membership asks for.
type Groups struct {
	// Own and Join name the groups to own, and those only to put members in.
	Own     []string `json:"own,omitempty"`
	Join    []string `json:"join,omitempty"`
	Members []string `json:"members,omitempty"`
	// Path is the group's IAM path. "" and "/" need no grant.
	Path           string   `json:"path,omitempty"`
	Policies       []string `json:"policies,omitempty"`
	InlinePolicies bool     `json:"inlinePolicies,omitempty"`
	Adopt          bool     `json:"-"`
}

// AllowGroups returns a Denied error unless one grant covers the whole request.
func (s Set) AllowGroups(request Groups) error {
	return s.asking(Request{Groups: &request}).Judge("groups", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		granted := grant.Groups
		if granted == nil {
			return nil, false
		}
		over.Require("group", s.FoldedNames(granted.Names), request.Own...)
		over.Require("group", s.FoldedNames(slices.Concat(granted.Names, granted.Join)), request.Join...)
		over.Require("member", s.FoldedNames(granted.Members), request.Members...)
		if request.Path != "" {
			over.Require("path", s.Paths(append([]string{"/"}, granted.Paths...)), request.Path)
		}
		over.Require("policy", s.Names(granted.Policies), request.Policies...)
		over.RequireFlag("setting inline policies", request.InlinePolicies, granted.InlinePolicies)
		over.RequireFlag("adoption", request.Adopt, granted.Adopt)
		return over, true
	})
}
