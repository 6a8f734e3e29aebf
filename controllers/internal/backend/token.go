package backend

import (
	"context"
	"os"
	"strings"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// The chart replaces the name with those that its Backends log in as.
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,verbs=create,resourceNames=vault-auth,roleName=tenant-tokens
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get,resourceNames=vault-auth,roleName=tenant-annotations

// A token is used for one login, so it gets the shortest life that the API server allows.
const tokenSeconds = 600

type tokenSource = func(context.Context) (string, error)

func fixedToken(token string) tokenSource {
	return func(context.Context) (string, error) { return strings.TrimSpace(token), nil }
}

// tokenFromFile reads the file each time, because the kubelet rotates it.
func tokenFromFile(path string) tokenSource {
	return func(context.Context) (string, error) {
		token, err := os.ReadFile(path)
		if err != nil {
			return "", providers.Errorf(providers.ErrUnavailable, "the operator's ServiceAccount token cannot be read; check --service-account-token-file: %v", err)
		}
		return strings.TrimSpace(string(token)), nil
	}
}

// tenantTokens asks for tokens of the tenants' ServiceAccounts.
type tenantTokens struct {
	api   client.Client
	rest  *rest.Config
	login backendtype.Tenant
}

func (t *tenantTokens) tokenFor(namespace string) tokenSource {
	// The API server also refuses a token whose ServiceAccount has just been deleted, which a
	// tenant can arrange. So its refusal vouches for no other namespace's tokens.
	var audienceIsSafe atomic.Bool
	return func(ctx context.Context) (string, error) {
		name, audience := t.login.ServiceAccountName, t.login.Audience
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			Audiences: []string{audience}, ExpirationSeconds: new(int64(tokenSeconds)),
		}}
		switch err := t.api.SubResource("token").Create(ctx, account, request); {
		case apierrors.IsNotFound(err):
			return "", missingAccount(namespace, name)
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			return "", missingLogin("namespace %s is being deleted, so its ServiceAccount %s gets no more tokens", namespace, name)
		case apierrors.IsForbidden(err):
			return "", providers.Errorf(providers.ErrRejected, "the operator may not request tokens for ServiceAccount %s/%s; allow it to create serviceaccounts/token for that name", namespace, name)
		case err != nil:
			return "", kubernetesFailed("it issued no token for ServiceAccount %s/%s: %v", namespace, name, err)
		}
		if !audienceIsSafe.Load() {
			if err := t.checkAudience(ctx, audience, request.Status.Token); err != nil {
				return "", err
			}
			audienceIsSafe.Store(true)
		}
		return request.Status.Token, nil
	}
}

// annotationFor returns nil if the login needs no annotation.
func (t *tenantTokens) annotationFor(namespace string) func(context.Context) (string, error) {
	name, key := t.login.ServiceAccountName, t.login.Annotation
	if key == "" {
		return nil
	}
	return func(ctx context.Context) (string, error) {
		var account corev1.ServiceAccount
		switch err := t.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &account); {
		case apierrors.IsNotFound(err):
			return "", missingAccount(namespace, name)
		case apierrors.IsForbidden(err):
			return "", providers.Errorf(providers.ErrRejected, "the operator may not read ServiceAccount %s/%s for its annotation %s; allow it to get serviceaccounts of that name", namespace, name, key)
		case err != nil:
			return "", kubernetesFailed("ServiceAccount %s/%s could not be read: %v", namespace, name, err)
		}
		value := strings.TrimSpace(account.Annotations[key])
		if value == "" {
			return "", providers.Errorf(providers.ErrRejected, "ServiceAccount %s/%s has no annotation %s; add it, to say whom the namespace logs in as", namespace, name, key)
		}
		return value, nil
	}
}

func missingAccount(namespace, name string) error {
	return missingLogin("ServiceAccount %s/%s, which the Backend logs in as, does not exist; create it", namespace, name)
}

// missingLogin and kubernetesFailed put their mark in the error's class, since a provider that finds
// the error inside its SDK's keeps nothing around that.
func missingLogin(format string, args ...any) error {
	return providers.Errorf(failure.MissingLogin{Err: providers.ErrRejected}, format, args...)
}

// checkAudience makes sure that whoever receives the token cannot act in the cluster with it.
// The API server does not list its audiences, so the token is tried on it.
func (t *tenantTokens) checkAudience(ctx context.Context, audience, token string) error {
	config := rest.AnonymousClientConfig(t.rest)
	config.BearerToken = token
	asTenant, err := discovery.NewDiscoveryClientForConfig(config)
	if err == nil {
		err = asTenant.RESTClient().Get().AbsPath("/api").Do(ctx).Error()
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return nil
	case err == nil, apierrors.IsForbidden(err):
		return providers.Errorf(providers.ErrDenied, "the API server accepts tokens with audience %q, so they are never sent to the backend; give the Backend another audience", audience)
	default:
		return kubernetesFailed("it could not be asked about audience %q: %v", audience, err)
	}
}

// kubernetesFailed is reported as a failure of Kubernetes. The provider that asked for a token sees an outage.
func kubernetesFailed(format string, args ...any) error {
	return providers.Errorf(failure.New(corev1alpha1.ReasonKubernetesUnavailable, "%w", providers.ErrUnavailable), format, args...)
}
