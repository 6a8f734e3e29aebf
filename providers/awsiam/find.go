package awsiam

import (
	"context"
	"maps"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// listingAge is how long one listing of the account's users answers Find.
const listingAge = time.Minute

// Find implements iam.Finder.
func (c *client) Find(ctx context.Context, change iam.Change) (err error) {
	switch change := change.(type) {
	case iam.AddMember:
		if users := c.listedUsers(ctx); users[iam.Fold(change.User)] {
			return nil
		} else if users != nil {
			return noSuchUser(change.User)
		}
		_, err = c.api.GetUser(ctx, &sdk.GetUserInput{UserName: &change.User})
	case iam.AttachPolicy:
		_, err = c.api.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: &change.ARN})
	}
	if awsauth.Code(err) == codeNoSuchEntity {
		return missing(change, err)
	}
	return awsauth.Classify(err)
}

// listedUsers returns the folded names of all users, or nil if the account cannot be read whole.
// One call for each of 5,000 users would take minutes.
func (c *client) listedUsers(ctx context.Context) map[string]bool {
	c.listing.Lock()
	defer c.listing.Unlock()
	if time.Since(c.listing.asOf) > listingAge {
		// GetUser, which then stands in, reports what is wrong.
		_, c.listing.users, _ = c.readAccount(ctx)
		c.listing.asOf = time.Now()
	}
	return c.listing.users
}

// listing is the last attempt to read an account's users.
type listing struct {
	sync.Mutex
	asOf  time.Time
	users map[string]bool // never changed once stored
}

// add notes a user that was made since.
func (l *listing) add(user string) {
	l.Lock()
	defer l.Unlock()
	if l.users = maps.Clone(l.users); l.users != nil {
		l.users[iam.Fold(user)] = true
	}
}
