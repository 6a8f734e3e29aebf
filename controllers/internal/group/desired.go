package group

import (
	"cmp"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	kindGroup      = "Group"
	kindMembership = "Membership"

	maxGroupName = 128
)

// desired is what one object asks of IAM. Its maps are keyed by folded name (see iam.Fold), and
// a nil map stands for a list that the object does not manage.
type desired struct {
	self record.Object
	// users are to be members of groups. A Group has one group, and a Membership one user.
	groups, users map[string]string
	// leaving is set for an object that asks for nothing: it is deleted, or else its access ends.
	// limited is set if its removals count towards a removalLimit.
	leaving, ends, limited bool

	// The rest is for a Group alone.
	name, path       string
	adopt, exclusive bool
	policies         map[string]string
	inlinePolicies   map[string]policy.Inline
	// readOnly asks only whether the group matches, and lays no claim to it.
	readOnly bool
}

func (d desired) isGroup() bool { return d.self.Kind == kindGroup }

func objectOf(object corev1alpha1.Object) record.Object {
	kind := kindMembership
	if _, ok := object.(*iamv1alpha1.Group); ok {
		kind = kindGroup
	}
	return record.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func desiredByMembership(m *iamv1alpha1.Membership) desired {
	return desired{self: objectOf(m), groups: iamname.ByFold(m.Spec.Groups), users: iamname.ByFold([]string{m.Spec.User})}
}

func desiredByGroup(group *iamv1alpha1.Group) (desired, error) {
	spec := group.Spec
	name := cmp.Or(spec.Name, group.Namespace+"."+group.Name)
	d := desired{
		self: objectOf(group), name: name, groups: iamname.ByFold([]string{name}), adopt: spec.Adopt,
		users: iamname.ByFold(spec.Users), path: iamname.Path(spec.Path),
		exclusive: spec.MembershipPolicy == iamv1alpha1.MembershipPolicyExclusive || spec.MembershipPolicy == "" && spec.Users != nil,
	}
	if len(d.name) > maxGroupName {
		return desired{}, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the default name %q is longer than IAM's %d characters; set spec.name", d.name, maxGroupName)
	}
	lists, err := policy.Declare(spec.Policies, spec.InlinePolicies)
	d.policies, d.inlinePolicies = lists.Managed, lists.Inline
	return d, err
}

// request is what the grants must allow. holds is what a group that is to be adopted has in it.
func (d desired) request(holds iam.State) grant.Groups {
	if !d.isGroup() {
		return grant.Groups{Join: iamname.Spellings(d.groups), Members: iamname.Spellings(d.users)}
	}
	return grant.Groups{
		Own:            []string{d.name},
		Members:        slices.Concat(iamname.Spellings(d.users), iamname.Spellings(holds.Members)),
		Path:           cmp.Or(d.path, holds.Path),
		Policies:       slices.Concat(iamname.Spellings(d.policies), holds.Policies),
		InlinePolicies: len(d.inlinePolicies)+len(holds.InlinePolicies) > 0,
		Adopt:          d.adopt,
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// minus returns the names that are in none of the other sets.
func minus(names record.Names, others ...record.Names) record.Names {
	left := record.Names{}
	for name := range names {
		if !slices.ContainsFunc(others, func(other record.Names) bool { return other.Has(name) }) {
			left.Add(name)
		}
	}
	return left
}

// overlap reports whether two sets have a name in common.
func overlap(a, b record.Names) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(minus(a, b)) < len(a)
}
