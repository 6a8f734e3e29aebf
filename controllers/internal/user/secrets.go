package user

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// secrets are the Secrets that bear on a User. Each is nil if it does not exist or is not called for.
type secrets struct {
	// dropIn is set for the topology operator's kind, whose spec has no username and no secret.
	dropIn   bool
	imported *corev1.Secret
	// keeps is set if imported only stands in for a Secret, and the password is the broker's; see kept.go.
	keeps bool
	// generates is set if the spec calls for a generated Secret.
	generates bool
	generated *corev1.Secret
	// revoked holds the hashes of revoked passwords.
	revoked *corev1.Secret
	// previous holds the password hash of the previous user of a rotation.
	previous *corev1.Secret
	// stale are the owned Secrets that the spec no longer calls for. After an edit of
	// spec.secret.name, former is the one among them that still holds the password.
	stale  []*corev1.Secret
	former *corev1.Secret
}

// passwordSource returns the Secret that holds the generated password.
func (s secrets) passwordSource() *corev1.Secret { return cmp.Or(s.generated, s.former) }

// readSecrets reads the Secrets that the credentials are derived from.
func readSecrets(ctx context.Context, pass *pass) (s secrets, err error) {
	user := pass.Object
	s.dropIn = pass.DropIn()
	if name := importedName(user); name != "" {
		if s.imported, err = pass.Secrets.Get(ctx, name); err != nil {
			return s, err
		}
		if s.keeps = s.imported == nil && user.Annotations[brokerv1alpha1.KeepPasswordAnnotation] == "true"; s.keeps {
			s.imported = keptSecret(name)
		} else if s.imported == nil {
			return s, failure.New(corev1alpha1.ReasonNotFound, "Secret %q does not exist; create it, or correct spec.importCredentialsSecret", name)
		}
	}

	if s.generates = user.Spec.Secret != nil || !hasPassword(s.imported); s.generates {
		name := generatedName(user)
		if name == importedName(user) && s.dropIn {
			return s, failure.New(corev1alpha1.ReasonInvalidSpec,
				"Secret %q is imported, and so never written to, but holds no password; add the key password or passwordHash", name)
		}
		if name == importedName(user) || name == revokedName(user) || name == previousName(user) {
			return s, failure.New(corev1alpha1.ReasonInvalidSpec,
				"Secret %q is imported or reserved, and so never written to; name another in spec.secret.name", name)
		}
		if s.generated, err = pass.Secrets.Get(ctx, name); err != nil {
			return s, err
		}
		// Nothing is taken from a Secret before it is known to be this object's.
		if err := pass.Owner.Claim(s.generated); err != nil {
			return s, err
		}
	}

	owned, err := ownedSecrets(ctx, pass)
	for _, found := range owned {
		switch {
		case found.Name == revokedName(user):
			s.revoked = found
		case found.Name == previousName(user):
			s.previous = found
		case s.dropIn && !s.generates && found.Name == generatedName(user):
			if followsImport(found, s.imported) {
				s.generates, s.generated = true, found
			}
		case !s.generates || found.Name != generatedName(user):
			s.stale = append(s.stale, found)
			if from := user.Status.Credentials; from != nil && from.Name == found.Name {
				s.former = found
			}
		}
	}
	return s, err
}

// followsImport reports whether a drop-in User's <name>-user-credentials is kept equal to its
// imported Secret. Applications may read a copy that Credkeel has written, or one that is up to
// date. One that the topology operator has let go stale is left as it is.
func followsImport(found, imported *corev1.Secret) bool {
	key := passwordKey
	if _, hashed := imported.Data[passwordHashKey]; hashed {
		key = passwordHashKey
	}
	same := func(key string) bool {
		value, given := imported.Data[key]
		return !given || bytes.Equal(found.Data[key], value)
	}
	return found.Annotations[corev1alpha1.OwnerAnnotation] != "" || same(usernameKey) && same(key)
}

