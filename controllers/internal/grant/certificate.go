package grant

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// requireCertificate adds the names and the lifetime of a certificate that the grant does not allow.
func (s Set) requireCertificate(over *Excess, granted *corev1alpha1.SecretsGrant, request Secrets) {
	if len(request.CertificatePaths) == 0 {
		return
	}
	if granted.CertificateNames != nil {
		over.Require("certificate name", Allowed{Match: s.certificateNames(granted.CertificateNames), Patterns: granted.CertificateNames}, request.CertificateNames...)
	}
	switch longest := granted.MaxCertificateTTL; {
	case longest == nil:
	case request.CertificateTTL <= 0:
		// The role's default may be longer, and sending the bound in its place would lengthen a shorter one.
		over.Add(fmt.Sprintf("a certificate without certificate.ttl (maxCertificateTTL is %s)", longest.Duration))
	case request.CertificateTTL > longest.Duration:
		over.Add(fmt.Sprintf("certificate.ttl %s (maxCertificateTTL is %s)", request.CertificateTTL, longest.Duration))
	}
}

// A nameForm is one of the things that a certificate can name. A star stands only for what cannot
// turn a name into another form, or a list: *.shop.svc must not match spiffe://bank/x.shop.svc.
type nameForm struct {
	// star and stars are the expressions for * and **.
	star, stars string
	folded      bool
}

var (
	// A host name's star also matches a star: a wildcard then names nothing that the pattern does not.
	hostForm    = nameForm{star: `[a-z0-9_.*-]*`, stars: `[a-z0-9_.*-]*`, folded: true}
	emailForm   = nameForm{star: `[a-z0-9_.+-]*`, stars: `[a-z0-9_.+-]*`, folded: true}
	uriForm     = nameForm{star: `[\w.~:=+-]*`, stars: `[\w.~:=+/-]*`}
	addressForm = nameForm{star: `[0-9a-f.:]*`, stars: `[0-9a-f.:]*`, folded: true}

	addressPattern = regexp.MustCompile(`^(\d[\d.*]*|[[:xdigit:]]{4}:[[:xdigit:]:*]*)$`)
	dotSegment     = regexp.MustCompile(`/\.\.?(/|$)`)
)

// certificateNames returns a Matcher that goes by the form of a name, and not by the field that it
// is in: Vault makes a DNS name or an e-mail address of a common name, and an e-mail address of a DNS name.
func (s Set) certificateNames(patterns []string) Matcher {
	var matchers []Matcher
	for _, pattern := range patterns {
		matchers = append(matchers, s.certificateName(pattern))
	}
	return func(name string) bool {
		return slices.ContainsFunc(matchers, func(match Matcher) bool { return match(name) })
	}
}

func (s Set) certificateName(pattern string) Matcher {
	if strings.Trim(pattern, "*") == "" {
		return func(string) bool { return true }
	}
	if network, err := netip.ParsePrefix(pattern); err == nil {
		return func(name string) bool { return network.Contains(address(name)) }
	}
	if one := address(pattern); one.IsValid() {
		return func(name string) bool { return address(name) == one }
	}
	switch {
	case addressPattern.MatchString(pattern):
		match := addressForm.compile(pattern, s.namespace)
		return func(name string) bool { return address(name).IsValid() && match(address(name).String()) }
	case strings.Contains(pattern, ":"):
		match := uriForm.compile(pattern, s.namespace)
		return func(name string) bool {
			return match(name) && !dotSegment.MatchString(name) && !address(name).IsValid()
		}
	case strings.Contains(pattern, "@"):
		return emailForm.compile(pattern, s.namespace)
	default:
		match := hostForm.compile(pattern, s.namespace)
		return func(name string) bool { return match(name) && !address(name).IsValid() }
	}
}

// address returns the IP address that a certificate would hold for a text, which is invalid if that is none.
func address(text string) netip.Addr {
	parsed, _ := netip.ParseAddr(text)
	return parsed.Unmap()
}

func (f nameForm) compile(pattern, namespace string) Matcher {
	spell := func(text string) string { return text }
	if f.folded {
		spell = lowerASCII
	}
	quoted := regexp.QuoteMeta(spell(strings.ReplaceAll(pattern, placeholder, namespace)))
	// Only text that is not UTF-8 fails to compile, and then nothing matches.
	expression, err := regexp.Compile(`\A` + strings.NewReplacer(`\*\*`, f.stars, `\*`, f.star).Replace(quoted) + `\z`)
	return func(name string) bool { return err == nil && expression.MatchString(spell(name)) }
}
