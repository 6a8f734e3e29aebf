package azurekv

import (
	"context"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

// Making a credential does no I/O, and none is used here.
func TestATokenIsKeptUntilTheAnnotationChanges(t *testing.T) {
	var annotation string
	f := &federated{conn: providers.Connection{
		Spec:             corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{TenantID: "t", ServiceAccountName: "app"}},
		TenantAnnotation: func(context.Context) (string, error) { return annotation, nil },
	}}
	credentialFor := func(last string) azcore.TokenCredential {
		annotation = "00000000-0000-0000-0000-00000000000" + last
		credential, err := f.credential(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return credential
	}
	first := credentialFor("1")
	if credentialFor("1") != first {
		t.Error("the same client id was logged in anew")
	}
	if credentialFor("2") == first {
		t.Error("another client id got the first one's token")
	}
}
