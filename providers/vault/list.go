package vault

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

// maxDepth is how many folders deep a listing goes.
const maxDepth = 32

// List costs one request for the mount, one for each folder and, with tags, one for each wanted secret.
// On KV v2 it includes secrets that are deleted or have only metadata.
func (c *client) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	found, err := listing.Start(c.naming, query)
	if err != nil {
		return nil, err
	}
	under := found.Under()
	m, err := c.mounts.lookUp(ctx, strings.TrimSuffix(under, "/"))
	if err != nil {
		return nil, err
	}
	w := walk{client: c, found: found, data: m.path, keys: m.path}
	if m.engine == kv2 {
		w.data, w.keys = m.path+"data/", m.path+"metadata/"
	}
	folder, inData := strings.CutPrefix(under, w.data)
	switch {
	case m.engine != kv1 && m.engine != kv2:
		return nil, providers.Errorf(providers.ErrDenied, "path %q is not on a KV mount, and no other engine is listed; name a folder on a KV mount", under)
	case !inData:
		return nil, providers.Errorf(providers.ErrInvalid, "path %q is on a KV v2 mount, whose secrets are under data/; write %q",
			under, w.data+strings.TrimPrefix(strings.TrimPrefix(under, m.path), "metadata/"))
	case m.engine == kv1 && len(query.Tags) > 0:
		return nil, providers.Errorf(providers.ErrInvalid, "path %q is on a KV v1 mount, whose secrets have no custom metadata; remove tags", under)
	}
	w.scope = w.keys + folder + "*"
	if err := w.folder(ctx, folder, 0); err != nil {
		return nil, err
	}
	return found.Result(), nil
}

// walk is one listing of a mount. A secret's name follows data to be read, and keys to be listed.
type walk struct {
	client     *client
	found      *listing.Listing
	data, keys string
	// scope is the policy path that covers it all. Errors name no folder below it, which the caller may not see.
	scope string
}

func (w walk) folder(ctx context.Context, folder string, depth int) error {
	if depth > maxDepth {
		return providers.Errorf(providers.ErrInvalid, "the folders below %q go deeper than the limit of %d; narrow the find", w.found.Under(), maxDepth)
	}
	keys, err := w.keysIn(ctx, folder)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if strings.HasSuffix(key, "/") {
			err = w.folder(ctx, folder+key, depth+1)
		} else {
			err = w.secret(ctx, folder+key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w walk) keysIn(ctx context.Context, folder string) ([]string, error) {
	var listed struct {
		Keys []string `json:"keys"`
	}
	reply, err := w.client.session.send(ctx, request{method: http.MethodGet, path: w.keys + folder, query: url.Values{"list": {"true"}}})
	switch {
	case err != nil:
		return nil, err
	case reply.status == http.StatusForbidden:
		return nil, lacks("list", w.scope)
	case !reply.absent() && (reply.fromOtherEngine() || !reply.decode(&listed) || listed.Keys == nil):
		return nil, reply.unexpected()
	}
	for _, key := range listed.Keys {
		// Such a key would lead the next request out of the folder.
		if segment := strings.TrimSuffix(key, "/"); segment == "" || segment == "." || segment == ".." || strings.Contains(segment, "/") {
			return nil, reply.unexpected()
		}
	}
	return listed.Keys, w.found.Called(len(listed.Keys), "")
}

func (w walk) secret(ctx context.Context, name string) error {
	secret, wanted := w.found.Wants(w.data+name, name)
	if !wanted {
		return nil
	}
	if len(w.found.Tags()) > 0 {
		meta, err := w.client.readMetadata(ctx, w.keys+name)
		if err != nil {
			return err
		}
		if meta.denied {
			return lacks("read", w.scope)
		}
		if err := w.found.Called(0, ""); err != nil || !w.found.Fits(meta.Custom) {
			return err
		}
	}
	return w.found.Add(secret)
}
