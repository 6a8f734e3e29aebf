package gcpauth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/credkeel/credkeel/providers"
)

const (
	metadataServer = "the metadata server"
	ownTimeout     = 10 * time.Second
)

// ownClient is for the operator's own identity, at addresses that no Backend chooses.
func ownClient(transport *http.Transport) *http.Client {
	transport.DisableKeepAlives = true
	return &http.Client{
		Transport: transport, Timeout: ownTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// metadata reads an entry about the operator's service account. The server is link-local, and so
// out of bounds for a Backend's client and out of reach for a proxy.
func metadata(ctx context.Context, entry string) ([]byte, error) {
	host := cmp.Or(os.Getenv("GCE_METADATA_HOST"), "169.254.169.254")
	answer, err := Request{
		Service: metadataServer, Method: http.MethodGet, URL: "http://" + host + "/computeMetadata/v1/instance/service-accounts/default/" + entry,
	}.exchange(ctx, ownClient(&http.Transport{}), http.Header{"Metadata-Flavor": {"Google"}})
	if err != nil {
		// GKE's server also fails for some seconds after a pod has started.
		return nil, providers.Errorf(providers.ErrUnavailable,
			"the operator could get no Google identity from the metadata server; if this lasts, set up Workload Identity Federation for GKE, or give the Backend a secretRef")
	}
	return answer, nil
}

func metadataToken(ctx context.Context) (*oauth2.Token, error) {
	answer, err := metadata(ctx, "token")
	if err != nil {
		return nil, err
	}
	var token oauth2.Token
	if json.Unmarshal(answer, &token) != nil || token.AccessToken == "" {
		return nil, Unexpected(metadataServer, http.StatusOK)
	}
	token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
	return &token, nil
}

// SignJWT returns a JWT whose subject is the service account that signed it, as Vault's gcp login takes.
// A key, the content of credentials.json, signs as its own account with no request. Without one, the
// operator's own identity has IAM Credentials sign as serviceAccount, or else as itself: the caller
// must allow that only to a trusted Backend.
func SignJWT(ctx context.Context, key, serviceAccount, audience string, expires time.Time) (string, error) {
	token := claims{Subject: serviceAccount, Audience: audience, Expires: expires.Unix()}
	if key != "" {
		parsed, err := parseKey(key)
		if err != nil {
			return "", err
		}
		token.Subject = parsed.ClientEmail
		return parsed.sign(token)
	}
	if token.Subject == "" {
		email, err := metadata(ctx, "email")
		if err != nil {
			return "", err
		}
		// A pod whose ServiceAccount is linked to no service account is told the name of its pool.
		if token.Subject = strings.TrimSpace(string(email)); !strings.Contains(token.Subject, "@") {
			return "", providers.Errorf(providers.ErrRejected, "the operator's identity is no Google service account, and so cannot sign; name one for it to sign as")
		}
	}
	as := actor{
		http: ownClient(&http.Transport{Proxy: http.ProxyFromEnvironment}), trusted: true,
		login: metadataToken, account: token.Subject, role: "Service Account Token Creator",
	}
	var reply struct{ SignedJWT string }
	if err := as.call(ctx, "signJwt", map[string]string{"payload": string(token.json())}, &reply); err != nil {
		return "", err
	}
	if reply.SignedJWT == "" {
		return "", Unexpected(iamCredentials, http.StatusOK)
	}
	return reply.SignedJWT, nil
}
