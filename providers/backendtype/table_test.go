package backendtype

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/config"
)

func TestEveryFieldOfBackendSpecIsInTheTable(t *testing.T) {
	settings := []string{"defaultFor", "mode", "qps", "timeout", "grants", "onDenied", "removalLimit"}
	var fields, types []string
	for field := range reflect.TypeFor[corev1alpha1.BackendSpec]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !slices.Contains(settings, name) {
			fields = append(fields, name)
		}
	}
	for _, spec := range Blanks() {
		types = append(types, Of(&spec).Name)
	}
	if diff := cmp.Diff(fields, types); diff != "" {
		t.Errorf("give each field a case in Of, or list it here if it is a setting of all types (-fields +types):\n%s", diff)
	}
}

func TestEveryTypeIsComplete(t *testing.T) {
	crd, err := fs.ReadFile(config.Files(), "crd/bases/credkeel.io_backends.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, rule, _ := strings.Cut(string(crd), "message: set exactly one of vault")
	rule, _, _ = strings.Cut(rule, "exists_one")
	for _, spec := range Blanks() {
		of := Of(&spec)
		if !strings.Contains(rule, "has(self."+of.Name+")") {
			t.Errorf("%s is missing from the rule on BackendSpec that asks for exactly one type", of.Name)
		}
		isStore := slices.Contains(of.Serves, corev1alpha1.KindSecretDefinition)
		if isStore != (of.SpellPath != nil) || isStore != (of.CheckPath != nil) {
			t.Errorf("%s must have SpellPath and CheckPath exactly if it serves SecretDefinitions", of.Name)
		}
		if of.QPS == 0 {
			t.Errorf("%s has no rate limit", of.Name)
		}
	}
}

func TestAnUnknownTypeServesNothing(t *testing.T) {
	if diff := cmp.Diff(Type{Name: "unknown"}, Of(&corev1alpha1.BackendSpec{})); diff != "" {
		t.Error(diff)
	}
}
