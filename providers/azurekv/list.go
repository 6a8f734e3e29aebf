package azurekv

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

// List goes through the whole vault, since Key Vault has no filter. It leaves out disabled secrets.
func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	found, err := listing.Start(c.naming, query)
	if err != nil {
		return nil, err
	}
	err = c.each(ctx, found, func(name string, properties *azsecrets.SecretProperties) error {
		off := properties.Attributes != nil && properties.Attributes.Enabled != nil && !*properties.Attributes.Enabled
		if off || !found.Fits(plainTags(properties.Tags)) {
			return nil
		}
		if secret, wanted := found.Wants(strings.ToLower(name), name); wanted {
			return found.Add(secret)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found.Result(), nil
}

// each visits the current version of every secret in the vault. A page may be empty and still be followed by more.
func (c *client) each(ctx context.Context, bounds *listing.Listing, visit func(name string, properties *azsecrets.SecretProperties) error) error {
	for pager := c.secrets.NewListSecretPropertiesPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		switch {
		case refusalOf(err).forbidden():
			return providers.Errorf(providers.ErrRejected, "the key vault denies listing its secrets; give the Backend's identity the role Key Vault Secrets User on the whole vault, or the secret permission List")
		case err != nil:
			return refusalOf(err).classify(err)
		case page.Value == nil:
			return unexpected(http.StatusOK)
		}
		next := text(page.NextLink)
		if next != "" && !c.isOwn(next) {
			return providers.Errorf(providers.ErrUnavailable, "the key vault's listing goes on at another address, which is not sent the Backend's token; give the Backend the vault's own address")
		}
		if err := bounds.Called(len(page.Value), next); err != nil {
			return err
		}
		for _, properties := range page.Value {
			if properties == nil || properties.ID == nil {
				return unexpected(http.StatusOK)
			}
			if err := visit(path.Base(string(*properties.ID)), properties); err != nil {
				return err
			}
		}
	}
	return nil
}

// isOwn reports whether a link leads to this vault's listing. Key Vault spells out port 443 in its links.
func (c *client) isOwn(link string) bool {
	next, err := url.Parse(link)
	return err == nil && next.Scheme == "https" && strings.EqualFold(next.Hostname(), c.address.Hostname()) &&
		cmp.Or(next.Port(), "443") == cmp.Or(c.address.Port(), "443") &&
		strings.TrimRight(next.Path, "/") == strings.TrimRight(c.address.Path, "/")+"/secrets"
}

func plainTags(tags map[string]*string) map[string]string {
	plain := make(map[string]string, len(tags))
	for key, value := range tags {
		plain[key] = text(value)
	}
	return plain
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
