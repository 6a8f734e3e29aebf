package user

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/providers/broker"
)

// A request is noted in the same write that retires the password, so that neither a kill nor a
// restore without status retires a second one. For a generated password that is an annotation
// on its Secret. An imported Secret is never written to, so there it is a Secret of its own,
// the record, which also holds a salted hash to recognise the retired password by.
const (
	revokedAnnotation = "credkeel.io/revoked-at"
	recordRequestKey  = "revokeAt"
	recordHashKey     = "revokedPasswordHash"
)

// revocation is where a User stands with its revoke-at annotation.
type revocation struct {
	// request is the annotation's value, unless status already reports it.
	request string
	// retiring is set if the present password has yet to be retired.
	retiring bool
	// locked is set if the imported password is a retired one, so that the user gets none.
	locked bool
}

func pendingRevocation(user *brokerv1alpha1.User, secrets secrets) revocation {
	request := openRequest(user)
	return revocation{request: request, retiring: request != "" && !noted(request, secrets.passwordSource(), secrets.record)}
}

// openRequest returns the annotation's value, unless status already reports it.
func openRequest(user *brokerv1alpha1.User) string {
	request := user.Annotations[brokerv1alpha1.RevokeAtAnnotation]
	if done := user.Status.Revocation; done != nil && done.Request == request {
		return ""
	}
	return request
}

// noted reports whether one of the Secrets, which may be nil, was written for the request.
func noted(request string, secrets ...*corev1.Secret) bool {
	return slices.ContainsFunc(secrets, func(s *corev1.Secret) bool {
		return s != nil && (s.Annotations[revokedAnnotation] == request || string(s.Data[recordRequestKey]) == request)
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

// lock decides whether an imported password may be used.
func (r *revocation) lock(user *brokerv1alpha1.User, imported password, retired broker.Password) {
	// Losing the record must not let the leaked password back in.
	if done := user.Status.Revocation; done != nil && done.Locked && retired == (broker.Password{}) {
		r.retiring = true
	}
	r.locked = imported != password{} && (r.retiring || imported.is(retired))
}

// retiredPassword returns no password if there is no record, or someone has spoiled it.
func retiredPassword(record *corev1.Secret) broker.Password {
	if record == nil {
		return broker.Password{}
	}
	retired, _ := broker.ParsePasswordHash(string(record.Data[recordHashKey]))
	return retired
}

func recordData(user *brokerv1alpha1.User, retired password) map[string][]byte {
	return map[string][]byte{
		recordRequestKey: []byte(user.Annotations[brokerv1alpha1.RevokeAtAnnotation]),
		recordHashKey:    []byte(retired.hash.Hash),
	}
}
