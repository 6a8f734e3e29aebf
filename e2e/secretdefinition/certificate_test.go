package secretdefinition

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestCertificate(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"follows its request":  certificateFollowsRequest,
		"reissued in time":     certificateReissued,
		"issued within bounds": certificateBounded,
		"grants and endpoints": certificateGuards,
		"refused by name":      certificateRefusals,
		"cut short":            certificateCutShort,
	})
}

// verified returns the certificate of a Secret, if it and its chain lead to root.
func (f *fixture) verified(data texts, root string) *x509.Certificate {
	f.t.Helper()
	pair, err := tls.X509KeyPair([]byte(data["tls.crt"]), []byte(data["tls.key"]))
	f.Must(err)
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM([]byte(root))
	options.Intermediates.AppendCertsFromPEM([]byte(data["tls.crt"]))
	_, err = pair.Leaf.Verify(options)
	f.Must(err)
	if data["ca.crt"] != root+"\n" || len(pair.Certificate) != 2 {
		f.t.Errorf("want the root in ca.crt, and the leaf and the intermediate in tls.crt, which has %d", len(pair.Certificate))
	}
	return pair.Leaf
}

func certificateFollowsRequest(f *fixture) {
	e, root := f.pkiEngine("1h")
	d := e.define(`certificate: {path: %s, commonName: shop.example.com, dnsNames: [a.example.com, b.example.com],
  ipAddresses: [127.0.0.1], uris: ["spiffe://example.com/shop"], ttl: 3h}`, e.path)
	f.WaitReady(d)
	secret, data := f.secret(d.Name), f.data(d)
	leaf := f.verified(data, root)
	got := fmt.Sprint(secret.Type, " ", leaf.Subject, leaf.DNSNames, leaf.IPAddresses, leaf.URIs, time.Until(leaf.NotAfter).Round(time.Hour), d.Finalizers)
	if want := "kubernetes.io/tls CN=shop.example.com [a.example.com b.example.com shop.example.com] [127.0.0.1] [spiffe://example.com/shop] 3h0m0s []"; got != want {
		f.t.Errorf("got %s, want %s", got, want)
	}
	if left := leaf.NotAfter.Sub(d.Status.RenewAt.Time).Round(time.Minute); left != time.Hour || !d.Status.ExpiresAt.Equal(&metav1.Time{Time: leaf.NotAfter}) {
		f.t.Errorf("status says %v and %v of a certificate that ends at %v", d.Status.RenewAt, d.Status.ExpiresAt, leaf.NotAfter)
	}
	f.checkUnseen(d, strings.Fields(data["tls.key"])[4])

	f.Update(d, func() { slices.Reverse(d.Spec.Certificate.DNSNames) })
	f.Reconcile(d)
	f.checkUntouched(secret)
	e.checkIssued(1)

	f.Update(d, func() { d.Spec.Certificate.DNSNames = []string{"c.example.org"} })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "allows every name")
	f.checkUntouched(secret)

	f.Update(d, func() { d.Spec.Certificate.DNSNames = []string{"c.example.com"} })
	f.Must(f.verified(f.waitOther(d, "tls.key", data["tls.key"]), root).VerifyHostname("c.example.com"))

	f.Delete(d)
	f.WaitGone(secret)
	if got := e.proxy.Requests(harness.Writes, harness.Not(harness.Path(e.path)), harness.Not(harness.Path("/login"))); len(got) > 0 {
		f.t.Errorf("writes besides issuing: %v", got)
	}
}

func certificateReissued(f *fixture) {
	e, root := f.pkiEngine("15s")
	d := e.define("certificate: {path: %s, commonName: shop.example.com}", e.path)
	f.WaitReady(d)
	due, first := d.Status.RenewAt.Time, f.data(d)
	expiry := f.verified(first, root).NotAfter
	second := f.verified(f.waitOther(d, "tls.key", first["tls.key"]), root)
	if issued := second.NotAfter.Add(-15 * time.Second); issued.Before(due.Add(-time.Second)) || !issued.Before(expiry) {
		f.t.Errorf("issued anew at %v, want it between %v and %v", issued, due, expiry)
	}
	e.checkReplaced(9 * time.Second)
}

