package secretsmanager

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	maxValueSize = 64 << 10
	// ownStage labels a version until it is made current. It stays on it until the next write.
	ownStage = "CREDKEEL_PENDING"
)

// revision is the name that a secret has and its current version. A secret that has no value yet
// has only a name, and one that does not exist has neither.
type revision struct{ name, version string }

func (r revision) String() string { return r.name + " " + r.version }

func revisionOf(seen store.Stored) (r revision) {
	r.name, r.version, _ = strings.Cut(seen.Revision, " ")
	if strings.TrimPrefix(r.name, "/") != seen.Path {
		return revision{}
	}
	return r
}

func (c *client) Inspect(ctx context.Context, path string) (store.Stored, error) {
	began := time.Now()
	seen := store.Stored{Path: path, Abilities: store.Abilities{
		Binary: true, MaxSize: maxValueSize, Marks: true, CreateOnly: true, CheckAndSet: true, Recoverable: true,
	}}
	secret, err := eitherName(path, "DescribeSecret", func(name string) (*sdk.DescribeSecretOutput, error) { return c.describe(ctx, name) })
	switch {
	case noSuchSecret(err):
		return seen, nil
	case err != nil:
		return store.Stored{}, awsauth.Classify(err)
	case aws.ToString(secret.OwningService) != "":
		return store.Stored{}, providers.Errorf(providers.ErrInvalid, "secret %q is managed by another AWS service, which alone may change it; choose another path", path)
	case aws.ToString(secret.PrimaryRegion) != "" && *secret.PrimaryRegion != c.Config().Region:
		return store.Stored{}, providers.Errorf(providers.ErrInvalid, "secret %q is a replica; write it through a Backend for its primary region", path)
	}
	at := revision{name: *secret.Name}
	tags := tagMap(secret.Tags)
	seen.Mark, seen.Claimed = writing.MarkOf(tags), writing.Claimed(tags)
	if secret.DeletedDate != nil {
		seen.Presence = store.Deleted
	} else if currentVersion(secret) != "" {
		current, err := c.read(ctx, at.name, "")
		switch {
		case awsauth.Code(err) == codeNotFound, scheduledForDeletion(err):
			return store.Stored{}, providers.Errorf(providers.ErrUnavailable, "secret %q changed while it was being read", path)
		case err != nil:
			return store.Stored{}, explain(store.Ref{Path: path}, err)
		}
		seen.Presence, seen.State, at.version = store.Present, store.State{AsOf: began, Value: current.value}, current.id
	}
	seen.Revision = at.String()
	return seen, nil
}

func (c *client) describe(ctx context.Context, name string) (*sdk.DescribeSecretOutput, error) {
	secret, err := c.describeSecret(ctx, &sdk.DescribeSecretInput{SecretId: &name})
	switch {
	case err != nil:
		return nil, err
	case secret.Name == nil:
		return nil, awsauth.Malformed()
	case *secret.Name != name:
		return nil, errOtherSecret
	}
	return secret, nil
}

func currentVersion(secret *sdk.DescribeSecretOutput) string {
	for id, stages := range secret.VersionIdsToStages {
		if slices.Contains(stages, currentStage) {
			return id
		}
	}
	return ""
}

func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	if err := checkValue(seen.Path, content.Value); err != nil {
		return err
	}
	if at := revisionOf(seen); at.name != "" {
		return c.retag(ctx, seen).Write(seen, mark, func() error { return c.replace(ctx, seen.Path, at, content.Value) })
	}
	// The SDK draws a ClientRequestToken, so that its own retries create the secret once.
	create := &sdk.CreateSecretInput{Name: &seen.Path}
	create.SecretString, create.SecretBinary = textOrBinary(content.Value)
	if mark != "" {
		create.Tags = tagList(map[string]string{store.MarkKey: mark})
	}
	_, err := c.createSecret(ctx, create)
	return explainWrite(seen.Path, err)
}

func checkValue(path string, value []byte) error {
	if len(value) == 0 {
		return providers.Errorf(providers.ErrInvalid, "the value for %q is empty, which Secrets Manager does not take", path)
	}
	return nil
}

func textOrBinary(value []byte) (*string, []byte) {
	if utf8.Valid(value) {
		return aws.String(string(value)), nil
	}
	return nil, value
}

