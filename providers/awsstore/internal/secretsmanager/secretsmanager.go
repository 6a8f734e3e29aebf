// Package secretsmanager reads, lists and writes AWS Secrets Manager.
package secretsmanager

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

// The lengths that Secrets Manager allows.
const (
	shortestID   = 32
	longestID    = 64
	longestStage = 256
)

const (
	codeNotFound = "ResourceNotFoundException"
	currentStage = "AWSCURRENT"
)

// errOtherSecret is an answer for a name other than the one that the grant was checked for.
var errOtherSecret = errors.New("another secret")

// New returns a store that reads live. A Ref's Version is a staging label or a version id.
func New(session *awsauth.Session, naming store.Naming) writing.Store {
	api := sdk.NewFromConfig(session.Config())
	return &client{
		Session: session, naming: naming, tokenKey: []byte(rand.Text()), batches: &batches{api.BatchGetSecretValue},

		getSecretValue:           api.GetSecretValue,
		describeSecret:           api.DescribeSecret,
		listSecrets:              api.ListSecrets,
		createSecret:             api.CreateSecret,
		putSecretValue:           api.PutSecretValue,
		updateSecretVersionStage: api.UpdateSecretVersionStage,
		tagResource:              api.TagResource,
		untagResource:            api.UntagResource,
		deleteSecret:             api.DeleteSecret,
		restoreSecret:            api.RestoreSecret,
	}
}

type client struct {
	*awsauth.Session
	naming store.Naming
	// tokenKey keeps the id of a version from being a plain hash of its value.
	tokenKey []byte
	recent   recent
	batches  *batches

	getSecretValue           awsauth.Call[sdk.GetSecretValueInput, sdk.GetSecretValueOutput, sdk.Options]
	describeSecret           awsauth.Call[sdk.DescribeSecretInput, sdk.DescribeSecretOutput, sdk.Options]
	listSecrets              awsauth.Call[sdk.ListSecretsInput, sdk.ListSecretsOutput, sdk.Options]
	createSecret             awsauth.Call[sdk.CreateSecretInput, sdk.CreateSecretOutput, sdk.Options]
	putSecretValue           awsauth.Call[sdk.PutSecretValueInput, sdk.PutSecretValueOutput, sdk.Options]
	updateSecretVersionStage awsauth.Call[sdk.UpdateSecretVersionStageInput, sdk.UpdateSecretVersionStageOutput, sdk.Options]
	tagResource              awsauth.Call[sdk.TagResourceInput, sdk.TagResourceOutput, sdk.Options]
	untagResource            awsauth.Call[sdk.UntagResourceInput, sdk.UntagResourceOutput, sdk.Options]
	deleteSecret             awsauth.Call[sdk.DeleteSecretInput, sdk.DeleteSecretOutput, sdk.Options]
	restoreSecret            awsauth.Call[sdk.RestoreSecretInput, sdk.RestoreSecretOutput, sdk.Options]
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	if len(ref.Version) > longestStage {
		return store.State{}, providers.Errorf(providers.ErrInvalid,
			"a version of %d bytes is past the limit of %d for a staging label", len(ref.Version), longestStage)
	}
	found, err := eitherName(ref.Path, "GetSecretValue", func(name string) (secretVersion, error) { return c.read(ctx, name, ref.Version) })
	if err != nil {
		return store.State{}, explain(ref, err)
	}
	state := store.State{Value: found.value}
	if *stage(ref.Version) == currentStage {
		state.Batchable = &store.Batchable{Reader: c.batches, Name: found.name}
	}
	return state, nil
}

// eitherName asks for a path, which has no leading slash, and then for the name that has one, as
// many secrets' names do. A policy written for one spelling denies the other, so a denial is no
// proof that the first was meant.
func eitherName[T any](path, action string, ask func(name string) (T, error)) (T, error) {
	answer, err := ask(path)
	if !noSuchSecret(err) && !nameDenied(err) {
		return answer, err
	}
	switch other, otherErr := ask("/" + path); {
	case noSuchSecret(err) && nameDenied(otherErr):
		// The secret may well exist, and taking it for missing would remove optional keys.
		return answer, providers.Errorf(providers.ErrRejected,
			"Secrets Manager has no secret %q, and AWS denies reading %q, which is the same path; create the secret or correct the path, or allow secretsmanager:%s on both names",
			path, "/"+path, action)
	case !noSuchSecret(otherErr) && !nameDenied(otherErr):
		return other, otherErr
	}
	return answer, err
}

