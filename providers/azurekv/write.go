package azurekv

import (
	"context"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	maxValueSize = 25 << 10
	maxTags      = 15

	// A recovery is waited for in pauses that double from the first to the last, some three seconds in all.
	firstPause = 50 * time.Millisecond
	lastPause  = 1600 * time.Millisecond

	// The Revisions of a secret that is Deleted. That of one that is Present is its version.
	softDeleted = "deleted"
	disabled    = "disabled"
)

// secret is what Inspect sees, and what a new version takes over from the current one.
type secret struct {
	store.Stored
	tags        map[string]*string
	contentType *string
}

func (c *client) Inspect(ctx context.Context, name string) (store.Stored, error) {
	found, err := c.inspect(ctx, name)
	return found.Stored, err
}

func (c *client) inspect(ctx context.Context, name string) (secret, error) {
	began := time.Now()
	seen := store.Stored{Path: name, Abilities: store.Abilities{MaxSize: maxValueSize, Marks: true, Recoverable: true}}
	current, err := c.secrets.GetSecret(ctx, name, "", nil)
	switch r := refusalOf(err); {
	case r.absent():
		return c.inspectDeleted(ctx, seen)
	case r.innerCode == "SecretDisabled":
		return c.inspectDisabled(ctx, seen)
	case err != nil:
		return secret{}, classify(err, store.Ref{Path: name})
	case current.Value == nil || current.ID == nil || !versionID.MatchString(path.Base(string(*current.ID))):
		return secret{}, unexpected(http.StatusOK)
	}
	seen.Presence, seen.Revision = store.Present, path.Base(string(*current.ID))
	seen.State = store.State{AsOf: began, Value: []byte(*current.Value)}
	return described(seen, azsecrets.SecretProperties{Tags: current.Tags, ContentType: current.ContentType, Managed: current.Managed})
}

func (c *client) inspectDeleted(ctx context.Context, seen store.Stored) (secret, error) {
	deleted, err := c.secrets.GetDeletedSecret(ctx, seen.Path, nil)
	switch {
	case refusalOf(err).absent():
		return secret{Stored: seen}, nil
	case err != nil:
		return secret{}, classify(err, store.Ref{Path: seen.Path})
	}
	seen.Presence, seen.Revision = store.Deleted, softDeleted
	return described(seen, azsecrets.SecretProperties{Tags: deleted.Tags, ContentType: deleted.ContentType, Managed: deleted.Managed})
}

// inspectDisabled lists the vault, where alone the tags of a disabled current version show.
func (c *client) inspectDisabled(ctx context.Context, seen store.Stored) (secret, error) {
	bounds, err := listing.Start(c.naming, store.Query{Under: seen.Path})
	if err != nil {
		return secret{}, err
	}
	var found *azsecrets.SecretProperties
	err = c.each(ctx, bounds, func(name string, properties *azsecrets.SecretProperties) error {
		if strings.EqualFold(name, seen.Path) {
			found = properties
		}
		return nil
	})
	switch {
	case err != nil:
		return secret{}, err
	case found == nil:
		return secret{}, underWay(seen.Path)
	}
	seen.Presence, seen.Revision = store.Deleted, disabled
	return described(seen, *found)
}

func described(seen store.Stored, properties azsecrets.SecretProperties) (secret, error) {
	if properties.Managed != nil && *properties.Managed {
		return secret{}, providers.Errorf(providers.ErrInvalid, "%q belongs to a certificate of the key vault, and cannot be written as a secret; choose another name", seen.Path)
	}
	seen.Mark = text(properties.Tags[store.MarkKey])
	return secret{Stored: seen, tags: properties.Tags, contentType: properties.ContentType}, nil
}

// unchanged reads the secret again. Key Vault has no check-and-set, so this only narrows a race.
func (c *client) unchanged(ctx context.Context, seen store.Stored) (secret, error) {
	now, err := c.inspect(ctx, seen.Path)
	if err == nil && (now.Revision != seen.Revision || now.Mark != seen.Mark) {
		err = writing.Changed(seen.Path)
	}
	return now, err
}

