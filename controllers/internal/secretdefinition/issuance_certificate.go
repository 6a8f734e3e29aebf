package secretdefinition

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// certificate returns the PEM of credentials that a Secret holds, or nil if it cannot be told.
//
// A template can hold anybody's certificate. So where only rendered values are left, it takes one
// that ends when these do and whose private key is there too: whoever has that may have it revoked.
func (c *credentials) certificate() []byte {
	if c.values != nil {
		return c.values[corev1.TLSCertKey]
	}
	var values [][]byte
	for _, key := range slices.Sorted(maps.Keys(c.content)) {
		values = append(values, c.content[key])
	}
	all := bytes.Join(values, []byte("\n"))
	for block, rest := pem.Decode(all); block != nil; block, rest = pem.Decode(rest) {
		leaf, err := x509.ParseCertificate(block.Bytes)
		if err != nil || leaf.IsCA || leaf.NotAfter.Sub(c.Expires).Abs() > time.Second {
			continue
		}
		certificate := pem.EncodeToMemory(block)
		if _, err := tls.X509KeyPair(certificate, all); err != nil {
			return nil
		}
		return certificate
	}
	return nil
}
