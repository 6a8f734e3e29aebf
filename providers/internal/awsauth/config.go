package awsauth

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

// clientName is the user agent and the role session name, which CloudTrail records.
const clientName = "credkeel"

func newConfig(conn providers.Connection) (aws.Config, error) {
	spec := conn.Spec.AWS
	if spec == nil {
		return aws.Config{}, providers.Errorf(providers.ErrInvalid, "the Backend is not of type aws")
	}
	// A literal, because the SDK's loader reads the environment and the home directory.
	config := aws.Config{
		Region:     spec.Region,
		HTTPClient: conn.HTTP,
		Retryer:    newRetryer,
		APIOptions: []func(*middleware.Stack) error{dropEnvironmentHeaders},
	}
	if conn.Trusted {
		config.APIOptions = append(config.APIOptions, markTrusted)
	}

	if spec.Endpoint != "" {
		config.BaseEndpoint = endpointOf(spec)
	} else if conn.Trusted {
		if err := inheritEndpoints(&config); err != nil {
			return aws.Config{}, err
		}
	}
	var err error
	config.Credentials, err = keysOf(conn, config)
	return config, err
}

// keysOf returns the source of the keys that a Backend's requests are signed with.
func keysOf(conn providers.Connection, config aws.Config) (_ aws.CredentialsProvider, err error) {
	spec := conn.Spec.AWS
	switch {
	case spec.ServiceAccountName != "":
		return tenantKeys(sts.NewFromConfig(config).AssumeRoleWithWebIdentity, conn), nil
	case strings.Contains(spec.RoleARN, "{namespace}"):
		return nil, providers.Errorf(providers.ErrInvalid, "{namespace} in roleARN needs serviceAccountName; set it, or name one role")
	}
	if config.Credentials, err = baseKeys(conn, spec); err != nil || spec.RoleARN == "" {
		return config.Credentials, err
	}
	return assumeRole(sts.NewFromConfig(config), spec), nil
}

// baseKeys returns the keys of the connection's Secret, or else the operator's.
func baseKeys(conn providers.Connection, spec *corev1alpha1.AWS) (aws.CredentialsProvider, error) {
	switch {
	case conn.Credentials != nil || spec.SecretRef != nil:
		return staticKeys(conn.Credentials)
	case conn.Trusted:
		return ambientKeys(spec)
	default:
		return nil, providers.Errorf(providers.ErrDenied, "a local Backend cannot use the operator's AWS identity; set aws.secretRef")
	}
}

func endpointOf(spec *corev1alpha1.AWS) *string {
	return aws.String(strings.TrimRight(string(spec.Endpoint), "/"))
}

// dropEnvironmentHeaders removes the two steps that copy environment variables into requests.
func dropEnvironmentHeaders(stack *middleware.Stack) error {
	for _, id := range []string{"UserAgent", "RecursionDetection"} {
		if _, present := stack.Build.Get(id); !present {
			continue
		}
		if _, err := stack.Build.Remove(id); err != nil {
			return err
		}
	}
	return smithyhttp.SetHeaderValue("User-Agent", clientName)(stack)
}

func staticKeys(secret map[string]string) (aws.CredentialsProvider, error) {
	var keys aws.Credentials
	for _, field := range []struct {
		name     string
		value    *string
		optional bool
	}{
		{name: "AWS_ACCESS_KEY_ID", value: &keys.AccessKeyID},
		{name: "AWS_SECRET_ACCESS_KEY", value: &keys.SecretAccessKey},
		{name: "AWS_SESSION_TOKEN", value: &keys.SessionToken, optional: true},
	} {
		// A value from echo or from a file ends in a newline.
		value := strings.TrimSpace(secret[field.name])
		if value == "" && !field.optional {
			return nil, providers.Errorf(providers.ErrRejected, "the Backend's Secret has no key %s; add it", field.name)
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, providers.Errorf(providers.ErrRejected,
				"key %s of the Backend's Secret holds a space or a character that AWS never issues; copy it again", field.name)
		}
		*field.value = value
	}
	return credentials.StaticCredentialsProvider{Value: keys}, nil
}

func assumeRole(client *sts.Client, spec *corev1alpha1.AWS) aws.CredentialsProvider {
	cache := aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(completeReplies{client}, spec.RoleARN,
		func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = clientName
			if spec.ExternalID != "" {
				o.ExternalID = aws.String(spec.ExternalID)
			}
		}))
	return assumed{CredentialsCache: cache, base: client.Options().Credentials}
}

// completeReplies guards the SDK's role provider, which dereferences a reply unchecked and
// in a goroutine of its own, where one tenant's server could end the process.
type completeReplies struct{ client *sts.Client }

func (c completeReplies) AssumeRole(ctx context.Context, in *sts.AssumeRoleInput, options ...func(*sts.Options)) (*sts.AssumeRoleOutput, error) {
	out, err := c.client.AssumeRole(ctx, in, options...)
	if err != nil {
		return nil, err
	}
	if !complete(out.Credentials) {
		return nil, Malformed()
	}
	out.AssumedRoleUser = nil // The account comes from GetCallerIdentity.
	return out, nil
}

func complete(keys *types.Credentials) bool {
	return keys != nil && keys.AccessKeyId != nil && keys.SecretAccessKey != nil && keys.SessionToken != nil && keys.Expiration != nil
}
