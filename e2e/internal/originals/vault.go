package originals

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// The API groups of External Secrets and of the Vault Secrets Operator.
var (
	ExternalSecrets = schema.GroupVersion{Group: "external-secrets.io", Version: "v1"}
	PushSecrets     = schema.GroupVersion{Group: "external-secrets.io", Version: "v1alpha1"}
	Generators      = schema.GroupVersion{Group: "generators.external-secrets.io", Version: "v1alpha1"}
	VaultOperator   = schema.GroupVersion{Group: "secrets.hashicorp.com", Version: "v1beta1"}
)

// InstallVaultKinds gives the API server the kinds of both Vault operators, with CRDs that accept anything.
func InstallVaultKinds(h *harness.Harness) {
	var all []schema.GroupVersionKind
	for version, kinds := range map[schema.GroupVersion][]string{
		ExternalSecrets: {"ExternalSecret", "SecretStore", "ClusterSecretStore", "ClusterExternalSecret"},
		PushSecrets:     {"PushSecret"},
		Generators:      {"Password", "UUID", "SSHKey", "ECRAuthorizationToken", "VaultDynamicSecret", "ClusterGenerator"},
		VaultOperator:   {"VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret", "VaultAuth", "VaultConnection"},
	} {
		for _, kind := range kinds {
			definition := schemaless(strings.ToLower(kind)+"s", version.WithKind(kind))
			if strings.HasPrefix(kind, "Cluster") {
				definition.Spec.Scope = "Cluster"
			}
			h.Must(client.IgnoreAlreadyExists(h.Client.Create(h.Context(), definition)))
			all = append(all, version.WithKind(kind))
		}
	}
	for _, kind := range all {
		waitServed(h, kind)
	}
}

// ExternalSecret leaves an ExternalSecret that exists as External Secrets 2.9.0 does once it has
// written data: with its finalizer, and a Secret that it controls or, if one was there, has merged into.
func ExternalSecret(h *harness.Harness, old *unstructured.Unstructured, name string, data map[string]string) {
	h.Update(old, func() { old.SetFinalizers([]string{"externalsecrets.external-secrets.io/externalsecret-cleanup"}) })
	secret := &corev1.Secret{ObjectMeta: harness.Meta(old.GetNamespace(), name)}
	h.Must(client.IgnoreNotFound(h.Get(secret)))
	metav1.SetMetaDataLabel(&secret.ObjectMeta, "reconcile.external-secrets.io/managed", "true")
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, "reconcile.external-secrets.io/data-hash", "any")
	secret.StringData = data
	manager := client.FieldOwner("externalsecrets.external-secrets.io/" + old.GetName())
	if secret.UID != "" {
		h.Must(h.Client.Update(h.Context(), secret, manager))
		return
	}
	secretType, _, _ := unstructured.NestedString(old.Object, "spec", "target", "template", "type")
	if immutable, _, _ := unstructured.NestedBool(old.Object, "spec", "target", "immutable"); immutable {
		secret.Immutable = new(true)
	}
	secret.Type = corev1.SecretType(secretType)
	secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(old, ExternalSecrets.WithKind("ExternalSecret"))}
	h.Must(h.Client.Create(h.Context(), secret, manager))
}
