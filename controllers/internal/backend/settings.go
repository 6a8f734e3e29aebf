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
func (e *entry) readSettings(ctx context.Context, backend *corev1alpha1.Backend) (settings, error) {
	s := settings{spec: connectionSpec(backend.Spec), credentials: e.static}
	if broker := s.spec.RabbitMQ; broker != nil && broker.URL == "" {
		return e.readReferencedSettings(ctx, s)
	}
	t := backendtype.Of(&s.spec)
	if err := e.admit(t); err != nil || e.scope == corev1alpha1.ScopeFlags {
		return s, err
	}
	secrets := e.registry.config.Secrets.Begin(e.waiter(), e.key.Namespace, false)
	defer secrets.End()

	var err error
	if s.credentials, err = e.readSecret(ctx, secrets, t.Login, t.LoginKeys...); err != nil {
		return s, err
	}
	s.certificate, err = e.readSecret(ctx, secrets, t.TLS.ClientCertSecretRef, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	return s, err
}

// admit applies the operator's own rules to a Backend.
func (e *entry) admit(t backendtype.Type) error {
	if e.scope == corev1alpha1.ScopeLocal {
		if !e.registry.config.TenantBackends {
			return failure.New(corev1alpha1.ReasonDenied, "%s is local, and the operator runs with --tenant-backends=false; use a shared Backend", e)
		}
		if t.Login == nil {
			return failure.New(corev1alpha1.ReasonDenied, "%s is local, so it gets neither the operator's identity nor a ServiceAccount token; give it a secretRef", e)
		}
	}
	if t.URL == "" {
		return nil
	}
	address, err := url.Parse(string(t.URL))
	if err != nil || address.Hostname() == "" {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "the address of %s is not a URL; correct it", e)
	}
	if err := e.hosts().Check(address); err != nil {
		return fmt.Errorf("%s: %w", e, err)
	}
	return nil
}

func (e *entry) hosts() egress.Hosts {
	if e.scope == corev1alpha1.ScopeLocal {
		return e.registry.config.AllowedHosts
	}
	return egress.Hosts{}
}

func (e *entry) readSecret(ctx context.Context, secrets *secret.Session, ref *corev1alpha1.SecretRef, keys ...string) (map[string]string, error) {
	if ref == nil {
		return nil, nil
	}
	found, err := secrets.Get(ctx, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e, err)
	}
	if found == nil {
		return nil, missingLoginError{failure.New(corev1alpha1.ReasonBackendUnavailable, "Secret %q of %s does not exist; create it in namespace %s", ref.Name, e, e.key.Namespace)}
	}
	for _, key := range keys {
		if len(found.Data[key]) == 0 {
			return nil, failure.New(corev1alpha1.ReasonBackendUnavailable, "Secret %q of %s has no key %q; add it", ref.Name, e, key)
		}
	}
	content := make(map[string]string, len(found.Data))
	for key, value := range found.Data {
		content[key] = string(value)
	}
	return content, nil
}

func (e *entry) tlsConfig(s settings) (*tls.Config, error) {
	t := backendtype.Of(&s.spec).TLS
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CABundle != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CABundle)) {
			return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "the caBundle of %s holds no PEM certificate; paste it as it is, not in base64", e)
		}
	}
	if s.certificate != nil {
		pair, err := tls.X509KeyPair([]byte(s.certificate[corev1.TLSCertKey]), []byte(s.certificate[corev1.TLSPrivateKeyKey]))
		if err != nil {
			return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "Secret %q of %s does not hold a PEM certificate and its key; correct it", t.ClientCertSecretRef.Name, e)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
