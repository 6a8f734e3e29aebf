// Package ssm reads, lists and writes the Parameter Store of AWS Systems Manager.
package ssm

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const codeNotFound = "ParameterNotFound"

// selector is appended to a name, so it must not be able to extend or replace one.
var selector = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// New returns a store that reads live. A Ref's Version is a version number or a label.
func New(session *awsauth.Session, naming store.Naming) writing.Store {
	api := sdk.NewFromConfig(session.Config())
	return &client{
		Session: session, naming: naming, current: &batches{api.GetParameters}, pinned: &batches{api.GetParameters},

		getParameter:           api.GetParameter,
		describeParameters:     api.DescribeParameters,
		listTagsForResource:    api.ListTagsForResource,
		putParameter:           api.PutParameter,
		addTagsToResource:      api.AddTagsToResource,
		removeTagsFromResource: api.RemoveTagsFromResource,
		deleteParameter:        api.DeleteParameter,
	}
}

type client struct {
	*awsauth.Session
	naming store.Naming
	// Versions have batches of their own, so that one which is answered without its selector cannot pass for the current one.
	current, pinned *batches

	getParameter           awsauth.Call[sdk.GetParameterInput, sdk.GetParameterOutput, sdk.Options]
	describeParameters     awsauth.Call[sdk.DescribeParametersInput, sdk.DescribeParametersOutput, sdk.Options]
	listTagsForResource    awsauth.Call[sdk.ListTagsForResourceInput, sdk.ListTagsForResourceOutput, sdk.Options]
	putParameter           awsauth.Call[sdk.PutParameterInput, sdk.PutParameterOutput, sdk.Options]
	addTagsToResource      awsauth.Call[sdk.AddTagsToResourceInput, sdk.AddTagsToResourceOutput, sdk.Options]
	removeTagsFromResource awsauth.Call[sdk.RemoveTagsFromResourceInput, sdk.RemoveTagsFromResourceOutput, sdk.Options]
	deleteParameter        awsauth.Call[sdk.DeleteParameterInput, sdk.DeleteParameterOutput, sdk.Options]
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	if ref.Version != "" && !selector.MatchString(ref.Version) {
		return store.State{}, providers.Errorf(providers.ErrInvalid,
			"version %q is neither a parameter's version number nor a label, which has only letters, digits and _.-", ref.Version)
	}
	name := strings.TrimPrefix(ref.Path, store.ParameterPrefix)
	parameter, err := c.find(ctx, name, ref.Version)
	if err != nil {
		return store.State{}, explain(name, ref.Version, err)
	}
	again := &store.Batchable{Reader: c.current, Name: selected(*parameter.Name, ref.Version)}
	if ref.Version != "" {
		again.Reader = c.pinned
	}
	return store.State{Value: []byte(*parameter.Value), Batchable: again}, nil
}

func selected(name, version string) string {
	if version == "" {
		return name
	}
	return name + ":" + version
}

// find also tries the name without its slash, since a parameter outside any hierarchy may have been created so.
func (c *client) find(ctx context.Context, name, version string) (*types.Parameter, error) {
	parameter, err := c.get(ctx, name, version)
	if bare := strings.TrimPrefix(name, "/"); awsauth.Code(err) == codeNotFound && !strings.Contains(bare, "/") {
		return c.get(ctx, bare, version)
	}
	return parameter, err
}

// get returns a parameter whose Name and Value are set.
func (c *client) get(ctx context.Context, name, version string) (*types.Parameter, error) {
	out, err := c.getParameter(ctx, &sdk.GetParameterInput{Name: new(selected(name, version)), WithDecryption: aws.Bool(true)})
	switch {
	case err != nil:
		return nil, err
	case out.Parameter == nil || out.Parameter.Name == nil || out.Parameter.Value == nil:
		return nil, awsauth.Malformed()
	case strings.TrimPrefix(*out.Parameter.Name, "/") != strings.TrimPrefix(name, "/"):
		// The grant was checked for this name and no other.
		return nil, notFound(name)
	}
	return out.Parameter, nil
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
