package credential

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	corev1 "k8s.io/api/core/v1"
)

// A request is noted on the Secret in the same write that replaces the credential, so that neither
// a kill nor a restore without status revokes a second one. A restore that merges brings back old
// data under the newer annotations, so a seal says which value the note was written for.
const (
	revokedAnnotation = "credkeel.io/revoked-at"
	sealAnnotation    = "credkeel.io/revocation-seal"
)

// Revocation is where an object stands with its requests to revoke. Each field is the value of a
// request, or empty.
type Revocation struct {
	// Requested is the annotation revoke-at, and Reported the last request that status says was met.
	Requested, Reported string
	// OnSecret is NotedOn for the generated Secret. InRecord is the same note for a credential that
	// has no such Secret, wherever the kind keeps it.
	OnSecret, InRecord string
}

// NotedOn returns the request that a Secret, which may be nil, was written under.
func NotedOn(found *corev1.Secret) string {
	if found == nil {
		return ""
	}
	return found.Annotations[revokedAnnotation]
}

// Open returns the request that status has yet to report, if any.
func (r Revocation) Open() string {
	if r.Requested == r.Reported {
		return ""
	}
	return r.Requested
}

// New reports whether there is an open request for which nothing has been written yet.
func (r Revocation) New() bool { return r.Open() != "" && r.unanswered() }

// Latest returns the latest request, even if the annotation has been removed since.
func (r Revocation) Latest() string { return cmp.Or(r.Requested, r.Reported, r.OnSecret) }

func (r Revocation) unanswered() bool {
	return r.Requested != "" && r.Requested != r.OnSecret && r.Requested != r.InRecord
}

// Judge looks at the value in the generated Secret, for which random is what Secret.Random says.
// A value that is revoked must be replaced. One that is suspect cannot be shown to be newer than
// the latest request: it may stay in service, but must not come into it.
func (r Revocation) Judge(found *corev1.Secret, value string, random bool) (revoked, suspect bool) {
	seal := found.Annotations[sealAnnotation]
	unsealed := r.OnSecret != "" && random && seal != Seal(value, r.OnSecret)
	return r.unanswered() || unsealed && seal != "", unsealed || r.Reported != "" && r.OnSecret != r.Reported
}

// Seal ties a secret value to a request. It may be shown only if the value cannot be guessed.
func Seal(value, request string) string {
	mac := hmac.New(sha256.New, []byte(value))
	mac.Write([]byte(request))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
