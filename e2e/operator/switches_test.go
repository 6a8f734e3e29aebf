package operator_test

import (
	"slices"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAReconcilerThatIsOffNeedsNoRightsOrBackend(t *testing.T) {
	t.Parallel()
	for flag, on := range map[string][]string{
		"user":                 {"user"},
		"group":                {"group"},
		"secretdefinition":     {"secretdefinition"},
		"*,-group":             {"user", "secretdefinition"},
		`Group , "user",user,`: {"user", "group"},
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			off := slices.DeleteFunc(reconcilers(), func(name string) bool { return slices.Contains(on, name) })
			account, api := newAccount(h, on...), h.KubernetesProxy()
			ns := account.boundNamespace()
			ignored, served := declare(h, ns, off...), declare(h, ns, on...)

			op := h.Operator(harness.Controllers(flag), harness.Watch(ns), backends(h, on...), account.option(), harness.Through(api))
			served.waitSynced(t, h)
			op.Stop()

			ignored.requireUntouched(t, h)
			requireWithin(t, api, ns, op.Namespace)
		})
	}
}

func TestAReconcilerWithoutABackendRunsAndSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	objects := declare(h, ns)

	// Clusters inject AWS_REGION, which must not pass for a request to manage IAM.
	op := h.Operator(harness.Watch(ns), harness.Env("AWS_REGION=us-east-1"))
	for _, s := range objects {
		h.WaitReason(s.object, corev1alpha1.ReasonBackendNotFound)
	}

	op.Restart(backends(h, reconcilers()...))
	objects.waitSynced(t, h)
}
