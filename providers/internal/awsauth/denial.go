package awsauth

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/credkeel/credkeel/providers"
)

var (
	deniedAction = regexp.MustCompile(`[Nn]ot authorized to perform:? ([a-z0-9-]{1,32}:[A-Za-z0-9]{1,64})\b`)

	// impliedActions are those that AWS checks besides the call's own. Any server may name them.
	impliedActions = []string{"sts:TagSession", "sts:SetSourceIdentity", "sts:SetContext", "kms:Decrypt"}

	// policyTypes are AWS's words for what can deny a call that the identity's own policies allow.
	policyTypes = []string{
		"service control policy", "resource control policy", "permissions boundary", "session policy", "VPC endpoint policy",
	}
)

// denied explains a denial by the action that AWS found wanting, which need not be the call's own.
func denied(err error) error {
	name, advice := action(err), "allow it to the Backend's identity"
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		named := deniedAction.FindStringSubmatch(answer.ErrorMessage())
		if named != nil && (slices.Contains(impliedActions, named[1]) || errors.As(err, new(trustedError))) {
			name = named[1]
		}
	}
	text := Text(err)
	blamed := slices.IndexFunc(policyTypes, func(policy string) bool { return strings.Contains(text, strings.ToLower(policy)) })
	switch {
	case blamed >= 0:
		advice = "allow it in the " + policyTypes[blamed] + " that applies"
	case name == "sts:AssumeRole":
		advice = "check the Backend's roleARN and externalID, and the role's trust policy"
	case name == "sts:AssumeRoleWithWebIdentity":
		advice = "check that the role's trust policy names the operator's ServiceAccount"
	case strings.HasPrefix(action(err), "sts:AssumeRole"):
		advice = "allow it beside " + action(err) + ", both in the role's trust policy and to the identity that assumes the role"
	}
	return providers.Errorf(providers.ErrRejected, "AWS denied %s; %s", name, advice)
}

// trustedError is a failure at a server that an administrator chose. A tenant's may be anything
// that the operator can reach, and status must not become a way to read its replies.
type trustedError struct{ error }

func (e trustedError) Unwrap() error { return e.error }

func markTrusted(stack *middleware.Stack) error {
	step := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		middleware.InitializeOutput, middleware.Metadata, error,
	) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if err != nil {
			err = trustedError{err}
		}
		return out, metadata, err
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("MarkTrusted", step), middleware.Before)
}
