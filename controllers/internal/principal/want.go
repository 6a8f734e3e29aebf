package principal

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

const maxName = 64

// Task is one sync of one principal.
type Task struct {
	Target
	// The kind sets these: a user the first, and a role the others.
	AccessKey   bool
	TrustPolicy string
	Session     time.Duration

	path     string
	policies policy.Lists
	// tags is keyed by folded key, and is nil if they are not managed.
	tags map[string]grant.Tag
}

// NewTask reads the part of the spec that both kinds have. Its Target is usable even with an error.
func NewTask(at Target) (t Task, err error) {
	t = Task{Target: at, path: iamname.Path(at.Spec.Path)}
	if len(t.Name) > maxName {
		return t, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the default name %q is longer than IAM's %d characters; create the object again with spec.name", t.Name, maxName)
	}
	if t.Spec.Tags != nil {
		t.tags = map[string]grant.Tag{}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Spec.Tags)) {
		if twin, ok := t.tags[iam.Fold(key)]; ok {
			return t, failure.New(corev1alpha1.ReasonInvalidSpec, "tags %q and %q are one key to IAM, which ignores letter case; remove one", twin.Key, key)
		}
		if reserved(key) {
			return t, failure.New(corev1alpha1.ReasonInvalidSpec, "tag %q has a reserved prefix; choose another key", key)
		}
		t.tags[iam.Fold(key)] = grant.Tag{Key: key, Value: string(t.Spec.Tags[key])}
	}
	t.policies, err = policy.Declare(t.Spec.Policies, t.Spec.InlinePolicies)
	if taken, ok := t.policies.Inline[denialName]; ok {
		return t, failure.New(corev1alpha1.ReasonInvalidSpec, "inline policy %q has the name under which Credkeel ends access; rename it", taken.Name)
	}
	return t, err
}

// reserved reports whether a tag is Credkeel's or AWS's own.
func reserved(key string) bool {
	return strings.HasPrefix(iam.Fold(key), ownertag.Prefix) || strings.HasPrefix(iam.Fold(key), "aws:")
}

// plainTags maps the folded key of each tag that the principal has, and that is not reserved, to its spelling.
func (t Target) plainTags() map[string]string {
	return iamname.ByFold(slices.DeleteFunc(slices.Collect(maps.Keys(t.Have.Tags)), reserved))
}

// Authorize checks the spec against the grants.
func (t Task) Authorize(grants grant.Set) error {
	_, err := grants.ChoosePrincipal(t.request())
	return err
}

func (t Task) request() grant.Principal {
	request := grant.Principal{
		Role: t.Kind == iam.Role, Name: t.Name, Paths: []string{t.path}, Policies: iamname.Spellings(t.policies.Managed),
		InlinePolicies: len(t.policies.Inline) > 0, AccessKeys: t.AccessKey, Session: t.Session, Adopt: t.Spec.Adopt,
	}
	for _, key := range slices.Sorted(maps.Keys(t.tags)) {
		request.Tags = append(request.Tags, t.tags[key])
	}
	return request
}

// requestWithHoldings adds what the principal has, but for the tags and policies that are leaving.
func (t Task) requestWithHoldings(leaving difference) grant.Principal {
	request := t.request()
	for _, key := range iamname.Spellings(t.plainTags()) {
		if _, replaced := t.tags[iam.Fold(key)]; !t.unowned() && replaced || slices.Contains(leaving.untag, iam.Fold(key)) {
			continue
		}
		request.Tags = append(request.Tags, grant.Tag{Key: key, Value: t.Have.Tags[key]})
	}
	for _, arn := range t.Have.Policies {
		if !slices.Contains(keysOf(leaving.detach), iam.Fold(arn)) {
			request.Policies = append(request.Policies, arn)
		}
	}
	for name := range t.Have.InlinePolicies {
		request.InlinePolicies = request.InlinePolicies || !slices.Contains(keysOf(leaving.remove), iam.Fold(name))
	}
	if t.unowned() {
		request.Paths = append(request.Paths, t.Have.Path)
		request.AccessKeys = request.AccessKeys || len(t.Have.AccessKeys) > 0
		request.Groups, request.Attachments = t.Have.Groups, t.Have.Attachments
	}
	return request
}

// difference is what it takes to give a principal the tags and policies of the spec.
type difference struct {
	// untag and tag hold folded keys.
	untag, tag                  []string
	detach, attach, remove, put []policy.Change
}

func (t Task) diff() (d difference) {
	present := t.plainTags()
	d.untag = iamname.Surplus(t.tags, t.Record.Tags, present, t.tags != nil)
	for _, key := range slices.Sorted(maps.Keys(t.tags)) {
		if spelling, ok := present[key]; !ok || t.Have.Tags[spelling] != t.tags[key].Value {
			d.tag = append(d.tag, key)
		}
	}
	d.detach, d.attach = t.policies.DiffManaged(t.Have.Policies, t.Record.Policies)
	d.remove, d.put = t.policies.DiffInline(t.Have.InlinePolicies, t.Record.InlinePolicies)
	return d
}

func keysOf(changes []policy.Change) (keys []string) {
	for _, change := range changes {
		keys = append(keys, change.Key)
	}
	return keys
}

// Rights describes what both kinds have to `credkeel status`.
func Rights(kind iam.PrincipalKind, object Object) []grant.Right {
	spec, status := object.Principal()
	name := NameOf(object)
	owner := grant.Right{Subject: name, Access: "iam-" + string(kind), Resource: status.ARN}
	if spec.Policies == nil {
		owner.Detail = "its policies are not managed"
	}
	rights := append([]grant.Right{owner}, policy.Rights(name, spec.Policies, spec.InlinePolicies)...)
	for _, key := range slices.Sorted(maps.Keys(spec.Tags)) {
		rights = append(rights, grant.Right{Subject: name, Access: "tag", Resource: key + "=" + string(spec.Tags[key])})
	}
	if status.PermissionsBoundary != "" {
		rights = append(rights, grant.Right{Subject: name, Access: "boundary", Resource: status.PermissionsBoundary})
	}
	return rights
}
