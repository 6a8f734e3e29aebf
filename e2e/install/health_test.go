package install_test

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestArgoCDAndKstatusJudgeRealStatuses(t *testing.T) {
	f := begin(t)
	ns, path := f.Namespace(), f.PutKV(harness.Name("health"), map[string]any{"key": "value"})
	synced := f.definition(ns, "synced", path)
	f.Create(synced)
	f.expectHealth("before the operator has seen it", synced, "Progressing", status.InProgressStatus)

	operator := f.Operator(harness.Watch(ns), f.WithVault())
	for reason, c := range map[string]struct {
		path    string
		mode    corev1alpha1.Mode
		argo    string
		kstatus status.Status
	}{
		corev1alpha1.ReasonSynced:    {path, corev1alpha1.ModeEnforce, "Healthy", status.CurrentStatus},
		corev1alpha1.ReasonNotFound:  {path + "-missing", corev1alpha1.ModeEnforce, "Progressing", status.InProgressStatus},
		corev1alpha1.ReasonDenied:    {"sys/mounts", corev1alpha1.ModeEnforce, "Degraded", status.FailedStatus},
		corev1alpha1.ReasonDrifted:   {path, corev1alpha1.ModeObserve, "Degraded", status.InProgressStatus},
		corev1alpha1.ReasonSuspended: {path, corev1alpha1.ModeSuspend, "Suspended", status.InProgressStatus},
	} {
		definition := f.definition(ns, harness.Name("case"), c.path)
		definition.Spec.Mode = c.mode
		f.Create(definition)
		f.WaitReason(definition, reason)
		f.expectHealth(reason, definition, c.argo, c.kstatus)
	}

	f.WaitReady(synced)
	operator.Stop()
	f.Update(synced, func() { synced.Spec.Name = "renamed" })
	f.expectHealth("edited since it was Ready", synced, "Progressing", status.InProgressStatus)
}

// expectHealth runs kstatus, and the script that argocd-cm.yaml holds for the object's kind.
func (f fixture) expectHealth(when string, object client.Object, argo string, kstatus status.Status) {
	f.t.Helper()
	kind, err := f.Client.GroupVersionKindFor(object)
	f.Must(err)
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(kind)
	f.Must(f.Client.Get(f.Context(), client.ObjectKeyFromObject(object), live))

	result, err := status.Compute(live)
	f.Must(err)
	if result.Status != kstatus {
		f.t.Errorf("%s, %s: kstatus says %s (%s), want %s", kind.Kind, when, result.Status, result.Message, kstatus)
	}

	// Argo CD opens the base library, but not string.
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", toLua(vm, live.Object))
	scripts := all[corev1.ConfigMap](f.parse(f.read("config/argocd/argocd-cm.yaml")), "ConfigMap")[0].Data
	f.Must(vm.DoString(scripts["resource.customizations.health."+kind.Group+"_"+kind.Kind]))
	if got := vm.GetField(vm.Get(-1), "status").String(); got != argo {
		f.t.Errorf("%s, %s: Argo CD says %s, want %s", kind.Kind, when, got, argo)
	}
}

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch v := value.(type) {
	case string:
		return lua.LString(v)
	case bool:
		return lua.LBool(v)
	case int64:
		return lua.LNumber(v)
	case []any:
		for _, item := range v {
			table.Append(toLua(vm, item))
		}
	case map[string]any:
		for key, item := range v {
			table.RawSetString(key, toLua(vm, item))
		}
	default:
		return lua.LNil
	}
	return table
}
