package controllers

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/config"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

func TestEveryCRDIsInTheTable(t *testing.T) {
	paths, err := fs.Glob(config.Files(), "crd/*/*.*_*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	shipped := map[schema.GroupVersionKind]bool{}
	for _, path := range paths {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := fs.ReadFile(config.Files(), path)
		if err == nil {
			err = yaml.Unmarshal(data, &crd)
		}
		if err != nil {
			t.Fatal(err)
		}
		shipped[schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind}] = true
	}
	listed := map[schema.GroupVersionKind]bool{corev1alpha1.GroupVersion.WithKind("Backend"): true}
	for _, kind := range Kinds() {
		if listed[kind.GroupVersionKind] = true; !kind.Original.Empty() {
			listed[kind.Original] = true
		}
	}
	if diff := cmp.Diff(shipped, listed); diff != "" {
		t.Errorf("add the kind to kinds.go, or run make generate (-CRDs +table):\n%s", diff)
	}
}

func TestEveryKindIsRunByItsReconciler(t *testing.T) {
	for _, kind := range Kinds() {
		t.Run(kind.Kind, func(t *testing.T) {
			for _, dropIn := range [][]corev1alpha1.Kind{nil, {kind.Reconciler}} {
				options := Options{Kinds: []corev1alpha1.Kind{kind.Reconciler}, DropIn: dropIn, Namespace: "operator", RefreshInterval: time.Minute, Concurrency: 1}
				s, err := newSession(nil, &options)
				if err == nil {
					err = setup(&s.Env, &options)
				}
				if err != nil {
					t.Fatal(err)
				}
				if runs := s.runs(t, kind.GroupVersionKind); runs != (dropIn == nil) {
					t.Errorf("with --drop-in=%v, that it runs is %t", dropIn, runs)
				}
				if !kind.Original.Empty() && s.runs(t, kind.Original) != (dropIn != nil) {
					t.Errorf("with --drop-in=%v, that its original runs is %t", dropIn, dropIn == nil)
				}
				if dropIn == nil {
					kind.Access(s.empty(t, kind.GroupVersionKind)) // It panics if it is missing, or another kind's.
				}
			}
		})
	}
}

func (s *session) empty(t *testing.T, kind schema.GroupVersionKind) client.Object {
	t.Helper()
	object, err := s.api.Scheme().New(kind)
	if err == nil {
		_, err = s.api.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	}
	if err != nil {
		t.Fatalf("add the kind and its list to AddToScheme: %v", err)
	}
	return object.(client.Object)
}

func (s *session) runs(t *testing.T, kind schema.GroupVersionKind) bool {
	t.Helper()
	object := s.empty(t, kind)
	return slices.ContainsFunc(s.loops, func(l loop.Previewer) bool { return l.Serves(object) })
}

func TestTheChartAndKustomizeHaveASwitchForEachReconciler(t *testing.T) {
	var values struct{ Controllers map[string]struct{} }
	data, err := os.ReadFile("../config/helm/credkeel/values.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &values)
	}
	if err != nil {
		t.Fatal(err)
	}
	reconcilers := map[string]struct{}{}
	for _, kind := range Kinds() {
		name := strings.ToLower(string(kind.Reconciler))
		reconcilers[name] = struct{}{}
		if _, err := os.Stat("../config/components/" + name); err != nil {
			t.Error(err)
		}
	}
	if diff := cmp.Diff(reconcilers, values.Controllers); diff != "" {
		t.Errorf("-table +values.yaml:\n%s", diff)
	}
}
