package typed

import (
	"bytes"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// The sizes of the largest private keys that are checked, in DER.
	maxRSAKey   = 16 << 10
	maxCurveKey = 1 << 10
	// maxChain is how many certificates are tried for a key that is not the first one's.
	maxChain = 8
)

// keyPairLacks returns what a TLS Secret needs and why it does not have it, or nothing.
func keyPairLacks(data content) (need, cause string) {
	const needsCertificate = "a PEM certificate in the key tls.crt"
	certificatePEM, keyPEM := data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]
	chain, keys := blocks(certificatePEM, "CERTIFICATE"), blocks(keyPEM, "PRIVATE KEY")
	switch {
	case len(chain) == 0 && hasPrivateKey(certificatePEM) && hasCertificate(keyPEM):
		return needsCertificate, "tls.crt and tls.key are swapped; exchange the two entries"
	case len(chain) == 0:
		return needsCertificate, why(data, corev1.TLSCertKey, hasCertificate, notPEM)
	}
	leaf, err := x509.ParseCertificate(chain[0].Bytes)
	switch {
	case err != nil:
		return needsCertificate, "its first block is no valid X.509 certificate, and may have lost a line; store it from the original file"
	case len(keys) == 0:
		return "a PEM private key in the key tls.key", why(data, corev1.TLSPrivateKeyKey, hasPrivateKey, notPEM)
	case !paired(leaf, certificatePEM, keys[0].Bytes):
		return "tls.key to be the unencrypted key of the first certificate in tls.crt", notPaired(certificatePEM, keys[0])
	default:
		return "", ""
	}
}

func paired(leaf *x509.Certificate, certificatePEM, key []byte) bool {
	// Parsing a crafted RSA key of a few KiB takes seconds. Finding the modulus in it does not.
	if public, isRSA := leaf.PublicKey.(*rsa.PublicKey); isRSA {
		return len(key) <= maxRSAKey && bytes.Contains(key, public.N.Bytes())
	}
	if len(key) > maxCurveKey {
		return false
	}
	_, err := tls.X509KeyPair(certificatePEM, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return err == nil
}

func notPaired(certificatePEM []byte, key *pem.Block) string {
	switch {
	case strings.HasPrefix(key.Type, "ENCRYPTED"), strings.Contains(key.Headers["Proc-Type"], "ENCRYPTED"):
		return "the key is encrypted; remove its passphrase with openssl pkey"
	case strings.HasPrefix(key.Type, "OPENSSH"):
		return "the key is in OpenSSH's format; store the certificate's key as PKCS #8"
	case !isDER(key.Bytes):
		return "the key is damaged, and may have lost a line; store it from the original file"
	}
	chain := blocks(certificatePEM, "CERTIFICATE")
	for i, block := range chain[:min(len(chain), maxChain)] {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && paired(certificate, pem.EncodeToMemory(block), key.Bytes) {
			return fmt.Sprintf("it is the key of certificate %d there; put that one first, and its issuers after it", i+1)
		}
	}
	if cause := damage(certificatePEM); cause != "" {
		return "a part of tls.crt cannot be read: " + cause
	}
	return "it is the key of another certificate; store the two from the same renewal"
}

// chainDoubt looks at the certificates that are not paired with the key, which clients would skip.
func chainDoubt(data content) string {
	chain := data[corev1.TLSCertKey]
	if bytes.Count(chain, []byte("-BEGIN ")) > len(blocks(chain, "")) {
		return "a part of the key tls.crt cannot be read: " + damage(chain)
	}
	if authority := data[corev1.ServiceAccountRootCAKey]; len(bytes.TrimSpace(authority)) > 0 && !hasCertificate(authority) {
		return "the key ca.crt has no PEM certificate: " + why(data, corev1.ServiceAccountRootCAKey, hasCertificate, notPEM)
	}
	return ""
}

func sshKeyDoubt(data content) string {
	const subject = "the key ssh-privatekey is unlikely to work: "
	value := data[corev1.SSHAuthPrivateKey]
	switch keys := blocks(value, "PRIVATE KEY"); {
	case len(keys) == 0:
		return subject + why(data, corev1.SSHAuthPrivateKey, hasPrivateKey, notPEM)
	case !strings.HasPrefix(keys[0].Type, "OPENSSH"):
		return ""
	case bytes.Contains(value, []byte("\r\n")):
		return subject + "its lines end as on Windows, which OpenSSH refuses; store it with line feeds alone"
	case !bytes.Contains(value, []byte("END OPENSSH PRIVATE KEY-----\n")):
		return subject + "it lacks the final line break, which OpenSSH insists on; add one in the store, or with println in a template"
	default:
		return ""
	}
}
