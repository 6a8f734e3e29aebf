package migrate

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func TestAStoreReplacesNoBackendOfItsName(t *testing.T) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1alpha1.AddToScheme, brokerv1alpha1.AddToScheme, iamv1alpha1.AddToScheme, secretsv1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	backend := func(url corev1alpha1.URL, defaultFor ...corev1alpha1.Kind) *corev1alpha1.Backend {
		return &corev1alpha1.Backend{
			TypeMeta:   metav1.TypeMeta{APIVersion: corev1alpha1.GroupVersion.String(), Kind: "Backend"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "vault"},
			Spec:       corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: url}, DefaultFor: defaultFor},
		}
	}
	definition := &secretsv1alpha1.SecretDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: secretsv1alpha1.GroupVersion.String(), Kind: "SecretDefinition"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "database"},
	}
	definition.Spec.BackendRef = &corev1alpha1.BackendRef{Name: "vault"}

	for name, c := range map[string]struct {
		store       corev1alpha1.URL
		file, holds string
	}{
		"another server is set aside":      {"https://other", "backend-vault.yaml.proposed", "https://other"},
		"the same one keeps what it added": {"https://live", "backend-vault.yaml", "defaultFor"},
	} {
		cluster := &cluster{api: fake.NewClientBuilder().WithScheme(scheme).WithObjects(backend("https://live", corev1alpha1.KindSecretDefinition)).Build()}
		cluster.Directory, cluster.Report = t.TempDir(), terminal.New(io.Discard)
		item := &convert.Item{}
		item.Store = &convert.Item{Result: convert.Result{Object: backend(c.store)}}
		if err := cluster.export(t.Context(), []*handover{{item: item, want: definition}}, convert.Options{}); err != nil {
			t.Fatal(err)
		}
		written, _ := filepath.Glob(filepath.Join(cluster.Directory, "own", "*"))
		text, err := os.ReadFile(filepath.Join(cluster.Directory, "own", c.file))
		if len(written) != 1 || err != nil || !strings.Contains(string(text), c.holds) {
			t.Errorf("%s: got %v, want %s alone, with %q: %v\n%s", name, written, c.file, c.holds, err, text)
		}
	}
}
