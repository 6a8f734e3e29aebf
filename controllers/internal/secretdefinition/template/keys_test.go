package template

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	xbcrypt "golang.org/x/crypto/bcrypt"
	pkcs12 "software.sslmate.com/src/go-pkcs12"
)

// keyInput holds the files of testdata, by their names without extension and dashes. OpenSSL 3 made them, but for
// keytool.p12. All bundles but the RSA one have the key, the leaf, the root and the intermediate.
func keyInput(t *testing.T) map[string][]byte {
	t.Helper()
	files, err := filepath.Glob("testdata/*.p*")
	if err != nil {
		t.Fatal(err)
	}
	in := map[string][]byte{}
	for _, file := range files {
		name := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "-", "")
		if in[name], err = os.ReadFile(file); err != nil {
			t.Fatal(err)
		}
	}
	in["chain"] = bytes.Join([][]byte{in["leaf"], in["intermediate"], in["root"]}, nil)
	in["shuffled"] = bytes.Join([][]byte{[]byte("junk "), in["root"], in["key"], in["leaf"], in["intermediate"]}, nil)
	return in
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestKeysAndCertificates(t *testing.T) {
	in := keyInput(t)
	key := (&budget{rounds: maxRounds}).privateKeyIn(string(in["key"]))
	chain := certificatesIn(string(in["chain"]))
	in["jwk"] = must(jose.JSONWebKey{Key: key}.MarshalJSON())
	in["publicJwk"] = must(jose.JSONWebKey{Key: chain[0].PublicKey}.MarshalJSON())
	in["pbmac"] = must(pkcs12.Modern2026.Encode(key, chain[0], chain[1:], strings.Repeat("long", 9)))
	in["plain"] = must(pkcs12.Passwordless.Encode(key, chain[0], chain[1:], ""))
	in["none"], in["names"] = []byte{}, []byte("a.example.com 192.0.2.1 a@example.com spiffe://example.com/a")
	for source, want := range map[string]string{
		`filterPEM "private key" .shuffled`:                                      "key",
		`filterPEM "CERTIFICATE" (print .key .chain)`:                            "chain",
		`filterPEM "PUBLIC KEY" .chain`:                                          "none",
		`filterCertChain "leaf" .shuffled`:                                       "leaf",
		`filterCertChain "intermediate" .shuffled`:                               "intermediate",
		`filterCertChain "root" .shuffled`:                                       "root",
		`filterCertChain "root" .leaf`:                                           "none",
		`filterCertChain "leaf" .root`:                                           "none",
		`certSANs .chain | join " "`:                                             "names",
		`jwkPrivateKeyPem .jwk`:                                                  "key",
		`jwkPublicKeyPem .jwk`:                                                   "public",
		`jwkPublicKeyPem .publicJwk`:                                             "public",
		`pkcs12keyPass "pässword" .openssl`:                                      "key",
		`pkcs12certPass "pässword" .openssl`:                                     "chain",
		`pkcs12key .openssllegacy`:                                               "key",
		`pkcs12cert .openssllegacy`:                                              "chain",
		`pkcs12certPass "changeit" .keytool`:                                     "chain",
		`pkcs12keyPass (repeat 9 "long") .pbmac`:                                 "key",
		`pkcs12key .plain`:                                                       "key",
		`pemToPkcs12 .chain .key | b64dec | pkcs12cert`:                          "leaf",
		`fullPemToPkcs12Pass .chain .shuffled "p" | b64dec | pkcs12certPass "p"`: "chain",
		`fullPemToPkcs12 .chain .key | b64dec | pkcs12key`:                       "key",
		`pemToPkcs12Pass .leaf .key "secret" | b64dec | pkcs12keyPass "secret"`:  "key",
	} {
		if got, err := render("{{ "+source+" }}", in); err != nil || got != string(in[want]) {
			t.Errorf("%s = %q, %v; want %s", source, got, err, want)
		}
	}

	trusted := must(base64.StdEncoding.DecodeString(must(render(`{{ pemTruststoreToPKCS12Pass .chain "p" }}`, in))))
	if got, err := pkcs12.DecodeTrustStore(trusted, "p"); err != nil || certificatesToPEM(got) != string(in["chain"]) {
		t.Errorf("the trust store has %d certificates: %v", len(got), err)
	}

	in["other"] = []byte(privateKeyToPEM(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), errPrivateKey))
	in["large"] = []byte(toPEM("RSA PRIVATE KEY", make([]byte, maxKeyBytes+1)))
	for source, want := range map[string]fault{
		`filterCertChain "leaf" (print .leaf .root)`:           errChain,
		`filterCertChain "leaf" (print .root .root)`:           errChain,
		`filterCertChain "lead" .chain`:                        errChainPart,
		`fullPemToPkcs12 (print .leaf (trunc 200 .root)) .key`: errCertificate,
		`pemToPkcs12 .leaf .leaf`:                              errPrivateKey,
		`pemToPkcs12 .leaf .other`:                             errPair,
		`pemToPkcs12 .leaf .large`:                             errLargeKey,
		`pemToPkcs12Pass .leaf .key "🔑"`:                       errPack,
		`jwkPrivateKeyPem .publicJwk`:                          errPublicJWK,
		`pkcs12key .openssl`:                                   errBundlePassword,
		`pkcs12keyPass "wrong" .keytool`:                       errBundlePassword,
		`pkcs12key (b64enc .openssllegacy)`:                    errBundle,
		`pkcs12key (trunc 900 .openssllegacy)`:                 errBundle,
		`pemTruststoreToPKCS12 .root | b64dec | pkcs12cert`:    errBundle,
	} {
		if _, err := render("{{ "+source+" }}", in); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", source, err, want)
		}
	}
}

