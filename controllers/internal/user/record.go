package user

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

const (
	recordRequestKey = "revokeAt"
	recordHashKey    = "revokedPasswordHash"
	recordEarlierKey = "earlierPasswordHashes"

	maxRetired = 64
)

// record is the content of the Secret that remembers a User's revoked passwords.
type record struct {
	// request is the revoke-at that retired an imported password.
	request string
	// retired holds salted hashes, the latest first.
	retired []broker.Password
}

// readRecord passes over what someone has spoiled. The Secret may be nil.
func readRecord(found *corev1.Secret) (r record) {
	if found == nil {
		return r
	}
	r.request = string(found.Data[recordRequestKey])
	for encoded := range strings.FieldsSeq(string(found.Data[recordHashKey]) + "\n" + string(found.Data[recordEarlierKey])) {
		if hash, err := broker.ParsePasswordHash(encoded); err == nil {
			r.retired = append(r.retired, hash)
		}
	}
	return r
}

func (r record) holds(p password) bool { return slices.ContainsFunc(r.retired, p.is) }

func (r *record) add(p password) {
	if p != (password{}) && !r.holds(p) {
		r.retired = slices.Insert(r.retired[:min(len(r.retired), maxRetired-1)], 0, p.hash)
	}
}

func (r record) data() map[string][]byte {
	data := map[string][]byte{recordRequestKey: []byte(r.request), recordHashKey: {}}
	for i, retired := range r.retired {
		if i == 0 {
			data[recordHashKey] = []byte(retired.Hash)
		} else {
			data[recordEarlierKey] = fmt.Appendln(data[recordEarlierKey], retired.Hash)
		}
	}
	return data
}

// recordWrite returns the write to the record, or nil for none.
func (t *task) recordWrite() (*secret.Write, error) {
	c, have := t.credentials, t.secrets.record
	want := secret.Want{Name: recordName(t.pass.Object), Policy: t.secretPolicy()}
	switch r := t.recordAfterRetiring(); {
	case c.retiring && (c.imported || len(r.retired) > 0):
		want.Data = r.data()
	case have != nil:
		want.Data = have.Data
	default:
		return nil, nil
	}
	return t.pass.Owner.Diff(have, want)
}

// recordAfterRetiring adds the password that is being retired and, for a new request, every other that logs in.
func (t *task) recordAfterRetiring() record {
	c, r := t.credentials, readRecord(t.secrets.record)
	if !c.retiring {
		return r
	}
	retired := c.replaced
	if r.request = ""; c.imported {
		retired, r.request = c.password, c.standing
	}
	for _, name := range slices.Sorted(maps.Keys(t.users)) {
		if user := t.users[name]; c.asked && t.intent.owner.holds(user) && !retired.is(user.Password) {
			r.add(password{hash: user.Password})
		}
	}
	r.add(retired)
	return r
}

// recordStep lets a generated password be replaced even if there can be no record of it.
func (t *task) recordStep(write *secret.Write) step {
	return step{write.String(), func(ctx context.Context, _ broker.Provider) error {
		err := t.pass.Secrets.Apply(ctx, write)
		if t.credentials.fresh && (apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)) {
			t.pass.Warn("RevocationNotRecorded", fmt.Sprintf("could not %s, so the revoked password may not be recognised if it is put back: %v", write, err))
			return loop.ErrSkipped
		}
		return err
	}}
}
