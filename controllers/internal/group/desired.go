package group

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/policy"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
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
	// deleted is set for an object that is being deleted, which asks for nothing.
	deleted bool

	// The rest is for a Group alone.
	name, path       string
	adopt, exclusive bool
	policies         map[string]string
	inlinePolicies   map[string]inlinePolicy
	// readOnly asks only whether the group matches, and lays no claim to it.
	readOnly bool
}

type inlinePolicy struct{ name, document string }

func (d desired) isGroup() bool { return d.self.Kind == kindGroup }

func objectOf(object corev1alpha1.Object) record.Object {
	kind := kindMembership
	if _, ok := object.(*iamv1alpha1.Group); ok {
		kind = kindGroup
	}
	return record.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func desiredByMembership(m *iamv1alpha1.Membership) desired {
	return desired{self: objectOf(m), groups: byFold(m.Spec.Groups), users: byFold([]string{m.Spec.User})}
}

func desiredByGroup(group *iamv1alpha1.Group) (desired, error) {
	spec := group.Spec
	name := cmp.Or(spec.Name, group.Namespace+"."+group.Name)
	d := desired{
		self: objectOf(group), name: name, groups: byFold([]string{name}), adopt: spec.Adopt,
		users: byFold(spec.Users), policies: byFold(spec.Policies),
		exclusive: spec.MembershipPolicy == iamv1alpha1.MembershipPolicyExclusive || spec.MembershipPolicy == "" && spec.Users != nil,
	}
	if len(d.name) > maxGroupName {
		return desired{}, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the default name %q is longer than IAM's %d characters; set spec.name", d.name, maxGroupName)
	}
	if spec.Path != "" {
		d.path = strings.TrimSuffix("/"+strings.Trim(spec.Path, "/"), "/") + "/"
	}
	if spec.InlinePolicies != nil {
		d.inlinePolicies = map[string]inlinePolicy{}
	}
	for _, name := range sortedKeys(spec.InlinePolicies) {
		if twin, ok := d.inlinePolicies[iam.Fold(name)]; ok {
			return desired{}, failure.New(corev1alpha1.ReasonInvalidSpec,
				"inline policies %q and %q are one name to IAM, which ignores letter case; rename one", twin.name, name)
		}
		document, err := policy.Parse(string(spec.InlinePolicies[name]))
		if err != nil {
			return desired{}, failure.New(corev1alpha1.ReasonInvalidSpec, "inline policy %q needs a policy document: %v", name, err)
		}
		d.inlinePolicies[iam.Fold(name)] = inlinePolicy{name: name, document: document}
	}
	return d, nil
}

// request is what the grants must allow. holds is what a group that is to be adopted has in it.
func (d desired) request(holds iam.State) grant.Groups {
	if !d.isGroup() {
		return grant.Groups{Join: spellings(d.groups), Members: spellings(d.users)}
	}
	return grant.Groups{
		Own:            []string{d.name},
		Members:        slices.Concat(spellings(d.users), spellings(holds.Members)),
		Path:           cmp.Or(d.path, holds.Path),
		Policies:       slices.Concat(spellings(d.policies), holds.Policies),
		InlinePolicies: len(d.inlinePolicies)+len(holds.InlinePolicies) > 0,
		Adopt:          d.adopt,
	}
}

// byFold maps the folded form of each name to a spelling of it, and nil to nil.
func byFold(names []string) map[string]string {
	if names == nil {
		return nil
	}
	folded := make(map[string]string, len(names))
	for _, name := range slices.Backward(names) {
		folded[iam.Fold(name)] = name
	}
	return folded
}

func spellings(folded map[string]string) []string { return slices.Sorted(maps.Values(folded)) }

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
