package secret

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// An owner's share of a Secret is some of its keys, and the annotations whose names end in the
// owner's ShareSuffix. Nothing else of the Secret is the owner's to change, or to see.

const (
	keyOwnersAnnotation = secretsv1alpha1.KeyOwnersAnnotation
	// sharesPart files shared Secrets in the Tracker's index, apart from those that are owned whole.
	sharesPart = ":keys"
)

// keyOwners holds the keys of each owner that has a share.
type keyOwners map[string][]string

func keyOwnersOf(secret *corev1.Secret) (keyOwners, error) {
	var owners keyOwners
	recorded := secret.Annotations[keyOwnersAnnotation]
	// A copy under another name has the annotation too.
	if name, ok := secret.Annotations[writtenAsAnnotation]; recorded == "" || ok && name != secret.Name {
		return keyOwners{}, nil
	}
	if json.Unmarshal([]byte(recorded), &owners) != nil || owners == nil {
		return nil, failure.New(corev1alpha1.ReasonConflict,
			`the annotation %s of Secret %q cannot be read; write it as in {"SecretDefinition/NAME":["KEY"]}`, keyOwnersAnnotation, secret.Name)
	}
	return owners, nil
}

func (owners keyOwners) record(secret *corev1.Secret) {
	if len(owners) == 0 {
		setNotes(secret, map[string]string{keyOwnersAnnotation: "", writtenAsAnnotation: ""})
		return
	}
	recorded, _ := json.Marshal(owners) // It has nothing but strings.
	setNotes(secret, map[string]string{keyOwnersAnnotation: string(recorded), writtenAsAnnotation: secret.Name})
}

// indexedAs returns the names under which the Tracker is to find a Secret with these annotations.
func indexedAs(annotations map[string]string) (names []string) {
	if owner, ok := annotations[corev1alpha1.OwnerAnnotation]; ok {
		names = append(names, owner)
	}
	var owners keyOwners
	if recorded := annotations[keyOwnersAnnotation]; recorded != "" && json.Unmarshal([]byte(recorded), &owners) == nil {
		for owner := range owners {
			names = append(names, owner+sharesPart)
		}
	}
	return names
}

// Shared returns the Secrets in which owner has a share, by name.
func (s *Session) Shared(ctx context.Context, owner Owner) ([]*corev1.Secret, error) {
	var shared []*corev1.Secret
	for _, name := range s.sharedNames(owner) {
		secret, err := s.GetOwnable(ctx, name)
		if err != nil {
			return nil, err
		}
		if owner.Shares(secret) {
			shared = append(shared, secret)
		}
	}
	return shared, nil
}

// SharesAny reports, with no I/O, whether any Secret names owner as having a share.
func (s *Session) SharesAny(owner Owner) bool { return len(s.sharedNames(owner)) > 0 }

func (s *Session) sharedNames(owner Owner) []string {
	return s.tracker.ownedBy(s.waiter, ownerKey{s.namespace, owner.String() + sharesPart})
}

// ShareSuffix ends the names of the annotations that the owner keeps on a shared Secret.
func (o Owner) ShareSuffix() string {
	sum := sha256.Sum256([]byte(o.String()))
	return "." + hex.EncodeToString(sum[:8])
}

// Shares reports whether the owner has a share of the Secret, which may be nil.
func (o Owner) Shares(secret *corev1.Secret) bool {
	if secret == nil {
		return false
	}
	owners, _ := keyOwnersOf(secret)
	_, ok := owners[o.String()]
	return ok
}

// Share returns the Secret as if it were the owner's alone, and had none of the others' keys. It is
// for reading. Without a share it returns nil, and a Secret that is the owner's whole, as it is.
func (o Owner) Share(secret *corev1.Secret) *corev1.Secret {
	switch {
	case o.Owns(secret):
		return secret
	case !o.Shares(secret):
		return nil
	}
	owners, _ := keyOwnersOf(secret)
	share := secret.DeepCopy()
	maps.DeleteFunc(share.Data, func(key string, _ []byte) bool { return !slices.Contains(owners[o.String()], key) })
	share.Annotations[corev1alpha1.OwnerAnnotation] = o.String()
	return share
}

// ClaimShare returns an error unless the Secret of that name is open to sharing, or the owner's whole.
func (o Owner) ClaimShare(name string, secret *corev1.Secret) error {
	const merge = secretsv1alpha1.MergeAnnotation
	switch {
	case secret == nil:
		return failure.New(corev1alpha1.ReasonNotFound, "Secret %q does not exist, and ownership: Keys makes none; create it with the annotation %s=true", name, merge)
	case o.Owns(secret):
		return nil
	case secret.Annotations[corev1alpha1.OwnerAnnotation] != "":
		return failure.New(corev1alpha1.ReasonConflict, "the whole of Secret %q belongs to %.300s; choose another name, or give that ownership: Keys too",
			name, secret.Annotations[corev1alpha1.OwnerAnnotation])
	case secret.Annotations[merge] != "true":
		return failure.New(corev1alpha1.ReasonConflict, "Secret %q is not open to ownership: Keys; annotate it %s=true", name, merge)
	}
	_, err := keyOwnersOf(secret)
	return err
}

