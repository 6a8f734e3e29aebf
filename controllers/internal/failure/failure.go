// Package failure maps every error to the reason it is reported under.
package failure

import (
	"errors"
	"fmt"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

type reasonedError struct {
	error
	reason string
}

func (e reasonedError) Unwrap() error { return e.error }

// New returns an error that is reported under reason. Its text goes into status, so it
// names the thing and the way out, and holds no secret value.
func New(reason, format string, args ...any) error {
	return reasonedError{error: fmt.Errorf(format, args...), reason: reason}
}

// Reason returns the reason of the Ready condition for err: the one given to New, else
// the one for its provider class, else the one for the API server's answer.
func Reason(err error) string {
	if reasoned, ok := errors.AsType[reasonedError](err); ok {
		return reasoned.reason
	}
	switch {
	case errors.Is(err, providers.ErrDenied):
		return corev1alpha1.ReasonDenied
	case errors.Is(err, providers.ErrRejected):
		return corev1alpha1.ReasonBackendRejected
	case errors.Is(err, providers.ErrInvalid), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err):
		return corev1alpha1.ReasonInvalidSpec
	case errors.Is(err, providers.ErrConflict):
		return corev1alpha1.ReasonConflict
	case errors.Is(err, providers.ErrQuota), apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"):
		return corev1alpha1.ReasonQuotaExceeded
	case errors.Is(err, providers.ErrNotFound), apierrors.IsNotFound(err):
		return corev1alpha1.ReasonNotFound
	case apierrors.IsForbidden(err):
		return corev1alpha1.ReasonDenied
	case Raced(err):
		return corev1alpha1.ReasonWriteConflict
	case err != nil && !errors.Is(err, providers.ErrUnavailable) && fromKubernetes(err):
		return corev1alpha1.ReasonKubernetesUnavailable
	default:
		return corev1alpha1.ReasonBackendUnavailable
	}
}

// fromKubernetes can go by the types of error, because a provider's errors wrap only their class.
// Only client-go's words tell of a reply that broke off, whose cause may be of any type.
func fromKubernetes(err error) bool {
	return errors.As(err, new(*apierrors.StatusError)) || errors.As(err, new(*url.Error)) || strings.Contains(err.Error(), "error when reading response body")
}

// Message returns the text of err for status. Kubernetes' errors do not say whose they are.
func Message(err error) string {
	switch Reason(err) {
	case corev1alpha1.ReasonKubernetesUnavailable:
		return "the Kubernetes API server failed: " + err.Error()
	case corev1alpha1.ReasonWriteConflict:
		return "something else in Kubernetes keeps writing to this object or what it uses; stop the other writer: " + err.Error()
	default:
		return err.Error()
	}
}

// Interrupted reports whether err says nothing about the request itself: something was down,
// broke, or got there first. The request may have taken effect, and may work next time.
func Interrupted(err error) bool {
	switch Reason(err) {
	case corev1alpha1.ReasonBackendUnavailable, corev1alpha1.ReasonKubernetesUnavailable, corev1alpha1.ReasonWriteConflict, corev1alpha1.ReasonInternalError:
		return err != nil
	default:
		return false
	}
}

// Stalls reports whether a failure with this reason lasts until someone acts.
func Stalls(reason string) bool {
	switch reason {
	case corev1alpha1.ReasonInvalidSpec, corev1alpha1.ReasonDenied, corev1alpha1.ReasonConflict,
		corev1alpha1.ReasonQuotaExceeded, corev1alpha1.ReasonBackendRejected,
		corev1alpha1.ReasonExpired, corev1alpha1.ReasonRevoked, corev1alpha1.ReasonHeld:
		return true
	default:
		return false
	}
}

// MissingLogin marks an error about a Secret, Service or ServiceAccount that a Backend logs in
// through, and that does not exist.
type MissingLogin struct{ Err error }

func (e MissingLogin) Error() string { return e.Err.Error() }
func (e MissingLogin) Unwrap() error { return e.Err }

// ErrRaced means that something changed between reading it and acting on it.
var ErrRaced = errors.New("something changed during the reconcile; trying again")

// Raced reports whether err only means that someone else wrote first. Such an error is
// retried, not reported.
func Raced(err error) bool {
	return errors.Is(err, ErrRaced) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// Backoff returns how long to wait after this many failures in a row: from a quarter of a
// second to half a minute, with jitter.
func Backoff(failures int) time.Duration {
	return wait.Jitter(min(125*time.Millisecond<<min(failures, 8), 25*time.Second), 0.2)
}

// Contain is deferred to turn a panic into an error, so that one bad object or reply cannot
// end the process. The cause may quote a reply, so only the log gets it.
func Contain(log logr.Logger, err *error) {
	if cause := recover(); cause != nil {
		*err = New(corev1alpha1.ReasonInternalError, "the operator hit an internal error; its log has the details")
		log.Error(fmt.Errorf("%v", cause), "Recovered from a panic", "stack", string(debug.Stack()))
	}
}
