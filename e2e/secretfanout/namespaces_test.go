package secretfanout

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestOnRolesAlone(t *testing.T) {
	t.Parallel()
	f := prepare(t, harness.New(t), 2)
	a, unwatched, late, lost := f.tenants[0], f.tenants[1], f.prefix+"-late", f.prefix+"-lost"
	f.allow(f.home, "operator", "core", "secretdefinition")
	f.allow(a, "tenant", "core", "secretdefinition")
	binding := f.allow(f.namespace("lost", nil), "tenant", "core", "secretdefinition")
	f.run(harness.Watch(a, late, lost), harness.As(f.Token(f.home, "operator")))

	fan, _ := f.draft("")
	f.Create(fan)
	f.waitStatus(fan, 2, late+" Denied")
	f.waitFailure(fan, corev1alpha1.ReasonDenied, "RoleBinding")
	f.allow(f.namespace("late", nil), "tenant", "core", "secretdefinition")
	f.waitStatus(fan, 3)
	f.waitPassword(fan.Name, planted, a, late, lost)
	f.checkAbsent(fan.Name, unwatched)
	if requests := f.api.Requests(harness.Path("/secretfanouts"), harness.Not(harness.Path(f.home))); len(requests) > 0 {
		t.Errorf("fanouts are looked for outside the operator's namespace: %v", requests)
	}

	byLabel, _ := f.draft("namespaceSelector: {}")
	f.Create(byLabel)
	f.waitFailure(byLabel, corev1alpha1.ReasonInvalidSpec, "--watch-namespaces")

	// A restart finds at once what a running operator takes half a minute to.
	kept := f.secret(lost, fan.Name)
	f.Delete(binding)
	f.operator.Restart()
	f.waitStatus(fan, 2, lost+" Denied")
	f.Delete(fan)
	f.WaitGone(fan)
	f.checkAbsent(fan.Name, a, late)
	f.checkUntouched(kept)
	if event := f.WaitEvent(fan, "Abandoned"); !strings.Contains(event.Message, lost) {
		t.Errorf("the event does not name %s: %s", lost, event.Message)
	}
}

func TestClusterWide(t *testing.T) {
	t.Parallel()
	f := prepare(t, harness.New(t).PrivateCluster("backends", "secretdefinitions", "secretfanouts"), 0)
	gold := texts{"tier": "gold"}
	a, b, excluded := f.namespace("a", gold), f.namespace("b", nil), f.namespace("excluded", gold)
	f.allow(f.home, "operator", "core", "secretdefinition")
	f.allow("", "tenant", "core", "secretdefinition")
	f.run(harness.Flags("--exclude-namespaces="+excluded), harness.As(f.Token(f.home, "operator")))

	t.Log("Names need no right to list namespaces, and may be of those that are yet to come.")
	byName, _ := f.synced("namespaces: [%s, %s, %s-later]", a, excluded, f.prefix)
	f.waitStatus(byName, 1)
	f.WaitEvent(byName, "NamespaceNotServed")
	later := f.namespace("later", nil)

	t.Log("Patterns and labels wait for that right.")
	byPattern, _ := f.synced("namespaces: [%s]", b)
	kept := f.secret(b, byPattern.Name)
	f.Update(byPattern, func() { byPattern.Spec.Namespaces = []string{f.prefix + "-a*", f.prefix + "-n*"} })
	byLabel, _ := f.draft("namespaceSelector: {matchLabels: {tier: gold}}")
	f.Create(byLabel)
	f.waitFailure(byPattern, corev1alpha1.ReasonDenied, "rbac.namespaceSelector")
	f.waitFailure(byLabel, corev1alpha1.ReasonDenied, "rbac.namespaceSelector")
	f.checkUntouched(kept)
	f.command("", "doctor --service-account operator --controllers secretdefinition,-secretpush --operator-namespace "+f.home, 1, "may not list,watch namespaces")

	t.Log("A listing that fails removes nothing either.")
	mend := f.api.Fail(http.StatusInternalServerError, "", func(r harness.Request) bool { return r.Path == "/api/v1/namespaces" })
	f.allow("", "tenant", "namespace-selector")
	f.WaitReason(byPattern, corev1alpha1.ReasonKubernetesUnavailable)
	f.checkUntouched(kept)
	mend()
	f.WaitReady(byPattern)
	f.WaitReady(byLabel)
	f.checkAbsent(byPattern.Name, b)
	f.waitPassword(byName.Name, planted, later)

	t.Log("A plan counts on a Namespace in its input.")
	coming := f.prefix + "-coming"
	f.command(f.manifest(byLabel)+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: "+coming+", labels: {tier: gold}}}",
		f.plan("--exclude-namespaces "+excluded), 2, `create Secret "`+byLabel.Name+`" in namespace `+coming)

	t.Log("Namespaces come, change their labels and go.")
	fresh := f.namespace("new", gold)
	f.waitPassword(byPattern.Name, planted, a, fresh)
	f.waitPassword(byLabel.Name, planted, a, fresh)
	relabelled := &corev1.Namespace{ObjectMeta: harness.Meta("", fresh)}
	f.Update(relabelled, func() { relabelled.Labels = nil })
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(fresh, byLabel.Name)})

	hold := &corev1.ConfigMap{ObjectMeta: harness.Meta(a, "hold")}
	hold.Finalizers = []string{"example.com/hold"}
	f.Create(hold)
	f.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", a)})
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(a, byName.Name)})
	for fan, namespaces := range map[*fanout]int{byName: 1, byPattern: 1, byLabel: 0} {
		f.Reconcile(fan)
		f.waitStatus(fan, namespaces)
		f.WaitReady(fan)
		f.checkAbsent(fan.Name, excluded)
	}

	t.Log("A tenant's own fanout is told that it is not served, and its deletion touches nothing.")
	kept = f.secret(fresh, byPattern.Name)
	tenants := &fanout{ObjectMeta: harness.Meta(b, byPattern.Name), Spec: byPattern.Spec}
	tenants.Finalizers = []string{corev1alpha1.Finalizer}
	f.Create(tenants)
	f.waitFailure(tenants, corev1alpha1.ReasonDenied, "only in the operator's namespace, "+f.home)
	f.Delete(tenants)
	f.WaitGone(tenants)
	f.checkUntouched(kept)
}

