package gcpsm

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/gcpauth"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

// pageSize keeps a page of well-labelled secrets within a local Backend's limit on replies.
const pageSize = "250"

// List goes through the whole project and matches here. The server's filter ignores letter case, has
// no exact prefix, and would make a query language of a tenant's text.
func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	found, err := listing.Start(c.naming, query)
	if err != nil {
		return nil, err
	}
	err = each(ctx, c, found, "", "secrets", func(s secret) error {
		name := below(s.Name)
		if name == "" {
			return unexpected()
		}
		if found.Fits(s.Labels) {
			if listed, wanted := found.Wants(name, name); wanted {
				return found.Add(listed)
			}
		}
		return nil
	})
	switch {
	case gcpauth.RefusalOf(err).Forbidden():
		return nil, providers.Errorf(providers.ErrRejected, "Secret Manager denies listing; give the Backend's identity the permission secretmanager.secrets.list on the project, with no condition on names")
	case err != nil:
		return nil, explain(err, found.Under(), "secrets.list")
	}
	return found.Result(), nil
}

// each visits every item in one field of a collection's pages. A page may be empty and still be followed by more.
func each[Item any](ctx context.Context, c *client, bounds *listing.Listing, collection, field string, visit func(Item) error) error {
	for query := (url.Values{"pageSize": {pageSize}}); ; {
		var page map[string]json.RawMessage
		if err := c.get(ctx, collection+"?"+query.Encode(), &page); err != nil {
			return err
		}
		items, next, err := decodePage[Item](page, field)
		if err != nil {
			return err
		}
		if err := bounds.Called(len(items), next); err != nil {
			return err
		}
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
		if next == "" {
			return nil
		}
		query.Set("pageToken", next)
	}
}

// decodePage tells an empty page, which is {}, from some other server's JSON.
func decodePage[Item any](page map[string]json.RawMessage, field string) (items []Item, next string, err error) {
	known := page != nil && len(page) == 0
	for key, into := range map[string]any{field: &items, "nextPageToken": &next, "totalSize": new(int)} {
		if value, has := page[key]; has {
			if known = true; json.Unmarshal(value, into) != nil {
				return nil, "", unexpected()
			}
		}
	}
	if !known {
		return nil, "", unexpected()
	}
	return items, next, nil
}
