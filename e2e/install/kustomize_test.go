package install_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
)

// settings reads a container's arguments as the binary does: --controllers adds up, and otherwise the last wins.
func settings(args []string) map[string]string {
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if earlier := flags[name]; (name == "--controllers" || name == "--drop-in") && earlier != "" {
			value = earlier + "," + value
		}
		flags[name] = value
	}
	return flags
}

func TestChartAndKustomizeAgree(t *testing.T) {
	f := begin(t)
	build := func(base string, components ...string) string {
		for i := range components {
			components[i] = "../credkeel/config/components/" + components[i]
		}
		return fmt.Sprintf("{resources: [../credkeel/config/%s], components: [%s]}", base, strings.Join(components, ", "))
	}
	for name, c := range map[string]struct {
		values, kustomization string
		// lacks is how many CRDs the chart leaves out. Kustomize has them all, so that pruning never meets one.
		lacks int
	}{
		"default": {values: "{}", kustomization: build("default")},
		"scoped":  {values: "watchNamespaces: [shop]", kustomization: build("namespaced")},
		"one reconciler": {
			values:        "controllers: {user: {enabled: false}, secretdefinition: {enabled: false}}",
			kustomization: build("base", "group"),
			lacks:         5,
		},
		"Azure workload identity": {values: "azure: {clientID: id}", kustomization: build("default", "azure-workload-identity")},
		"every option": {
			values: `{rbac: {namespaceSelector: true, restart: true, tenantServiceAccounts: [vault-auth]},
  networkPolicy: {enabled: true}, serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}`,
			kustomization: build("default", "namespace-selector", "restart", "tenant-tokens", "network-policy", "monitoring"),
		},
	} {
		f.sub(name, func(f fixture) {
			helm, kustomize := f.template(c.values), f.overlay(c.kustomization)
			want, got := essentials(kustomize), essentials(helm)
			delete(want, "Namespace /"+own)
			lacks := 0
			for name := range want {
				if strings.HasPrefix(name, "CustomResourceDefinition") && got[name] == nil {
					delete(want, name)
					lacks++
				}
			}
			if diff := cmp.Diff(want, got); diff != "" || lacks != c.lacks {
				f.t.Errorf("the chart lacks %d CRDs, want %d (-kustomize +chart):\n%s", lacks, c.lacks, diff)
			}
		})
	}
}

// essentials is what a manifest does, without its labels and annotations, and however its rules and flags are ordered.
func essentials(m manifest) map[string]any {
	// The chart narrows each alert to its own release.
	m = m.f.parse(strings.ReplaceAll(m.text, `job=~".*credkeel.*"`, `job="credkeel-metrics"`))
	parts := map[string]any{"rights": m.rights()}
	for _, object := range m.objects {
		parts[fmt.Sprintf("%s %s/%s", object.GetKind(), object.GetNamespace(), object.GetName())] = []any{object.Object["spec"], object.Object["roleRef"], object.Object["subjects"]}
	}
	for _, role := range all[rbacv1.ClusterRole](m, "ClusterRole") {
		parts["aggregation of "+role.Name] = role.Labels["rbac.authorization.k8s.io/aggregate-to-"+strings.TrimPrefix(role.Name, "credkeel-")]
	}
	deployment := m.deployment()
	container := &deployment.Spec.Template.Spec.Containers[0]
	parts["flags"], container.Args = settings(container.Args), nil
	parts["Deployment "+own+"/credkeel"] = deployment.Spec
	return parts
}

func TestOverlaysDiffer(t *testing.T) {
	f := begin(t)
	type traits struct {
		Replicas        int32
		Watch, Interval string
		Kinds           []string
	}
	got := map[string]traits{}
	for _, dir := range f.glob("config/overlays/*") {
		m := f.kustomize(dir)
		f.dryRun(m)
		deployment := m.deployment()
		flags := settings(deployment.Spec.Template.Spec.Containers[0].Args)
		kinds := slices.DeleteFunc([]string{"ClusterRole", "NetworkPolicy", "PodDisruptionBudget"}, func(kind string) bool { return m.names(kind) == nil })
		got[filepath.Base(dir)] = traits{*deployment.Spec.Replicas, flags["--watch-namespaces"], flags["--refresh-interval"], kinds}
	}
	want := map[string]traits{
		"dev":     {1, "shop", "10s", []string{}},
		"staging": {1, "", "30s", []string{"ClusterRole", "PodDisruptionBudget"}},
		"prod":    {2, "", "1m", []string{"ClusterRole", "NetworkPolicy", "PodDisruptionBudget"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
