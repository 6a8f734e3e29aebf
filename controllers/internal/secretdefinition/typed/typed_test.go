package typed

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func keyPair(t *testing.T, generate func() (crypto.Signer, error)) (certificatePEM, keyPEM string) {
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
	return block("CERTIFICATE", certificate), block("PRIVATE KEY", private)
}

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// judge requires a verdict with want in it: "refused: ...", "doubted: ..." or "fine".
func judge(t *testing.T, kind corev1.SecretType, verdict, want string, pairs ...string) {
	t.Helper()
	data := content{}
	for pair := range slices.Chunk(pairs, 2) {
		data[pair[0]] = []byte(pair[1])
	}
	got := "fine"
	if err := Check(kind, data); err != nil {
		got = "refused: " + err.Error()
	} else if doubt := Doubt(kind, data); doubt != "" {
		got = "doubted: " + doubt
	}
	if !strings.HasPrefix(got, verdict) || !strings.Contains(got, want) || strings.Contains(got, "s3cr3t") {
		t.Errorf("%.200q:\ngot %s\nwant %s with %q", pairs, got, verdict, want)
	}
}

// spoiled returns PEM as it gets spoiled, by the words that name the cause.
func spoiled(text string) map[string]string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	parsed, _ := pem.Decode([]byte(text))
	bundle, _ := asn1.Marshal(struct{ Version, Rest int }{3, 0})
	return map[string]string{
		"become spaces":           strings.Join(lines, " "),
		`written as \n`:           strings.Join(lines, `\n`),
		`are written as \n`:       strings.Join(lines, `\r\n`),
		"line breaks are missing": strings.Join(lines, ""),
		"carriage return alone":   strings.Join(lines, "\r"),
		"indented":                "  " + strings.Join(lines, "\n  "),
		"set encoding: base64":    encoded(text),
		"it is still base64":      encoded(encoded(text)),
		"once that is decoded its line breaks have become spaces": encoded(strings.Join(lines, " ")),
		"byte order mark":           "\ufeff" + text,
		"UTF-8":                     "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
		"quotes":                    "'" + text + "'",
		"wrapped in quotes":         strconv.Quote(text),
		"it is JSON":                `{"pem": ` + strconv.Quote(text) + "}",
		"cut short":                 text[:len(text)/2],
		"a BEGIN line is missing":   strings.Join(lines[1:], "\n"),
		"without the BEGIN and END": strings.Join(lines[1:len(lines)-1], "\n"),
		"out of place":              text[:40] + "!" + text[40:],
		"dashes":                    strings.ReplaceAll(text, "-----", "—–"),
		"it is DER":                 string(parsed.Bytes),
		"PKCS #12":                  encoded(string(bundle)),
		"name of a file":            `C:\certs\s3cr3t.pem`,
		"certificate request":       block("CERTIFICATE REQUEST", parsed.Bytes),
		"public key":                block("PUBLIC KEY", parsed.Bytes),
		"SSH public key":            "ssh-ed25519 AAAAC3Nz s3cr3t",
		"PuTTY":                     "PuTTY-User-Key-File-3: ssh-rsa",
		"it is not PEM":             "s3cr3t",
	}
}

func TestKeyPairs(t *testing.T) {
	for _, generate := range []func() (crypto.Signer, error){
		func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) },
		func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P521(), rand.Reader) },
	} {
		certificate, key := keyPair(t, generate)
		other, otherKey := keyPair(t, generate)
		for _, test := range []struct{ certificate, key, verdict, want string }{
			{certificate, key, "fine", ""},
			{certificate + other, key, "fine", ""},
			{key + certificate, certificate + key, "fine", ""},
			{strings.ReplaceAll(certificate, "\n", "\r\n"), strings.TrimSpace(key), "fine", ""},
			{certificate, otherKey, "refused", "another certificate"},
			{other + certificate, key, "refused", "certificate 2"},
			{key, certificate, "refused", "swapped"},
			{key, key, "refused", "it is a private key"},
			{certificate, certificate, "refused", "it is a certificate"},
			{certificate, "", "refused", "tls.key, but it is empty"},
			{certificate, block("ENCRYPTED PRIVATE KEY", []byte("x")), "refused", "passphrase"},
			{certificate, block("OPENSSH PRIVATE KEY", []byte("x")), "refused", "OpenSSH"},
			{certificate, block("PRIVATE KEY", []byte("x")), "refused", "the key is damaged"},
			{block("CERTIFICATE", []byte("x")), key, "refused", "no valid X.509"},
			{strings.TrimSpace(certificate) + other, key, "refused", "joined on one line"},
			{"\ufeff" + certificate + other, key, "refused", "byte order mark"},
			{certificate + strings.ReplaceAll(other, "\n", " "), key, "doubted", "become spaces"},
		} {
			judge(t, corev1.SecretTypeTLS, test.verdict, test.want, "tls.crt", test.certificate, "tls.key", test.key)
		}
		judge(t, corev1.SecretTypeTLS, "refused", "its keys would be tls.cert, tls.key", "tls.cert", certificate, "tls.key", key)
		for want, value := range spoiled(certificate) {
			judge(t, corev1.SecretTypeTLS, "refused", want, "tls.crt", value, "tls.key", key)
			judge(t, corev1.SecretTypeTLS, "doubted", want, "tls.crt", certificate, "tls.key", key, "ca.crt", value)
		}
		for want, value := range spoiled(key) {
			judge(t, corev1.SecretTypeTLS, "refused", want, "tls.crt", certificate, "tls.key", value)
			judge(t, corev1.SecretTypeSSHAuth, "doubted", want, "ssh-privatekey", value)
		}
	}
}

