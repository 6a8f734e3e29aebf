package dropin_test

import (
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func readOnly(group *ack.Group) *ack.Group {
	group.Annotations = map[string]string{ack.ReadOnlyAnnotation: "true"}
	return group
}

func TestReadOnlyGroups(t *testing.T) {
	f := begin(t)
	const policy = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	left, fresh, differing, missing := readOnly(f.group("left")), readOnly(f.group("fresh")), readOnly(f.group("differing")), readOnly(f.group("missing"))
	left.Spec.Policies, differing.Spec.Policies = []string{policy}, []string{policy}
	originals.Group(f.Harness, f.iam, left, "alice")
	f.iam.PutGroup(strictiam.Group{Name: "fresh", Path: "/teams/", Members: []string{"alice"}, Policies: []string{policy}})
	f.iam.PutGroup(strictiam.Group{Name: "differing"})
	f.Create(fresh, differing, missing)
	// ACK managed this one before it was made read-only.
	paused := f.group("paused")
	originals.Group(f.Harness, f.iam, paused)
	f.Update(paused, func() { readOnly(paused) })

	other := f.Namespace()
	operator := f.start("group", f.WithAWS(f.iam.URL), harness.Watch(f.tenant, other))
	f.synced(left, fresh, paused)
	same(f, "the ARN that others refer to", f.held("fresh").ARN, fresh.Status.ACKResourceMetadata.ARN)
	f.expect(differing, "Drifted", "would attach policy")
	f.expect(missing, "Drifted", "would create group")
	same(f, "the writes", 0, len(f.iam.Writes()))

	t.Log("made writable again, a Group that ACK managed is taken over, and that is no drift")
	f.Update(paused, func() { paused.Annotations = nil })
	same(f, "the event", `adopt group "paused"`, f.WaitEvent(paused, "Applied").Message)
	f.Must(operator.MetricIs(0, "credkeel_drift_repairs_total"))

	t.Log("a group that another object owns can be watched, but another namespace learns only whether it matches")
	near, far, prying := readOnly(f.group("paused")), readOnly(f.group("paused")), readOnly(f.group("paused"))
	near.Name, far.Namespace = "near", other
	prying.Name, prying.Namespace, prying.Spec.Path = "prying", other, "/elsewhere/"
	f.Create(near, far, prying)
	f.synced(near, far)
	f.expect(prying, "Conflict", "belongs to a Group in another namespace")

	for _, group := range []*ack.Group{left, fresh, near} {
		f.Delete(group)
		f.WaitGone(group)
		f.held(group.Spec.Name)
	}
}

func TestPlanNamesWhomATakeOverWouldRemove(t *testing.T) {
	f := begin(t)
	group := f.group("devs")
	group.Spec.Users = []string{"alice"}
	originals.Group(f.Harness, f.iam, group, "mallory")
	operator := f.start("group", f.WithAWS(f.iam.URL))
	f.expect(group, "Conflict", "would remove 1 of its members;")

	given := &ack.Group{ObjectMeta: harness.Meta(f.tenant, group.Name), Spec: group.Spec}
	given.SetGroupVersionKind(ack.GroupVersion.WithKind("Group"))
	manifest, err := yaml.Marshal(given)
	f.Must(err)
	plan := exec.CommandContext(t.Context(), f.Binary, "plan", "--drop-in=group", "--aws.region=us-east-1",
		"--operator-namespace="+operator.Namespace, "--watch-namespaces="+f.tenant, "--filename=-")
	plan.Stdin, plan.Env = strings.NewReader(string(manifest)), []string{
		"HOME=" + t.TempDir(), "KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=" + f.iam.URL, "AWS_ACCESS_KEY_ID=" + strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + strictiam.SecretAccessKey,
	}
	if out, err := plan.CombinedOutput(); err == nil || !strings.Contains(string(out), "would remove mallory;") {
		t.Errorf("plan ended with %v, and said:\n%s", err, out)
	}
}

func TestADeletedGroupThatIAMLacksIsNotMadeAgain(t *testing.T) {
	f := begin(t)
	group := f.group("gone")
	originals.Group(f.Harness, f.iam, group)
	f.iam.DeleteGroup("gone")
	f.iam.GroupQuota(0)
	f.Delete(group)

	f.start("group", f.WithAWS(f.iam.URL))
	f.WaitGone(group)
	same(f, "the writes", 0, len(f.iam.Writes()))
}
