package azurekv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

const (
	// refusalPause is how long a refused login stands in for further attempts.
	refusalPause    = 5 * time.Second
	identityTimeout = 10 * time.Second
)

// login fetches tokens for Key Vault and nothing else, and classifies its own failures.
type login struct {
	credential azcore.TokenCredential
	scope      string
	// advice says what to check when the login is refused.
	advice string

	mu        sync.Mutex
	refusedAt time.Time
}

func newLogin(conn providers.Connection, cloud cloud) (*login, error) {
	spec := conn.Spec.AzureKeyVault
	clientID := strings.TrimSpace(spec.ClientID)
	isResourceID := strings.HasPrefix(clientID, "/")
	options := clientOptions(watched{conn.HTTP})
	options.Cloud.ActiveDirectoryAuthorityHost = cloud.authority

	l := &login{scope: cloud.resource() + "/.default"}
	var err error
	switch {
	case spec.ServiceAccountName != "":
		l.advice = fmt.Sprintf("check that the identity of ServiceAccount %s/%s has a federated credential for this cluster's issuer, the subject %s and the audience %s",
			conn.Tenant, spec.ServiceAccountName, tenant.Subject(conn), backendtype.Of(&conn.Spec).Tenant.Audience)
		l.credential = &federated{conn: conn, options: options}
	case spec.SecretRef != nil || conn.Credentials != nil:
		secret := strings.TrimSpace(conn.Credentials["AZURE_CLIENT_SECRET"])
		if secret == "" {
			return nil, providers.Errorf(providers.ErrInvalid, "the Azure credentials have no AZURE_CLIENT_SECRET; add that key to the Backend's Secret")
		}
		l.advice = "check tenantID, clientID and the client secret, which may have expired"
		// Instance discovery would ask the public cloud about an authority that is known already.
		l.credential, err = azidentity.NewClientSecretCredential(spec.TenantID, clientID, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	case !conn.Trusted:
		return nil, providers.Errorf(providers.ErrDenied, "a local Backend cannot use the operator's Azure identity; set tenantID, clientID and secretRef")
	case os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "" && !isResourceID:
		l.advice = "check tenantID, clientID (or the annotation azure.workload.identity/client-id) and the federated credential for the operator's ServiceAccount"
		l.credential, err = azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: true, TenantID: spec.TenantID, ClientID: clientID,
		})
	default:
		l.advice = "check that the managed identity is assigned to the operator's node, or set secretRef; " +
			`for a workload identity, the operator's pod needs the label azure.workload.identity/use: "true"`
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: clientOptions(watched{identityClient()})}
		if isResourceID {
			managed.ID = azidentity.ResourceID(clientID)
		} else if clientID != "" {
			managed.ID = azidentity.ClientID(clientID)
		}
		l.credential, err = azidentity.NewManagedIdentityCredential(managed)
	}
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Azure login is incomplete; %s", l.advice)
	}
	return l, nil
}

// identityClient talks to the node's identity endpoint, which is link-local and so out of
// bounds for the Backend's own client, and which no proxy can reach.
func identityClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		Timeout:       identityTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// GetToken ignores what the SDK asks for.
func (l *login) GetToken(ctx context.Context, _ policy.TokenRequestOptions) (azcore.AccessToken, error) {
	refused := providers.Errorf(providers.ErrRejected, "Microsoft Entra refused the login; %s", l.advice)
	l.mu.Lock()
	paused := time.Since(l.refusedAt) < refusalPause
	l.mu.Unlock()
	if paused {
		return azcore.AccessToken{}, refused
	}

	var cause error
	token, err := l.credential.GetToken(context.WithValue(ctx, unansweredKey{}, &cause), policy.TokenRequestOptions{Scopes: []string{l.scope}})
	switch {
	case err == nil:
		return token, nil
	case cause != nil:
		return token, providers.Unanswered(cause)
	case isRefusal(err):
		l.mu.Lock()
		defer l.mu.Unlock()
		l.refusedAt = time.Now()
		return token, refused
	default:
		return token, providers.Errorf(providers.ErrUnavailable, "no token could be had from Microsoft Entra; if this lasts, %s", l.advice)
	}
}

func isRefusal(err error) bool {
	failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err)
	if !ok || failed.RawResponse == nil {
		return false
	}
	status := failed.RawResponse.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

type unansweredKey struct{}

// unanswered hands back, through a login's context, what kept it from reaching Microsoft Entra,
// since the SDK keeps only the text. It returns err.
func unanswered(ctx context.Context, err error) error {
	if cause, ok := ctx.Value(unansweredKey{}).(*error); ok {
		*cause = err
	}
	return err
}

// watched reports a login request's transport error as unanswered.
type watched struct{ http *http.Client }

func (w watched) Do(req *http.Request) (*http.Response, error) {
	resp, err := w.http.Do(req)
	return resp, unanswered(req.Context(), err)
}
