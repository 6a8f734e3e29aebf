package ssm

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxValueSize is the limit of the standard tier. A larger value would make a parameter a paid one for good.
	maxValueSize = 4 << 10
	maxLevels    = 15

	codeNoResource = "InvalidResourceId"
)

var (
	reservedName = regexp.MustCompile(`(?i)^/(aws|ssm)`)
	reference    = regexp.MustCompile(`(?s)\{\{.*\}\}`)
)

// revisionOf returns the name that a parameter has, which may lack the slash of its path, and its version.
func revisionOf(seen store.Stored) (name string, version int64) {
	name = strings.TrimPrefix(seen.Path, store.ParameterPrefix)
	has, number, _ := strings.Cut(seen.Revision, " ")
	if "/"+has == name {
		name = has
	}
	version, _ = strconv.ParseInt(number, 10, 64) // An absent parameter has none.
	return name, version
}

func (c *client) Inspect(ctx context.Context, path string) (store.Stored, error) {
	began, name := time.Now(), strings.TrimPrefix(path, store.ParameterPrefix)
	switch {
	case reservedName.MatchString(name):
		return store.Stored{}, providers.Errorf(providers.ErrInvalid, "path %q starts with aws or ssm, and Parameter Store keeps those names for itself; choose another", path)
	case strings.Count(name, "/") > maxLevels:
		return store.Stored{}, providers.Errorf(providers.ErrInvalid, "path %q is past Parameter Store's limit of %d levels", path, maxLevels)
	}
	seen := store.Stored{Path: path, Abilities: store.Abilities{MaxSize: maxValueSize, Marks: true, CreateOnly: true}}
	parameter, err := c.find(ctx, name, "")
	switch {
	case awsauth.Code(err) == codeNotFound:
		return seen, nil
	case err != nil:
		return store.Stored{}, explain(name, "", err)
	}
	tags, err := c.tags(ctx, *parameter.Name)
	switch {
	case awsauth.Code(err) == codeNoResource:
		return store.Stored{}, changing(path)
	case err != nil:
		return store.Stored{}, awsauth.Classify(err)
	}
	seen.Presence, seen.State = store.Present, store.State{AsOf: began, Value: []byte(*parameter.Value)}
	seen.Mark, seen.Revision = tags[store.MarkKey], fmt.Sprintf("%s %d", *parameter.Name, parameter.Version)
	return seen, nil
}

func (c *client) tags(ctx context.Context, name string) (map[string]string, error) {
	out, err := c.listTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name})
	if err != nil {
		return nil, err
	}
	tags := make(map[string]string, len(out.TagList))
	for _, tag := range out.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	switch {
	case len(content.Value) == 0:
		return providers.Errorf(providers.ErrInvalid, "the value for %q is empty, which Parameter Store does not take", seen.Path)
	case reference.Match(content.Value):
		return providers.Errorf(providers.ErrInvalid, "the value for %q holds {{ and }}, which Parameter Store does not take; encode it as base64", seen.Path)
	}
	name, version := revisionOf(seen)
	put := &sdk.PutParameterInput{Name: &name, Value: aws.String(string(content.Value)), Type: types.ParameterTypeSecureString}
	if seen.Presence == store.Absent {
		if mark != "" {
			put.Tags = markTags(mark)
		}
		_, err := c.putParameter(ctx, put)
		return explainWrite(seen.Path, err)
	}

	// An overwrite that names no KMS key goes back to the account's default one.
	switch has, err := c.describe(ctx, seen.Path, name); {
	case err != nil:
		return err
	case has.Version > version:
		return writing.Changed(seen.Path)
	case has.Version < version:
		return changing(seen.Path)
	default:
		put.Overwrite, put.Type, put.KeyId, put.Tier = aws.Bool(true), has.Type, has.KeyId, has.Tier
		put.Description, put.AllowedPattern, put.DataType = has.Description, has.AllowedPattern, has.DataType
	}
	// AWS takes no tags together with Overwrite.
	if mark != "" && mark != seen.Mark {
		if err := c.Mark(ctx, seen, mark); err != nil {
			return err
		}
	}
	_, err := c.putParameter(ctx, put)
	return explainWrite(seen.Path, err)
}

func (c *client) describe(ctx context.Context, path, name string) (*types.ParameterMetadata, error) {
	pages, err := listing.Start(c.naming, store.Query{Under: path})
	if err != nil {
		return nil, err
	}
	for parameter, err := range c.described(ctx, pages, []types.ParameterStringFilter{filter("Name", "Equals", name)}) {
		if err != nil || strings.TrimPrefix(*parameter.Name, "/") == strings.TrimPrefix(name, "/") {
			return parameter, err
		}
	}
	return nil, changing(path)
}

func markTags(mark string) []types.Tag {
	return []types.Tag{{Key: aws.String(store.MarkKey), Value: &mark}}
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) (err error) {
	const kind = types.ResourceTypeForTaggingParameter
	if name, _ := revisionOf(seen); mark == "" {
		_, err = c.removeTagsFromResource(ctx, &sdk.RemoveTagsFromResourceInput{ResourceType: kind, ResourceId: &name, TagKeys: []string{store.MarkKey}})
	} else {
		_, err = c.addTagsToResource(ctx, &sdk.AddTagsToResourceInput{ResourceType: kind, ResourceId: &name, Tags: markTags(mark)})
	}
	return explainWrite(seen.Path, err)
}

// Delete is final, and takes the parameter's history and tags with it.
func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	name, _ := revisionOf(seen)
	_, err := c.deleteParameter(ctx, &sdk.DeleteParameterInput{Name: &name})
	if awsauth.Code(err) == codeNotFound {
		return nil
	}
	return explainWrite(seen.Path, err)
}

func (c *client) Recover(_ context.Context, seen store.Stored, _ store.State, _ string) error {
	return providers.Errorf(providers.ErrInvalid, "%q cannot be recovered, since Parameter Store keeps nothing of a deleted parameter", seen.Path)
}

// changing is for two of AWS's answers that disagree, as they may just after a write.
func changing(path string) error {
	return providers.Errorf(providers.ErrUnavailable, "Parameter Store has not caught up with a change of %q yet", path)
}

func explainWrite(path string, err error) error {
	switch code := awsauth.Code(err); {
	case code == "ParameterAlreadyExists", code == codeNoResource:
		return writing.Changed(path)
	case code == "TooManyUpdates":
		return changing(path)
	case code == "ParameterLimitExceeded":
		return providers.Errorf(providers.ErrQuota, "%q would pass the account's quota of parameters; delete some", path)
	case code == "ParameterMaxVersionLimitExceeded":
		return providers.Errorf(providers.ErrQuota, "%q has 100 versions, and a label keeps the oldest from being dropped; move that label", path)
	case code == "TooManyTagsError":
		return providers.Errorf(providers.ErrInvalid, "%q has no room for a mark among its tags; remove one", path)
	case code == "ParameterPatternMismatchException":
		return providers.Errorf(providers.ErrInvalid, "the value for %q does not match the parameter's AllowedPattern", path)
	case code == "InvalidKeyId", awsauth.AccessDenied(err) && strings.Contains(awsauth.Text(err), "kms:"):
		return providers.Errorf(providers.ErrRejected,
			"%q cannot be encrypted; check that its KMS key is enabled and allows kms:Encrypt and kms:GenerateDataKey to the Backend's identity", path)
	}
	return awsauth.Classify(err)
}