// ownedSecrets returns the Secrets that the object owns and may write.
func ownedSecrets(ctx context.Context, pass *pass) ([]*corev1.Secret, error) {
	user := pass.Object
	owned, err := pass.Secrets.Owned(ctx, pass.Owner)
	if err != nil {
		return nil, err
	}
	// The list lacks a Secret that has lost its annotation, or whose write has just gone unanswered.
	names := []string{generatedName(user)}
	if user.Spec.ImportCredentialsSecret != nil || user.Status.Revocation != nil {
		names = append(names, revokedName(user))
	}
	if user.Status.Rotation.PreviousUsername != "" {
		names = append(names, previousName(user))
	}
	for _, name := range names {
		if slices.ContainsFunc(owned, func(s *corev1.Secret) bool { return s.Name == name }) {
			continue
		}
		found, err := pass.Secrets.GetOwnable(ctx, name)
		if err != nil {
			return nil, err
		}
		if pass.Owner.Owns(found) {
			owned = append(owned, found)
		}
	}
	return slices.DeleteFunc(owned, func(s *corev1.Secret) bool { return s.Name == importedName(user) }), nil
}

func importedName(user *brokerv1alpha1.User) string {
	return ptr.Deref(user.Spec.ImportCredentialsSecret, corev1alpha1.SecretRef{}).Name
}

func secretSpec(user *brokerv1alpha1.User) brokerv1alpha1.GeneratedSecret {
	return ptr.Deref(user.Spec.Secret, brokerv1alpha1.GeneratedSecret{})
}

func generatedName(user *brokerv1alpha1.User) string {
	return cmp.Or(secretSpec(user).Name, credential.SecretName(user.Name, "-user-credentials"))
}

func revokedName(user *brokerv1alpha1.User) string {
	return credential.SecretName(user.Name, "-user-revocation")
}

func previousName(user *brokerv1alpha1.User) string {
	return credential.SecretName(user.Name, "-user-previous")
}

// generatedSecret describes the Secret for the applications: a Service Binding, unless loginOnly.
func (t *task) generatedSecret(at *url.URL, policy corev1alpha1.DeletionPolicy) credential.Secret {
	spec := secretSpec(t.user)
	generated := credential.Secret{
		Owner: t.pass.Owner, IDKey: usernameKey, ValueKey: passwordKey, Random: looksGenerated,
		Want: secret.Want{Name: generatedName(t.user), Labels: spec.Labels, Annotations: spec.Annotations, Policy: policy},
	}
	if !t.credentials.imported {
		generated.Revocation = t.credentials.revocation.Latest()
	}
	if !t.loginOnly() {
		vhost := "/"
		if len(t.user.Spec.Permissions) > 0 {
			vhost = string(t.user.Spec.Permissions[0].VHost)
		}
		generated.Derived = func(c credential.Credential) map[string][]byte {
			return bindingKeys(at, c, cmp.Or(string(spec.VHost), vhost))
		}
	}
	return generated
}

// loginOnly reports whether the generated Secret holds just the username and password, as those
// from elsewhere do. It is given no more keys: under envFrom, each would become a variable.
func (t *task) loginOnly() bool {
	found := t.secrets.generated
	adopted := found != nil && (!t.pass.Owner.Owns(found) || secret.Retained(found, ""))
	return t.secrets.dropIn || adopted && secretSpec(t.user).VHost == "" && len(found.Data[usernameKey]) > 0 && len(found.Data["uri"]) == 0
}

// bindingKeys returns the other keys of a Service Binding. If only the password's hash is known, the uri has none.
func bindingKeys(at *url.URL, c credential.Credential, vhost string) map[string][]byte {
	login := escape(c.ID)
	if c.Value != "" {
		login += ":" + escape(c.Value)
	}
	return map[string][]byte{
		"type":     []byte("rabbitmq"),
		"provider": []byte("rabbitmq"),
		"host":     []byte(at.Hostname()),
		"port":     []byte(at.Port()),
		"uri":      []byte(at.Scheme + "://" + login + "@" + at.Host + "/" + escape(vhost)),
	}
}

// escape leaves only unreserved characters, since clients disagree about the rest, + above all.
func escape(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// amqpAddress returns where applications reach a broker: a scheme, a host and a port.
func amqpAddress(backend *corev1alpha1.RabbitMQ) (*url.URL, error) {
	parsed, err := url.Parse(cmp.Or(backend.AMQPURL, string(backend.URL)))
	if err != nil || parsed.Hostname() == "" {
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "the Backend's amqpURL or url is not a valid address; correct it")
	}
	scheme, port := "amqp", "5672"
	if parsed.Scheme == "amqps" || parsed.Scheme == "https" {
		scheme, port = "amqps", "5671"
	}
	if backend.AMQPURL != "" {
		port = cmp.Or(parsed.Port(), port)
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(parsed.Hostname(), port)}, nil
}
