package azurekv

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

// annotationAge is how long a token is used before the annotation that chose it is read again.
const annotationAge = time.Minute

var guid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// federated logs in with tokens of one tenant's ServiceAccount. The tenant may name any client id:
// Microsoft Entra grants only one that has a federated credential for that very ServiceAccount.
type federated struct {
	conn    providers.Connection
	options azcore.ClientOptions

	mu       sync.Mutex
	clientID string
	// current holds the token of clientID.
	current azcore.TokenCredential
}

func (f *federated) GetToken(ctx context.Context, request policy.TokenRequestOptions) (azcore.AccessToken, error) {
	credential, err := f.credential(ctx)
	if err != nil {
		return azcore.AccessToken{}, unanswered(ctx, err)
	}
	token, err := credential.GetToken(ctx, request)
	if f.conn.TenantAnnotation != nil {
		token.RefreshOn = time.Now().Add(annotationAge)
	}
	return token, err
}

func (f *federated) credential(ctx context.Context) (_ azcore.TokenCredential, err error) {
	spec := f.conn.Spec.AzureKeyVault
	clientID := spec.ClientID
	if f.conn.TenantAnnotation != nil {
		if clientID, err = f.conn.TenantAnnotation(ctx); err != nil {
			return nil, err
		}
		if !guid.MatchString(clientID) {
			return nil, providers.Errorf(providers.ErrRejected, "the annotation %s of ServiceAccount %s/%s is not a client id, which is a GUID; correct it",
				backendtype.Of(&f.conn.Spec).Tenant.Annotation, f.conn.Tenant, spec.ServiceAccountName)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current == nil || f.clientID != clientID {
		made, err := azidentity.NewClientAssertionCredential(spec.TenantID, clientID, f.assertion,
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: f.options, DisableInstanceDiscovery: true})
		if err != nil {
			return nil, providers.Errorf(providers.ErrInvalid, "the Azure login is incomplete; check tenantID")
		}
		f.current, f.clientID = made, clientID
	}
	return f.current, nil
}

func (f *federated) assertion(ctx context.Context) (string, error) {
	token, err := f.conn.JWT(ctx)
	return token, unanswered(ctx, err)
}

// checkUp asks the vault for a secret without a token, which it answers with a challenge.
func checkUp(client *http.Client, address *url.URL) tenant.HealthOnly {
	probe := address.JoinPath("secrets", probeName)
	probe.RawQuery = "api-version=7.4"
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, probe.String(), nil)
		if err != nil {
			return providers.Unanswered(err)
		}
		reply, err := client.Do(request)
		if err != nil {
			return providers.Unanswered(err)
		}
		defer reply.Body.Close()
		if reply.StatusCode == http.StatusUnauthorized {
			return nil
		}
		return refusal{status: reply.StatusCode}.classify(nil)
	}
}
