package install_test

import (
	"cmp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// injected stands in for Azure's webhook, and returns the variables that it adds to the pod.
func injected(m manifest, azure *fakeazure.Server) []string {
	if m.deployment().Spec.Template.Labels["azure.workload.identity/use"] != "true" {
		return nil
	}
	marks := all[corev1.ServiceAccount](m, "ServiceAccount")[0].Annotations
	return append(azure.WorkloadEnv(),
		"AZURE_CLIENT_ID="+marks["azure.workload.identity/client-id"],
		"AZURE_TENANT_ID="+cmp.Or(marks["azure.workload.identity/tenant-id"], fakeazure.TenantID),
		"AZURE_AUTHORITY_HOST="+azure.URL+"/")
}

// azureBackend starts the manifest's pod with a Backend that names no credentials.
func (f fixture) azureBackend(m manifest, azure *fakeazure.Server, clientID string) *corev1alpha1.Backend {
	operator := f.Operator(harness.Watch(f.Namespace()), harness.Env(azure.Env()...), harness.Env(injected(m, azure)...))
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(operator.Namespace, "azure")}
	backend.Spec.AzureKeyVault = &corev1alpha1.AzureKeyVault{URL: corev1alpha1.URL(azure.URL), ClientID: clientID}
	f.Create(backend)
	return backend
}

func TestTheManualsAzureWorkloadIdentityLogsIn(t *testing.T) {
	f := begin(t)
	examples := f.blocks("backends/azure.md", "Workload identity", "yaml")
	for name, render := range map[string]func(fixture, string) manifest{
		"values":        func(f fixture, text string) manifest { return f.template(text) },
		"kustomization": fixture.overlay,
	} {
		f.sub(name, func(f fixture) {
			azure, example := fakeazure.Start(f.t), containing(examples, "# "+name+".yaml")[0]
			m := render(f, strings.ReplaceAll(example, "00000000-0000-0000-0000-000000000000", fakeazure.ClientID))
			f.WaitReady(f.azureBackend(m, azure, ""))
			if login := azure.Logins()[0]; login.Method != "workload" || login.Identity != fakeazure.ClientID {
				f.t.Errorf("the login was %+v, want the workload identity", login)
			}
		})
	}
}

func TestAPodWithoutAzuresLabelIsToldOfIt(t *testing.T) {
	f := begin(t)
	const id, values = "not-on-the-node", "serviceAccount: {annotations: {azure.workload.identity/client-id: not-on-the-node}}"
	backend := f.azureBackend(f.template(values), fakeazure.Start(t), id)
	if ready := f.WaitReason(backend, corev1alpha1.ReasonBackendRejected); !strings.Contains(ready.Message, "azure.workload.identity/use") {
		t.Errorf("the message does not name the label: %s", ready.Message)
	}
	notes, err := f.helm(f.Stack.Kubernetes.Kubeconfig, "install", "credkeel", chart, "--dry-run=client", "--values="+f.file(values))
	if f.Must(err); !strings.Contains(notes, "Set azure.clientID") {
		t.Error("the chart's notes do not name azure.clientID")
	}
}

func TestAzureValuesKeepOtherLabelsAndAnnotations(t *testing.T) {
	f := begin(t)
	m := f.template("{azure: {clientID: c, tenantID: t}, podLabels: {team: a}, serviceAccount: {annotations: {note: b}}}")
	marks := all[corev1.ServiceAccount](m, "ServiceAccount")[0].Annotations
	if marks["azure.workload.identity/tenant-id"] != "t" || marks["note"] != "b" || m.deployment().Spec.Template.Labels["team"] != "a" {
		t.Errorf("the annotations are %v and the labels %v", marks, m.deployment().Spec.Template.Labels)
	}
	// An upgrade with --reuse-values brings no default.
	if labels := f.template("azure: null").deployment().Spec.Template.Labels; len(labels) != 2 {
		t.Errorf("without an azure value the labels are %v", labels)
	}
}
