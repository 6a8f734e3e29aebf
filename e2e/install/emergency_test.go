package install_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestTheManualsEmergencyStepsOutliveAnUpgrade(t *testing.T) {
	f := begin(t).emptyCluster()
	specs := f.backendSpecs("namespaces: [shop]")
	base := []string{
		"--values=" + f.file(fmt.Sprintf("backends: {vault: %s, broker: %s, aws: %s}", specs["vault"], specs["broker"], specs["aws"])),
		"--set=backends.aws.aws.blockedUsers={someone}",
	}
	upgrade := func(values string, flags ...string) error {
		_, err := f.helm(f.Stack.Kubernetes.Kubeconfig, slices.Concat([]string{"upgrade", "credkeel", chart}, base, []string{"--values=" + f.file(values)}, flags)...)
		return err
	}
	f.firstInstall(base...)
	f.createLogins()
	f.kubectl("create", "namespace", "shop")
	f.startPod()
	tenant := f.createTenant()
	person := tenant.membership.Spec.User
	follow := func(heading string) {
		f.shell(t.TempDir(), strings.ReplaceAll(f.commands("guides/gitops.md", heading), "mallory", person))
	}
	blockedAndSuspended := func() {
		t.Helper()
		f.Reconcile(tenant.membership)
		f.WaitReason(tenant.membership, corev1alpha1.ReasonDenied)
		f.Eventually(func() error {
			group, err := f.IAM().GetGroup(f.Context(), &iam.GetGroupInput{GroupName: &tenant.group.Spec.Name})
			if err == nil && len(group.Users) > 0 {
				return fmt.Errorf("%s is in the group", person)
			}
			return err
		})
		broker := backend("broker")
		if f.Must(f.Get(broker)); broker.Spec.Mode != corev1alpha1.ModeSuspend {
			t.Fatalf("the broker's Backend is in mode %s", broker.Spec.Mode)
		}
		f.WaitReason(tenant.user, corev1alpha1.ReasonSuspended)
	}

	follow("Block a person")
	follow("Suspend a Backend")
	blockedAndSuspended()
	// The first upgrade adopts the Backends, and a forced one is what a sync does.
	for _, flags := range [][]string{nil, {"--force-conflicts"}} {
		f.Must(upgrade("{}", flags...))
		blockedAndSuspended()
	}

	follow("Withdraw a grant")
	f.WaitReason(tenant.definition, corev1alpha1.ReasonDenied)
	if err := upgrade("{}"); err == nil || !strings.Contains(err.Error(), "conflict") {
		t.Errorf("an upgrade without the committed list gave %v, want a conflict", err)
	}
	const committed = `backends: {vault: {grants: [{namespaces: [billing], secrets: {paths: ["secret/data/{namespace}/**"]}}]}}`
	f.Must(upgrade(committed, "--set=backends.aws.aws.blockedUsers={someone,"+person+"}"))
	f.kubectl("delete", "backends.credkeel.io", "aws-blocked", "--namespace="+own)
	f.Reconcile(tenant.definition)
	f.WaitReason(tenant.definition, corev1alpha1.ReasonDenied)
	blockedAndSuspended()

	f.kubectl("patch", "backends.credkeel.io", "broker", "--namespace="+own, "--type=merge", `--patch={"spec": {"mode": null}}`)
	f.WaitReady(tenant.user)
	f.Must(upgrade("{}", "--force-conflicts"))
	f.WaitReady(tenant.definition)
	f.Must(upgrade(committed))
	f.WaitReason(tenant.definition, corev1alpha1.ReasonDenied)
}
