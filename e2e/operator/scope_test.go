package operator_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestScopeOnRolesAlone(t *testing.T) {
	t.Parallel()
	// In each list the first two namespaces are meant, and the third is not.
	for name, lists := range map[string]struct{ watch, exclude string }{
		"a watch list":             {watch: "%[1]s,%[2]s"},
		"exclusion wins":           {watch: "%[1]s,%[2]s,%[3]s", exclude: "%[3]s"},
		"a careless watch list":    {watch: ` ,"%[1]s", '%[2]s' ,,%[1]s,"",`},
		"a careless exclusion too": {watch: `"%[1]s, %[2]s, %[3]s"`, exclude: `, '%[3]s',,absent, %[3]s `},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			account, api := newAccount(h, reconcilers()...), h.KubernetesProxy()
			// The account has rights in all three, so only the flags keep it out of one.
			first, second, third := account.boundNamespace(), account.boundNamespace(), account.boundNamespace()
			flags := []string{"--watch-namespaces=" + fmt.Sprintf(lists.watch, first, second, third)}
			if lists.exclude != "" {
				flags = append(flags, "--exclude-namespaces="+fmt.Sprintf(lists.exclude, first, second, third))
			}
			outside, before := declare(h, third), declare(h, first)

			op := h.Operator(harness.Flags(flags...), backends(h, reconcilers()...), account.option(), harness.Through(api))
			after := declare(h, second)
			before.waitSynced(t, h)
			after.waitSynced(t, h)
			before.remove(t, h)
			op.Stop()

			outside.requireUntouched(t, h)
			requireWithin(t, api, first, second, op.Namespace)
		})
	}
}

func TestTheOperatorsNamespaceIsNotATenantUnlessWatched(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	own, ns := h.Namespace(), h.Namespace()
	ignored, served := declare(h, own), declare(h, ns)

	op := h.Operator(harness.InNamespace(own), harness.Watch(ns), backends(h, reconcilers()...))
	served.waitSynced(t, h)
	op.Stop()
	ignored.requireUntouched(t, h)

	op.Restart(harness.Watch(ns, own))
	ignored.waitSynced(t, h)
}

func TestAnUnreadableNamespaceIsReportedAndPickedUpLater(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := newAccount(h, reconcilers()...)
	good, unbound, absent := account.boundNamespace(), h.Namespace(), harness.Name("late")
	waiting := declare(h, unbound)

	op := h.Operator(harness.Watch(unbound, absent, good), backends(h, reconcilers()...), account.option())
	waitReadable := func(namespace string, want float64) {
		t.Helper()
		h.Eventually(func() error { return op.MetricIs(want, "credkeel_namespace_readable", "namespace="+namespace) })
	}
	declare(h, good).waitSynced(t, h)
	waitReadable(good, 1)
	for _, namespace := range []string{unbound, absent} {
		waitReadable(namespace, 0)
		h.Eventually(func() error { return op.Logged(namespace, "RoleBinding") })
	}

	account.bind(unbound)
	h.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", absent)})
	account.bind(absent)
	declare(h, absent).waitSynced(t, h)
	waiting.waitSynced(t, h)
	waitReadable(unbound, 1)
	waitReadable(absent, 1)
}