func TestLogins(t *testing.T) {
	const (
		registries = `{"s3cr3t.example.com": {"auth": "YTpi"}}`
		config     = `{"auths": ` + registries + `}`
	)
	openSSH := block("OPENSSH PRIVATE KEY", []byte("s3cr3t"))
	for _, test := range []struct{ kind, key, value, verdict, want string }{
		{"dockerconfigjson", ".dockerconfigjson", config, "fine", ""},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {}}`, "fine", ""},
		{"dockerconfigjson", "config.json", config, "refused", "its keys would be config.json"},
		{"dockerconfigjson", ".dockerconfigjson", encoded(config), "refused", "still base64"},
		{"dockerconfigjson", ".dockerconfigjson", strconv.Quote(config), "refused", "quotes"},
		{"dockerconfigjson", ".dockerconfigjson", "\ufeff" + config, "refused", "byte order mark"},
		{"dockerconfigjson", ".dockerconfigjson", registries, "refused", "kubernetes.io/dockercfg"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": ["s3cr3t"]}`, "refused", "each registry"},
		{"dockerconfigjson", ".dockerconfigjson", `{"password": "s3cr3t"}`, "refused", "with a template"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {"h": {"password": "a"s3cr3t"}}}`, "refused", "a quote in a string"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {"h": {}}, "credsStore": "desktop"}`, "doubted", "credential store"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {"h": {"auth": "a:s3cr3t"}}}`, "doubted", "in base64"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {"h": {"auth": "YTpiCg=="}}}`, "doubted", "line break"},
		{"dockerconfigjson", ".dockerconfigjson", `{"auths": {"h": {"password": 1}}}`, "doubted", "not a string"},
		{"dockercfg", ".dockercfg", registries, "fine", ""},
		{"dockercfg", ".dockercfg", encoded(registries), "refused", "still base64"},
		{"dockercfg", ".dockercfg", `{"password": "s3cr3t"}`, "refused", "each registry"},
		{"dockercfg", ".dockercfg", config, "doubted", "kubernetes.io/dockerconfigjson"},
		{"basic-auth", "password", "s3cr3t", "fine", ""},
		{"basic-auth", "password", "", "refused", "it is empty"},
		{"basic-auth", "PASSWORD", "s3cr3t", "refused", "its keys would be PASSWORD"},
		{"basic-auth", "password", "s3cr3t\r\n", "doubted", "line break"},
		{"basic-auth", "username", "\ufeffs3cr3t", "doubted", "byte order mark"},
		{"ssh-auth", "ssh-privatekey", openSSH, "fine", ""},
		{"ssh-auth", "id_rsa", openSSH, "refused", "its keys would be id_rsa"},
		{"ssh-auth", "ssh-privatekey", strings.TrimSpace(openSSH), "doubted", "final line break"},
		{"ssh-auth", "ssh-privatekey", strings.ReplaceAll(openSSH, "\n", "\r\n"), "doubted", "Windows"},
	} {
		judge(t, corev1.SecretType("kubernetes.io/"+test.kind), test.verdict, test.want, test.key, test.value)
	}
}

func TestMisspelling(t *testing.T) {
	for want, kinds := range map[string][]corev1.SecretType{
		"": {
			"", "Opaque", "kubernetes.io/tls", "bootstrap.kubernetes.io/token", "kubernetes.io/rbd", "token", "jwt",
			"example.com/tls", "helm.sh/release.v1", "servicebinding.io/rabbitmq", "istio.io/ca-root", "cluster.x-k8s.io/secret",
		},
		"write kubernetes.io/dockerconfigjson": {"kubernetes.io/dockerconfigjsn", "dockerconfigjson", "docker-registry", "kubernetes.io/.dockerconfigjson"},
		"write kubernetes.io/tls":              {"tls", "kubernetes.io/TLS", "kubernets.io/tls", "kubernetes.io/tsl", "k8s.io/tls", "kubernetes.io/tls "},
		"write kubernetes.io/basic-auth":       {"kubernetes.io/basicauth", "kubernetes.io/basic_auth"},
		"write Opaque":                         {"opaque", "Opague", "generic", "kubernetes.io/Opaque"},
		"a domain of your own":                 {"kubernetes.io/certificate"},
	} {
		for _, kind := range kinds {
			if got := Misspelling(kind); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
				t.Errorf("%q: got %q, want %q", kind, got, want)
			}
		}
	}
}
