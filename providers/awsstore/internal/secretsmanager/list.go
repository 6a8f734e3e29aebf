package secretsmanager

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	pageSize    = 100
	longestName = 512
	// listingLag is how long AWS says that ListSecrets may miss a change.
	listingLag = 5 * time.Minute
)

func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	found, err := listing.Start(c.naming, query)
	if err != nil {
		return nil, err
	}
	fits, err := c.names(ctx, found)
	if err != nil {
		return nil, err
	}
	c.recent.complete(fmt.Sprintf("%q %q", found.Under(), query.Tags), fits)
	for _, name := range slices.Sorted(maps.Keys(fits)) {
		path := strings.TrimPrefix(name, "/")
		// Where both spellings exist, the path reads the one without the slash.
		if _, both := fits[path]; !fits[name] || both && path != name {
			continue
		}
		if secret, wanted := found.Wants(path, name); wanted {
			if err := found.Add(secret); err != nil {
				return nil, err
			}
		}
	}
	return found.Result(), nil
}

// names returns the names that AWS lists, and for each whether its tags fit.
func (c *client) names(ctx context.Context, found *listing.Listing) (map[string]bool, error) {
	input := &sdk.ListSecretsInput{MaxResults: aws.Int32(pageSize)}
	// At the start of a filter, ! negates it.
	if prefix := found.Prefix(); prefix != "" && prefix[0] != '!' && len(prefix) < longestName {
		input.Filters = []types.Filter{{Key: types.FilterNameStringTypeName, Values: []string{prefix, "/" + prefix}}}
	}
	fits := map[string]bool{}
	for {
		page, err := c.listSecrets(ctx, input)
		if err != nil {
			return nil, awsauth.Classify(err)
		}
		if page.SecretList == nil {
			return nil, awsauth.Malformed()
		}
		for _, secret := range page.SecretList {
			if secret.Name == nil || len(*secret.Name) > longestName {
				return nil, awsauth.Malformed()
			}
			fits[*secret.Name] = secret.DeletedDate == nil && found.Fits(tagMap(secret.Tags))
		}
		next := aws.ToString(page.NextToken)
		if err := found.Called(len(page.SecretList), next); err != nil || next == "" {
			return fits, err
		}
		input.NextToken = &next
	}
}

// recent remembers when each query last found each name. A young secret can be in one listing and
// missing from the next, which would take its key out of a Secret and put it back.
type recent struct {
	mu      sync.Mutex
	foundAt map[string]map[string]time.Time
}

// complete adds to fits the names that it lacks, and that the query found within listingLag.
func (r *recent) complete(query string, fits map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, current := time.Now(), map[string]time.Time{}
	for name, fit := range fits {
		if fit {
			current[name] = now
		}
	}
	for other, names := range r.foundAt {
		if maps.DeleteFunc(names, func(_ string, at time.Time) bool { return now.Sub(at) >= listingLag }); len(names) == 0 {
			delete(r.foundAt, other)
		}
	}
	for name, at := range r.foundAt[query] {
		if _, listed := fits[name]; !listed && len(current) < listing.MaxNames {
			fits[name], current[name] = true, at
		}
	}
	if r.foundAt == nil {
		r.foundAt = map[string]map[string]time.Time{}
	}
	r.foundAt[query] = current
}
