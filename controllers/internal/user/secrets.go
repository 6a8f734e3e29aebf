package user

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// secrets are the Secrets that bear on a User. Each is nil if it does not exist or is not called for.
type secrets struct {
	// dropIn is set for the topology operator's kind, whose spec has no username and no secret.
	dropIn   bool
	imported *corev1.Secret
	// generates is set if the spec calls for a generated Secret.
	generates bool
	generated *corev1.Secret
	// record remembers the revoked passwords.
	record *corev1.Secret
	// previous holds the password hash of the previous user of a rotation.
	previous *corev1.Secret
	// stale are the owned Secrets that the spec no longer calls for, and former is the one
	// among them that the password came from until now.
	stale  []*corev1.Secret
	former *corev1.Secret
}

// passwordSource returns the Secret that holds the generated password.
func (s secrets) passwordSource() *corev1.Secret { return cmp.Or(s.generated, s.former) }

func readSecrets(ctx context.Context, pass *pass) (s secrets, err error) {
	user := pass.Object
	s.dropIn = pass.DropIn()
	if name := importedName(user); name != "" {
		if s.imported, err = pass.Secrets.Get(ctx, name); err != nil {
			return s, err
		}
		if s.imported == nil {
			return s, failure.New(corev1alpha1.ReasonNotFound, "Secret %q does not exist; create it, or correct spec.importCredentialsSecret", name)
		}
	}

	if s.generates = user.Spec.Secret != nil || !hasPassword(s.imported); s.generates {
		name := generatedName(user)
		if name == importedName(user) && s.dropIn {
			return s, failure.New(corev1alpha1.ReasonInvalidSpec,
				"Secret %q is imported, and so never written to, but holds no password; add the key password or passwordHash", name)
		}
		if name == importedName(user) || name == recordName(user) || name == previousName(user) {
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
		case found.Name == recordName(user):
			s.record = found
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
		names = append(names, recordName(user))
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

func secretStep(pass *pass, write *secret.Write) step {
	return step{write.String(), func(ctx context.Context, _ broker.Provider) error { return pass.Secrets.Apply(ctx, write) }}
}

func immutable(found *corev1.Secret) bool { return found != nil && ptr.Deref(found.Immutable, false) }

func importedName(user *brokerv1alpha1.User) string {
	if ref := user.Spec.ImportCredentialsSecret; ref != nil {
		return ref.Name
	}
	return ""
}

func generatedName(user *brokerv1alpha1.User) string {
	if user.Spec.Secret != nil && user.Spec.Secret.Name != "" {
		return user.Spec.Secret.Name
	}
	return suffixed(user.Name, "-user-credentials")
}

func recordName(user *brokerv1alpha1.User) string { return suffixed(user.Name, "-user-revocation") }

func previousName(user *brokerv1alpha1.User) string { return suffixed(user.Name, "-user-previous") }

// suffixed shortens a name that leaves no room for the suffix, and keeps it unique.
func suffixed(name, suffix string) string {
	if len(name+suffix) <= validation.DNS1123SubdomainMaxLength {
		return name + suffix
	}
	return fmt.Sprintf("%s-%.8x%s", strings.TrimRight(name[:200], ".-"), sha256.Sum256([]byte(name)), suffix)
}
