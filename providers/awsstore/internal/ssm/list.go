package ssm

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

const pageSize = 50

// List describes parameters, since GetParametersByPath would fetch the values of unwanted ones too.
func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	found, err := listing.Start(c.naming, query)
	if err != nil {
		return nil, err
	}
	var filters []types.ParameterStringFilter
	if folder := strings.TrimSuffix(strings.TrimPrefix(found.Under(), store.ParameterPrefix), "/"); folder != "" {
		filters = append(filters, filter("Path", "Recursive", folder))
	}
	// A filter cannot ask for an empty value, so such a tag is looked up.
	var readTags bool
	for _, key := range slices.Sorted(maps.Keys(query.Tags)) {
		if value := query.Tags[key]; value == "" {
			readTags = true
		} else {
			filters = append(filters, filter("tag:"+key, "Equals", value))
		}
	}

	for parameter, err := range c.described(ctx, found, filters) {
		if err != nil {
			return nil, err
		}
		name := *parameter.Name
		secret, wanted := found.Wants(store.ParameterPrefix+"/"+strings.TrimPrefix(name, "/"), name)
		if wanted && readTags {
			wanted, err = c.fits(ctx, found, name)
		}
		if wanted && err == nil {
			err = found.Add(secret)
		}
		if err != nil {
			return nil, err
		}
	}
	return found.Result(), nil
}

func (c *client) fits(ctx context.Context, found *listing.Listing, name string) (bool, error) {
	tags, err := c.tags(ctx, name)
	if err != nil && awsauth.Code(err) != codeNoResource {
		return false, awsauth.Classify(err)
	}
	return found.Fits(tags), found.Called(0, "")
}

func filter(key, option, value string) types.ParameterStringFilter {
	return types.ParameterStringFilter{Key: &key, Option: &option, Values: []string{value}}
}

// described yields each parameter that passes the filters, with its Name set, or one error.
// A page may be empty and still be followed by more.
func (c *client) described(ctx context.Context, bounds *listing.Listing, filters []types.ParameterStringFilter) iter.Seq2[*types.ParameterMetadata, error] {
	return func(yield func(*types.ParameterMetadata, error) bool) {
		input := &sdk.DescribeParametersInput{ParameterFilters: filters, MaxResults: aws.Int32(pageSize)}
		for {
			page, err := c.describeParameters(ctx, input)
			switch {
			case err != nil:
				err = awsauth.Classify(err)
			case page.Parameters == nil, slices.ContainsFunc(page.Parameters, func(p types.ParameterMetadata) bool { return p.Name == nil }):
				err = awsauth.Malformed()
			default:
				err = bounds.Called(len(page.Parameters), aws.ToString(page.NextToken))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Parameters {
				if !yield(&page.Parameters[i], nil) {
					return
				}
			}
			if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
				return
			}
		}
	}
}
