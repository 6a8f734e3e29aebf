package removal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type auditLine struct {
	Logger, Kind, Namespace, Name, Manager, Backend, Step, Cause string
	Generation                                                   int
}

func (w *world) auditLog() (lines []auditLine) {
	for text := range strings.Lines(w.op.Log()) {
		var line auditLine
		if json.Unmarshal([]byte(text), &line) == nil && line.Logger == "audit" {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestTheAuditLogSaysWhoAndWhy(t *testing.T) {
	w := onBroker(t, "", harness.Flags("--zap-log-level=error"))
	u := &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.ns, "orders")}
	name, read := w.ns+".orders", 0
	// logged checks every line since the last call, one of which has a step with this text.
	logged := func(generation int, manager, cause, step string) {
		t.Helper()
		var lines []auditLine
		w.Eventually(func() error {
			if lines = w.auditLog()[read:]; !slices.ContainsFunc(lines, func(l auditLine) bool { return strings.Contains(l.Step, step) }) {
				return fmt.Errorf("no step holds %q: %+v", step, lines)
			}
			return nil
		})
		read += len(lines)
		for _, got := range lines {
			want := auditLine{"audit", "User", w.ns, "orders", manager, w.home + "/main", got.Step, cause, generation}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		}
	}
	kubectl := func(manager, verb string, args ...string) {
		t.Helper()
		_, err := w.Kubectl(append([]string{verb, "users.broker.credkeel.io", "orders", "-n", w.ns, "--field-manager=" + manager}, args...)...)
		w.Must(err)
	}

	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: broker.credkeel.io/v1alpha1
kind: User
metadata: {name: orders, namespace: %s}
spec: {permissions: [{vhost: /, read: ".*"}], rotation: {interval: 720h0m0s}}
`, w.ns), "--server-side", "--field-manager=argocd"))
	w.WaitReady(u)
	logged(1, "argocd", "edit", name)

	const alice = `alice", "cause": "drift`
	kubectl(alice, "patch", "--type=merge", `--patch={"spec": {"permissions": [{"vhost": "/", "read": ".*", "write": "^orders"}]}}`)
	w.WaitReady(u)
	logged(2, alice, "edit", "permission")

	kubectl("bob", "label", "spec=x")
	w.Reconcile(u)
	if idle := w.auditLog()[read:]; len(idle) > 0 {
		t.Errorf("nothing was changed, and the log has %+v", idle)
	}
	response, err := w.Broker().ClearPermissionsIn("/", u.Status.Username)
	w.Must(err)
	w.Must(response.Body.Close())
	w.Reconcile(u)
	logged(2, alice, "drift", "permission")

	first, err := w.Secret(w.ns, "orders-user-credentials")
	w.Must(err)
	kubectl("bob", "annotate", brokerv1alpha1.RotateAtAnnotation+"=1")
	w.Reconcile(u)
	logged(2, alice, "rotation", "rotate")

	kubectl("bob", "annotate", brokerv1alpha1.RevokeAtAnnotation+"=1")
	w.Reconcile(u)
	logged(2, alice, "revocation", name)

	last, err := w.Secret(w.ns, "orders-user-credentials")
	w.Must(err)
	w.Delete(u)
	w.WaitGone(u)
	logged(3, alice, "deletion", name)
	for _, password := range []string{first["password"], last["password"]} {
		if strings.Contains(w.op.Log(), password) {
			t.Error("the log holds a password")
		}
	}
}
