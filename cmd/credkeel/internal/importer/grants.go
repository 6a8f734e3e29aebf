package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// What the schema allows: grants in a Backend, and patterns in one list.
const maxGrants, maxPatterns = 256, 256

// withGrants returns the Backend's grants, followed by those that the things need. It skips a
// thing that no grant can name exactly, or for which there is no room.
func withGrants(have []corev1alpha1.Grant, namespace string, things []*thing) []corev1alpha1.Grant {
	const advice = "; add a grant with a pattern that covers it, and import it again"
	var added []corev1alpha1.Grant
	for _, t := range things {
		if !t.needsGrant || !t.imported() {
			continue
		}
		grant := *t.grant.DeepCopy()
		grant.Namespaces = []string{namespace}
		if problem := inexact(&grant); problem != "" {
			t.skipped = problem + advice
			continue
		}
		if p := principalsOf(&grant); p != nil && p.InlinePolicies && p.PermissionsBoundary == "" {
			t.skipped = "it has inline policies and no permissions boundary, which no grant can allow; give it a boundary, and import it again"
			continue
		}
		switch i := slices.IndexFunc(added, func(other corev1alpha1.Grant) bool { return pooled(other, grant) != nil }); {
		case i >= 0:
			added[i] = *pooled(added[i], grant)
		case len(have)+len(added) < maxGrants:
			added = append(added, grant)
		default:
			t.skipped = fmt.Sprintf("a Backend has room for %d grants%s", maxGrants, advice)
		}
	}
	return slices.Concat(have, added)
}

// principalsOf returns nil unless the grant is for an IAM user or role.
func principalsOf(g *corev1alpha1.Grant) *corev1alpha1.PrincipalsGrant {
	switch {
	case g.IAMUsers != nil:
		return &g.IAMUsers.PrincipalsGrant
	case g.IAMRoles != nil:
		return &g.IAMRoles.PrincipalsGrant
	default:
		return nil
	}
}

// listsOf returns the lists of a grant that things may share, and those in which they must agree.
// In IAM they share only names, or one could take the members or policies of another.
func listsOf(g *corev1alpha1.Grant) (shared []*corev1alpha1.Patterns, agreed []corev1alpha1.Patterns) {
	principals := principalsOf(g)
	switch {
	case g.Users != nil:
		return []*corev1alpha1.Patterns{&g.Users.Names, &g.Users.VHosts}, []corev1alpha1.Patterns{g.Users.Tags}
	case g.VHosts != nil:
		return []*corev1alpha1.Patterns{&g.VHosts.Names}, []corev1alpha1.Patterns{g.VHosts.PolicyKeys}
	case principals == nil:
		return []*corev1alpha1.Patterns{&g.Groups.Names}, []corev1alpha1.Patterns{g.Groups.Members, g.Groups.Paths, g.Groups.Policies}
	}
	shared, agreed = []*corev1alpha1.Patterns{&principals.Names}, []corev1alpha1.Patterns{principals.Paths, principals.Policies}
	for _, key := range slices.Sorted(maps.Keys(principals.Tags)) {
		agreed = append(agreed, principals.Tags[key])
	}
	if g.Groups != nil {
		shared, agreed = append(shared, &g.Groups.Members), append(agreed, g.Groups.Join)
	}
	return shared, agreed
}

// inexact says why a grant cannot hold exactly these names, if it cannot.
func inexact(grant *corev1alpha1.Grant) string {
	shared, lists := listsOf(grant)
	for _, list := range shared {
		lists = append(lists, *list)
	}
	for _, list := range lists {
		if len(list) > maxPatterns {
			return fmt.Sprintf("its grant would list %d names, and there is room for %d", len(list), maxPatterns)
		}
		for _, name := range list {
			if name == "" || strings.Contains(name, "*") || strings.Contains(name, "{namespace}") {
				return fmt.Sprintf("no grant can allow %q and nothing else", name)
			}
		}
	}
	return ""
}

// pooled returns one grant in place of two, or nil if they must stay apart.
func pooled(a, b corev1alpha1.Grant) *corev1alpha1.Grant {
	into, from := a.DeepCopy(), b.DeepCopy()
	lists, _ := listsOf(into)
	more, _ := listsOf(from)
	if len(lists) != len(more) {
		return nil
	}
	for i := range lists {
		union := sortedSet(*lists[i], *more[i])
		if len(union) > maxPatterns {
			return nil
		}
		*lists[i], *more[i] = union, union
	}
	if !equality.Semantic.DeepEqual(into, from) {
		return nil
	}
	return into
}
