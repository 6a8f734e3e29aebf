package template

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	josejson "github.com/go-jose/go-jose/v4/json"
)

const (
	// Parsing a private key takes time that grows with the cube of its size. These fit RSA of 4096 bits.
	maxKeyBytes  = 2560
	maxJWKNumber = 700
	keyRounds    = maxRounds / 40

	certificateType = "CERTIFICATE"

	errNoBlock     fault = "the value has no PEM block of that type, and has text that is not PEM"
	errCertificate fault = "the value holds no PEM certificate, or one that is damaged"
	errChain       fault = "the certificates are not one chain with one leaf"
	errChainPart   fault = `filterCertChain takes "leaf", "intermediate" or "root"`
	errPrivateKey  fault = "the value holds no PEM private key, or one that is encrypted or damaged"
	errLargeKey    fault = "the private key is larger than an RSA key of 4096 bits"
	errJWK         fault = "the value is not one JSON Web Key of type RSA, EC or OKP; pick one from a set with fromJson and toJson"
	errPublicJWK   fault = "the JSON Web Key has no private part; use jwkPublicKeyPem"
)

// pemBlocks also finds a first block that starts in the middle of a line. rest is what follows the last.
func pemBlocks(text string) (blocks []*pem.Block, rest []byte) {
	block, rest := pem.Decode([]byte(text[max(strings.Index(text, "-----BEGIN"), 0):]))
	for ; block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks, rest
}

func toPEM(blockType string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}))
}

func filterPEM(blockType, text string) string {
	blocks, rest := pemBlocks(text)
	var kept []byte
	for _, block := range blocks {
		if strings.EqualFold(block.Type, blockType) {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	if kept == nil && len(bytes.TrimSpace(rest)) > 0 {
		panic(errNoBlock)
	}
	return string(kept)
}

// certificatesIn returns at least one, and passes over blocks of other types.
func certificatesIn(text string) (certificates []*x509.Certificate) {
	blocks, _ := pemBlocks(text)
	for _, block := range blocks {
		if block.Type != certificateType {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			panic(errCertificate)
		}
		certificates = append(certificates, certificate)
	}
	// The decoder passes over a damaged block, which would shorten a chain without a word.
	if len(certificates) == 0 || len(certificates) != strings.Count(text, "-----BEGIN "+certificateType+"-----") {
		panic(errCertificate)
	}
	return certificates
}

func certificatesToPEM(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.WriteString(toPEM(certificateType, certificate.Raw))
	}
	return text.String()
}

// chain orders certificates from the leaf up by their key identifiers, and checks no signature.
// It returns nil unless there is one leaf.
func (b *budget) chain(certificates []*x509.Certificate) (ordered []*x509.Certificate) {
	b.spend(len(certificates), len(certificates)*elementCost)
	issuers, isIssuer := map[*x509.Certificate]*x509.Certificate{}, map[*x509.Certificate]bool{}
	for _, subject := range certificates {
		issued := func(c *x509.Certificate) bool {
			return c != subject && bytes.Equal(c.SubjectKeyId, subject.AuthorityKeyId)
		}
		if i := slices.IndexFunc(certificates, issued); i >= 0 {
			issuers[subject], isIssuer[certificates[i]] = certificates[i], true
		}
	}
	leaves := slices.DeleteFunc(slices.Clone(certificates), func(c *x509.Certificate) bool { return isIssuer[c] })
	if len(leaves) != 1 {
		return nil
	}
	for next := leaves[0]; next != nil; next = issuers[next] {
		if len(ordered) == len(certificates) {
			return nil
		}
		ordered = append(ordered, next)
	}
	return ordered
}

func isRoot(c *x509.Certificate) bool {
	return c.AuthorityKeyId == nil || bytes.Equal(c.AuthorityKeyId, c.SubjectKeyId)
}

// filterCertChain gives an empty text for a part that the chain lacks.
func (b *budget) filterCertChain(part, text string) string {
	chain := b.chain(certificatesIn(text))
	if chain == nil {
		panic(errChain)
	}
	switch part {
	case "leaf":
		chain = slices.DeleteFunc(chain[:1], isRoot)
	case "intermediate":
		chain = chain[1:]
		if root := slices.IndexFunc(chain, isRoot); root >= 0 {
			chain = chain[:root]
		}
	case "root":
		if chain = chain[len(chain)-1:]; !isRoot(chain[0]) {
			return ""
		}
	default:
		panic(errChainPart)
	}
	return certificatesToPEM(chain)
}

// certSANs returns the alternative names of the first certificate.
func certSANs(text string) []string {
	certificate := certificatesIn(text)[0]
	names := append([]string{}, certificate.DNSNames...)
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	names = append(names, certificate.EmailAddresses...)
	for _, uri := range certificate.URIs {
		names = append(names, uri.String())
	}
	return names
}

// payForKey comes before a private key of this many bytes is parsed.
func (b *budget) payForKey(size int) {
	if size > maxKeyBytes {
		panic(errLargeKey)
	}
	b.compute(1, keyRounds)
}

// privateKeyIn goes by a key's content, since its block is often mislabelled.
func (b *budget) privateKeyIn(text string) any {
	blocks, _ := pemBlocks(text)
	i := slices.IndexFunc(blocks, func(block *pem.Block) bool { return strings.HasSuffix(block.Type, "PRIVATE KEY") })
	if i < 0 {
		panic(errPrivateKey)
	}
	der := blocks[i].Bytes
	b.payForKey(len(der))
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	panic(errPrivateKey)
}

func privateKeyToPEM(key any, otherwise fault) string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(otherwise)
	}
	return toPEM("PRIVATE KEY", der)
}

func (b *budget) parseJWK(text string) (key jose.JSONWebKey) {
	var private struct {
		N  string `json:"n"`
		D  string `json:"d"`
		P  string `json:"p"`
		Q  string `json:"q"`
		DP string `json:"dp"`
		DQ string `json:"dq"`
		QI string `json:"qi"`
	}
	b.spend(8, dictCost)
	if josejson.Unmarshal([]byte(text), &private) != nil {
		panic(errJWK)
	}
	if private.D+private.P != "" {
		if max(len(private.N), len(private.D), len(private.P), len(private.Q), len(private.DP), len(private.DQ), len(private.QI)) > maxJWKNumber {
			panic(errLargeKey)
		}
		b.compute(1, keyRounds)
	}
	if key.UnmarshalJSON([]byte(text)) != nil {
		panic(errJWK)
	}
	return key
}

func (b *budget) jwkPublicKeyPEM(text string) string {
	key := b.parseJWK(text)
	der, err := x509.MarshalPKIXPublicKey(key.Public().Key)
	if err != nil {
		panic(errJWK)
	}
	return toPEM("PUBLIC KEY", der)
}

func (b *budget) jwkPrivateKeyPEM(text string) string {
	key := b.parseJWK(text)
	if key.IsPublic() {
		panic(errPublicJWK)
	}
	return privateKeyToPEM(key.Key, errJWK)
}
