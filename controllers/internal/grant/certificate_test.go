package grant

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestWhichNamesACertificateMayHave(t *testing.T) {
	for pattern, names := range map[string]struct{ allowed, denied []string }{
		"*.{namespace}.svc": {
			[]string{"web.shop.svc", "0.db.shop.svc", "Web.SHOP.svc", "*.shop.svc", "xn--bcher-kva.shop.svc"},
			[]string{
				"shop.svc", "web.bank.svc", "*.svc", "*.*.svc", "web.shop.svc.bank.com", "web.shop.svc.", "web.ſhop.svc", "bank.com。a.shop.svc",
				"bank.com,a.shop.svc", "bank.com a.shop.svc", "bank.com\x00.shop.svc", "a.shop.svc\n",
				"ceo@a.shop.svc", "spiffe://bank/a.shop.svc", "system:node:a.shop.svc",
			},
		},
		"API.example.com":    {[]string{"api.EXAMPLE.com"}, []string{"*.example.com", "apixexample.com"}},
		"*.*":                {[]string{"a.b"}, []string{"10.0.0.1"}},
		"*@{namespace}.test": {[]string{"a.b+c@Shop.test"}, []string{"a@bank.test,b@shop.test", "a@b@shop.test", "shop.test"}},
		"spiffe://td/ns/{namespace}/*": {
			[]string{"spiffe://td/ns/shop/web"},
			[]string{"spiffe://td/ns/shop/sa/web", "spiffe://td/ns/SHOP/web", "spiffe://td/ns/shop/..", "spiffe://td/ns/shop/a@bank.test"},
		},
		"spiffe://*.td/{namespace}/**": {
			[]string{"spiffe://a.td/shop/sa/web"},
			[]string{"spiffe://bank/a.td/shop/web", "spiffe://bank#.td/shop/web", "spiffe://a.td/shop/../bank", "spiffe://a.td/shop/%2e%2e/bank", "spiffe://a.td/shop/a,spiffe://bank"},
		},
		"10.1.0.0/16":  {[]string{"10.1.2.3", "::ffff:10.1.2.3"}, []string{"10.2.0.1", "10.1.0.0/16", "10.1.2.3,10.2.0.1"}},
		"10.1.*":       {[]string{"10.1.2.3", "::ffff:a01:203"}, []string{"10.10.2.3", "10.1.bank.com", "10.1.cafe"}},
		"fd00:0::1":    {[]string{"FD00::1"}, []string{"fd00::2", "fd00::1%bank"}},
		"fd00:*":       {[]string{"FD00:0::1"}, []string{"fd01::1", "fd00:cafe"}},
		"Shop Service": {[]string{"Shop Service"}, []string{"Shop"}},
		"*":            {[]string{"a.b", "10.0.0.1", "a@b", "spiffe://a/b", "Any Text"}, nil},
	} {
		match := Set{namespace: "shop"}.certificateNames([]string{pattern})
		for _, name := range names.allowed {
			if !match(name) {
				t.Errorf("%s denies %q", pattern, name)
			}
		}
		for _, name := range names.denied {
			if match(name) {
				t.Errorf("%s allows %q", pattern, name)
			}
		}
	}
}

func TestAHostPatternAllowsOnlyOneHostOfItsDomain(t *testing.T) {
	match := Set{namespace: "shop"}.certificateNames([]string{"*.{namespace}.svc"})
	pieces := rapid.SampledFrom([]string{"a", "B", ".", "*", ".shop.svc", ".SHOP.svc", ",", " ", "@", "/", ":", "\n", "\u00a0"})
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "pieces"), "")
		if want := strings.HasSuffix(strings.ToLower(name), ".shop.svc") && !strings.ContainsAny(name, ", @/:\n\u00a0"); match(name) != want {
			t.Fatalf("%q: want %v", name, want)
		}
	})
}

func TestTheBoundsOfACertificate(t *testing.T) {
	day := &metav1.Duration{Duration: 24 * time.Hour}
	for _, test := range []struct {
		why     string
		granted corev1alpha1.SecretsGrant
		ttl     time.Duration
		denial  string
	}{
		{why: "without bounds the role decides"},
		{why: "an empty list allows no name", granted: corev1alpha1.SecretsGrant{CertificateNames: []string{}}, denial: `"a.shop.svc"`},
		{why: "every name counts", granted: corev1alpha1.SecretsGrant{CertificateNames: []string{"*.shop.svc"}}, denial: `certificate name "10.0.0.1"`},
		{why: "the bound itself is allowed", granted: corev1alpha1.SecretsGrant{MaxCertificateTTL: day}, ttl: 24 * time.Hour},
		{why: "and no more", granted: corev1alpha1.SecretsGrant{MaxCertificateTTL: day}, ttl: 24*time.Hour + time.Second, denial: "certificate.ttl 24h0m1s"},
		{why: "the role's default is unknown", granted: corev1alpha1.SecretsGrant{MaxCertificateTTL: day}, denial: "without certificate.ttl"},
	} {
		test.granted.Paths, test.granted.CertificatePaths = []string{"kv/db"}, []string{"pki/issue/shop"}
		grants := For(&corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{
			Vault: &corev1alpha1.Vault{}, Grants: []corev1alpha1.Grant{{Namespaces: []string{"shop"}, Secrets: &test.granted}},
		}}, "shop", nil)

		// The request is judged as it is read back from its record.
		var kept Secrets
		stored, _ := json.Marshal(Secrets{CertificatePaths: test.granted.CertificatePaths, CertificateNames: []string{"a.shop.svc", "10.0.0.1"}, CertificateTTL: test.ttl})
		if err := json.Unmarshal(stored, &kept); err != nil {
			t.Fatal(err)
		}
		if err := grants.AllowSecrets(kept); (err == nil) != (test.denial == "") || err != nil && !strings.Contains(err.Error(), test.denial) {
			t.Errorf("%s: got %v, want %q", test.why, err, test.denial)
		}
		if err := grants.AllowSecrets(Secrets{Paths: test.granted.Paths}); err != nil {
			t.Errorf("%s: the bounds deny a plain read: %v", test.why, err)
		}
	}
}
