package secretdefinition

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAGrantBoundsCertificates(t *testing.T) {
	f := alone(t)
	e, root := f.pkiEngine("1h")
	// The role would issue all that the grant must refuse.
	lax := fields{"allow_any_name": true, "enforce_hostnames": false, "allowed_uri_sans": "*", "key_type": "ec", "ttl": "24h"}
	f.write(e.pkiMount()+"/roles/app", lax)
	const shopURI = "spiffe://example.com/ns/{namespace}/**"
	earlier := e.define("certificate: {path: %s, commonName: a.%s.svc, ttl: 1h}", e.path, f.ns)
	f.WaitReady(earlier)
	f.Update(e.backend, func() {
		granted := e.backend.Spec.Grants[0].Secrets
		granted.CertificateNames = []string{"*.{namespace}.svc", "*@{namespace}.test", "10.1.0.0/16", shopURI}
		granted.MaxCertificateTTL = &metav1.Duration{Duration: 2 * time.Hour}
		granted.DynamicPaths, granted.PostPaths, granted.UnleasedPaths, granted.Parameters = []string{"**"}, []string{"**"}, []string{"**"}, []string{"*"}
	})
	f.WaitReady(e.backend)

	own := strings.NewReplacer("NS", f.ns, "PATH", e.path).Replace
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(e.backend.Namespace, e.backend.Name), Spec: e.backend.Spec}
	backend.APIVersion, backend.Kind = corev1alpha1.GroupVersion.String(), "Backend"
	backendText, err := yaml.Marshal(backend)
	f.Must(err)
	commands := func(spec, want string) {
		t.Helper()
		manifest := f.manifestOf("new", fmt.Sprintf("{backendRef: {name: %s}, %s}", e.backend.Name, spec))
		f.checkSays(f.command(manifest+string(backendText), "validate", "-f", "-", "--operator-namespace", f.operator.Namespace), want)
		f.checkSays(f.command(manifest, "plan", "-f", "-", "--operator-namespace", f.operator.Namespace), want)
	}

	const named = "commonName: a.NS.svc, ttl: 1h, "
	for request, want := range map[string]string{
		"commonName: a.bank.svc, ttl: 1h":                      `certificate name "a.bank.svc"`,
		"commonName: 'bank.test,a.NS.svc', ttl: 1h":            `certificate name "bank.test,a.NS.svc"`,
		"commonName: ceo@a.NS.svc, ttl: 1h":                    `certificate name "ceo@a.NS.svc"`,
		named + "dnsNames: [b.NS.svc, '*.svc']":                `certificate name "*.svc"`,
		named + "dnsNames: [ceo@bank.test]":                    `certificate name "ceo@bank.test"`,
		named + "ipAddresses: ['::ffff:10.2.0.1']":             `certificate name "::ffff:10.2.0.1"`,
		named + "uris: ['spiffe://bank/a.NS.svc']":             `certificate name "spiffe://bank/a.NS.svc"`,
		named + "uris: ['spiffe://example.com/ns/NS/../bank']": `certificate name "spiffe://example.com/ns/NS/../bank"`,
		"commonName: a.NS.svc, ttl: 2h1s":                      "certificate.ttl 2h0m1s (maxCertificateTTL is 2h0m0s)",
		"commonName: a.NS.svc":                                 "without certificate.ttl",
	} {
		spec := own("certificate: {path: PATH, " + request + "}")
		f.waitFailure(e.define("%s", spec), corev1alpha1.ReasonDenied, own(want))
		commands(spec, own(want))
	}
	f.waitFailure(e.define("dynamic: {path: %s}", e.path), corev1alpha1.ReasonDenied, "PKI mount")
	f.waitFailure(e.define("dynamic: {path: %s, method: POST, parameters: {common_name: bank.test}}", e.path), corev1alpha1.ReasonDenied, "PKI mount")

	// The bounds alone issue nothing anew.
	f.Reconcile(earlier)
	f.WaitReady(earlier)
	e.checkIssued(1)

	spec := own(`certificate: {path: PATH, commonName: Web.NS.svc, dnsNames: ['*.NS.svc', ops@NS.test], ipAddresses: [10.1.2.3], uris: ['spiffe://example.com/ns/NS/sa/web'], ttl: 2h}`)
	commands(spec, "0 errors")
	d := e.define("%s", spec)
	f.WaitReady(d)
	leaf := f.verified(f.data(d), root)
	got := fmt.Sprint(leaf.DNSNames, leaf.EmailAddresses, leaf.IPAddresses, leaf.URIs, time.Until(leaf.NotAfter).Round(time.Hour))
	if want := own("[*.NS.svc Web.NS.svc] [ops@NS.test] [10.1.2.3] [spiffe://example.com/ns/NS/sa/web] 2h0m0s"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	// Nor does a role's fixed end get past the bound.
	lax["not_after"] = time.Now().Add(24 * time.Hour).UTC().Format(time.RFC3339)
	f.write(e.pkiMount()+"/roles/app", lax)
	f.waitFailure(e.define("certificate: {path: %s, commonName: a.%s.svc, ttl: 1h}", e.path, f.ns), corev1alpha1.ReasonInvalidSpec, "not_after")
}
