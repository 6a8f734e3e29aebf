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

// wish is what one object asks of one group. Its maps are keyed by folded name, and one
// that is nil stands for a list that is not managed.
type wish struct {
	self  record.Object
	users map[string]string

	// The rest is for a Group alone.
	name, path       string
	adopt, exclusive bool
	policies         map[string]string
	inlinePolicies   map[string]inlinePolicy
	// readOnly asks only whether the group matches, and lays no claim to it.
	readOnly bool
	// namesOthers lets a message name an object in another namespace.
	namesOthers bool
}

type inlinePolicy struct{ name, document string }

func (w wish) owner() bool { return w.self.Kind == kindGroup }

func objectOf(object corev1alpha1.Object) record.Object {
	kind := kindMembership
	if _, ok := object.(*iamv1alpha1.Group); ok {
		kind = kindGroup
	}
	return record.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func groupName(group *iamv1alpha1.Group) string {
	if group.Spec.Name != "" {
		return group.Spec.Name
	}
	return group.Namespace + "." + group.Name
}

func groupWish(group *iamv1alpha1.Group) (wish, error) {
	spec := group.Spec
	w := wish{
		self: objectOf(group), name: groupName(group), adopt: spec.Adopt,
		users: byFold(spec.Users), policies: byFold(spec.Policies),
		exclusive: spec.MembershipPolicy == iamv1alpha1.MembershipPolicyExclusive || spec.MembershipPolicy == "" && spec.Users != nil,
	}
	if len(w.name) > maxGroupName {
		return wish{}, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the default name %q is longer than IAM's %d characters; set spec.name", w.name, maxGroupName)
	}
	if spec.Path != "" {
		w.path = strings.TrimSuffix("/"+strings.Trim(spec.Path, "/"), "/") + "/"
	}
	if spec.InlinePolicies != nil {
		w.inlinePolicies = map[string]inlinePolicy{}
	}
	for _, name := range sortedKeys(spec.InlinePolicies) {
		if twin, ok := w.inlinePolicies[iam.Fold(name)]; ok {
			return wish{}, failure.New(corev1alpha1.ReasonInvalidSpec,
				"inline policies %q and %q are one name to IAM, which ignores letter case; rename one", twin.name, name)
		}
		document, err := policy.Parse(string(spec.InlinePolicies[name]))
		if err != nil {
			return wish{}, failure.New(corev1alpha1.ReasonInvalidSpec, "inline policy %q needs a policy document: %v", name, err)
		}
		w.inlinePolicies[iam.Fold(name)] = inlinePolicy{name: name, document: document}
	}
	return w, nil
}

// request is what the grants must allow for a Group, with what a group to be adopted holds.
func (w wish) request(holds iam.State) grant.Groups {
	return grant.Groups{
		Own:            []string{w.name},
		Members:        slices.Concat(spellings(w.users), spellings(holds.Members)),
		Path:           cmp.Or(w.path, holds.Path),
		Policies:       slices.Concat(spellings(w.policies), holds.Policies),
		InlinePolicies: len(w.inlinePolicies)+len(holds.InlinePolicies) > 0,
		Adopt:          w.adopt,
	}
}

func joinRequest(user string, groups []string) grant.Groups {
	return grant.Groups{Join: groups, Members: []string{user}}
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
