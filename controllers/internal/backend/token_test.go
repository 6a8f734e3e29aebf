package backend

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

func TestATokensFailureKeepsItsMeaningThroughAnSDK(t *testing.T) {
	through := func(err error) error { return providers.Unanswered(fmt.Errorf("operation failed: %w", err)) }
	if err := through(missingAccount("shop", "app")); !Gone(err) || failure.Reason(err) != corev1alpha1.ReasonBackendRejected {
		t.Errorf("a missing ServiceAccount became %s: %v", failure.Reason(err), err)
	}
	if err := through(kubernetesFailed("down")); !errors.Is(err, providers.ErrUnavailable) || failure.Reason(err) != corev1alpha1.ReasonKubernetesUnavailable {
		t.Errorf("an outage of Kubernetes became %s: %v", failure.Reason(err), err)
	}
}

// issuer gives each ServiceAccount the name of its namespace for a token.
type issuer struct{ client.Client }

func (issuer) SubResource(string) client.SubResourceClient { return tokenRequests{} }

type tokenRequests struct{ client.SubResourceClient }

func (tokenRequests) Create(_ context.Context, account, request client.Object, _ ...client.SubResourceCreateOption) error {
	request.(*authenticationv1.TokenRequest).Status.Token = account.GetNamespace()
	return nil
}

func TestOneTenantsRefusedTokenClearsNoAudienceForAnother(t *testing.T) {
	var tried atomic.Int32
	// It accepts the audience, but the ServiceAccount of one namespace is gone by the time its token arrives.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tried.Add(1); r.Header.Get("Authorization") == "Bearer hasty" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	tokens := &tenantTokens{api: issuer{}, rest: &rest.Config{Host: server.URL}, login: backendtype.Tenant{ServiceAccountName: "app", Audience: "cluster"}}

	hasty := tokens.tokenFor("hasty")
	for range 2 {
		if _, err := hasty(t.Context()); err != nil || tried.Load() != 1 {
			t.Fatalf("got %v after %d tries, want a token and one try", err, tried.Load())
		}
	}
	if token, err := tokens.tokenFor("shop")(t.Context()); !errors.Is(err, providers.ErrDenied) {
		t.Errorf("got %q, %v; want no token that the API server accepts", token, err)
	}
}

// The schema refuses such a spec too, and must not be all that does.
func TestALocalBackendGetsNoTokenByAlsoNamingASecret(t *testing.T) {
	b := &liveBackend{registry: &Registry{config: Config{TenantBackends: true}}, scope: corev1alpha1.ScopeLocal}
	spec := &corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{SecretRef: &corev1alpha1.SecretRef{Name: "keys"}}}
	if err := b.checkAllowed(backendtype.Of(spec)); err != nil {
		t.Fatal(err)
	}
	spec.AWS.ServiceAccountName = "app"
	if err := b.checkAllowed(backendtype.Of(spec)); err == nil || failure.Reason(err) != corev1alpha1.ReasonDenied {
		t.Errorf("got %v, want it denied", err)
	}
}