// tagsWith returns all of the secret's tags, since a write replaces them, with another mark or none.
func (s secret) tagsWith(mark string) (map[string]*string, error) {
	tags := map[string]*string{}
	maps.Copy(tags, s.tags)
	if delete(tags, store.MarkKey); mark != "" {
		tags[store.MarkKey] = &mark
	}
	if len(tags) > maxTags {
		return nil, providers.Errorf(providers.ErrInvalid, "%q has no room for a mark among its %d tags; remove one", s.Path, maxTags)
	}
	return tags, nil
}

func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	now, err := c.unchanged(ctx, seen)
	if err != nil {
		return err
	}
	return c.set(ctx, now, content, mark)
}

func (c *client) set(ctx context.Context, now secret, content store.State, mark string) error {
	if mark == "" {
		mark = now.Mark
	}
	tags, err := now.tagsWith(mark)
	if err != nil {
		return err
	}
	_, err = c.secrets.SetSecret(ctx, now.Path, azsecrets.SetSecretParameters{Value: new(string(content.Value)), ContentType: now.contentType, Tags: tags}, nil)
	return explainWrite(err, now.Path, "Set")
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) error {
	if seen.Presence == store.Absent || seen.Revision == softDeleted {
		return providers.Errorf(providers.ErrConflict, "%q is missing or deleted, so its tags cannot be changed", seen.Path)
	}
	now, err := c.unchanged(ctx, seen)
	if err != nil {
		return err
	}
	tags, err := now.tagsWith(mark)
	if err != nil {
		return err
	}
	version := now.Revision
	if version == disabled {
		version = ""
	}
	_, err = c.secrets.UpdateSecretProperties(ctx, seen.Path, version, azsecrets.UpdateSecretPropertiesParameters{Tags: tags}, nil)
	return explainWrite(err, seen.Path, "Set")
}

func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	_, err := c.secrets.DeleteSecret(ctx, seen.Path, nil)
	if refusalOf(err).absent() {
		return nil
	}
	return explainWrite(err, seen.Path, "Delete")
}

// Recover adds a version on top of a disabled one, which stays disabled.
func (c *client) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	if seen.Revision == disabled {
		return c.Put(ctx, seen, content, mark)
	}
	// A conflict is a recovery or a deletion that is under way.
	if _, err := c.secrets.RecoverDeletedSecret(ctx, seen.Path, nil); err != nil && refusalOf(err).status != http.StatusConflict {
		return explainWrite(err, seen.Path, "Recover")
	}
	for pause := firstPause; ; pause *= 2 {
		switch now, err := c.inspect(ctx, seen.Path); {
		case err != nil:
			return err
		case now.Presence == store.Absent, now.Revision == softDeleted:
		case now.Mark != seen.Mark:
			return writing.Changed(seen.Path)
		default:
			return c.set(ctx, now, content, mark)
		}
		if pause > lastPause {
			return underWay(seen.Path)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return providers.Unanswered(ctx.Err())
		}
	}
}

func underWay(name string) error {
	return providers.Errorf(providers.ErrUnavailable, "the key vault is still deleting or recovering %q", name)
}

func explainWrite(err error, name, permission string) error {
	switch r := refusalOf(err); {
	case err == nil:
		return nil
	case r.absent(), r.innerCode == "ObjectIsDeletedButRecoverable":
		return writing.Changed(name)
	case r.status == http.StatusConflict:
		return underWay(name)
	case r.innerCode == "ForbiddenByGovernancePolicy":
		return providers.Errorf(providers.ErrRejected, "an Azure Policy denies the change of %q; exempt the vault from rules that ask for an expiry date or a content type", name)
	case r.forbidden():
		return providers.Errorf(providers.ErrRejected, "the key vault denies changing %q; give the Backend's identity the role Key Vault Secrets Officer, or the secret permission %s", name, permission)
	case r.status == http.StatusBadRequest:
		return providers.Errorf(providers.ErrInvalid, "the key vault refused the change of %q as invalid; see its audit log", name)
	default:
		return r.classify(err)
	}
}
