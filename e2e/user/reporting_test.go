package user

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// recorded requires that the User's events have these reasons, in any order, once the operator is done with it.
func (w *world) recorded(u *user, reasons ...string) {
	w.t.Helper()
	w.Reconcile(u)
	var got []string
	for _, event := range w.AllEvents(w.op, u) {
		got = append(got, event.Reason)
	}
	w.equal("the reasons of the events", slices.Sorted(slices.Values(reasons)), slices.Sorted(slices.Values(got)))
}

func TestEachChangeIsRecordedUnderItsCause(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Flags("--refresh-interval=1s"))
	v := w.vhost()

	revoked, rotated, renamed := w.ready(spec{}), w.ready(spec{}), w.ready(spec{Permissions: all(v)})
	w.revokeNow(revoked, "now")
	w.recorded(revoked, "Applied", "Revoked")

	w.askRotation(rotated, "1")
	w.rotationIs(rotated, "1", rotated.Status.Username)
	w.recorded(rotated, "Applied", "Rotated")
	w.revokeNow(rotated, "now")
	w.recorded(rotated, "Applied", "Rotated", "Revoked")

	w.setKey(w.generated(renamed), "username", harness.Name("renamed"))
	w.gone(renamed.Status.Username)
	w.recorded(renamed, "Applied", "Applied")

	secret := w.createSecret(map[string]string{"passwordHash": rabbithole.Base64EncodedSaltedPasswordHashSHA256("first")})
	imported := w.ready(importing(secret, v))
	name := imported.Status.Username
	w.Update(secret, func() { secret.Data = map[string][]byte{"password": []byte("second")} })
	w.logsIn(name, "second", v)
	w.recorded(imported, "Applied", "Applied")
	repairs, _ := w.op.Metric("credkeel_drift_repairs_total")
	w.equal("drift repairs", 0.0, repairs)

	info, err := w.Broker().GetUser(name)
	w.Must(err)
	w.did(w.Broker().PutUser(name, rabbithole.UserSettings{
		Tags: info.Tags, PasswordHash: rabbithole.Base64EncodedSaltedPasswordHashSHA512("by-hand"), HashingAlgorithm: rabbithole.HashingAlgorithmSHA512,
	}))
	w.WaitEvent(imported, "DriftRepaired")
	w.recorded(imported, "Applied", "Applied", "DriftRepaired")
	w.Must(w.op.MetricIs(1, "credkeel_drift_repairs_total"))

	w.op.Stop()
	w.setKey(secret, "password", "third")
	w.op.Restart()
	w.logsIn(name, "third", v)
	w.recorded(imported, "Applied", "Applied", "DriftRepaired", "Applied")
}

func TestAWaitingRevocationSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	down, suspended := w.ready(spec{}), w.ready(spec{})
	w.edit(suspended, func(s *spec) { s.Mode = corev1alpha1.ModeSuspend })
	restore := w.proxy.Drop()
	for u, reason := range map[*user]string{down: corev1alpha1.ReasonBackendUnavailable, suspended: corev1alpha1.ReasonSuspended} {
		w.revoke(u, "now")
		w.refused(u, reason, "a revocation is waiting")
		w.Eventually(func() error { return w.op.MetricIs(1, "credkeel_revocation_waiting", "name="+u.Name) })
	}
	restore()
	w.revoked(down, "now")
	waiting, _ := w.op.Metric("credkeel_revocation_waiting", "name="+down.Name)
	w.equal("waiting once it is carried out", 0.0, waiting)

	// A restore drops status, and the Secret then tells whether the request was carried out.
	w.edit(down, func(s *spec) { s.Mode = corev1alpha1.ModeSuspend })
	w.WaitReason(down, corev1alpha1.ReasonSuspended)
	for u, want := range map[*user]float64{down: 0, suspended: 1} {
		w.Must(w.Client.Status().Patch(w.Context(), u, client.RawPatch(types.MergePatchType, []byte(`{"status": {"username": null, "revocation": null}}`))))
		w.Reconcile(u)
		waiting, _ := w.op.Metric("credkeel_revocation_waiting", "name="+u.Name)
		w.equal("waiting without status", want, waiting)
	}
}

