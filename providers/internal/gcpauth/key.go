package gcpauth

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/credkeel/credkeel/providers"
)

// maxKeyBits bounds the work of signing with a tenant's key. Google's have 2,048.
const maxKeyBits = 4096

// key is a service account key.
type key struct {
	Type         string `json:"type"`
	ClientEmail  string `json:"client_email"`
	PrivateKeyID string `json:"private_key_id"`
	PrivateKey   string `json:"private_key"`
	TokenURI     string `json:"token_uri"`

	private *rsa.PrivateKey
	// tokenURL is TokenURI, parsed.
	tokenURL *url.URL
}

// parseKey takes no other type of credentials file: those name files to read, programs to run and URLs to fetch.
func parseKey(file string) (*key, error) {
	invalid := func(why string) (*key, error) {
		return nil, providers.Errorf(providers.ErrInvalid, "credentials.json in the Backend's Secret %s", why)
	}
	var k key
	if json.Unmarshal([]byte(strings.TrimPrefix(file, "\ufeff")), &k) != nil {
		return invalid("is not a JSON key file; store the file as Google gave it, in UTF-8 and with no further layer of base64")
	}
	k.TokenURI = cmp.Or(k.TokenURI, "https://oauth2.googleapis.com/token")
	address, err := url.Parse(k.TokenURI)
	switch k.private = parseRSA(k.PrivateKey); {
	case k.Type != "service_account":
		return invalid(`is not of type "service_account", and no other is taken; for workload identity federation set serviceAccountName`)
	case k.ClientEmail == "":
		return invalid("has no client_email")
	case k.private == nil:
		return invalid("has no private_key that is an RSA key of up to 4,096 bits in PEM")
	case err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http":
		return invalid("has a token_uri that is not an http:// or https:// URL without credentials")
	}
	k.tokenURL = address
	return &k, nil
}

// logsInFor reports whether the token from the key's token_uri may be used at an endpoint, or without
// one at Google. Whoever writes a key could otherwise name any service that hands the operator's
// pod a token, and have that token used for them or sent to them.
func (k *key) logsInFor(endpoint string) bool {
	host := strings.ToLower(k.tokenURL.Host)
	// Older keys name accounts.google.com.
	if k.tokenURL.Scheme == "https" && (strings.HasSuffix(host, ".googleapis.com") || host == "accounts.google.com") {
		return true
	}
	own, err := url.Parse(endpoint)
	return err == nil && own.Scheme == k.tokenURL.Scheme && strings.EqualFold(own.Host, host)
}

// parseRSA returns nil for anything but a usable key.
func parseRSA(text string) *rsa.PrivateKey {
	block, _ := pem.Decode([]byte(text))
	// The encoding takes under five times the modulus, and parsing a far larger key is slow already.
	if block == nil || len(block.Bytes) > 5*maxKeyBits/8 {
		return nil
	}
	private, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		private, _ = parsed.(*rsa.PrivateKey)
	}
	if private == nil || private.N.BitLen() > maxKeyBits {
		return nil
	}
	return private
}

type claims struct {
	Issuer   string `json:"iss,omitempty"`
	Subject  string `json:"sub,omitempty"`
	Scope    string `json:"scope,omitempty"`
	Audience string `json:"aud"`
	IssuedAt int64  `json:"iat,omitempty"`
	Expires  int64  `json:"exp"`
}

func (c claims) json() []byte {
	encoded, _ := json.Marshal(c) // Strings and numbers always encode.
	return encoded
}

func (k *key) sign(c claims) (string, error) {
	unfit := providers.Errorf(providers.ErrInvalid, "the private_key in credentials.json cannot sign; make a new key")
	signer, err := jose.NewSigner(
		jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: k.private, KeyID: k.PrivateKeyID}},
		new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", unfit
	}
	signed, err := signer.Sign(c.json())
	if err != nil {
		return "", unfit
	}
	return signed.CompactSerialize()
}
