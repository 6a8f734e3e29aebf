package secretdefinition

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestDynamic(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"renewed, then replaced":    renewedThenReplaced,
		"issued once, never shared": issuedOnce,
		"planned":                   plannedLease,
		"observed":                  observedLease,
		"refilled by issuing":       refilled,
		"templates":                 leaseInTemplates,
		"deletion":                  leaseDeletion,
		"moved":                     leaseMoved,
		"grants and mounts":         dynamicGuards,
	})
}

func renewedThenReplaced(f *fixture) {
	e := f.brokerEngine("9s", "18s", nil)
	d, first := e.leased("")
	e.reconnectUntilDead(d, first)
	e.checkReplaced(13 * time.Second)
	f.waitAudited(d, "renew the lease", `"cause":"rotation"`)
	f.waitAudited(d, "the last are due", `"cause":"rotation"`)
	if e.proxy.Count(harness.Path("sys/leases/renew")) == 0 || e.proxy.Count(harness.Path("sys/leases/revoke")) != 0 {
		f.t.Errorf("want the lease renewed and then left to run out, got %v", e.proxy.Requests(harness.Writes))
	}
	for _, event := range f.AllEvents(f.operator, d) {
		if event.Reason == "DriftRepaired" {
			f.t.Errorf("a step on schedule was called a repair: %s", event.Message)
		}
	}
}

func issuedOnce(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, login := e.leased("")
	if _, other := e.leased(""); other["username"] == login["username"] {
		f.t.Error("two definitions share credentials")
	}
	secret, record := f.secret(d.Name), f.record(d)
	f.Reconcile(d)
	f.Reconcile(d)
	e.checkIssued(2)
	f.checkUntouched(secret)
	if f.record(d).ResourceVersion != record.ResourceVersion {
		f.t.Error("a refresh wrote the record")
	}
	f.checkUnseen(d, login["password"])
	f.Must(f.operator.MetricIs(float64(d.Status.RenewAt.Unix()), "credkeel_credentials_due_timestamp_seconds", "name="+d.Name))
	f.Must(f.operator.MetricIs(float64(d.Status.ExpiresAt.Unix()), "credkeel_credentials_expiry_timestamp_seconds", "name="+d.Name))
	if left := d.Status.ExpiresAt.Sub(d.Status.RenewAt.Time).Minutes(); left != 20 {
		f.t.Errorf("renewed with %v minutes left, want 20", left)
	}

	f.Delete(d)
	f.Eventually(func() error {
		if _, found := f.operator.Metric("credkeel_credentials_due_timestamp_seconds", "name="+d.Name); found {
			return fmt.Errorf("%s still has a series", d.Name)
		}
		return nil
	})
}

func observedLease(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d := e.define("dynamic: {path: %s}\nmode: Observe", e.path)
	f.waitFailure(d, corev1alpha1.ReasonDrifted, "issue credentials", e.path)
	f.Reconcile(d)
	e.checkIssued(0)
	f.checkAbsent(d.Name)
	if len(d.Finalizers) > 0 || f.record(d) != nil {
		f.t.Error("observing left a finalizer or a record")
	}

	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitReady(d)
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeObserve })
	f.checkOutlives(d, d.Name)
	f.Must(f.logIn(f.data(d)))
}

func plannedLease(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	plan := func(name string) (string, error) {
		command := exec.CommandContext(f.Context(), f.Binary, "plan", "-f", "-", "--operator-namespace", f.operator.Namespace)
		command.Env = []string{"KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig}
		command.Stdin = strings.NewReader(fmt.Sprintf(`
apiVersion: secrets.credkeel.io/v1alpha1
kind: SecretDefinition
metadata: {namespace: %s, name: %s}
spec: {backendRef: {name: %s}, dynamic: {path: %s}}`, f.ns, name, e.backend.Name, e.path))
		output, err := command.CombinedOutput()
		return string(output), err
	}
	d, _ := e.leased("")
	if output, err := plan(d.Name); err != nil {
		f.t.Errorf("want no change to a synced definition, got %v:\n%s", err, output)
	}
	if output, _ := plan("new"); !strings.Contains(output, "issue credentials") {
		f.t.Errorf("want a step that issues, got:\n%s", output)
	}
	e.checkIssued(1)
}

func refilled(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, first := e.leased("")
	f.Delete(f.secret(d.Name))
	second := f.waitOther(d, "username", first["username"])

	secret := f.secret(d.Name)
	f.Update(secret, func() { secret.Data["password"] = []byte("edited") })
	third := f.waitOther(d, "password", "edited")
	for _, login := range []texts{first, second, third} {
		f.Must(f.logIn(login))
	}

	// What was issued is still there, so this needs nothing new.
	f.Update(secret, func() { secret.Data["extra"] = []byte("added") })
	f.waitData(d.Name, third)
	e.checkIssued(3)

	// Vault revokes a prefix's leases one by one, and all of them before it answers.
	f.Must(f.Vault().Sys().RevokePrefix(e.path))
	f.Reconcile(d)
	f.Must(f.logIn(f.data(d)))
	e.checkIssued(4)
}

func leaseInTemplates(f *fixture) {
	e, path := f.brokerEngine("1h", "2h", nil), f.put(fields{"host": "first"})
	d := e.define("dynamic: {path: %s}\ndataFrom: [{path: %s}]\ntemplate: {data: {url: '{{ .typo }}'}}", e.path, path)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "typo")
	f.Reconcile(d)
	f.Update(d, func() { d.Spec.Template.Data["url"] = "{{ .username }} {{ .password }} {{ .host }}" })
	f.WaitReady(d)
	login := f.data(d)
	f.Must(f.logIn(login))

	f.overwrite(path, fields{"host": "second"})
	f.Reconcile(d)
	f.Update(d, func() { d.Spec.Template.IncludeInputs = new(false) })
	f.waitData(d.Name, texts{"url": login["username"] + " " + login["password"] + " second"})
	f.Reconcile(d)
	e.checkIssued(1)

	// Now the Secret cannot give the values back.
	f.overwrite(path, fields{"host": "third"})
	f.Reconcile(d)
	url := strings.Fields(f.data(d)["url"])
	f.Must(f.Login(url[0], url[1], "/"))
	if e.checkIssued(2); url[2] != "third" {
		f.t.Errorf("host %q, want third", url[2])
	}
}

