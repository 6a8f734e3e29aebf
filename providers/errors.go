package providers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
)

// The classes of error, matched with errors.Is.
var (
	// ErrNotFound means that something the request needs does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that the name is taken, or the thing is in use.
	ErrConflict = errors.New("conflict")
	// ErrInvalid means that the request can never succeed as it is written.
	ErrInvalid = errors.New("invalid")
	// ErrDenied means that one of Credkeel's own rules forbids the request.
	ErrDenied = errors.New("denied")
	// ErrRejected means that the system refused the credentials, or its policy the request.
	ErrRejected = errors.New("rejected")
	// ErrQuota means that one of the system's quotas is used up.
	ErrQuota = errors.New("quota exceeded")
	// ErrUnavailable means that the system is down, sealed, throttling or out of reach.
	ErrUnavailable = errors.New("unavailable")
)

// classedError wraps only its class, so that an SDK's text cannot travel with it.
type classedError struct {
	class   error
	message string
}

func (e *classedError) Error() string { return e.message }
func (e *classedError) Unwrap() error { return e.class }

// Errorf returns an error of the given class, with a message fit for an object's status.
func Errorf(class error, format string, args ...any) error {
	return &classedError{class: class, message: fmt.Sprintf(format, args...)}
}

// Unanswered classifies the error of a request that got no usable reply. It drops
// the original text, which holds ephemeral ports and may hold bytes of the reply.
func Unanswered(err error) error {
	if classed, ok := errors.AsType[*classedError](err); ok {
		return classed
	}
	return Errorf(ErrUnavailable, "%s", describe(err))
}

func describe(err error) string {
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		record      tls.RecordHeaderError
		operation   *net.OpError
		network     net.Error
	)
	switch {
	case errors.As(err, &dns):
		return "the server's host name does not resolve; check the Backend's address"
	case errors.As(err, &certificate):
		return "the server's certificate is not trusted for its address; check the Backend's caBundle"
	case errors.As(err, &record), errors.Is(err, http.ErrSchemeMismatch):
		return "the server does not speak TLS; check the Backend's address"
	case errors.As(err, &operation) && operation.Op == "remote error":
		return "the server refused the TLS handshake; check the Backend's client certificate"
	case errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return "the server did not answer in time"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the server refused the connection; check that it is running"
	case errors.As(err, &operation), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection to the server failed"
	default:
		return "the server's reply could not be understood; check the Backend's address"
	}
}
