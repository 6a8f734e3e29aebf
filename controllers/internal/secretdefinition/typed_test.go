package secretdefinition

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
)

func keyPair(t *testing.T, generate func() (crypto.Signer, error)) (certificatePEM, keyPEM []byte) {
	t.Helper()
	key, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
}

func TestKeyPairs(t *testing.T) {
	for name, generate := range map[string]func() (crypto.Signer, error){
		"RSA":   func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) },
		"ECDSA": func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P521(), rand.Reader) },
	} {
		certificate, key := keyPair(t, generate)
		otherCertificate, otherKey := keyPair(t, generate)
		for _, test := range []struct {
			why              string
			certificate, key []byte
			want             string
		}{
			{"a pair", certificate, key, ""},
			{"a chain", slices.Concat(certificate, otherCertificate), key, ""},
			{"one bundle in both keys", slices.Concat(key, certificate), slices.Concat(certificate, key), ""},
			{"a half-finished renewal", certificate, otherKey, "key of the first certificate"},
			{"swapped keys", key, certificate, "PEM certificate"},
			{"no key", certificate, nil, "PEM private key"},
		} {
			if got := keyPairLacks(test.certificate, test.key); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
				t.Errorf("%s, %s: lacks %q, want %q", name, test.why, got, test.want)
			}
		}
	}
}