func TestTheLargestRSAKeyFits(t *testing.T) {
	in := map[string][]byte{"bundle": must(os.ReadFile("testdata/rsa4096.p12"))}
	in["key"] = []byte(must(render(`{{ pkcs12key .bundle }}`, in)))
	key := (&budget{rounds: maxRounds}).privateKeyIn(string(in["key"])).(*rsa.PrivateKey)
	in["jwk"], in["pkcs1"] = must(jose.JSONWebKey{Key: key}.MarshalJSON()), []byte(toPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)))
	for _, source := range []string{`{{ jwkPrivateKeyPem .jwk }}`, `{{ pemToPkcs12 (pkcs12cert .bundle) .pkcs1 | b64dec | pkcs12key }}`} {
		if got, err := render(source, in); err != nil || got != string(in["key"]) {
			t.Errorf("%s gives another key: %v", source, err)
		}
	}
}

// Were these counts obeyed, the test would not end.
func TestABundleCannotAskForEndlessIterations(t *testing.T) {
	in := keyInput(t)
	key, leaf := (&budget{rounds: maxRounds}).privateKeyIn(string(in["key"])), certificatesIn(string(in["leaf"]))[0]
	var (
		bundle pfx
		parts  []contentInfo
	)
	fromDER(must(pkcs12.Modern2023.Encode(key, leaf, nil, "")), &bundle)
	fromDER(bundle.AuthSafe.data(), &parts)
	certificates, shown := parts[0], parts[1]

	const endless = 1 << 50
	type (
		parameters struct {
			Salt       []byte
			Iterations int
		}
		algorithm struct {
			ID         asn1.ObjectIdentifier
			Parameters parameters
		}
		encrypted struct {
			Algorithm algorithm
			Data      []byte
		}
	)
	explicit := func(der []byte) asn1.RawValue {
		return asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: der}
	}
	slow := algorithm{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}, parameters{[]byte("salt"), endless}}
	slowKey := toDER([]safeBag{{oidShroudedKeyBag, explicit(toDER(encrypted{slow, make([]byte, 8)}))}})
	slowPart := contentInfo{certificates.Type, explicit(toDER(struct{ Content encrypted }{encrypted{slow, make([]byte, 8)}}))}
	slowMAC := bundle
	slowMAC.MAC = asn1.RawValue{FullBytes: toDER(struct {
		MAC        digestInfo
		Salt       []byte
		Iterations int
	}{digestInfo{Digest: []byte{0}, Algorithm: sha256Algorithm()}, []byte("salt"), endless})}

	for name, test := range map[string]struct {
		der  []byte
		want fault
	}{
		"in the MAC":              {toDER(slowMAC), errRounds},
		"in a part":               {assemble([]contentInfo{slowPart, shown}, utf16Password("")), errRounds},
		"in the key":              {assemble([]contentInfo{certificates, {oidData, explicit(toDER(slowKey))}}, utf16Password("")), errRounds},
		"in an encrypted key":     {assemble([]contentInfo{encryptedPart(slowKey), shown}, utf16Password("")), errBundle},
		"in the only, hidden key": {assemble([]contentInfo{encryptedPart(slowKey)}, utf16Password("")), errBundle},
	} {
		if _, err := render(`{{ pkcs12key .bundle }}`, map[string][]byte{"bundle": test.der}); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	// The same way of hiding works for a key that costs little, so it is the guard that refused.
	if _, _, _, err := pkcs12.DecodeChain(assemble([]contentInfo{certificates, encryptedPart(shown.data())}, utf16Password("")), ""); err != nil {
		t.Errorf("the library does not read a hidden key: %v", err)
	}
}

