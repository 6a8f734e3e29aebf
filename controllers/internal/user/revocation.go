package user

import (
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
	request := user.Annotations[brokerv1alpha1.RevokeAtAnnotation]
	if done := user.Status.Revocation; request == "" || done != nil && done.Request == request {
		return revocation{}
	}
	source := secrets.passwordSource()
	noted := source != nil && source.Annotations[revokedAnnotation] == request ||
		secrets.record != nil && string(secrets.record.Data[recordRequestKey]) == request
	return revocation{request: request, retiring: !noted}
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
