package admission

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAdmit(t *testing.T) {
	server, err := New()
	if err != nil {
		t.Fatal(err)
	}
	admit := func(text string) (*unstructured.Unstructured, []Refusal) {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return server.Admit(t.Context(), data, "shop", nil)
	}
	const user = "apiVersion: broker.credkeel.io/v1alpha1\nkind: User\nmetadata: {name: a}\n"

	object, refusals := admit(user + "spec: {}")
	if len(refusals) > 0 {
		t.Fatal(refusals)
	}
	if mode, _, _ := unstructured.NestedString(object.Object, "spec", "mode"); mode != "Enforce" || object.GetNamespace() != "shop" {
		t.Errorf("got %v, want the default mode and namespace", object)
	}

	for text, want := range map[string]string{
		user + "spec: {usrname: a}":                     "spec.usrname: unknown field",
		user + "spec: {username: 7}":                    "needs quotes",
		user + "spec: {refreshInterval: 1s}":            "spec.refreshInterval: ",
		"apiVersion: credkeel.io/v1alpha1\nkind: user":  "write apiVersion: broker.credkeel.io/v1alpha1 and kind: User",
		"apiVersion: credkeel.io/v1alpha1\nkind: Users": "Credkeel's are Backend, Group,",
		"apiVersion: credkeel.io/v1alpha1\nkind: Backend\nmetadata: {name: a}\nspec: {rabbitmq: {url: 'http://a:hunter2@b', secretRef: {name: s}}}": "spec.rabbitmq.url: ",
	} {
		_, refusals := admit(text)
		if len(refusals) == 0 || !strings.Contains(refusals[0].String(), want) || strings.Contains(refusals[0].String(), "hunter2") {
			t.Errorf("%s\ngot %v, want %q", text, refusals, want)
		}
	}
}
