package vault

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxSecretSize is what Vault's integrated storage takes in one entry by default.
	maxSecretSize = 1 << 20
	// markUnread is the Revision of an absent secret whose metadata the token may not read.
	// Only a caller that sets a mark needs that right.
	markUnread = "unread"
)

func (m mount) abilities() store.Abilities {
	v2 := m.engine == kv2
	return store.Abilities{Fields: true, MaxSize: maxSecretSize, Marks: v2, CreateOnly: v2, CheckAndSet: v2, Recoverable: v2}
}

// metadataPath takes a path under data/ of a KV v2 mount.
func (m mount) metadataPath(path string) string {
	return m.path + "metadata/" + strings.TrimPrefix(path, m.path+"data/")
}

// Inspect costs one request for a secret that has or had content, since its mark comes along.
func (c *client) Inspect(ctx context.Context, path string) (store.Stored, error) {
	for range 2 {
		seen, m, err := c.inspectData(ctx, path)
		if err != nil || m.engine == kv1 || seen.Presence != store.Absent {
			return seen, err
		}
		switch meta, err := c.readMetadata(ctx, m.metadataPath(path)); {
		case err != nil:
			return store.Stored{}, err
		case meta.denied:
			seen.Revision = markUnread
			return seen, nil
		case meta.CurrentVersion == 0:
			seen.Mark, seen.Claimed = writing.MarkOf(meta.Custom), writing.Claimed(meta.Custom)
			return seen, nil
		}
		// It was created between the two reads.
	}
	return store.Stored{}, providers.Errorf(providers.ErrUnavailable, "Vault has versions of %q and serves none of them; its nodes may be catching up", path)
}

func (c *client) inspectData(ctx context.Context, path string) (store.Stored, mount, error) {
	ref, began := store.Ref{Path: path}, time.Now()
	m, reply, err := c.read(ctx, ref)
	if err != nil {
		return store.Stored{}, m, err
	}
	seen := store.Stored{Path: path, Abilities: m.abilities()}
	if reply.absent() {
		return seen, m, nil
	}
	if secret, ok := reply.versioned(); ok && m.engine == kv2 && !reply.fromOtherEngine() {
		seen.Mark, seen.Claimed = writing.MarkOf(secret.Metadata.Custom), writing.Claimed(secret.Metadata.Custom)
		seen.Revision = strconv.Itoa(secret.Metadata.Version)
		if secret.Data == nil {
			seen.Presence = store.Deleted
			return seen, m, nil
		}
	}
	if seen.State, err = m.parse(ref, reply); err != nil {
		return store.Stored{}, m, err
	}
	seen.Presence, seen.State.AsOf = store.Present, began
	return seen, m, nil
}

// metadata is that of a KV v2 secret. It is the zero value if there is none.
type metadata struct {
	denied bool

	CurrentVersion int               `json:"current_version"`
	Custom         map[string]string `json:"custom_metadata"`
}

func (c *client) readMetadata(ctx context.Context, path string) (meta metadata, err error) {
	reply, err := c.session.send(ctx, request{method: http.MethodGet, path: path})
	switch {
	case err != nil:
		return metadata{}, err
	case reply.status == http.StatusForbidden:
		return metadata{denied: true}, nil
	case !reply.absent() && (reply.fromOtherEngine() || !reply.decode(&meta)):
		return metadata{}, reply.unexpected()
	}
	return meta, nil
}

// mountToWrite asks anew, because a write to an engine that has replaced the mount cannot be taken back.
func (c *client) mountToWrite(ctx context.Context, seen store.Stored) (mount, error) {
	m, err := c.mounts.ask(ctx, seen.Path)
	if err != nil {
		return m, err
	}
	if _, err := m.request(store.Ref{Path: seen.Path}); err != nil {
		return m, err
	}
	if m.abilities() != seen.Abilities {
		return m, writing.Changed(seen.Path)
	}
	return m, nil
}

