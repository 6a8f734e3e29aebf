package ending

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"
)

// wantOutput runs a command, whatever its exit code: no Deployment is there for doctor to find.
func (w *world) wantOutput(pattern string, args ...string) {
	w.t.Helper()
	command := exec.CommandContext(w.Context(), w.Binary, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+w.Stack.Kubernetes.Kubeconfig)
	if out, _ := command.CombinedOutput(); !regexp.MustCompile(pattern).Match(out) {
		w.t.Errorf("credkeel %v does not print %q:\n%s", args, pattern, out)
	}
}

func TestStatusAndDoctorTellOfEnds(t *testing.T) {
	w := start(t)
	u := w.user("orders", in(time.Hour))
	w.wantOutput("User/orders.* until "+u.Spec.ExpiresAt.UTC().Format(time.RFC3339), "status", "--access", "-n", w.Name)

	doctor := func(watched string) []string {
		return []string{"doctor", "--operator-namespace", w.Home, "--controllers=user", "--watch-namespaces", watched}
	}
	w.wantOutput(`ok +access .*1 object on record`, doctor(w.Name)...)
	w.wantOutput(`failed +access .*/orders +the operator does not watch`, doctor(w.Home)...)
	w.setTerms(inMode("Suspend"))
	w.waitSeen()
	w.Update(u.User, func() { u.Spec.ExpiresAt = in(-time.Hour) })
	w.waitSaying(u.User, "Suspended", "due to end")
	w.wantOutput(`failed +access .*/orders +its access should have ended`, doctor(w.Name)...)
	w.Delete(w.backend)
	w.wantOutput(`failed +access .*/orders +its Backend broker does not exist`, doctor(w.Name)...)
}