func leaseDeletion(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, first := e.leased("")
	f.Delete(f.secret(d.Name))
	second := f.waitOther(d, "username", first["username"])
	retained, kept := e.leased("deletionPolicy: Retain")

	// A copy of another definition's Secret and status gives no hold on its lease.
	copied := f.secret(d.Name)
	copied.ObjectMeta = harness.Meta(f.ns, harness.Name("copy"))
	copied.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"}
	f.Create(copied)
	other := e.define("dynamic: {path: %s}\nname: %s", e.path, copied.Name)
	f.WaitReady(other)
	f.Must(f.Get(d))
	f.Eventually(func() error {
		f.Must(f.Get(other))
		other.Status = d.Status
		return f.Client.Status().Update(f.Context(), other)
	})
	f.Delete(other)
	f.WaitGone(other)
	f.Must(f.logIn(second))

	undo := e.proxy.Fail(http.StatusServiceUnavailable, `{"errors": ["Vault is sealed"]}`)
	f.Delete(d)
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "the deletion is waiting")
	// Nor does the clean-up need a grant.
	f.Update(e.backend, func() { e.backend.Spec.Grants = nil })
	undo()
	f.WaitGone(d)
	f.Must(f.refused(first))
	f.Must(f.refused(second))
	if f.record(d) != nil {
		f.t.Error("the record was left behind")
	}

	f.checkOutlives(retained, retained.Name)
	f.Must(f.logIn(kept))
}

func leaseMoved(f *fixture) {
	from, to := f.brokerEngine("1h", "2h", nil), f.brokerEngine("1h", "2h", nil)
	d, first := from.leased("")
	f.Update(d, func() { d.Spec.BackendRef.Name, d.Spec.Dynamic.Path = to.backend.Name, to.path })
	second := f.waitOther(d, "username", first["username"])

	// Without dynamic, the leases run out by themselves, unless the definition goes first.
	f.Update(d, func() {
		d.Spec.Dynamic, d.Spec.Template = nil, &secretsv1alpha1.Template{Data: texts{"plain": "text"}}
	})
	f.waitData(d.Name, texts{"plain": "text"})
	f.Reconcile(d)
	f.Must(f.logIn(first))
	f.Must(f.logIn(second))

	f.Delete(d)
	f.WaitGone(d)
	f.Must(f.refused(first))
	f.Must(f.refused(second))
	if got := to.proxy.Requests(harness.Path(from.path)); len(got) > 0 {
		f.t.Errorf("a Backend was told of another's lease: %v", got)
	}
}

func dynamicGuards(f *fixture) {
	e, stored := f.brokerEngine("1h", "2h", nil), f.put(fields{"password": planted})
	f.waitFailure(e.define("dynamic: {path: %s}", stored), corev1alpha1.ReasonDenied, "dynamic path", "grants")
	f.waitFailure(e.define("dataFrom: [{path: %s}]", e.path), corev1alpha1.ReasonDenied, "grants")

	// Even where every dynamic path is granted, nothing that is stored can be had that way.
	f.Update(e.backend, func() { e.backend.Spec.Grants[0].Secrets = &corev1alpha1.SecretsGrant{DynamicPaths: []string{"**"}} })
	f.waitFailure(e.define("dynamic: {path: %s}", stored), corev1alpha1.ReasonDenied, "KV mount")
	f.waitFailure(e.define("dynamic: {path: auth/token/lookup-self}"), corev1alpha1.ReasonDenied)
	f.waitFailure(e.define("dynamic: {path: %s}\ndataFrom: [{path: %s}]", e.path, stored), corev1alpha1.ReasonDenied, stored)
	if got := e.reads(stored) + e.reads(e.path); got != 0 {
		f.t.Errorf("denied definitions caused %d reads", got)
	}

	role := strings.Replace(e.path, "/creds/", "/roles/", 1)
	f.Must(f.Vault().Sys().PutPolicy(e.backend.Name, fmt.Sprintf(`path %q { capabilities = ["read"] }`, role)))
	d := e.define("dynamic: {path: %s}", role)
	f.waitFailure(d, corev1alpha1.ReasonDenied, "without a lease")
	f.checkAbsent(d.Name)
	f.waitFailure(e.define("dynamic: {path: %s}", e.path), corev1alpha1.ReasonBackendRejected, "read on it")
}
