// Package aws tests the AWS providers: by themselves against the strict IAM server and moto,
// and through the built binary with Backend objects.
package aws

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError requires err to be of the class, with text in its message.
func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %q, want class %q and the text %q", err, class, text)
	}
}

func keys(id, secret string) map[string]string {
	return map[string]string{"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": secret}
}

// connection reaches moto or a strict server, which take the same keys.
func connection(h *harness.Harness, url string) providers.Connection {
	moto := h.Stack.AWS
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: moto.Region, Endpoint: corev1alpha1.URL(url)}},
		Credentials: keys(moto.AccessKeyID, moto.SecretAccessKey),
		HTTP:        &http.Client{},
	}
}