func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	m, err := c.mountToWrite(ctx, seen)
	switch {
	case err != nil:
		return err
	case m.engine == kv1 && len(content.Fields) == 0:
		return providers.Errorf(providers.ErrInvalid, "%q is on a KV v1 mount, which takes no secret without fields", seen.Path)
	case m.engine == kv1:
		return c.writeData(ctx, seen, content.Fields)
	case mark != "" && seen.Revision == markUnread:
		return lacks("read", m.metadataPath(seen.Path))
	}
	var body struct {
		Options struct {
			CAS int `json:"cas"`
		} `json:"options"`
		Data map[string]json.RawMessage `json:"data"`
	}
	body.Options.CAS, _ = strconv.Atoi(seen.Revision) // Without a version it is 0, which only creates.
	body.Data = content.Fields
	return c.retag(ctx, m, seen).Write(seen, mark, func() error { return c.writeData(ctx, seen, body) })
}

// Recover writes a version on top of the deleted one, which stays deleted.
func (c *client) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	return c.Put(ctx, seen, content, mark)
}

func (c *client) writeData(ctx context.Context, seen store.Stored, body any) error {
	capability := "update"
	if seen.Presence == store.Absent {
		// Vault asks for update if the secret has metadata.
		capability = "create and update"
	}
	_, err := c.change(ctx, capability, request{method: http.MethodPost, path: seen.Path, document: body})
	return err
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) error {
	m, err := c.mountToWrite(ctx, seen)
	switch {
	case err != nil:
		return err
	case seen.Revision == markUnread:
		return lacks("read", m.metadataPath(seen.Path))
	}
	return c.retag(ctx, m, seen).Mark(seen, mark)
}

// retag patches, since any other write replaces all custom metadata.
func (c *client) retag(ctx context.Context, m mount, seen store.Stored) writing.Retag {
	path := m.metadataPath(seen.Path)
	return func(set map[string]string, remove ...string) error {
		custom := map[string]*string{}
		for key, value := range set {
			custom[key] = &value
		}
		for _, key := range remove {
			custom[key] = nil
		}
		patch := request{method: http.MethodPatch, path: path, document: map[string]map[string]*string{"custom_metadata": custom}}
		found, err := c.change(ctx, "patch", patch)
		if err == nil && !found && len(set) > 0 && seen.Presence == store.Absent {
			// Vault makes metadata only for a write that sets something, so this sets a default.
			create := request{method: http.MethodPost, path: path, document: map[string]int{"max_versions": 0}}
			if _, err = c.change(ctx, "create and update", create); err == nil {
				found, err = c.change(ctx, "patch", patch)
			}
		}
		if err == nil && !found && len(set) > 0 {
			return writing.Changed(seen.Path)
		}
		return err
	}
}

// Delete hides the current version on KV v2, and is final on KV v1.
func (c *client) Delete(ctx context.Context, seen store.Stored) error {
	if _, err := c.mountToWrite(ctx, seen); err != nil {
		return err
	}
	_, err := c.change(ctx, "delete", request{method: http.MethodDelete, path: seen.Path})
	return err
}

// change sends a write that needs capability. Only a patch can find nothing to change.
func (c *client) change(ctx context.Context, capability string, write request) (found bool, err error) {
	write.bodiless = true
	reply, err := c.session.send(ctx, write)
	switch {
	case err != nil:
		return false, err
	case reply.status == http.StatusNoContent, reply.status == http.StatusOK && (reply.Data != nil || reply.Warnings != nil):
		return true, nil
	case reply.status == http.StatusNotFound && write.method == http.MethodPatch && len(reply.Errors) == 0:
		return false, nil
	case reply.status == http.StatusForbidden:
		return false, lacks(capability, write.path)
	case reply.says("check-and-set parameter did not match"):
		return false, writing.Changed(write.path)
	case reply.status == http.StatusRequestEntityTooLarge:
		return false, providers.Errorf(providers.ErrInvalid, "the content for %q is past the size that Vault's listener takes", write.path)
	case reply.status == http.StatusBadRequest:
		return false, providers.Errorf(providers.ErrUnavailable, "Vault did not accept a write to %q; its mount may be in the middle of an upgrade", write.path)
	default:
		return false, reply.unexpected()
	}
}

func lacks(capability, path string) error {
	return providers.Errorf(providers.ErrRejected, "Vault denies access to %q; give the policy of the Backend's token %s on it", path, capability)
}
