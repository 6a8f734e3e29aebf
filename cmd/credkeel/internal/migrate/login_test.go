package migrate

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func TestALoginIsCopiedOnlyWhereItBelongs(t *testing.T) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, corev1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	backend := func(url corev1alpha1.URL) *corev1alpha1.Backend {
		b := &corev1alpha1.Backend{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "vault"}}
		b.Spec.Vault = &corev1alpha1.Vault{URL: url}
		return b
	}
	secret := func(namespace, key, value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "login"}, Data: map[string][]byte{key: []byte(value)}}
	}
	type data = map[string][]byte
	for name, c := range map[string]struct {
		live []client.Object
		want data
		says string
	}{
		"a Backend that was applied":   {[]client.Object{backend("https://v"), secret("eso", "t", "x")}, data{"token": []byte("x")}, "added the key token to Secret own/login"},
		"one that was not":             {[]client.Object{secret("eso", "t", "x")}, nil, ""},
		"one for another server":       {[]client.Object{backend("https://other"), secret("eso", "t", "x")}, nil, ""},
		"a key that exists":            {[]client.Object{backend("https://v"), secret("eso", "t", "x"), secret("own", "token", "y")}, data{"token": []byte("y")}, ""},
		"another Secret of the name":   {[]client.Object{backend("https://v"), secret("eso", "t", "x"), secret("own", "a", "y")}, data{"a": []byte("y")}, "is no copy of eso/login"},
		"a source without the key":     {[]client.Object{backend("https://v"), secret("eso", "a", "x")}, nil, "has no such key"},
		"a source that does not exist": {[]client.Object{backend("https://v")}, nil, "not found"},
	} {
		var out strings.Builder
		cluster := &cluster{api: fake.NewClientBuilder().WithScheme(scheme).WithObjects(c.live...).Build()}
		cluster.Report = terminal.New(&out)
		from := client.ObjectKey{Namespace: "eso", Name: "login"}
		store := &convert.Item{Result: convert.Result{Object: backend("https://v"), Login: []convert.LoginKey{{Secret: from, Key: "token", From: from, FromKey: "t"}}}}
		cluster.supplyLogins(t.Context(), []*handover{{item: &convert.Item{Result: convert.Result{Store: store}}}})

		var got corev1.Secret
		if err := cluster.api.Get(t.Context(), client.ObjectKey{Namespace: "own", Name: "login"}, &got); client.IgnoreNotFound(err) != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, got.Data); diff != "" || !strings.Contains(out.String(), c.says) || c.says == "" && out.Len() > 0 {
			t.Errorf("%s: it says %q, want %q; the Secret (-want +got):\n%s", name, out.String(), c.says, diff)
		}
	}
}
