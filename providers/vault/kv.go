package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func (c *client) Observe(ctx context.Context, ref store.Ref) (state store.State, err error) {
	if ref.Path, err = c.naming.Canonical(ref.Path); err != nil {
		return store.State{}, err
	}
	m, reply, err := c.read(ctx, ref)
	if err != nil {
		return store.State{}, err
	}
	return m.parse(ref, reply)
}

// read costs one request while the mount is what it was. Whatever suggests otherwise is
// tried again after asking about the mount.
func (c *client) read(ctx context.Context, ref store.Ref) (mount, *reply, error) {
	if m, ok := c.mounts.remembered(ref.Path); ok {
		if read, err := m.request(ref); err == nil {
			if reply, err := c.session.send(ctx, read); err != nil || m.expects(reply) {
				return m, reply, err
			}
		}
	}

	m, err := c.mounts.lookUp(ctx, ref.Path)
	if err != nil {
		return m, nil, err
	}
	read, err := m.request(ref)
	if err != nil {
		return m, nil, err
	}
	reply, err := c.session.send(ctx, read)
	return m, reply, err
}

// request returns the read of ref, or the reason why it must not be sent to this mount.
func (m mount) request(ref store.Ref) (request, error) {
	read := request{method: http.MethodGet, path: ref.Path}
	name := strings.TrimSuffix(strings.TrimPrefix(ref.Path+"/", m.path), "/")
	switch {
	case m.engine != kv1 && m.engine != kv2:
		return read, providers.Errorf(providers.ErrDenied, "path %q is not on a KV mount, and reading another engine may create credentials; name a path on a KV mount, or use dynamic or certificate", ref.Path)
	case name == "", m.engine == kv2 && name == "data":
		return read, providers.Errorf(providers.ErrInvalid, "path %q names a mount; add the name of a secret in it", ref.Path)
	case m.engine == kv2 && !strings.HasPrefix(name, "data/"):
		return read, providers.Errorf(providers.ErrInvalid, "path %q is on a KV v2 mount, whose secrets are under data/; write %q", ref.Path, m.path+"data/"+strings.TrimPrefix(name, "metadata/"))
	case ref.Version == "":
		return read, nil
	case m.engine == kv1:
		return read, providers.Errorf(providers.ErrInvalid, "path %q is on a KV v1 mount, which keeps no versions; remove version", ref.Path)
	}
	version, err := strconv.ParseUint(ref.Version, 10, 31)
	if err != nil || version == 0 {
		return read, providers.Errorf(providers.ErrInvalid, "version %q of %q is not a number from 1 up; remove it to follow the latest", ref.Version, ref.Path)
	}
	read.query = url.Values{"version": {strconv.FormatUint(version, 10)}}
	return read, nil
}

// versioned is the data of a KV v2 reply. A deleted or destroyed version has only metadata.
type versioned struct {
	Data     map[string]json.RawMessage `json:"data"`
	Metadata struct {
		Version   int               `json:"version"`
		Destroyed bool              `json:"destroyed"`
		Custom    map[string]string `json:"custom_metadata"`
	} `json:"metadata"`
}

func (r *reply) versioned() (secret versioned, ok bool) {
	return secret, json.Unmarshal(r.Data, &secret) == nil && secret.Metadata.Version > 0
}

// absent is a KV engine's own "no such secret". A 404 for a mount that has gone, or from
// a proxy, is not: taking it for one would remove optional keys from Secrets.
func (r *reply) absent() bool {
	return r.status == http.StatusNotFound && r.Errors != nil && len(r.Errors) == 0
}

// fromOtherEngine catches a mount that was replaced since it was looked up.
func (r *reply) fromOtherEngine() bool {
	return r.LeaseID != "" || r.Auth != nil || (r.MountType != "" && !r.fromKV())
}

func (r *reply) fromKV() bool { return r.MountType == "kv" || r.MountType == "generic" }

// expects reports whether the reply is one that this mount's engine would give.
func (m mount) expects(reply *reply) bool {
	if reply.absent() || reply.status == http.StatusForbidden {
		return true
	}
	// A KV v1 secret can have fields named data and metadata, but comes with a lease duration.
	if _, ok := reply.versioned(); ok && reply.LeaseDuration == 0 {
		return m.engine == kv2
	}
	return m.engine == kv1 && reply.status == http.StatusOK && !reply.fromOtherEngine()
}

func (m mount) parse(ref store.Ref, reply *reply) (store.State, error) {
	what := strconv.Quote(ref.Path)
	if ref.Version != "" {
		what = fmt.Sprintf("version %s of %s", ref.Version, what)
	}
	switch {
	case reply.absent():
		return store.State{}, providers.Errorf(providers.ErrNotFound, "%s does not exist in Vault; write it there, or correct the path", what)
	case reply.status == http.StatusForbidden:
		return store.State{}, providers.Errorf(providers.ErrRejected, "Vault denies reading %q; give the policy of the Backend's token read on it", ref.Path)
	case reply.status == http.StatusBadRequest:
		return store.State{}, providers.Errorf(providers.ErrUnavailable, "Vault did not accept a read of %q; its mount may be in the middle of an upgrade", ref.Path)
	case reply.fromOtherEngine():
		return store.State{}, reply.unexpected()
	case m.engine == kv1:
		var fields map[string]json.RawMessage
		if !reply.decode(&fields) {
			return store.State{}, reply.unexpected()
		}
		return store.State{Fields: fields}, nil
	}

	secret, ok := reply.versioned()
	switch {
	case !ok:
		return store.State{}, reply.unexpected()
	case secret.Data != nil:
		return store.State{Fields: secret.Data}, nil
	case secret.Metadata.Destroyed:
		return store.State{}, providers.Errorf(providers.ErrNotFound, "%s was destroyed in Vault; write a new version and use that", what)
	default:
		return store.State{}, providers.Errorf(providers.ErrNotFound, "%s was deleted in Vault; undelete it or write a new version", what)
	}
}
