package gcpauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

const (
	// scope is the only one that Secret Manager takes.
	scope = "https://www.googleapis.com/auth/cloud-platform"

	iamCredentials = "IAM Credentials"
)

// login fetches an access token. Its errors are classed, and none is a Refusal.
type login func(ctx context.Context) (*oauth2.Token, error)

func loginOf(conn providers.Connection) (login, error) {
	spec := conn.Spec.GCP
	var first login
	switch {
	case spec.SecretRef != nil || conn.Credentials != nil:
		key, err := parseKey(conn.Credentials["credentials.json"])
		if err != nil {
			return nil, err
		}
		if !key.logsInFor(string(spec.Endpoint)) {
			return nil, providers.Errorf(providers.ErrInvalid, "credentials.json in the Backend's Secret has a token_uri that is neither Google's nor on the server of the Backend's endpoint; store the file as Google gave it")
		}
		first = withKey(conn.HTTP, key)
	case !conn.Trusted:
		return nil, providers.Errorf(providers.ErrDenied, "a local Backend cannot use the operator's Google identity, nor a ServiceAccount's; set secretRef")
	case spec.ServiceAccountName == "":
		first = metadataToken
	case conn.JWT == nil:
		return nil, tenant.Unnamed()
	default:
		first = federated(conn)
	}
	if spec.Impersonate == "" {
		return first, nil
	}
	return impersonated(conn, first), nil
}

// addressOf returns the address of one of Google's APIs. The operator's environment may name another, as it would for gcloud.
func addressOf(api string, trusted bool) string {
	if own := os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_" + strings.ToUpper(api)); own != "" && trusted {
		return strings.TrimRight(own, "/")
	}
	return "https://" + api + ".googleapis.com"
}

// withKey reaches the key's token_uri through the Backend's client, and so under its rules on hosts.
func withKey(client *http.Client, key *key) login {
	return func(ctx context.Context) (*oauth2.Token, error) {
		now := time.Now()
		assertion, err := key.sign(claims{Issuer: key.ClientEmail, Scope: scope, Audience: key.TokenURI, IssuedAt: now.Unix(), Expires: now.Add(time.Hour).Unix()})
		if err != nil {
			return nil, err
		}
		return requestToken(ctx, client, key.TokenURI, url.Values{
			"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"},
			"assertion":  {assertion},
		}, "check that the key and its service account exist and are enabled, and that the node's clock is right")
	}
}

func federated(conn providers.Connection) login {
	return func(ctx context.Context) (*oauth2.Token, error) {
		jwt, err := conn.JWT(ctx)
		if err != nil {
			return nil, err
		}
		return requestToken(ctx, conn.HTTP, addressOf("sts", conn.Trusted)+"/v1/token", url.Values{
			"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"},
			// The console shows a provider's name with a scheme, which a token may have and this request may not.
			"audience":             {strings.TrimPrefix(conn.Spec.GCP.Audience, "https:")},
			"scope":                {scope},
			"requested_token_type": {"urn:ietf:params:oauth:token-type:access_token"},
			"subject_token_type":   {"urn:ietf:params:oauth:token-type:jwt"},
			"subject_token":        {jwt},
		}, "check the Backend's audience, and that provider's issuer, keys and attribute condition")
	}
}

// requestToken asks an OAuth token endpoint. The advice says what to check if it refuses.
func requestToken(ctx context.Context, client *http.Client, address string, form url.Values, advice string) (*oauth2.Token, error) {
	config := clientcredentials.Config{TokenURL: address, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return token, nil
	case !answered:
		return nil, providers.Unanswered(err)
	}
	switch status := refused.Response.StatusCode; status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return nil, providers.Errorf(providers.ErrRejected, "Google refused the login; %s", advice)
	default:
		return nil, failed("Google's token service", status)
	}
}

func impersonated(conn providers.Connection, first login) login {
	as := actor{http: conn.HTTP, trusted: conn.Trusted, login: first, account: tenant.Expand(conn, conn.Spec.GCP.Impersonate), role: "Service Account Token Creator"}
	if conn.Tenant != "" {
		as.role = "Workload Identity User"
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		var reply struct {
			AccessToken string
			ExpireTime  time.Time
		}
		if err := as.call(ctx, "generateAccessToken", map[string][]string{"scope": {scope}}, &reply); err != nil {
			return nil, err
		}
		if reply.AccessToken == "" {
			return nil, Unexpected(iamCredentials, http.StatusOK)
		}
		return &oauth2.Token{AccessToken: reply.AccessToken, Expiry: reply.ExpireTime}, nil
	}
}

// actor is an identity that asks IAM Credentials to act as a service account.
type actor struct {
	http    *http.Client
	trusted bool
	login   login
	// role is the one that the identity needs on the account.
	account, role string
}

func (a actor) call(ctx context.Context, method string, body, reply any) error {
	token, err := a.login(ctx)
	if err != nil {
		return err
	}
	err = Request{
		Service: iamCredentials, Method: http.MethodPost, Body: body,
		URL: addressOf("iamcredentials", a.trusted) + "/v1/projects/-/serviceAccounts/" + url.PathEscape(a.account) + ":" + method,
	}.Send(ctx, a.http, token.AccessToken, reply)
	switch r := RefusalOf(err); {
	case r.Forbidden(), r.Status == "NOT_FOUND", r.Status == "INVALID_ARGUMENT", r.Status == "FAILED_PRECONDITION":
		return providers.Errorf(providers.ErrRejected, "Google denies acting as %q; check that this service account exists and is enabled, and that the login has the role %s on it", a.account, a.role)
	case r.err != nil:
		return r.err
	default:
		return err
	}
}