func certificateBounded(f *fixture) {
	e, _ := f.pkiEngine("1h")
	d := e.define("certificate: {path: %s, commonName: shop.example.com}", e.path)
	for range 10 {
		f.waitOther(d, "tls.key", "edited")
		secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, d.Name)}
		f.Update(secret, func() { secret.Data["tls.key"] = []byte("edited") })
	}
	f.waitFailure(d, corev1alpha1.ReasonQuotaExceeded, "too often")
	f.Reconcile(d)
	f.Update(d, func() { d.Spec.Certificate.CommonName = "other.example.com" })
	f.waitFailure(d, corev1alpha1.ReasonQuotaExceeded, "too often")
	e.checkIssued(10)
}

func certificateGuards(f *fixture) {
	e, _ := f.pkiEngine("1h")
	mount := strings.TrimSuffix(e.path, "/issue/app")
	define := func(path string) *definition {
		return e.define("certificate: {path: %s, commonName: shop.example.com}", path)
	}
	ungranted := define(mount + "/issue/other")
	f.waitFailure(ungranted, corev1alpha1.ReasonDenied, "certificate path", "grants")
	f.Update(ungranted, func() { ungranted.Spec.Mode = corev1alpha1.ModeSuspend })
	f.WaitReason(ungranted, corev1alpha1.ReasonSuspended)
	f.waitFailure(e.define("dynamic: {path: %s}", e.path), corev1alpha1.ReasonDenied, "grants")

	all := []string{"**"}
	f.Update(e.backend, func() {
		e.backend.Spec.Grants[0].Secrets = &corev1alpha1.SecretsGrant{DynamicPaths: all, CertificatePaths: all}
	})
	f.waitFailure(define("secret/data/issue/app"), corev1alpha1.ReasonDenied, "not on a PKI mount")
	f.waitFailure(define(mount+"/roles/issue/app"), corev1alpha1.ReasonDenied, "not an issue endpoint")
	f.waitFailure(e.define("dynamic: {path: %s/cert/ca}", mount), corev1alpha1.ReasonDenied, "PKI mount")
	if got := e.proxy.Requests(harness.Not(harness.Path("/v1/auth/")), harness.Not(harness.Path("/v1/sys/internal/ui/mounts/"))); len(got) > 0 {
		f.t.Errorf("denied definitions caused %v", got)
	}

	for spec, want := range map[string]string{
		"certificate: {path: pki/root/generate/internal, commonName: a}":           "issue endpoint",
		"certificate: {path: pki/issue/app}":                                       "at least one",
		"certificate: {path: pki/issue/app, dnsNames: ['a,b']}":                    "dnsNames",
		"certificate: {path: pki/issue/app, commonName: a, ttl: 1s}":               "at least 10m",
		"certificate: {path: pki/issue/app, commonName: a}\ndynamic: {path: db/x}": "only one",
	} {
		if err := f.Client.Create(f.Context(), f.draft("%s", spec)); err == nil || !strings.Contains(err.Error(), want) {
			f.t.Errorf("%s: got %v, want it refused with %q", spec, err, want)
		}
	}
}