func sha256Algorithm() pkix.AlgorithmIdentifier {
	return pkix.AlgorithmIdentifier{Algorithm: oidSHA256}
}

// encryptedPart encrypts with PBES2 and AES-128, under the empty password.
func encryptedPart(plain []byte) contentInfo {
	salt, iv := []byte("salt"), make([]byte, aes.BlockSize)
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	data := append(bytes.Clone(plain), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(must(aes.NewCipher(must(pbkdf2.Key(sha1.New, "", salt, 1, 16)))), iv).CryptBlocks(data, data)
	type sequence = []any
	scheme := sequence{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}, sequence{
		sequence{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}, sequence{salt, 1}},
		sequence{asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 2}, iv},
	}}
	content := sequence{0, sequence{oidData, scheme, asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: data}}}
	return contentInfo{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 6}, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: toDER(content)}}
}

// seeded does the work each time, whatever recent holds.
func seeded(t *testing.T, source, seed string, in map[string][]byte) string {
	t.Helper()
	set := must(Parse(map[string]string{"out": source}))
	if !set.Salted() {
		t.Errorf("%s asks for no seed", source)
	}
	return string(must(set.WithSeed([]byte(seed)).render(in, newBudget()))["out"])
}

func TestBcrypt(t *testing.T) {
	longest := strings.Repeat("é", maxPassword/2)
	hash := func(seed, password string) string {
		return seeded(t, `{{ bcrypt .password }}`, seed, map[string][]byte{"password": []byte(password)})
	}
	const saltEnds = len("$2a$10$") + 22
	first, empty := hash("one", longest), hash("one", "")
	if err := errors.Join(xbcrypt.CompareHashAndPassword([]byte(first), []byte(longest)), xbcrypt.CompareHashAndPassword([]byte(empty), nil)); err != nil {
		t.Error(err)
	}
	if hash("one", longest) != first {
		t.Error("the same input gives another hash")
	}
	if hash("two", longest)[:saltEnds] == first[:saltEnds] || empty[:saltEnds] == first[:saltEnds] {
		t.Error("two seeds or two passwords share a salt")
	}

	lines := strings.Fields(seeded(t, `{{ htpasswd "a" "" }} {{ htpasswd "b" "" "bcrypt" }} {{ htpasswd "c" "abc" "sha" }}`, "one", nil))
	a, b := strings.TrimPrefix(lines[0], "a:"), strings.TrimPrefix(lines[1], "b:")
	if a == b || xbcrypt.CompareHashAndPassword([]byte(b), nil) != nil || lines[2] != "c:{SHA}qZk+NkcGgWq6PiVxeFDCbJzQ2J0=" {
		t.Errorf("got %q", lines)
	}
}

func TestHashesArePaidFor(t *testing.T) {
	b := &budget{steps: maxSteps, bytes: maxBytes, rounds: bcryptRounds}
	set := must(Parse(map[string]string{"out": `{{ range 2 }}{{ bcrypt "a" }}{{ end }}`}))
	out := &limitedBuffer{room: maxOutput}
	if err := set.programs[0].run(out, nil, b, set.functions(b)); !errors.Is(err, errRounds) || len(out.text) != 60 {
		t.Errorf("got %q, %v; want one hash and a refusal", out.text, err)
	}
}

func TestABundleChangesOnlyWithItsInputOrSeed(t *testing.T) {
	in := keyInput(t)
	for _, source := range []string{`{{ fullPemToPkcs12Pass .chain .key "p" }}`, `{{ pemTruststoreToPKCS12 .chain }}`} {
		if first := seeded(t, source, "one", in); first != seeded(t, source, "one", in) || first == seeded(t, source, "two", in) {
			t.Errorf("%s does not follow its seed", source)
		}
	}
	if must(Parse(map[string]string{"out": `{{ pkcs12key .a | sha256sum }}`})).Salted() {
		t.Error("a template without salts asks for a seed")
	}
}