func TestWhatManyNamespacesCost(t *testing.T) {
	f := start(t, 30)
	fan, path := f.draft("refreshInterval: 5s\nnamespaces: [%s]", strings.Join(f.tenants, ", "))
	// A Session would fetch a Secret of this size each time.
	large := strings.Repeat("x", 32<<10)
	f.put(path, large)
	conflict := f.plant(f.tenants[0], fan.Name, nil)
	f.Create(fan)
	f.waitStatus(fan, 29, conflict.Namespace+" Conflict")
	f.AllEvents(f.operator, fan)

	ofTenants := func(r harness.Request) bool {
		return strings.Contains(r.Path, f.prefix) && strings.Contains(r.Path, "/secrets")
	}
	reads := func() int { return f.vault.Count(harness.Path("/v1/" + path)) }
	passes := func() float64 {
		count, _ := f.operator.Metric("credkeel_reconcile_duration_seconds_count", "kind=SecretFanout")
		return count
	}
	// awaitRefresh returns after a pass that has read the store.
	awaitRefresh := func() {
		before, counted := reads(), -1.0
		f.Eventually(func() error {
			if done := passes(); reads() == before {
				counted = done
			} else if done > counted {
				return nil
			}
			return fmt.Errorf("the store has been read %d times", reads())
		})
	}
	awaitRefresh()

	f.api.Reset()
	f.vault.Reset()
	began := time.Now()
	awaitRefresh()
	// A slow machine may let a further refresh in. They are more than 4 s apart.
	refreshes := 1 + int(time.Since(began)/(4*time.Second))
	if requests := append(f.api.Requests(ofTenants, harness.Path(fan.Name)), f.api.Requests(harness.Writes, harness.Path(f.home))...); len(requests) > 0 || reads() > refreshes {
		t.Errorf("an idle refresh read the store %d times, and made the requests %v", reads(), requests)
	}

	f.api.Reset()
	f.Delete(f.secret(f.tenants[1], fan.Name))
	f.waitPassword(fan.Name, large, f.tenants[1])
	if requests := f.api.Requests(ofTenants, harness.Not(harness.Path(f.tenants[1])), func(r harness.Request) bool { return len(r.Query) == 0 }); len(requests) > 0 {
		t.Errorf("one missing copy caused requests in other namespaces: %v", requests)
	}

	f.api.Reset()
	f.put(path, "next")
	f.waitPassword(fan.Name, "next", f.tenants[1:]...)
	if requests := f.api.Requests(ofTenants, harness.Path(fan.Name)); len(requests) != 29 {
		t.Errorf("a new value took %d requests, want one for each copy: %v", len(requests), requests)
	}

	f.operator.Stop()
	f.api.Reset()
	f.operator.Restart()
	awaitRefresh()
	if requests := f.api.Requests(harness.Writes, harness.Path("/secrets")); len(requests) > 0 {
		t.Errorf("a restart wrote: %v", requests)
	}
}

func TestAConflictDoesNotTurnRepairsIntoReadsOfTheStore(t *testing.T) {
	f := start(t, 2)
	fan, path := f.draft("")
	f.plant(f.tenants[0], fan.Name, nil)
	f.Create(fan)
	for range 3 {
		f.waitPassword(fan.Name, planted, f.tenants[1])
		f.Delete(f.secret(f.tenants[1], fan.Name))
	}
	f.waitPassword(fan.Name, planted, f.tenants[1])
	if reads := f.vault.Count(harness.Path("/v1/" + path)); reads != 1 {
		t.Errorf("the store was read %d times, want once", reads)
	}
}