func certificateRefusals(f *fixture) {
	e, _ := f.pkiEngine("1h")
	mount := e.pkiMount()
	f.write(mount+"/roles/plain", fields{"allow_any_name": true, "allow_ip_sans": false, "key_type": "ec", "ttl": "1h"})
	f.write(mount+"/roles/signing", fields{"allow_any_name": true, "key_type": "any", "ttl": "1h"})
	f.Must(f.Vault().Sys().PutPolicy(e.backend.Name, fmt.Sprintf(`path "%s/*" { capabilities = ["update"] }`, mount)))
	f.Update(e.backend, func() { e.backend.Spec.Grants[0].Secrets.CertificatePaths = []string{mount + "/**"} })

	const named = ", commonName: shop.example.com"
	for spec, want := range map[string]string{
		"app, dnsNames: [a.example.com]":                        "requires a common name",
		"app, commonName: shop.example.org":                     `does not allow commonName "shop.example.org"`,
		"app, dnsNames: [a.example.com, b.example.org]" + named: `does not allow "b.example.org" of dnsNames`,
		"app, uris: ['spiffe://example.org/a']" + named:         "allowed_uri_sans",
		"app, ttl: 100h" + named:                                "outlive its issuer",
		"plain, ipAddresses: [127.0.0.1]" + named:               "allows no ipAddresses",
		"plain, uris: ['spiffe://example.com/a']" + named:       "allows no uris",
		"signing" + named:                                       "key_type",
		"missing" + named:                                       "does not exist",
	} {
		f.waitFailure(e.define("certificate: {path: %s/issue/%s}", mount, spec), corev1alpha1.ReasonInvalidSpec, want)
	}
	f.waitFailure(e.define("certificate: {path: %s/issuer/missing/issue/app%s}", mount, named), corev1alpha1.ReasonBackendUnavailable, "no issuer")
}

func certificateCutShort(f *fixture) {
	e, _ := f.pkiEngine("1h")
	f.write(e.pkiMount()+"/roles/app", fields{"allow_any_name": true, "key_type": "ec", "max_ttl": "2h"})
	d := e.define("certificate: {path: %s, commonName: shop.example.com, ttl: 2h}", e.path)
	f.WaitReady(d)
	f.Update(d, func() { d.Spec.Certificate.TTL.Duration = 30 * time.Hour })
	f.waitWarning(d, "TTLShortened", "30h0m0s", "2h0m0s", "max_ttl")
	f.WaitReady(d)
	for _, event := range f.AllEvents(f.operator, d) {
		if event.Type == corev1.EventTypeWarning && !strings.Contains(event.Message, "30h0m0s") && event.Reason == "TTLShortened" {
			f.t.Errorf("a certificate that got its ttl was warned of: %s", event.Message)
		}
	}
}

func TestCertificatesAcrossARestart(t *testing.T) {
	f := alone(t)
	e, _ := f.pkiEngine("1h")
	const spec = "certificate: {path: %s, commonName: shop.example.com}"
	kept, deleted := e.define(spec, e.path), e.define(spec, e.path)
	f.WaitReady(kept)
	f.WaitReady(deleted)
	secret := f.secret(kept.Name)
	f.operator.Kill()
	f.Delete(deleted)

	// Records that this release cannot read are left alone. These fill the sweep's first page.
	unreadable := make([]client.Object, 100)
	for i := range unreadable {
		unreadable[i] = &corev1.ConfigMap{ObjectMeta: harness.Meta(f.operator.Namespace, fmt.Sprint("a-", i))}
		unreadable[i].SetLabels(texts{"credkeel.io/record": "issued"})
	}
	f.Create(unreadable...)

	// The alerts need the deadlines most while Vault is down.
	undo := e.proxy.Drop()
	f.operator.Restart()
	f.Eventually(func() error {
		if f.record(deleted) != nil {
			return errors.New("the record of a deleted definition is still there")
		}
		return f.operator.MetricIs(float64(kept.Status.ExpiresAt.Unix()), "credkeel_credentials_expiry_timestamp_seconds", "name="+kept.Name)
	})
	f.WaitReason(kept, corev1alpha1.ReasonBackendUnavailable)
	undo()
	f.WaitReady(kept)
	f.checkUntouched(secret)
	e.checkIssued(2)
	f.Must(f.Get(unreadable[0]))
}