// read tries a version as an id if it is as long as one, and otherwise or then as a label.
func (c *client) read(ctx context.Context, name, version string) (secretVersion, error) {
	byLabel := &sdk.GetSecretValueInput{SecretId: &name, VersionStage: stage(version)}
	if len(version) < shortestID || len(version) > longestID {
		return c.get(ctx, byLabel)
	}
	// A policy that names labels denies every id.
	value, idErr := c.get(ctx, &sdk.GetSecretValueInput{SecretId: &name, VersionId: &version})
	if !noSuchVersion(idErr) && !nameDenied(idErr) {
		return value, idErr
	}
	value, err := c.get(ctx, byLabel)
	if nameDenied(idErr) && awsauth.Code(err) == codeNotFound {
		// The id may well exist.
		return secretVersion{}, idErr
	}
	return value, err
}

// stage names the default label too: a condition on secretsmanager:VersionStage sees only what was sent.
func stage(version string) *string {
	switch upper := strings.ToUpper(cmp.Or(version, currentStage)); upper {
	case currentStage, "AWSPREVIOUS", "AWSPENDING":
		return &upper
	}
	return &version
}

type secretVersion struct {
	name, id string
	value    []byte
}

func (c *client) get(ctx context.Context, input *sdk.GetSecretValueInput) (secretVersion, error) {
	secret, err := c.getSecretValue(ctx, input)
	switch {
	case err != nil:
		return secretVersion{}, err
	case secret.Name == nil || secret.SecretString == nil && secret.SecretBinary == nil:
		return secretVersion{}, awsauth.Malformed()
	case *secret.Name != aws.ToString(input.SecretId):
		return secretVersion{}, errOtherSecret
	case secret.SecretString != nil:
		return secretVersion{*secret.Name, aws.ToString(secret.VersionId), []byte(*secret.SecretString)}, nil
	default:
		return secretVersion{*secret.Name, aws.ToString(secret.VersionId), secret.SecretBinary}, nil
	}
}

// noSuchVersion reads the reply's text, since a missing secret has the same code.
func noSuchVersion(err error) bool {
	return awsauth.Code(err) == codeNotFound && strings.Contains(awsauth.Text(err), "secret value")
}

func noSuchSecret(err error) bool {
	return errors.Is(err, errOtherSecret) || awsauth.Code(err) == codeNotFound && !noSuchVersion(err)
}

func scheduledForDeletion(err error) bool {
	return awsauth.Code(err) == "InvalidRequestException" && strings.Contains(awsauth.Text(err), "delet")
}

// nameDenied is a denial that says nothing of whether the secret exists.
func nameDenied(err error) bool {
	return awsauth.AccessDenied(err) && !kmsRefused(err)
}

func kmsRefused(err error) bool {
	text := awsauth.Text(err)
	return awsauth.Code(err) == "DecryptionFailure" ||
		awsauth.AccessDenied(err) && (strings.Contains(text, "access to kms") || strings.Contains(text, "kms:decrypt"))
}

func explain(ref store.Ref, err error) error {
	switch {
	case ref.Version != "" && (noSuchSecret(err) || noSuchVersion(err)):
		return providers.Errorf(providers.ErrNotFound, "Secrets Manager has no secret %q with the staging label or version id %q", ref.Path, ref.Version)
	case noSuchSecret(err):
		// Some servers that stand in for AWS give the same answer for a missing AWSCURRENT.
		return providers.Errorf(providers.ErrNotFound,
			"Secrets Manager has no secret %q, or it has no value yet; check its letter case and the Backend's region, or write %s before a parameter", ref.Path, store.ParameterPrefix)
	case noSuchVersion(err):
		return providers.Errorf(providers.ErrNotFound, "secret %q has no value yet; put one", ref.Path)
	case scheduledForDeletion(err):
		return providers.Errorf(providers.ErrNotFound, "secret %q is scheduled for deletion; restore it", ref.Path)
	case kmsRefused(err):
		return providers.Errorf(providers.ErrRejected,
			"secret %q cannot be decrypted; check that its KMS key is enabled and allows kms:Decrypt to the Backend's identity", ref.Path)
	}
	return awsauth.Classify(err)
}
