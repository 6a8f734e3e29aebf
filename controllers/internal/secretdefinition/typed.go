package secretdefinition

import (
	"bytes"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// The sizes of the largest private keys that are checked, in DER.
	maxRSAKey   = 16 << 10
	maxCurveKey = 1 << 10
)

// checkType refuses content that the users of a type of Secret could not use. It leaves out the
// parsers' own errors, and gets there before the API server does, since both quote the content.
func checkType(kind corev1.SecretType, data map[string][]byte) error {
	var lacks string
	switch kind {
	case corev1.SecretTypeTLS:
		lacks = keyPairLacks(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	case corev1.SecretTypeDockerConfigJson:
		var config struct{ Auths map[string]struct{} }
		if json.Unmarshal(data[corev1.DockerConfigJsonKey], &config) != nil || config.Auths == nil {
			lacks = `JSON with an "auths" object in the key .dockerconfigjson`
		}
	case corev1.SecretTypeDockercfg:
		var registries map[string]struct{}
		if json.Unmarshal(data[corev1.DockerConfigKey], &registries) != nil {
			lacks = "a JSON object in the key .dockercfg"
		}
	case corev1.SecretTypeBasicAuth:
		if len(data[corev1.BasicAuthUsernameKey])+len(data[corev1.BasicAuthPasswordKey]) == 0 {
			lacks = "a value in the key username or password"
		}
	case corev1.SecretTypeSSHAuth:
		if len(data[corev1.SSHAuthPrivateKey]) == 0 {
			lacks = "a value in the key ssh-privatekey"
		}
	}
	if lacks != "" {
		return invalid("a Secret of type %s needs %s; correct the definition or the value in the store", kind, lacks)
	}
	return nil
}

func keyPairLacks(certificatePEM, keyPEM []byte) string {
	certificate, err := x509.ParseCertificate(firstBlock(certificatePEM, "CERTIFICATE"))
	if err != nil {
		return "a PEM certificate in the key tls.crt"
	}
	key := firstBlock(keyPEM, "PRIVATE KEY")
	if key == nil {
		return "a PEM private key in the key tls.key"
	}
	// Parsing a crafted RSA key of a few KiB takes seconds. Finding the modulus in it does not.
	var paired bool
	if public, isRSA := certificate.PublicKey.(*rsa.PublicKey); isRSA {
		paired = len(key) <= maxRSAKey && bytes.Contains(key, public.N.Bytes())
	} else if len(key) <= maxCurveKey {
		_, err := tls.X509KeyPair(certificatePEM, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
		paired = err == nil
	}
	if !paired {
		return "tls.key to be the unencrypted key of the first certificate in tls.crt"
	}
	return ""
}

// firstBlock returns the content of the first PEM block whose type ends in suffix, or nil.
func firstBlock(text []byte, suffix string) []byte {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, suffix) {
			return block.Bytes
		}
	}
	return nil
}
