package backendtype

import (
	"errors"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

func TestKubernetesPaths(t *testing.T) {
	for _, c := range []struct {
		path     string
		isSecret bool
		folder   string
	}{
		{"shop/db", true, "shop/db"},
		{"/shop//tls.v2", true, "shop/tls.v2"},
		{"shop/db/", true, ""},
		{"shop", false, "shop/"},
		{"/shop/", false, "shop/"},
		{"shop/db-", false, "shop/db-"},
		{"/", false, ""},
		{"shop/db/password", false, ""},
		{"shop/..", false, ""},
		{"../db", false, ""},
		{"shop/db?watch=1", false, ""},
		{"shop/db%2f", false, ""},
		{"Shop/db", false, ""},
	} {
		of := kubernetes(&corev1alpha1.Kubernetes{})
		if err := of.CheckPath(of.SpellPath(c.path)); errors.Is(err, providers.ErrInvalid) == c.isSecret {
			t.Errorf("%q as a Secret: got %v", c.path, err)
		}
		if got, err := of.Folder(c.path); got != c.folder || errors.Is(err, providers.ErrInvalid) != (c.folder == "") {
			t.Errorf("%q as a folder: got %q, %v; want %q", c.path, got, err, c.folder)
		}
	}
}

// A local Backend is allowed if it has a login.
func TestThisClusterHasNoLoginWhateverTheSpecNames(t *testing.T) {
	ref := &corev1alpha1.SecretRef{Name: "login"}
	if of := kubernetes(&corev1alpha1.Kubernetes{SecretRef: ref, TLS: corev1alpha1.TLS{ClientCertSecretRef: ref}}); of.Login != nil {
		t.Errorf("got the login %v", of.Login)
	}
}
