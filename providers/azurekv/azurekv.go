// Package azurekv reads, lists and writes the secrets in Azure Key Vault.
package azurekv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/tenant"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

// probeName is the secret that a health check asks for. It need not exist or be readable.
const probeName = "credkeel-health-check"

var versionID = regexp.MustCompile(`^[0-9a-fA-F]{32}$`)

type client struct {
	naming  store.Naming
	address *url.URL
	secrets *azsecrets.Client
}

// Open returns a client for the key vault that conn describes. It logs in on first use.
func Open(conn providers.Connection) (store.Provider, error) {
	if conn.Spec.AzureKeyVault == nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend does not describe an Azure key vault")
	}
	address, err := url.Parse(string(conn.Spec.AzureKeyVault.URL))
	if err != nil || address.Scheme != "https" || address.Host == "" {
		return nil, providers.Errorf(providers.ErrInvalid, "a key vault's address must be an https:// URL, such as https://example.vault.azure.net")
	}
	cloud, err := cloudOf(address, conn.Trusted)
	if err != nil {
		return nil, err
	}
	if tenant.Missing(conn) {
		return checkUp(conn.HTTP, address), nil
	}
	login, err := newLogin(conn, cloud)
	if err != nil {
		return nil, err
	}
	secrets, err := azsecrets.NewClient(strings.TrimRight(address.String(), "/"), login, &azsecrets.ClientOptions{
		ClientOptions: clientOptions(fixedChallenge{conn.HTTP, cloud}),
		// The challenge is Credkeel's own, so there is nothing in it to verify.
		DisableChallengeResourceVerification: true,
	})
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "no client can be made for the key vault; check the Backend's address")
	}
	naming := store.NamingOf(conn.Spec)
	return store.Cached(writing.Guard(naming, &client{naming: naming, address: address, secrets: secrets})), nil
}

// clientOptions leaves retries to the reconcile loop, where they hold up no worker.
func clientOptions(transport policy.Transporter) azcore.ClientOptions {
	return azcore.ClientOptions{Transport: transport, Retry: policy.RetryOptions{MaxRetries: -1}}
}

// fixedChallenge replaces the challenge of every 401. The SDK would otherwise let the server
// choose which resource and tenant to fetch a token for, and panics on a malformed one.
type fixedChallenge struct {
	http  *http.Client
	cloud cloud
}

func (f fixedChallenge) Do(req *http.Request) (*http.Response, error) {
	resp, err := f.http.Do(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		resp.Header.Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://login/own" resource=%q`, f.cloud.resource()))
	}
	return resp, err
}

func (c *client) Check(ctx context.Context) error {
	_, err := c.secrets.GetSecret(ctx, probeName, "", nil)
	// Any answer about the secret itself shows that the login was accepted.
	if r := refusalOf(err); err == nil || r.absent() || r.forbidden() {
		return nil
	}
	return classify(err, store.Ref{Path: probeName})
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (state store.State, err error) {
	if ref.Path, err = c.naming.Canonical(ref.Path); err != nil {
		return store.State{}, err
	}
	if ref.Version != "" && !versionID.MatchString(ref.Version) {
		return store.State{}, providers.Errorf(providers.ErrInvalid, "version %q of %q is not 32 hexadecimal digits; remove it to follow the latest", ref.Version, ref.Path)
	}
	secret, err := c.secrets.GetSecret(ctx, ref.Path, strings.ToLower(ref.Version), nil)
	if err != nil {
		return store.State{}, classify(err, ref)
	}
	if secret.Value == nil {
		return store.State{}, unexpected(http.StatusOK)
	}
	return store.State{Value: []byte(*secret.Value)}, nil
}

func (*client) Close() error { return nil }

// refusal is an error reply. It is the zero value where there was no reply.
type refusal struct {
	status          int
	code, innerCode string
}

func refusalOf(err error) refusal {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return refusal{}
	}
	r := refusal{status: reply.StatusCode, code: reply.ErrorCode}
	var body struct {
		Error struct{ InnerError struct{ Code string } }
	}
	if payload, err := runtime.Payload(reply.RawResponse); err == nil && json.Unmarshal(payload, &body) == nil {
		r.innerCode = body.Error.InnerError.Code
	}
	return r
}

// absent is Key Vault's own "no such secret". A proxy's 404 is not: taking it for one would
// remove optional keys from Secrets.
func (r refusal) absent() bool {
	return r.status == http.StatusNotFound && r.code == "SecretNotFound"
}

func (r refusal) byNetwork() bool {
	return r.innerCode == "ForbiddenByFirewall" || r.innerCode == "ForbiddenByConnection"
}

func (r refusal) forbidden() bool {
	return r.status == http.StatusForbidden && r.code == "Forbidden" && !r.byNetwork()
}

func classify(err error, ref store.Ref) error {
	what := strconv.Quote(ref.Path)
	if ref.Version != "" {
		what = fmt.Sprintf("version %s of %s", ref.Version, what)
	}
	switch r := refusalOf(err); {
	case r.absent():
		return providers.Errorf(providers.ErrNotFound, "%s does not exist in the key vault; create it, or correct the path", what)
	case r.innerCode == "SecretDisabled":
		return providers.Errorf(providers.ErrNotFound, "%s is disabled in the key vault; enable it or add a new version", what)
	case r.forbidden():
		return providers.Errorf(providers.ErrRejected, "the key vault denies reading %q; give the Backend's identity the role Key Vault Secrets User, or the secret permission Get", ref.Path)
	default:
		return r.classify(err)
	}
}

// classify handles the failures that have nothing to do with one secret.
func (r refusal) classify(err error) error {
	switch {
	case r.status == 0:
		return providers.Unanswered(err)
	case r.status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "the key vault refuses connections from here; check its firewall and private endpoints")
	case r.status == http.StatusUnauthorized:
		return providers.Errorf(providers.ErrRejected, "the key vault does not accept the Backend's token; check that the identity is in the vault's tenant")
	case r.status == http.StatusTooManyRequests:
		return providers.Errorf(providers.ErrUnavailable, "the key vault is throttling requests; lower the Backend's qps")
	case r.status >= http.StatusInternalServerError:
		return providers.Errorf(providers.ErrUnavailable, "the key vault failed with HTTP %d", r.status)
	default:
		return unexpected(r.status)
	}
}

func unexpected(status int) error {
	return providers.Errorf(providers.ErrUnavailable, "the server's reply (HTTP %d) is not one that Key Vault gives; check the Backend's address", status)
}
