package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// manifest is rendered YAML and its objects.
type manifest struct {
	f       fixture
	text    string
	objects []unstructured.Unstructured
}

func documents(text string) []string { return strings.Split("\n"+text, "\n---") }

func (f fixture) parse(text string) manifest {
	f.t.Helper()
	m := manifest{f: f, text: text}
	for _, document := range documents(text) {
		var object unstructured.Unstructured
		f.Must(yaml.UnmarshalStrict([]byte(document), &object.Object))
		if object.Object != nil {
			m.objects = append(m.objects, object)
		}
	}
	return m
}

// tryTemplate renders the chart with no cluster, as Argo CD does.
func (f fixture) tryTemplate(values string, args ...string) (string, error) {
	return f.helm(os.DevNull, append([]string{"template", "credkeel", chart, "--values=" + f.file(values)}, args...)...)
}

func (f fixture) template(values string, args ...string) manifest {
	f.t.Helper()
	text, err := f.tryTemplate(values, args...)
	f.Must(err)
	return f.parse(text)
}

// Kustomize keeps its OpenAPI schema in a global.
var kustomizing sync.Mutex

func (f fixture) kustomize(dir string) manifest {
	f.t.Helper()
	kustomizing.Lock()
	defer kustomizing.Unlock()
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(f.Root, dir)
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	objects, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	f.Must(err)
	text, err := objects.AsYaml()
	f.Must(err)
	return f.parse(string(text))
}

// overlay builds a kustomization that sits beside the checkout, which it calls ../credkeel.
func (f fixture) overlay(kustomization string) manifest {
	f.t.Helper()
	dir := f.t.TempDir()
	f.Must(os.Symlink(f.Root, filepath.Join(dir, "credkeel")))
	f.Must(os.Mkdir(filepath.Join(dir, "mine"), 0o755))
	f.Must(os.WriteFile(filepath.Join(dir, "mine", "kustomization.yaml"), []byte(kustomization), 0o600))
	return f.kustomize(filepath.Join(dir, "mine"))
}

// all decodes the objects of some kinds, and fails on a field that T lacks.
func all[T any](m manifest, kinds ...string) []T {
	m.f.t.Helper()
	var found []T
	for _, object := range m.objects {
		if slices.Contains(kinds, object.GetKind()) {
			var typed T
			m.f.Must(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			found = append(found, typed)
		}
	}
	return found
}

// names lists the objects of some kinds, or of all, as "Kind namespace/name".
func (m manifest) names(kinds ...string) []string {
	var names []string
	for _, object := range m.objects {
		if kinds == nil || slices.Contains(kinds, object.GetKind()) {
			names = append(names, fmt.Sprintf("%s %s/%s", object.GetKind(), object.GetNamespace(), object.GetName()))
		}
	}
	return slices.Sorted(slices.Values(names))
}

func (m manifest) deployment() appsv1.Deployment {
	m.f.t.Helper()
	deployments := all[appsv1.Deployment](m, "Deployment")
	if len(deployments) != 1 {
		m.f.t.Fatalf("got %d Deployments, want 1", len(deployments))
	}
	return deployments[0]
}

// rights lists what the roles allow, each as "namespace/role verb resource.group [names]".
func (m manifest) rights() []string {
	var rights []string
	for _, role := range all[rbacv1.ClusterRole](m, "Role", "ClusterRole") {
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights = append(rights, fmt.Sprintf("%s/%s %s %s.%s %v", role.Namespace, role.Name, verb, resource, strings.Join(rule.APIGroups, "+"), rule.ResourceNames))
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(rights)))
}

func containing(texts []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, part) })
}
