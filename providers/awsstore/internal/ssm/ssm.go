// Package ssm reads the Parameter Store of AWS Systems Manager.
package ssm

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/store"
)

const codeNotFound = "ParameterNotFound"

// selector is appended to a name, so it must not be able to extend or replace one.
var selector = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// New returns a provider that reads live. A Ref's Version is a version number or a label.
func New(session *awsauth.Session) store.Provider {
	return &client{Session: session, getParameter: sdk.NewFromConfig(session.Config()).GetParameter}
}

type client struct {
	*awsauth.Session
	getParameter awsauth.Call[sdk.GetParameterInput, sdk.GetParameterOutput, sdk.Options]
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	if ref.Version != "" && !selector.MatchString(ref.Version) {
		return store.State{}, providers.Errorf(providers.ErrInvalid,
			"version %q is neither a parameter's version number nor a label, which has only letters, digits and _.-", ref.Version)
	}
	name := strings.TrimPrefix(ref.Path, store.ParameterPrefix)
	value, err := c.get(ctx, name, ref.Version)

	// A parameter outside any hierarchy may have been created without a slash.
	if bare := strings.TrimPrefix(name, "/"); awsauth.Code(err) == codeNotFound && !strings.Contains(bare, "/") {
		value, err = c.get(ctx, bare, ref.Version)
	}
	if err != nil {
		return store.State{}, explain(name, ref.Version, err)
	}
	return store.State{Value: value}, nil
}

func (c *client) get(ctx context.Context, name, version string) ([]byte, error) {
	selected := name
	if version != "" {
		selected += ":" + version
	}
	out, err := c.getParameter(ctx, &sdk.GetParameterInput{Name: &selected, WithDecryption: aws.Bool(true)})
	switch {
	case err != nil:
		return nil, err
	case out.Parameter == nil || out.Parameter.Name == nil || out.Parameter.Value == nil:
		return nil, awsauth.Malformed()
	case strings.TrimPrefix(*out.Parameter.Name, "/") != strings.TrimPrefix(name, "/"):
		// The grant was checked for this name and no other.
		return nil, notFound(name)
	}
	return []byte(*out.Parameter.Value), nil
}

func notFound(name string) error {
	return providers.Errorf(providers.ErrNotFound, "Parameter Store has no parameter %q; check its letter case and the Backend's region", name)
}

func explain(name, version string, err error) error {
	switch code := awsauth.Code(err); {
	case code == codeNotFound && version == "":
		return notFound(name)
	case code == codeNotFound, code == "ParameterVersionNotFound":
		return providers.Errorf(providers.ErrNotFound, "Parameter Store has no parameter %q with the version or label %q", name, version)
	case code == "InvalidKeyId", awsauth.AccessDenied(err) && strings.Contains(awsauth.Text(err), "kms:decrypt"):
		return providers.Errorf(providers.ErrRejected,
			"parameter %q cannot be decrypted; check that its KMS key is enabled and allows kms:Decrypt to the Backend's identity", name)
	}
	return awsauth.Classify(err)
}
