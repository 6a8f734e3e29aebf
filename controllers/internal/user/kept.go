package user

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/broker"
)

// A User that keeps its password is treated as if it imported the hash that the broker has.

// keptSecret stands in for the imported Secret until the broker has been read.
func keptSecret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{passwordHashKey: nil}}
}

// keptCredentials returns the credentials with the broker's password, in a rename that of the old user.
func (o *observation) keptCredentials() (credentials, error) {
	c := o.credentials
	have, exists := o.users[c.username]
	if !exists {
		own := slices.DeleteFunc(slices.Sorted(maps.Keys(o.users)), func(name string) bool { return !o.owner.Holds(o.users[name].Tags) })
		if len(own) == 0 {
			return c, failure.New(corev1alpha1.ReasonNotFound,
				"broker user %q does not exist, so there is no password to keep; create Secret %q with one", c.username, o.secrets.imported.Name)
		}
		have = o.users[renamedFrom(o.user.Status.Username, own, o.users)]
	}
	c.password = password{hash: have.Password}
	if revoked := readRevoked(o.secrets.revoked); have.Password == (broker.Password{}) {
		c.locked = len(revoked.hashes) > 0 // A revocation has taken it away.
	} else {
		c.locked = c.revoking || revoked.holds(c.password)
	}
	return c, nil
}
