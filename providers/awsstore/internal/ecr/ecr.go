// Package ecr gets logins to an account's private Elastic Container Registry.
package ecr

import (
	"context"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/store"
)

// New returns the issuer for the session's account and region.
func New(session *awsauth.Session) store.RegistryIssuer {
	return &client{getToken: sdk.NewFromConfig(session.Config()).GetAuthorizationToken}
}

type client struct {
	getToken awsauth.Call[sdk.GetAuthorizationTokenInput, sdk.GetAuthorizationTokenOutput, sdk.Options]
}

func (c *client) IssueRegistryLogin(ctx context.Context) (store.RegistryLogin, error) {
	out, err := c.getToken(ctx, &sdk.GetAuthorizationTokenInput{})
	if err != nil {
		return store.RegistryLogin{}, awsauth.Classify(err)
	}
	if len(out.AuthorizationData) == 0 {
		return store.RegistryLogin{}, awsauth.Malformed()
	}
	data := out.AuthorizationData[0]
	pair, undecoded := base64.StdEncoding.DecodeString(aws.ToString(data.AuthorizationToken))
	username, password, _ := strings.Cut(string(pair), ":")
	registry, unparsed := url.Parse(aws.ToString(data.ProxyEndpoint))
	if undecoded != nil || username == "" || password == "" || unparsed != nil || registry.Host == "" || data.ExpiresAt == nil {
		return store.RegistryLogin{}, awsauth.Malformed()
	}
	return store.RegistryLogin{Host: registry.Host, Username: username, Password: password, Expires: *data.ExpiresAt}, nil
}
