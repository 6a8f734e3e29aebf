package template

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"math/rand/v2"

	pkcs12 "software.sslmate.com/src/go-pkcs12"
)

const (
	// packRounds covers the three keys that writing a bundle derives.
	packRounds = 3 * 2048

	errBundle         fault = "the value is not a PKCS #12 bundle of one key and its certificates, in DER; if it is base64, pass it through b64dec"
	errBundlePassword fault = "the password of the PKCS #12 bundle is wrong"
	errBundleCipher   fault = "the PKCS #12 bundle uses an algorithm or layout that is not supported; export it again with openssl pkcs12"
	errPack           fault = "a PKCS #12 password cannot hold characters such as emoji"
	errPair           fault = "the private key is not that of the first certificate"
)

// bundles reads and writes PKCS #12 for one Render.
type bundles struct {
	*budget
	seed []byte
	// opened is by password and bundle, so that taking both the key and the certificates is paid for once.
	opened map[[2]string]opened
}

// opened is a bundle's content as PEM.
type opened struct{ key, certificates string }

func (p *bundles) open(password, der string) opened {
	if content, ok := p.opened[[2]string{password, der}]; ok {
		return content
	}
	key, leaf, others, err := p.decode([]byte(der), password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword), errors.Is(err, pkcs12.ErrDecryption):
		panic(errBundlePassword)
	case errors.As(err, new(pkcs12.NotImplementedError)):
		panic(errBundleCipher)
	case err != nil:
		panic(errBundle)
	}
	certificates := append([]*x509.Certificate{leaf}, others...)
	if ordered := p.chain(certificates); ordered != nil {
		certificates = ordered
	}
	content := opened{privateKeyToPEM(key, errBundle), certificatesToPEM(certificates)}
	if p.opened == nil {
		p.opened = map[[2]string]opened{}
	}
	p.opened[[2]string{password, der}] = content
	return content
}

// pack returns base64.
func (p *bundles) pack(chain []*x509.Certificate, keyPEM, password string) string {
	key := p.privateKeyIn(keyPEM)
	signer, signs := key.(crypto.Signer)
	if !signs || !signer.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(chain[0].PublicKey) {
		panic(errPair)
	}
	return packed(p.encoder("pkcs12", chain).Encode(key, chain[0], chain[1:], password))
}

func (p *bundles) packTrusted(text, password string) string {
	trusted := certificatesIn(text)
	return packed(p.encoder("pkcs12 trust", trusted).EncodeTrustStore(trusted, password))
}

// encoder takes its salts and IVs from the seed and the certificates. They are published, so the
// password has no part in them.
func (p *bundles) encoder(purpose string, certificates []*x509.Certificate) *pkcs12.Encoder {
	p.compute(1, packRounds)
	return pkcs12.Modern2023.WithRand(rand.NewChaCha8(derive(p.seed, purpose, certificatesToPEM(certificates))))
}

func packed(der []byte, err error) string {
	if err != nil {
		panic(errPack)
	}
	return base64.StdEncoding.EncodeToString(der)
}
