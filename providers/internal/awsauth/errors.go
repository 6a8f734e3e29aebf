package awsauth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/credkeel/credkeel/providers"
)

// Code returns the error code that AWS answered with, or "" if it gave none. A code is text
// from a reply: compare it, and put it in no message unless it equals a known one.
func Code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// Text returns the message that AWS answered with, in lower case, for telling apart causes
// that share a code. It must go into no error.
func Text(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.ToLower(answer.ErrorMessage())
	}
	return ""
}

// Throttled reports whether AWS turned a request away for coming too fast.
func Throttled(err error) bool {
	switch Code(err) {
	case "Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException":
		return true
	}
	return status(err) == http.StatusTooManyRequests
}

// AccessDenied reports whether AWS knew the caller, and its policies forbade the request.
func AccessDenied(err error) bool {
	code := Code(err)
	return code == "AccessDenied" || code == "AccessDeniedException"
}

func expired(err error) bool {
	code := Code(err)
	return code == "ExpiredToken" || code == "ExpiredTokenException"
}

// Malformed is the error for a reply that lacks what every reply of AWS has.
func Malformed() error {
	return providers.Errorf(providers.ErrUnavailable, "the server's reply is not one that AWS would give; check the Backend's endpoint")
}

// Throttling is the error for a request that throttling kept from getting through.
func Throttling() error {
	return providers.Errorf(providers.ErrUnavailable, "AWS is throttling requests; if it goes on, lower the Backend's qps")
}

// Classify handles the failures that all services share. A provider looks at Code first for
// those that it can explain better. An error that already has a class is kept.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	code, action := Code(err), action(err)
	switch code {
	case "InvalidClientTokenId", "UnrecognizedClientException", "InvalidAccessKeyId", "IncompleteSignature", "MissingAuthenticationToken":
		return providers.Errorf(providers.ErrRejected, "AWS does not know the access key; check the Backend's credentials, and that its region is enabled and in their partition")
	case "SignatureDoesNotMatch", "InvalidSignatureException", "RequestExpired":
		return providers.Errorf(providers.ErrRejected, "AWS refused the signature; check the Backend's secret access key and the operator's clock")
	case "InvalidIdentityToken", "IDPRejectedClaim":
		return providers.Errorf(providers.ErrRejected, "AWS refused the operator's web identity token; check the account's OIDC provider")
	case "RegionDisabledException":
		return providers.Errorf(providers.ErrRejected, "STS is switched off in the Backend's region; activate it or choose another")
	case "ValidationError", "ValidationException", "InvalidInput", "InvalidParameterException":
		return providers.Errorf(providers.ErrInvalid, "AWS refused %s as invalid (%s); check the names and values it was given", action, code)
	}
	switch status := status(err); {
	case AccessDenied(err):
		return denied(err)
	case expired(err):
		return providers.Errorf(providers.ErrRejected, "the token in the Backend's credentials has expired; replace it")
	case Throttled(err):
		return Throttling()
	case status >= http.StatusInternalServerError:
		return providers.Errorf(providers.ErrUnavailable, "AWS could not serve the request (HTTP %d)", status)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "the server refused %s (HTTP %d); check the Backend's credentials and endpoint", action, status)
	case status >= http.StatusMultipleChoices:
		return providers.Errorf(providers.ErrUnavailable, "the server gave an unexpected answer to %s (HTTP %d); check the Backend's endpoint", action, status)
	}
	return providers.Unanswered(err)
}

// action names the call that failed as a policy would. That is the innermost one, since a
// call fails too when the login on its behalf does.
func action(err error) string {
	name := "the request"
	for {
		call, ok := errors.AsType[*smithy.OperationError](err)
		if !ok {
			return name
		}
		name = strings.ToLower(strings.ReplaceAll(call.Service(), " ", "")) + ":" + call.Operation()
		err = call.Err
	}
}

// status returns the HTTP status of the reply, or 0 if none came.
func status(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}