// DiffShare returns the write that makes want.Data the owner's share of have, or nil if it is.
// Of the rest of want it uses only Name and Notes. A Secret that was the owner's whole is opened to others.
func (o Owner) DiffShare(have *corev1.Secret, want Want) (*Write, error) {
	if err := o.ClaimShare(want.Name, have); err != nil {
		return nil, err
	}
	owners, err := keyOwnersOf(have)
	if err != nil {
		return nil, err
	}
	after, keys := have.DeepCopy(), slices.AppendSeq([]string{}, maps.Keys(want.Data))
	slices.Sort(keys)
	if o.Owns(have) {
		o.open(after)
		owners = keyOwners{o.String(): keys}
	}
	if err := o.claimKeys(have, owners, keys); err != nil {
		return nil, err
	}
	after.Data = make(map[string][]byte, len(have.Data))
	maps.Copy(after.Data, have.Data)
	for _, key := range owners[o.String()] {
		delete(after.Data, key)
	}
	maps.Copy(after.Data, want.Data)
	owners[o.String()] = keys
	owners.record(after)
	setNotes(after, want.Notes)

	switch sameData := maps.EqualFunc(have.Data, after.Data, bytes.Equal); {
	case sameData && equality.Semantic.DeepEqual(have.ObjectMeta, after.ObjectMeta):
		return nil, nil
	case !sameData && ptr.Deref(have.Immutable, false):
		return nil, failure.New(corev1alpha1.ReasonConflict, "Secret %q is immutable, and ownership: Keys never replaces a Secret; make it anew without that", have.Name)
	}
	return &Write{verb: "update", detail: describe(have, after), before: have, after: after}, nil
}

// claimKeys never compares values: that would let an owner test guesses at the keys of others.
func (o Owner) claimKeys(secret *corev1.Secret, owners keyOwners, keys []string) error {
	holders := map[string]string{}
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		for _, key := range owners[owner] {
			holders[key] = owner
		}
	}
	for _, key := range keys {
		_, exists := secret.Data[key]
		switch holder := holders[key]; {
		case holder == o.String():
		case holder != "":
			return failure.New(corev1alpha1.ReasonConflict, "the key %q of Secret %q belongs to %.300s; choose another key", key, secret.Name, holder)
		case exists:
			return failure.New(corev1alpha1.ReasonConflict,
				"the key %q of Secret %q was not written by this object; choose another key, remove it, or list it under %s in the annotation %s",
				key, secret.Name, o, keyOwnersAnnotation)
		}
	}
	return nil
}

// Withdraw returns the write that removes the owner's keys from a Secret in which it has a share.
func (o Owner) Withdraw(secret *corev1.Secret) *Write {
	w := o.ReleaseShare(secret)
	for key := range o.Share(secret).Data {
		delete(w.after.Data, key)
	}
	w.verb, w.detail = "update", describe(secret, w.after)
	return w
}

// ReleaseShare returns the write that leaves the keys of the owner's share to nobody.
func (o Owner) ReleaseShare(secret *corev1.Secret) *Write {
	after := secret.DeepCopy()
	o.leave(after)
	return &Write{verb: "release the keys in", before: secret, after: after}
}

func (o Owner) leave(secret *corev1.Secret) {
	owners, _ := keyOwnersOf(secret)
	delete(owners, o.String())
	owners.record(secret)
	suffix := o.ShareSuffix()
	maps.DeleteFunc(secret.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, reservedPrefix) && strings.HasSuffix(key, suffix)
	})
}

// open turns a Secret that is the owner's whole into one that others may write to. It must not stay
// exportable or offered, or the owner could read what they write.
func (o Owner) open(secret *corev1.Secret) {
	secret.ObjectMeta = o.Release(secret).after.ObjectMeta
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, secretsv1alpha1.MergeAnnotation, "true")
}

// unshare is the opposite, for a Secret that holds no keys of others.
func (o Owner) unshare(secret *corev1.Secret) {
	o.leave(secret)
	setNotes(secret, map[string]string{keyOwnersAnnotation: "", secretsv1alpha1.MergeAnnotation: ""})
}

func (o Owner) holdsKeysOfOthers(secret *corev1.Secret) bool {
	owners, _ := keyOwnersOf(secret)
	for key := range secret.Data {
		if !slices.Contains(owners[o.String()], key) {
			return true
		}
	}
	return false
}
