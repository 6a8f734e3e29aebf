package restart

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const apps = "/apis/apps/v1/namespaces/"

func TestChangesThatComeTogetherRestartOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, db, agent, bystander := w.workload("Deployment"), w.workload("StatefulSet"), w.workload("DaemonSet"), w.workload("Deployment")
	u, first, second, relabelled := w.rotating(web, db, agent), w.definition(web.ref, db.ref), w.definition(web.ref), w.definition(bystander.ref)
	ingress := w.workload("Deployment")
	certificate := w.certificate(ingress.ref)
	w.WaitReady(certificate)
	secrets := []string{certificate.Name, u.Name + "-user-credentials", first.Name, second.Name, relabelled.Name}
	w.WaitReady(u)
	w.WaitReady(first)
	w.WaitReady(second)
	w.WaitReady(relabelled)
	w.Update(relabelled, func() { relabelled.Spec.Annotations = map[string]string{"only": "metadata"} })
	w.WaitReady(relabelled)
	w.nothingOwed(secrets...)
	w.restarted(0, web, db, agent, ingress, bystander)

	w.Update(certificate, func() { certificate.Spec.Certificate.CommonName = "b.example.com" })
	w.WaitReady(certificate)
	w.rotate(u)
	w.change(first, "second")
	w.change(first, "third")
	w.change(second, "second")
	w.waitsFor(u, "the restart of the workloads")
	w.nothingOwed(secrets...)
	w.restarted(1, web, db, agent, ingress)
	for key, value := range web.Object.(*appsv1.Deployment).Spec.Template.Annotations {
		if _, err := time.Parse(time.RFC3339, value); err != nil {
			t.Errorf("annotation %s holds more than a time: %v", key, err)
		}
	}

	w.finishRollout(web)
	w.finishRollout(db)
	w.waitsFor(u, fmt.Sprintf("the rollout of DaemonSet %q", agent.GetName()))
	w.finishRollout(agent)
	w.waitsFor(u, "")
	if other := w.kube.Count(harness.Path("/apis/apps/v1/"), harness.Not(harness.Path("s/app"))); other > 0 {
		t.Errorf("%d requests were for more than one workload", other)
	}

	w.op.Restart()
	w.Reconcile(u)
	w.Reconcile(first)
	w.nothingOwed(secrets...)
	w.restarted(1, web, db, agent)
	w.restarted(0, bystander)
}

func TestAKillNeitherLosesNorRepeatsARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, db := w.workload("Deployment"), w.workload("StatefulSet")
	d := w.definition(web.ref, db.ref)
	w.WaitReady(d)

	w.killAfter(func() { w.startChange(d, "second") }, harness.Writes, harness.Path("/secrets/"+d.Name))
	w.restarted(0, web, db)
	w.killAfter(func() {
		defer w.kube.Drop(harness.Path(apps))() // It must be up before it is killed again.
		w.op.Restart()
	}, harness.Writes, harness.Path(apps))
	w.restarted(1, web)
	w.restarted(0, db)
	w.op.Restart()
	w.nothingOwed(d.Name)
	w.restarted(1, web, db)
}

func TestARestartDuringASlowWriteDoesNotCoverIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, db := w.workload("Deployment"), w.workload("StatefulSet")
	quick, slow, cut := w.definition(web.ref, db.ref), w.definition(web.ref), w.definition(db.ref)
	w.WaitReady(quick)
	w.WaitReady(slow)
	w.WaitReady(cut)

	slowWrite, cutWrite := []harness.Match{harness.Writes, harness.Path("/secrets/" + slow.Name)}, []harness.Match{harness.Writes, harness.Path("/secrets/" + cut.Name)}
	releaseSlow, releaseCut := w.kube.Hang(slowWrite...), w.kube.Hang(cutWrite...)
	// The operator dies as soon as the second of the slow writes has landed.
	w.killAfter(func() {
		w.change(quick, "second")
		w.startChange(slow, "second")
		w.startChange(cut, "second")
		w.nothingOwed(quick.Name)
		w.restarted(1, web, db)
		releaseSlow()
		w.change(slow, "second")
		releaseCut()
	}, cutWrite...)
	w.op.Restart()
	w.nothingOwed(slow.Name, cut.Name)
	w.restarted(2, web, db)
}

func TestWhatHoldsARestartUpIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bare := newWorldWith(t)
	web, observed, beside := bare.workload("DaemonSet"), w.workload("Deployment"), w.workload("Deployment")
	says := func(object corev1alpha1.Object, reason, part string) {
		t.Helper()
		w.Eventually(func() error {
			if message := w.WaitReason(object, reason).Message; !strings.Contains(message, part) {
				return errors.New(message)
			}
			return nil
		})
	}

	denied, u := bare.definition(web.ref), bare.rotating(web)
	watching, misspelt := w.definition(observed.ref), w.definition(corev1alpha1.Workload{Kind: "Deployment", Name: "app-missing"}, beside.ref)
	says(denied, corev1alpha1.ReasonDenied, "rbac.restart")
	says(u, corev1alpha1.ReasonDenied, "rbac.restart")
	w.WaitReady(watching)
	w.WaitReady(misspelt)

	bare.rotate(u)
	bare.change(denied, "second")
	w.change(misspelt, "second")
	w.Delete(&corev1.Secret{ObjectMeta: harness.Meta(w.ns, watching.Name)})
	w.Reconcile(watching)
	w.Update(watching, func() { watching.Spec.Mode = corev1alpha1.ModeObserve })
	says(watching, corev1alpha1.ReasonDrifted, "would restart Deployment")
	says(misspelt, corev1alpha1.ReasonNotFound, `"app-missing"`)
	says(denied, corev1alpha1.ReasonDenied, "could not restart DaemonSet")
	bare.waitsFor(u, "the restart of the workloads")
	w.restarted(0, web, observed)
	w.Reconcile(misspelt)
	w.restarted(1, beside)

	bare.permit("restart")
	w.Reconcile(denied)
	w.Reconcile(u)
	bare.nothingOwed(denied.Name, u.Name+"-user-credentials")
	w.WaitReady(denied)
	w.Update(watching, func() { watching.Spec.Mode = corev1alpha1.ModeEnforce })
	w.nothingOwed(watching.Name)
	w.restarted(1, web, observed, beside)
}

func TestAMissingWorkloadIsWarnedOf(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web := w.workload("Deployment")
	otherKind := workload{ref: corev1alpha1.Workload{Kind: "StatefulSet", Name: web.ref.Name}}
	for want, object := range map[string]corev1alpha1.Object{
		`Deployment "app-missing"`:                  w.definition(web.ref, corev1alpha1.Workload{Kind: "Deployment", Name: "app-missing"}),
		fmt.Sprintf("StatefulSet %q", web.ref.Name): w.rotating(web, otherKind),
	} {
		w.WaitReady(object)
		if event := w.WaitEvent(object, "WorkloadNotFound"); event.Type != corev1.EventTypeWarning || !strings.Contains(event.Message, want) {
			t.Errorf("got %s %q, want a warning of %s", event.Type, event.Message, want)
		}
	}
}
