package operator_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestEveryCRDIsFitForKubectl(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	files, err := filepath.Glob(filepath.Join(h.Root, "config", "crd", "bases", "*.yaml"))
	h.Must(err)
	if len(files) == 0 {
		t.Fatal("config/crd/bases is empty")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		h.Must(err)
		var crd apiextensionsv1.CustomResourceDefinition
		h.Must(yaml.UnmarshalStrict(data, &crd))

		names := crd.Spec.Names
		if crd.Spec.Scope != apiextensionsv1.NamespaceScoped || len(names.ShortNames) == 0 || !slices.Contains(names.Categories, "credkeel") {
			t.Errorf("%s is %s with names %+v; want Namespaced, a short name and the category credkeel", crd.Name, crd.Spec.Scope, names)
		}
		for _, version := range crd.Spec.Versions {
			if !slices.ContainsFunc(version.AdditionalPrinterColumns, func(c apiextensionsv1.CustomResourceColumnDefinition) bool { return c.Name == "Ready" }) {
				t.Errorf("%s prints no Ready column", crd.Name)
			}
			schema := version.Schema.OpenAPIV3Schema
			// Without it, kstatus takes an object that was never reconciled for current.
			if initial := schema.Properties["status"].Default; initial == nil || string(initial.Raw) != `{"observedGeneration":-1}` {
				t.Errorf("%s does not default status.observedGeneration to -1", crd.Name)
			}
			delete(schema.Properties, "metadata") // The API server describes it.
			for _, field := range undescribed(names.Kind, schema) {
				t.Errorf("%s has no description", field)
			}
		}
	}
}

// undescribed lists the fields below path that kubectl explain has nothing to say about.
func undescribed(path string, schema *apiextensionsv1.JSONSchemaProps) []string {
	var fields []string
	for name, field := range schema.Properties {
		if field.Description == "" {
			fields = append(fields, path+"."+name)
		}
		fields = append(fields, undescribed(path+"."+name, &field)...)
	}
	if items := schema.Items; items != nil && items.Schema != nil {
		fields = append(fields, undescribed(path+"[]", items.Schema)...)
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		fields = append(fields, undescribed(path+".*", values.Schema)...)
	}
	return fields
}
