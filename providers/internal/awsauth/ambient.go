package awsauth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

// loginTimeout bounds a request for the operator's own keys, which no caller's deadline does.
const loginTimeout = 10 * time.Second

// loadAmbient reads the operator's environment and AWS configuration files. The SDK keeps its
// own HTTP client here: it adds AWS_CA_BUNDLE to no other, and Pod Identity's agent is at a
// link-local address, which a Backend's client refuses.
func loadAmbient(region string, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	loaded, err := config.LoadDefaultConfig(context.Background(), append(options,
		config.WithRegion(region),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(loginTimeout)),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // The auto mode asks the metadata service.
		config.WithLogger(logging.Nop{}),
	)...)
	if err != nil {
		return aws.Config{}, providers.Errorf(providers.ErrRejected,
			"the operator's AWS settings cannot be loaded; check its AWS_PROFILE, AWS_ROLE_ARN, AWS_CA_BUNDLE and other AWS_ variables")
	}
	return loaded, nil
}

// inheritEndpoints applies AWS_ENDPOINT_URL and its per-service, FIPS and dual-stack relatives.
func inheritEndpoints(target *aws.Config) error {
	loaded, err := loadAmbient(target.Region, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	target.BaseEndpoint, target.ConfigSources = loaded.BaseEndpoint, loaded.ConfigSources
	return err
}

// ambientKeys returns the SDK's default chain: the environment, IRSA, Pod Identity and so on.
func ambientKeys(spec *corev1alpha1.AWS) (aws.CredentialsProvider, error) {
	var (
		options []func(*config.LoadOptions) error
		chain   chainSTS
	)
	if spec.Endpoint != "" && spec.CABundle != "" {
		options = append(options, config.WithCustomCABundle(strings.NewReader(spec.CABundle)))
	}
	loaded, err := loadAmbient(spec.Region, append(options,
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) { o.Client = &chain }),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.Client = profileSTS{o.Client, &chain} }),
	)...)
	if err != nil {
		return nil, err
	}
	if spec.Endpoint != "" {
		loaded.BaseEndpoint, loaded.ConfigSources = endpointOf(spec), nil
	}
	chain.Client = sts.NewFromConfig(loaded)
	return ambient{loaded.Credentials}, nil
}

// chainSTS is the default chain's STS client, filled in once the endpoint is known. The SDK
// makes its own before it reads AWS_ENDPOINT_URL, and would log in at AWS regardless.
type chainSTS struct{ *sts.Client }

// profileSTS does the same for a profile's role_arn, whose client holds the source keys.
type profileSTS struct {
	source stscreds.AssumeRoleAPIClient
	chain  *chainSTS
}

func (p profileSTS) AssumeRole(ctx context.Context, in *sts.AssumeRoleInput, options ...func(*sts.Options)) (*sts.AssumeRoleOutput, error) {
	return p.source.AssumeRole(ctx, in, append(options, func(o *sts.Options) {
		o.BaseEndpoint = p.chain.Options().BaseEndpoint
	})...)
}

// ambient tells a chain that found no identity from a service that is down.
type ambient struct{ chain aws.CredentialsProvider }

func (a ambient) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := a.chain.Retrieve(ctx)
	if err == nil || ctx.Err() != nil {
		return keys, err
	}
	if call, ok := errors.AsType[*smithy.OperationError](err); ok && call.Service() == sts.ServiceID {
		return keys, Classify(trustedError{err})
	}
	return keys, providers.Errorf(providers.ErrRejected,
		"the operator could get no AWS identity of its own; give it one through IRSA or Pod Identity, or set the Backend's aws.secretRef")
}

func (a ambient) Invalidate() {
	if cache, ok := a.chain.(invalidator); ok {
		cache.Invalidate()
	}
}
