// Package oidc verifies ServiceAccount tokens as a cloud does: by the cluster's published keys alone.
package oidc

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Issuer is a cluster that a cloud has been told to trust.
type Issuer struct {
	url  string
	keys jose.JSONWebKeySet
}

// New takes the issuer's URL and what it serves at /openid/v1/jwks.
func New(url, jwks string) (*Issuer, error) {
	i := &Issuer{url: url}
	return i, json.Unmarshal([]byte(jwks), &i.keys)
}

// Subject returns whom a live token is for. A token that is good for any other audience too is refused.
func (i *Issuer) Subject(token, audience string) (string, error) {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256, jose.ES256})
	if err != nil {
		return "", err
	}
	var claims jwt.Claims
	if err := parsed.Claims(i.keys, &claims); err != nil {
		return "", err
	}
	if !slices.Equal(claims.Audience, []string{audience}) {
		return "", fmt.Errorf("the token is for %q, not for %q alone", claims.Audience, audience)
	}
	return claims.Subject, claims.Validate(jwt.Expected{Issuer: i.url})
}