// replace is a check-and-set: AWS moves a label only from the version that the request names.
func (c *client) replace(ctx context.Context, path string, at revision, value []byte) error {
	id := c.versionID(at, value)
	put := &sdk.PutSecretValueInput{SecretId: &at.name, ClientRequestToken: &id, VersionStages: []string{ownStage}}
	put.SecretString, put.SecretBinary = textOrBinary(value)
	added, err := c.putSecretValue(ctx, put)
	// AWS makes a secret's first version current by itself.
	if err != nil || slices.Contains(added.VersionStages, currentStage) {
		return explainWrite(path, err)
	}

	move := &sdk.UpdateSecretVersionStageInput{SecretId: &at.name, VersionStage: aws.String(currentStage), MoveToVersionId: &id}
	if at.version != "" {
		move.RemoveFromVersionId = &at.version
	}
	_, refusal := c.updateSecretVersionStage(ctx, move)
	if code := awsauth.Code(refusal); code != "InvalidParameterException" && code != "InvalidRequestException" {
		return explainWrite(path, refusal)
	}
	// A lost race has no code of its own, and a retry of a move that arrived looks like one.
	switch secret, err := c.describe(ctx, at.name); {
	case err != nil:
		return explainWrite(path, err)
	case currentVersion(secret) == id:
		return nil
	default:
		return writing.Changed(path)
	}
}

// versionID is the same for each attempt at one change, so that a move that keeps failing does
// not use up the secret's versions.
func (c *client) versionID(at revision, value []byte) string {
	mac := hmac.New(sha256.New, c.tokenKey)
	mac.Write([]byte(at.String() + " "))
	mac.Write(value)
	return hex.EncodeToString(mac.Sum(nil))[:shortestID]
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) error {
	if revisionOf(seen).name == "" || seen.Presence == store.Deleted {
		return providers.Errorf(providers.ErrConflict, "secret %q is missing or scheduled for deletion, so its tags cannot be changed", seen.Path)
	}
	return c.retag(ctx, seen).Mark(seen, mark)
}

func (c *client) retag(ctx context.Context, seen store.Stored) writing.Retag {
	name := revisionOf(seen).name
	return func(set map[string]string, remove ...string) (err error) {
		if len(set) > 0 {
			_, err = c.tagResource(ctx, &sdk.TagResourceInput{SecretId: &name, Tags: tagList(set)})
		}
		if err == nil && len(remove) > 0 {
			_, err = c.untagResource(ctx, &sdk.UntagResourceInput{SecretId: &name, TagKeys: remove})
		}
		return explainWrite(seen.Path, err)
	}
}

// Delete leaves AWS's default of 30 days in which to restore the secret.
func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	_, err := c.deleteSecret(ctx, &sdk.DeleteSecretInput{SecretId: aws.String(revisionOf(seen).name)})
	if noSuchSecret(err) || scheduledForDeletion(err) {
		return nil
	}
	return explainWrite(seen.Path, err)
}

func (c *client) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	if err := checkValue(seen.Path, content.Value); err != nil {
		return err
	}
	if _, err := c.restoreSecret(ctx, &sdk.RestoreSecretInput{SecretId: aws.String(revisionOf(seen).name)}); err != nil {
		return explainWrite(seen.Path, err)
	}
	switch restored, err := c.Inspect(ctx, seen.Path); {
	case err != nil:
		return err
	case restored.Presence == store.Deleted:
		return providers.Errorf(providers.ErrUnavailable, "secret %q is still being restored", seen.Path)
	case restored.Mark != seen.Mark:
		return writing.Changed(seen.Path)
	default:
		return c.Put(ctx, restored, content, mark)
	}
}

func tagMap(list []types.Tag) map[string]string {
	tags := make(map[string]string, len(list))
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags
}

func tagList(tags map[string]string) (list []types.Tag) {
	for key, value := range tags {
		list = append(list, types.Tag{Key: &key, Value: &value})
	}
	return list
}

func explainWrite(path string, err error) error {
	switch code := awsauth.Code(err); {
	case code == "ResourceExistsException", code == codeNotFound, noSuchSecret(err), scheduledForDeletion(err):
		return writing.Changed(path)
	case code == "LimitExceededException":
		return providers.Errorf(providers.ErrQuota, "writing %q would pass a quota of Secrets Manager; a secret that changes more often than every 10 minutes runs out of versions", path)
	case code == "EncryptionFailure", kmsRefused(err), awsauth.AccessDenied(err) && strings.Contains(awsauth.Text(err), "kms:"):
		return providers.Errorf(providers.ErrRejected,
			"secret %q cannot be encrypted; check that its KMS key is enabled and allows kms:GenerateDataKey and kms:Decrypt to the Backend's identity", path)
	case code == "InvalidRequestException":
		return providers.Errorf(providers.ErrInvalid, "Secrets Manager refuses to change %q in its present state; see CloudTrail", path)
	}
	return awsauth.Classify(err)
}
