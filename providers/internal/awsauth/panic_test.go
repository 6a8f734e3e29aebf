package awsauth_test

import (
	"errors"
	"net/http"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

type panickingTransport struct{}

func (panickingTransport) RoundTrip(*http.Request) (*http.Response, error) { panic("malformed reply") }

func TestAPanicWhileAskingForTheAccountFailsOnlyThatCall(t *testing.T) {
	session, err := awsauth.Open(providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: "us-east-1", Endpoint: "http://127.0.0.1"}},
		Credentials: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"},
		HTTP:        &http.Client{Transport: panickingTransport{}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := session.Account(t.Context()); !errors.Is(err, providers.ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
}
