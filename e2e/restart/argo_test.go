package restart

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// This test alone installs the CRD, and removes it again.
func TestAnArgoRolloutIsRestartedAndWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorldWith(t)
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": map[string]any{"namespace": w.ns, "name": "app"},
		"spec": map[string]any{"workloadRef": map[string]any{"kind": "Deployment", "name": "template"}},
	}}
	app := workload{object, corev1alpha1.Workload{Kind: "Rollout", Name: "app"}}
	d := w.definition(app.ref)
	w.WaitReady(d)
	if message := w.WaitEvent(d, "WorkloadNotFound").Message; !strings.Contains(message, "CRD rollouts.argoproj.io is not installed") {
		t.Errorf("without the CRD the warning is %q", message)
	}

	crd := filepath.Join(w.Root, "e2e/restart/testdata/rollouts.yaml")
	w.InstallCRDs(crd)
	t.Cleanup(func() {
		_, err := w.Kubectl("delete", "--filename="+crd)
		w.Must(err)
	})
	w.Create(object)
	u := w.rotating(app)
	if message := w.WaitReason(u, corev1alpha1.ReasonDenied).Message; !strings.Contains(message, "get and patch rollouts.argoproj.io") {
		t.Errorf("without the right the message is %q", message)
	}
	w.permit("restart")
	w.Reconcile(u)
	w.WaitReady(u)

	changed := time.Now()
	w.rotate(u)
	w.change(d, "second")
	w.waitsFor(u, "the restart of the workloads")
	w.nothingOwed(d.Name, u.Name+"-user-credentials")
	w.restarted(1, app)
	asked, _, _ := unstructured.NestedString(object.Object, "spec", "restartAt")
	if at, err := time.Parse(time.RFC3339, asked); err != nil || !at.After(changed) || time.Until(at) > time.Second {
		t.Fatalf("restartAt is %q, after a change at %v: %v", asked, changed, err)
	}

	// Argo has seen the request, and every pod is available, but none has been evicted yet.
	status := map[string]any{"observedGeneration": strconv.FormatInt(object.GetGeneration(), 10), "replicas": int64(1), "updatedReplicas": int64(1), "availableReplicas": int64(1)}
	object.Object["status"] = status
	w.Must(w.Client.Status().Update(w.Context(), object))
	w.Reconcile(u)
	w.waitsFor(u, fmt.Sprintf("the rollout of Rollout %q", app.ref.Name))

	status["restartedAt"], object.Object["status"] = asked, status
	w.Must(w.Client.Status().Update(w.Context(), object))
	w.waitsFor(u, "")
	if patches := w.kube.Count(harness.Writes, harness.Path("/apis/argoproj.io/")); patches == 0 || w.kube.Count(harness.Path(apps)) > 0 {
		t.Errorf("the Rollout had %d patches, and the Deployment of its workloadRef must have no request", patches)
	}
}
