// Package originals builds what the operators that Credkeel replaces leave behind once
// they have synced an object and been switched off: the object with its finalizer and status,
// its Secret, and what it stands for in the backend. The operators themselves are not run.
package originals

import (
	"fmt"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// Install gives the API server the originals' kinds, and teaches them to h.Client. The kinds that
// Credkeel does not serve get CRDs that accept anything. Call it before h is shared by goroutines.
func Install(h *harness.Harness) {
	types := runtime.NewSchemeBuilder(ack.AddToScheme, rabbitmq.AddToScheme, secretsmanager.AddToScheme)
	h.Must(types.AddToScheme(h.Client.Scheme()))
	_, err := h.Kubectl("apply", "--server-side", "--force-conflicts", "--filename="+filepath.Join("config", "crd", "drop-in"))
	h.Must(err)
	for plural, kind := range map[string]schema.GroupVersionKind{
		"permissions":      rabbitmq.GroupVersion.WithKind("Permission"),
		"topicpermissions": rabbitmq.GroupVersion.WithKind("TopicPermission"),
		"policies":         ack.GroupVersion.WithKind("Policy"),
	} {
		InstallKind(h, plural, kind)
	}
	waitServed(h, rabbitmq.GroupVersion.WithKind("User"))
	waitServed(h, ack.GroupVersion.WithKind("Group"))
	waitServed(h, secretsmanager.GroupVersion.WithKind("SecretDefinition"))
}

// InstallKind gives the API server a namespaced kind that accepts anything.
func InstallKind(h *harness.Harness, plural string, kind schema.GroupVersionKind) {
	h.Must(client.IgnoreAlreadyExists(h.Client.Create(h.Context(), schemaless(plural, kind))))
	waitServed(h, kind)
}

func schemaless(plural string, kind schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: harness.Meta("", plural+"."+kind.Group),
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Singular: strings.ToLower(kind.Kind), Kind: kind.Kind},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

func waitServed(h *harness.Harness, kind schema.GroupVersionKind) {
	h.Eventually(func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := h.Client.List(h.Context(), list, client.InNamespace("default")); err != nil {
			return fmt.Errorf("listing %s: %w", kind, err)
		}
		return nil
	})
}

func object(kind schema.GroupVersionKind, namespace, name string, content map[string]any) *unstructured.Unstructured {
	made := &unstructured.Unstructured{Object: content}
	made.SetGroupVersionKind(kind)
	made.SetNamespace(namespace)
	made.SetName(name)
	return made
}
