package user

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
)

// A request is noted in the same write that retires the password, so that neither a kill nor a
// restore without status retires a second one. For a generated password that is an annotation
// on its Secret. An imported Secret is never written to, so there it is in the record (record.go).
//
// A restore that merges brings back old data under the newer annotations, so a seal says which
// password the note was written for.
const (
	revokedAnnotation = "credkeel.io/revoked-at"
	sealAnnotation    = "credkeel.io/revocation-seal"
)

// revocation is where a User stands with its revoke-at annotation.
type revocation struct {
	// standing is the latest request, even if the annotation has been removed since.
	standing string
	// request is the annotation's value, unless status already reports it.
	request string
	// asked is set if no Secret notes that request yet.
	asked bool
	// retiring is set if the present password has yet to be retired: because that is asked
	// for, or because it has come back from before the standing request.
	retiring bool
	// doubted is set if the Secrets do not show that the password is newer than the standing
	// request. It may then stay in service, but not come into it.
	doubted bool
	// locked is set if the imported password is a retired one, so that the user gets none.
	locked bool
}

func pendingRevocation(user *brokerv1alpha1.User, secrets secrets) revocation {
	source := secrets.passwordSource()
	r := revocation{request: openRequest(user)}
	r.standing = cmp.Or(user.Annotations[brokerv1alpha1.RevokeAtAnnotation], lastRequest(user), noteOn(source))
	r.asked = r.request != "" && !noted(r.request, source, secrets.record)
	r.retiring = r.asked
	return r
}

// lastRequest returns the request that status reports, if any.
func lastRequest(user *brokerv1alpha1.User) string {
	if done := user.Status.Revocation; done != nil {
		return done.Request
	}
	return ""
}

// openRequest returns the annotation's value, unless status already reports it.
func openRequest(user *brokerv1alpha1.User) string {
	if request := user.Annotations[brokerv1alpha1.RevokeAtAnnotation]; request != lastRequest(user) {
		return request
	}
	return ""
}

func noteOn(source *corev1.Secret) string {
	if source == nil {
		return ""
	}
	return source.Annotations[revokedAnnotation]
}

// noted reports whether one of the Secrets, which may be nil, was written for the request.
func noted(request string, secrets ...*corev1.Secret) bool {
	return slices.ContainsFunc(secrets, func(s *corev1.Secret) bool {
		return s != nil && (noteOn(s) == request || string(s.Data[recordRequestKey]) == request)
	})
}

// awaitsRevocation reports whether the password is certainly still to be retired, also of a User
// whose credentials cannot be worked out. Without status, the request may have come back from a
// backup ahead of the Secret that notes it.
func awaitsRevocation(ctx context.Context, pass *pass) bool {
	request := openRequest(pass.Object)
	if request == "" || pass.Object.Status.Username == "" {
		return false
	}
	owned, err := ownedSecrets(ctx, pass)
	return err == nil && !noted(request, owned...)
}

// judgeGenerated decides whether the password in the generated Secret may be used.
func (r *revocation) judgeGenerated(user *brokerv1alpha1.User, secrets secrets, found password) {
	source, request := secrets.passwordSource(), user.Annotations[brokerv1alpha1.RevokeAtAnnotation]
	note, sealed := noteOn(source), source.Annotations[sealAnnotation]
	// A password that someone has typed in has no seal, and only the record can speak against it.
	unsealed := note != "" && found.looksGenerated() && sealed != seal(found.text, note)
	r.retiring = request != "" && !noted(request, source, secrets.record) ||
		unsealed && sealed != "" ||
		readRecord(secrets.record).holds(found)
	r.doubted = unsealed || lastRequest(user) != "" && note != lastRequest(user)
}

// judgeImported decides whether an imported password may be used.
func (r *revocation) judgeImported(user *brokerv1alpha1.User, secrets secrets, found password) {
	record, done := readRecord(secrets.record), user.Status.Revocation
	r.doubted = done != nil && record.request != "" && record.request != done.Request
	// Losing the record, or getting back an older one, must not let the leaked password back in.
	if done != nil && done.Locked && (len(record.retired) == 0 || r.doubted) {
		r.retiring = true
	}
	r.locked = found != password{} && (r.retiring || record.holds(found))
}

// note marks a Secret that is about to get a password as written under the standing request.
func (r revocation) note(generated *corev1.Secret, written password) {
	if r.standing == "" {
		return
	}
	generated.Annotations[revokedAnnotation] = r.standing
	// Nothing that stems from a password which could be guessed may be shown in an annotation.
	if written.looksGenerated() {
		generated.Annotations[sealAnnotation] = seal(written.text, r.standing)
	}
}

// seal ties a secret value to a request.
func seal(value, request string) string {
	mac := hmac.New(sha256.New, []byte(value))
	mac.Write([]byte(request))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
