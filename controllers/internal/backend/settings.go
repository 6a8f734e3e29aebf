package backend

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/egress"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/rabbitref"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// settings is everything that a connection is made from. While it stays equal, so does the connection.
type settings struct {
	spec        corev1alpha1.BackendSpec
	credentials map[string]string
	certificate map[string]string
}

// readSettings checks that a Backend may be used, and reads the Secrets that it names.
func (b *liveBackend) readSettings(ctx context.Context, backend *corev1alpha1.Backend) (s settings, err error) {
	s = settings{spec: connectionSpec(backend.Spec), credentials: b.flagCredentials}
	t := backendtype.Of(&s.spec)
	target, hasTarget := rabbitref.OfBackend(backend)
	if hasTarget {
		t.Login = &corev1alpha1.SecretRef{} // The target brings one.
	}
	if err := b.checkAllowed(t); err != nil || b.scope == corev1alpha1.ScopeFlags {
		return s, err
	}
	secrets := b.registry.config.Secrets.Begin(b.waiter(), b.key.Namespace, false)
	defer secrets.End()

	switch {
	case !hasTarget:
		s.credentials, err = b.readSecret(ctx, secrets, t.Login, t.LoginKeys...)
	case b.scope == corev1alpha1.ScopeLocal && target.Key.Namespace != b.key.Namespace:
		err = failure.New(corev1alpha1.ReasonDenied, "%s is local, so its clusterRef may not name another namespace; ask for a shared Backend", b)
	default:
		if s.credentials, err = b.registry.targets.Resolve(ctx, secrets, b, target, &s.spec); err == nil {
			err = b.checkAllowed(backendtype.Of(&s.spec)) // This time with its address.
		}
	}
	if err != nil {
		return s, err
	}
	s.certificate, err = b.readSecret(ctx, secrets, t.TLS.ClientCertSecretRef, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	return s, err
}

// checkAllowed checks a Backend's login and address against the operator's own rules.
func (b *liveBackend) checkAllowed(t backendtype.Type) error {
	if b.scope == corev1alpha1.ScopeLocal {
		if !b.registry.config.TenantBackends {
			return failure.New(corev1alpha1.ReasonDenied, "%s is local, and the operator runs with --tenant-backends=false; use a shared Backend", b)
		}
		if t.Login == nil || t.PerTenant() {
			return failure.New(corev1alpha1.ReasonDenied, "%s is local, so it gets neither the operator's identity nor a ServiceAccount token; give it a secretRef", b)
		}
	}
	if t.URL == "" {
		return nil
	}
	address, err := url.Parse(string(t.URL))
	if err != nil || address.Hostname() == "" {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "the address of %s is not a URL; correct it", b)
	}
	if err := b.hosts().Check(address); err != nil {
		return fmt.Errorf("%s: %w", b, err)
	}
	return nil
}

func (b *liveBackend) hosts() egress.Hosts {
	if b.scope == corev1alpha1.ScopeLocal {
		return b.registry.config.AllowedHosts
	}
	return egress.Hosts{}
}

func (b *liveBackend) readSecret(ctx context.Context, secrets *secret.Session, ref *corev1alpha1.SecretRef, keys ...string) (map[string]string, error) {
	if ref == nil {
		return nil, nil
	}
	found, err := secrets.Get(ctx, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	if found == nil {
		return nil, failure.MissingLogin{Err: failure.New(corev1alpha1.ReasonBackendUnavailable, "Secret %q of %s does not exist; create it in namespace %s", ref.Name, b, b.key.Namespace)}
	}
	for _, key := range keys {
		if len(found.Data[key]) == 0 {
			return nil, failure.New(corev1alpha1.ReasonBackendUnavailable, "Secret %q of %s has no key %q; add it", ref.Name, b, key)
		}
	}
	content := make(map[string]string, len(found.Data))
	for key, value := range found.Data {
		content[key] = string(value)
	}
	return content, nil
}

func (b *liveBackend) tlsConfig(s settings) (*tls.Config, error) {
	t := backendtype.Of(&s.spec).TLS
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CABundle != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CABundle)) {
			return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "the caBundle of %s holds no PEM certificate; paste it as it is, not in base64", b)
		}
	}
	if s.certificate != nil {
		pair, err := tls.X509KeyPair([]byte(s.certificate[corev1.TLSCertKey]), []byte(s.certificate[corev1.TLSPrivateKeyKey]))
		if err != nil {
			return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "Secret %q of %s does not hold a PEM certificate and its key; correct it", t.ClientCertSecretRef.Name, b)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
