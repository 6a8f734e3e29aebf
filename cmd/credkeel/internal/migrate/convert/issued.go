package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// What a path in Vault issues, as far as its shape tells. The operator goes by the engine's type.
var (
	staticRolePath  = regexp.MustCompile(`/static-creds?/.+$`)
	accessTokenPath = regexp.MustCompile(`/(roleset|static-account|impersonated-account)/[^/]+/token$|/token/[^/]+$`)
	postablePath    = regexp.MustCompile(`/(creds|sts|key|token)/[^/]+$|/(key|token)$`)
	certificatePath = regexp.MustCompile(`/issue/[^/]+$`)
)

const issuedAnew = "Credkeel has %s of its own issued, so a hand-over needs --allow-changes; what is in use is not revoked, and lasts until it runs out"

// dynamic makes spec ask Vault for credentials, or for a certificate if that is what the path issues.
func dynamic(item *Item, spec *secretsv1alpha1.SecretDefinitionSpec, path string, post bool, parameters map[string]string) (in inputs, _ error) {
	switch {
	case post && certificatePath.MatchString(path):
		return certificate(item, spec, path, parameters)
	case post && !postablePath.MatchString(path):
		return in, unsupported("a write to", path, "Credkeel sends a POST only where an engine issues credentials")
	case staticRolePath.MatchString(path):
		in.lost = []string{"ttl"}
	default:
		item.note(issuedAnew, "credentials")
	}
	spec.Dynamic = &secretsv1alpha1.Dynamic{Path: path}
	if post {
		spec.Dynamic.Method = "POST"
	}
	if post && len(parameters) > 0 {
		spec.Dynamic.Parameters = new(secretsv1alpha1.Parameters(parameters))
	}
	return in, nil
}

// certificate makes spec ask for the certificate that these parameters of Vault's API ask for.
// The inputs that it returns are the fields of Vault's answer.
func certificate(item *Item, spec *secretsv1alpha1.SecretDefinitionSpec, path string, parameters map[string]string) (in inputs, err error) {
	want := &secretsv1alpha1.Certificate{Path: path}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := parameters[name]
		list := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
		switch {
		case value == "", name == "format" && value == "pem", name == "private_key_format" && value == "der":
		case name == "common_name":
			want.CommonName = value
		case name == "alt_names":
			want.DNSNames = list
		case name == "ip_sans":
			want.IPAddresses = list
		case name == "uri_sans":
			want.URIs = list
		case name == "ttl":
			if want.TTL, err = vaultDuration(value); err != nil {
				return in, err
			}
		default:
			return in, unsupported(name, value, "a certificate is asked for by its names and ttl, and comes as PEM")
		}
	}
	spec.Certificate, spec.Type = want, cmp.Or(spec.Type, corev1.SecretTypeOpaque)
	item.note(issuedAnew, "a certificate")

	const block = `"(?s)-----BEGIN.*?END CERTIFICATE-----"`
	chain := field(corev1.TLSCertKey)
	return inputs{
		computed: map[string]string{
			"certificate": fmt.Sprintf("regexFind %s (%s)", block, chain),
			"issuing_ca":  fmt.Sprintf("index (regexFindAll %s (print (%s) (%s)) 2) 1", block, chain, field("ca.crt")),
			"ca_chain":    fmt.Sprintf(`regexFindAll %s (%s) -1 | rest | join "\n"`, block, chain),
			"private_key": field(corev1.TLSPrivateKeyKey) + " | trim",
		},
		added: []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, "ca.crt"},
		lost:  []string{"expiration", "private_key_type", "serial_number"},
	}, nil
}

// vaultDuration reads a time as Vault does, which also takes days and bare seconds.
func vaultDuration(text string) (*metav1.Duration, error) {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return &metav1.Duration{Duration: time.Duration(seconds) * time.Second}, nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil {
		return &metav1.Duration{Duration: time.Duration(days) * 24 * time.Hour}, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("the ttl %q is no duration such as 720h", text)
	}
	return &metav1.Duration{Duration: duration}, nil
}
