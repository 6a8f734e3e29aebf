package grant

import (
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Groups is everything that one Group or Membership asks for.
type Groups struct {
	// Own and Join name the groups to own, and those only to put members in.
	Own, Join []string
	Members   []string
	// Path is the group's IAM path. "" and "/" need no grant.
	Path           string
	Policies       []string
	InlinePolicies bool
	Adopt          bool
}

// AllowGroups returns a Denied error unless one grant covers the whole request.
func (s Set) AllowGroups(request Groups) error {
	return s.judge("groups", func(grant *corev1alpha1.Grant) (over excess, relevant bool) {
		granted := grant.Groups
		if granted == nil {
			return nil, false
		}
		over.require("group", foldedNames(granted.Names, s.namespace), request.Own...)
		over.require("group", foldedNames(slices.Concat(granted.Names, granted.Join), s.namespace), request.Join...)
		over.require("member", foldedNames(granted.Members, s.namespace), request.Members...)
		if request.Path != "" && request.Path != "/" {
			over.require("path", paths(granted.Paths, s.namespace), request.Path)
		}
		over.require("policy", names(granted.Policies, s.namespace), request.Policies...)
		over.requireFlag("setting inline policies", request.InlinePolicies, granted.InlinePolicies)
		over.requireFlag("adoption", request.Adopt, granted.Adopt)
		return over, true
	})
}
