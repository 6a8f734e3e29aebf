// Package credential keeps a generated credential in a Secret, and replaces it on a schedule or
// on request without a failed login. It knows no backend: a kind supplies that as Slots.
//
// Read the files in this order:
//
//   - credential.go: the Secret, which names the credential in service.
//   - schedule.go: the record of rotations on that Secret, and Decide, which says when one is due.
//   - slots.go: the steps that rotate, retire and lock.
//   - revocation.go: how a request to revoke is carried out exactly once.
package credential

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// Credential is what an application logs in with: a username and its password, or the two halves
// of an access key. Only the ID may be shown.
type Credential struct{ ID, Value string }

// String keeps the value out of logs and messages.
func (c Credential) String() string { return c.ID }

// Secret describes the Secret that an object's applications read their credential from.
type Secret struct {
	Owner secret.Owner
	// Want gives the name, the labels, the annotations and the deletion policy.
	Want secret.Want
	// IDKey and ValueKey are the keys that hold the credential.
	IDKey, ValueKey string
	// Derived, if set, returns further keys, such as a URI.
	Derived func(Credential) map[string][]byte

	// Revocation, if set, is the latest request to revoke. Each write notes it.
	Revocation string
	// Random reports whether a value is too random to guess. Only then is the note sealed with it.
	Random func(value string) bool
}

// Diff returns the write that puts a credential and its record of rotations into have, which may
// be nil. It returns nil if they are there already. Keys that others have added stay.
func (s Secret) Diff(have *corev1.Secret, c Credential, r Rotation) (*secret.Write, error) {
	want := s.Want
	want.Notes, want.Data = r.annotations(), map[string][]byte{}
	if have != nil {
		want.Type = have.Type
		maps.Copy(want.Data, have.Data)
	}
	want.Data[s.IDKey], want.Data[s.ValueKey] = []byte(c.ID), []byte(c.Value)
	if c.Value == "" {
		delete(want.Data, s.ValueKey)
	}
	if s.Derived != nil {
		maps.Copy(want.Data, s.Derived(c))
	}
	// Making it mutable would mean deleting it first, and a kill in between would lose the value.
	want.Immutable = immutable(have) && maps.EqualFunc(have.Data, want.Data, bytes.Equal)

	write, err := s.Owner.Diff(have, want)
	if write != nil && s.Revocation != "" {
		annotations := write.Result().Annotations
		annotations[revokedAnnotation] = s.Revocation
		if s.Random(c.Value) {
			annotations[sealAnnotation] = Seal(c.Value, s.Revocation)
		}
	}
	return write, err
}

// CheckMutable returns an error for a Secret that a rotation could only delete and create again.
// A kill between the two would lose the credential in service.
func CheckMutable(found *corev1.Secret) error {
	if immutable(found) {
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"Secret %q is immutable, so a rotation cannot switch it; replace it with a copy that is not", found.Name)
	}
	return nil
}

func immutable(found *corev1.Secret) bool { return found != nil && ptr.Deref(found.Immutable, false) }

// SecretName adds a suffix to an object's name. A name that leaves no room is shortened, and stays unique.
func SecretName(object, suffix string) string {
	if len(object+suffix) <= validation.DNS1123SubdomainMaxLength {
		return object + suffix
	}
	return fmt.Sprintf("%s-%.8x%s", strings.TrimRight(object[:200], ".-"), sha256.Sum256([]byte(object)), suffix)
}