func TestASecretForAVHostWithoutPermissionIsWarnedOf(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()
	to := func(in vhost) *brokerv1alpha1.GeneratedSecret { return &brokerv1alpha1.GeneratedSecret{VHost: in} }
	w.recorded(w.ready(spec{Secret: to(v), Permissions: all(v)}), "Applied")
	w.recorded(w.ready(spec{Secret: to("typo"), Permissions: all(v)}), "Applied", "NoPermission")
	w.recorded(w.ready(spec{Secret: to(v)}), "Applied", "NoPermission")
	w.recorded(w.ready(spec{Secret: to(v), Username: w.plant(v), Adopt: true}), "Applied")
}

// prints runs a command on a User with this spec, and requires its exit code and parts of its output.
func (w *world) prints(command, name, spec string, code int, parts ...string) string {
	w.t.Helper()
	run := exec.CommandContext(w.Context(), w.Binary, append(strings.Fields(command), "-n", w.ns, "-f", "-")...)
	run.Env = []string{"HOME=" + w.t.TempDir(), "KUBECONFIG=" + w.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
	run.Stdin = strings.NewReader(fmt.Sprintf("{apiVersion: broker.credkeel.io/v1alpha1, kind: User, metadata: {name: %s}, spec: %s}", name, spec))
	raw, err := run.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		w.Must(err)
	}
	output := strings.Join(strings.Fields(string(raw)), " ")
	if got := run.ProcessState.ExitCode(); got != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(output, part) }) {
		w.t.Errorf("%s exited with %d and printed %s\nwant %d and %q", command, got, raw, code, parts)
	}
	return output
}

func TestTheCommandLineTellsBeforehand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v, byHand := w.vhost(), w.vhost()
	local := w.localBackend(w.proxy.URL)
	u := w.ready(spec{SyncSpec: local, Permissions: all(v)})
	w.op.Stop()
	w.permit(u.Status.Username, byHand)
	plan, backend := "plan --operator-namespace "+w.op.Namespace, fmt.Sprintf("backendRef: {name: %s, scope: Local}", local.BackendRef.Name)

	w.proxy.Reset()
	w.prints(plan, u.Name, fmt.Sprintf("{%s, permissions: [{vhost: %s}]}", backend, v), 2, fmt.Sprintf("remove permissions in vhost %q", byHand), "0 errors")
	w.prints(plan, u.Name, fmt.Sprintf("{%s, permissions: [{vhost: 'ty/po?'}]}", backend), 1,
		fmt.Sprintf("remove permissions in vhost %q", v), `vhost "ty/po?" does not exist`, "1 error")
	w.prints(plan, "new", fmt.Sprintf("{%s, topicPermissions: [{vhost: typo, exchange: e}]}", backend), 1, `vhost "typo" does not exist`)
	w.equal("writes", 0, w.proxy.Count(harness.Writes))

	w.prints("validate", "a", "{secret: {vhost: shpo}, permissions: [{vhost: shop}]}", 0, "warning", `spec.secret.vhost is "shpo"`)
	w.prints("validate", "a", "{permissions: [{vhost: shop, read: "+strings.Repeat("x", 1025)+"}]}", 0, "warning", "1025 bytes")
	w.equal("a warning of unmanaged permissions", false, strings.Contains(w.prints("validate", "a", "{secret: {vhost: shop}}", 0), "secret.vhost"))

	// The operator takes the old vhost away all the same.
	w.op.Restart()
	w.edit(u, func(s *spec) { s.Permissions = all("typo") })
	w.refused(u, corev1alpha1.ReasonNotFound, "typo")
	w.holds(u.Status.Username, "owned")
}
