package user

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// The keys of the Secret <name>-user-revocation.
const (
	revokedRequestKey = "revokeAt"
	revokedHashKey    = "revokedPasswordHash"
	revokedEarlierKey = "earlierPasswordHashes"
)

const maxRevoked = 64

// revokedPasswords is the content of the Secret that remembers a User's revoked passwords.
type revokedPasswords struct {
	// request is the revoke-at that was met for an imported password, whose own Secret is never written to.
	request string
	// hashes are salted, and the latest comes first.
	hashes []broker.Password
}

// readRevoked passes over what someone has spoiled. The Secret may be nil.
func readRevoked(found *corev1.Secret) (r revokedPasswords) {
	if found == nil {
		return r
	}
	r.request = string(found.Data[revokedRequestKey])
	for encoded := range strings.FieldsSeq(string(found.Data[revokedHashKey]) + "\n" + string(found.Data[revokedEarlierKey])) {
		if hash, err := broker.ParsePasswordHash(encoded); err == nil {
			r.hashes = append(r.hashes, hash)
		}
	}
	return r
}

func (r revokedPasswords) holds(p password) bool { return slices.ContainsFunc(r.hashes, p.is) }

func (r *revokedPasswords) add(p password) {
	if p != (password{}) && !r.holds(p) {
		r.hashes = slices.Insert(r.hashes[:min(len(r.hashes), maxRevoked-1)], 0, p.hash)
	}
}

func (r revokedPasswords) data() map[string][]byte {
	data := map[string][]byte{revokedRequestKey: []byte(r.request), revokedHashKey: {}}
	for i, revoked := range r.hashes {
		if i == 0 {
			data[revokedHashKey] = []byte(revoked.Hash)
		} else {
			data[revokedEarlierKey] = fmt.Appendln(data[revokedEarlierKey], revoked.Hash)
		}
	}
	return data
}

// revokedData returns what that Secret should hold, or nil if none is needed. A revocation adds
// its password and, for a new request, every other that logs in as one of the owner's users.
func revokedData(have *corev1.Secret, c credentials, owner ownertag.Owner, users map[string]broker.User) map[string][]byte {
	if c.revoking {
		r, revoked := readRevoked(have), c.replaced
		if r.request = ""; c.imported {
			revoked, r.request = c.password, c.revocation.Latest()
		}
		for _, name := range slices.Sorted(maps.Keys(users)) {
			if user := users[name]; c.revocation.New() && owner.Holds(user.Tags) && !revoked.is(user.Password) {
				r.add(password{hash: user.Password})
			}
		}
		if r.add(revoked); c.imported || len(r.hashes) > 0 {
			return r.data()
		}
	}
	if have == nil {
		return nil
	}
	return merged(have.Data, nil)
}

// mustRevoke reports whether the password is certainly still to be revoked, also of a User
// whose credentials cannot be worked out. Without status that is not certain: the request may have
// come back from a backup ahead of the Secret that notes it.
func mustRevoke(ctx context.Context, pass *pass) bool {
	request := revocationOf(pass.Object).Open()
	if request == "" || pass.Object.Status.Username == "" {
		return false
	}
	owned, err := ownedSecrets(ctx, pass)
	return err == nil && !writtenFor(request, owned)
}

// revocationWaits reports whether a revoke-at has yet to be carried out in full. A User that was
// restored has no status to say so, and one that never had a password has nothing to revoke.
func revocationWaits(ctx context.Context, pass *pass) bool {
	request := revocationOf(pass.Object).Open()
	if request == "" || pass.Object.Status.Username != "" {
		return request != ""
	}
	owned, err := ownedSecrets(ctx, pass)
	return err != nil || (len(owned) > 0 || importedName(pass.Object) != "") && !writtenFor(request, owned)
}

// writtenFor reports whether one of the Secrets notes the request.
func writtenFor(request string, secrets []*corev1.Secret) bool {
	return slices.ContainsFunc(secrets, func(s *corev1.Secret) bool {
		return credential.NotedOn(s) == request || string(s.Data[revokedRequestKey]) == request
	})
}

// isObstacle reports whether an error lasts until someone acts, and leaves the broker within reach.
func isObstacle(err error) bool {
	return err != nil && !failure.Interrupted(err) && failure.Reason(err) != corev1alpha1.ReasonBackendRejected
}
