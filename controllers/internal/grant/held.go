package grant

import (
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Request is what one object asks for, in a form that can be kept and judged again. It is stored in
// clusters, and so is promised. What only an adoption needs is not access, and is not stored.
// The zero value stands for access of which nothing more is known.
type Request struct {
	User      *User      `json:"user,omitempty"`
	Groups    *Groups    `json:"groups,omitempty"`
	Secrets   *Secrets   `json:"secrets,omitempty"`
	Principal *Principal `json:"principal,omitempty"`
}

// Asked is the first request that was put to a set. A kind's first request is for its whole object.
type Asked struct {
	// Any is false until there has been one.
	Any     bool
	Request Request
	// Chosen is zero if the request was denied, or needs no grant.
	Chosen Chosen
}

// Conditions names the chosen grant if it sets conditions for the request, and is otherwise empty.
// Every grant does so for a principal, and for a vhost, whose request is not kept.
func (a Asked) Conditions() string {
	grant := a.Chosen.Grant
	if grant != nil && (grant.MustCleanUp || grant.MaxLifetime != nil || a.Request.Principal != nil || a.Request == Request{}) {
		return a.Chosen.Name
	}
	return ""
}

// Noting returns the set as one that fills in asked.
func (s Set) Noting(asked *Asked) Set {
	s.asked = asked
	return s
}

// asking returns the set with which to judge a request.
func (s Set) asking(request Request) Set {
	if s.asked != nil && !s.asked.Any {
		s.asked.Any, s.asked.Request, s.choice = true, request, &s.asked.Chosen
	}
	return s
}

// Granted reports whether the request that was noted is allowed.
func (s Set) Granted() bool {
	return s.asked != nil && s.asked.Any && (s.all || s.asked.Chosen.Grant != nil)
}

// Cover judges a kept request of an object of some kind, such as "User". One of which nothing is
// known is covered by the first grant that has a section for that kind.
func (s Set) Cover(kind string, request Request) (Chosen, error) {
	var asked Asked
	var err error
	switch s = s.Noting(&asked); {
	case request.User != nil:
		err = s.AllowUser(*request.User)
	case request.Groups != nil:
		err = s.AllowGroups(*request.Groups)
	case request.Secrets != nil:
		err = s.AllowSecrets(*request.Secrets)
	case request.Principal != nil:
		_, err = s.ChoosePrincipal(*request.Principal)
	default:
		return s.Choose(kind+"s", func(grant *corev1alpha1.Grant) (Excess, bool) { return nil, isAbout(grant, kind) })
	}
	return asked.Chosen, err
}

func isAbout(grant *corev1alpha1.Grant, kind string) bool {
	switch kind {
	case "User":
		return grant.Users != nil
	case "Vhost":
		return grant.VHosts != nil
	case "Group", "Membership":
		return grant.Groups != nil
	case "IAMUser":
		return grant.IAMUsers != nil
	case "IAMRole":
		return grant.IAMRoles != nil
	default:
		return grant.Secrets != nil
	}
}

// Doubtful reports whether the namespace may have further grants: its labels are not known, or a
// selector is not valid. A denial then proves nothing.
func (s Set) Doubtful() bool { return s.doubtful }

// Unbounded reports whether the namespace needs no grant.
func (s Set) Unbounded() bool { return s.all }

// Empty reports whether the namespace is known to be granted nothing at all.
func (s Set) Empty() bool { return !s.all && !s.doubtful && len(s.grants) == 0 }

// MayDemandCleanUp reports whether any of the namespace's grants for a kind has mustCleanUp.
func (s Set) MayDemandCleanUp(kind string) bool {
	return slices.ContainsFunc(s.grants, func(grant *corev1alpha1.Grant) bool { return grant.MustCleanUp && isAbout(grant, kind) })
}
