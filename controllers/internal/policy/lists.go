package policy

import (
	"cmp"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/providers/iam"
)

// Inline is an inline policy.
type Inline struct{ Name, Document string }

// Lists are the policies that an object wants a group, a user or a role to have. The maps are
// keyed by folded name, and one that is nil stands for a list that the object does not manage.
type Lists struct {
	Managed map[string]string
	Inline  map[string]Inline
}

// Declare reads the lists in a spec.
func Declare(arns []string, documents map[string]iamv1alpha1.PolicyDocument) (Lists, error) {
	l := Lists{Managed: iamname.ByFold(arns)}
	if documents != nil {
		l.Inline = map[string]Inline{}
	}
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		if twin, ok := l.Inline[iam.Fold(name)]; ok {
			return Lists{}, failure.New(corev1alpha1.ReasonInvalidSpec,
				"inline policies %q and %q are one name to IAM, which ignores letter case; rename one", twin.Name, name)
		}
		document, err := Parse(string(documents[name]))
		if err != nil {
			return Lists{}, failure.New(corev1alpha1.ReasonInvalidSpec, "inline policy %q needs a policy document: %v", name, err)
		}
		l.Inline[iam.Fold(name)] = Inline{Name: name, Document: document}
	}
	return l, nil
}

// Rights describes the lists in a spec to `credkeel status`.
func Rights(subject string, arns []string, documents map[string]iamv1alpha1.PolicyDocument) (rights []grant.Right) {
	for _, arn := range arns {
		rights = append(rights, grant.Right{Subject: subject, Access: "policy", Resource: arn})
	}
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		rights = append(rights, grant.Right{Subject: subject, Access: "inline-policy", Resource: name})
	}
	return rights
}

// Change adds one policy, or removes one.
type Change struct {
	// Key is the folded form of Name, which is an ARN or an inline policy's name.
	Key, Name string
	// Document is set for an inline policy that is put.
	Document string
	// Unseen marks the removal of one that Credkeel added and the read did not show. The read may
	// have been stale, and the record is about to forget the policy.
	Unseen bool
}

// DiffManaged compares the managed policies. added holds the keys of those that Credkeel attached.
func (l Lists) DiffManaged(have, added []string) (detach, attach []Change) {
	attached := iamname.ByFold(have)
	for _, key := range slices.Sorted(maps.Keys(l.Managed)) {
		if attached[key] == "" {
			attach = append(attach, Change{Key: key, Name: l.Managed[key]})
		}
	}
	return removals(l.Managed, added, attached), attach
}

// DiffInline is DiffManaged for the inline policies.
func (l Lists) DiffInline(have map[string]string, added []string) (remove, put []Change) {
	present := iamname.ByFold(slices.Sorted(maps.Keys(have)))
	// The documents share one quota of size, so those that shrink go first.
	growth := func(key string) int { return len(l.Inline[key].Document) - len(have[present[key]]) }
	keys := slices.Sorted(maps.Keys(l.Inline))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(growth(a), growth(b)) })
	for _, key := range keys {
		wanted := l.Inline[key]
		if name := cmp.Or(present[key], wanted.Name); !Equal(have[name], wanted.Document) {
			put = append(put, Change{Key: key, Name: name, Document: wanted.Document})
		}
	}
	return removals(l.Inline, added, present), put
}

func removals[V any](wanted map[string]V, added []string, present map[string]string) (changes []Change) {
	for _, key := range iamname.Surplus(wanted, added, present, wanted != nil) {
		changes = append(changes, Change{Key: key, Name: cmp.Or(present[key], key), Unseen: present[key] == ""})
	}
	return changes
}
