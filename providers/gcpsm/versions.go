package gcpsm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

// version is the API's SecretVersion.
type version struct {
	Name, State string
	// ScheduledDestroyTime is set while a secret's delay holds off a destruction.
	ScheduledDestroyTime string

	number int64
}

// earlier returns the versions that precede the one seen and still have a value, oldest first.
func (c *client) earlier(ctx context.Context, seen store.Stored) ([]version, error) {
	current, err := strconv.ParseInt(seen.Revision, 10, 64)
	if err != nil {
		return nil, unexpected()
	}
	bounds, err := listing.Start(c.naming, store.Query{Under: seen.Path})
	if err != nil {
		return nil, err
	}
	var found []version
	err = each(ctx, c, bounds, "/"+seen.Path+"/versions", "versions", func(v version) error {
		if v.number = numberIn(v.Name, seen.Path); v.number == 0 {
			return unexpected()
		}
		if v.number < current && v.State != "DESTROYED" && v.ScheduledDestroyTime == "" {
			found = append(found, v)
		}
		return nil
	})
	slices.SortFunc(found, func(a, b version) int { return cmp.Compare(a.number, b.number) })
	return found, explainWrite(err, seen.Path, "versions.list")
}

func (v version) id() string { return strconv.FormatInt(v.number, 10) }

// retire disables or destroys a version.
func (c *client) retire(ctx context.Context, name, id, verb string) error {
	return c.write(ctx, http.MethodPost, "/"+name+"/versions/"+id+":"+verb, struct{}{}, name, "versions."+verb)
}

// Delete disables every version, since deleting the secret could not be undone. The newest
// comes last, so that after a kill the secret is still Present and the rest is done.
func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	versions, err := c.earlier(ctx, seen)
	if err != nil {
		return err
	}
	for _, v := range versions {
		if v.State == "ENABLED" {
			if err := c.retire(ctx, seen.Path, v.id(), "disable"); err != nil {
				return err
			}
		}
	}
	return c.retire(ctx, seen.Path, seen.Revision, "disable")
}

// destroyOld leaves room for one more version. Those with an alias stay, and do not count.
func (c *client) destroyOld(ctx context.Context, seen store.Stored, found *secret) error {
	versions, err := c.earlier(ctx, seen)
	if err != nil {
		return err
	}
	aliased := slices.Collect(maps.Values(found.VersionAliases))
	versions = slices.DeleteFunc(versions, func(v version) bool { return slices.Contains(aliased, json.Number(v.id())) })
	// The version that was seen and the one to come are two of those kept.
	keep := max(c.keepVersions-2, 0)
	for _, v := range versions[:max(len(versions)-keep, 0)] {
		if err := c.retire(ctx, seen.Path, v.id(), "destroy"); err != nil {
			return err
		}
	}
	return nil
}
