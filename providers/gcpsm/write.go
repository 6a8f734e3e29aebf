package gcpsm

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	maxValueSize = 64 << 10
	// maxLag is how many versions the alias latest may be behind.
	maxLag = 10
)

// secret is the API's Secret. It holds no value: its versions do.
type secret struct {
	Name           string                 `json:"name,omitempty"`
	Etag           string                 `json:"etag,omitempty"`
	Labels         map[string]string      `json:"labels,omitempty"`
	Annotations    map[string]string      `json:"annotations,omitempty"`
	VersionAliases map[string]json.Number `json:"versionAliases,omitempty"`
	Replication    *replication           `json:"replication,omitempty"`
}

type replication struct {
	Automatic struct{} `json:"automatic"`
}

func (c *client) Inspect(ctx context.Context, name string) (store.Stored, error) {
	seen, _, err := c.inspect(ctx, name)
	return seen, err
}

// inspect also returns the secret, or nil if there is none. One without versions is Absent. The
// Revision is the newest version's number.
func (c *client) inspect(ctx context.Context, name string) (store.Stored, *secret, error) {
	// Nothing makes the adding of a version conditional, not even of the first, so neither CreateOnly nor CheckAndSet holds.
	seen := store.Stored{Path: name, Abilities: store.Abilities{Binary: true, MaxSize: maxValueSize, Marks: true, Recoverable: true}}
	began := time.Now()
	var found secret
	switch err := c.get(ctx, "/"+name, &found); {
	case isMissing(err):
		return seen, nil, nil
	case err != nil:
		return store.Stored{}, nil, explain(err, name, "secrets.get")
	case below(found.Name) != name, found.Etag == "":
		return store.Stored{}, nil, unexpected()
	}
	seen.Mark = found.Annotations[store.MarkKey]

	// Only a read by number is sure to see a version that was just added, so look past latest.
	var newest int64
	for version, reads := latest, 0; reads <= maxLag; version, reads = strconv.FormatInt(newest+1, 10), reads+1 {
		value, number, err := c.access(ctx, name, version)
		switch state, retired := unusable(err); {
		case isMissing(err) && version != latest:
			return seen, &found, nil
		case isMissing(err):
			continue
		case state != "":
			newest, seen.Presence, seen.State = retired, store.Deleted, store.State{}
		case err != nil:
			return store.Stored{}, nil, explain(err, name, "versions.access")
		default:
			newest, seen.Presence, seen.State = number, store.Present, store.State{AsOf: began, Value: value}
		}
		seen.Revision = strconv.FormatInt(newest, 10)
	}
	return store.Stored{}, nil, providers.Errorf(providers.ErrUnavailable, "%q gains versions faster than they can be read", name)
}

// unchanged reads the secret again. For its versions this only narrows a race.
func (c *client) unchanged(ctx context.Context, seen store.Stored) (*secret, error) {
	now, found, err := c.inspect(ctx, seen.Path)
	if err == nil && (now.Presence != seen.Presence || now.Revision != seen.Revision || now.Mark != seen.Mark) {
		err = writing.Changed(seen.Path)
	}
	return found, err
}

func (c *client) write(ctx context.Context, method, rest string, body any, name, permission string) error {
	var reply struct{ Name string }
	err := c.session.Send(ctx, c.request(method, rest, body), &reply)
	if err == nil && reply.Name == "" {
		return unexpected()
	}
	return explainWrite(err, name, permission)
}

// Put sets the mark first, by a creation or under an etag. Of two claimants only one gets further.
func (c *client) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	name := seen.Path
	if len(content.Value) == 0 {
		return providers.Errorf(providers.ErrInvalid, "the value for %q is empty, which Secret Manager does not take", name)
	}
	found, err := c.unchanged(ctx, seen)
	switch {
	case err != nil:
	case found == nil:
		err = c.create(ctx, name, mark)
	case mark != "" && mark != seen.Mark:
		err = c.annotate(ctx, name, found, mark)
	}
	if err != nil {
		return err
	}
	// Room is made first, so that neither a kill nor a missing permission goes unnoticed behind content that is right.
	if seen.Presence == store.Present && c.keepVersions > 0 {
		if err := c.destroyOld(ctx, seen, found); err != nil {
			return err
		}
	}
	version := map[string]payload{"payload": {Data: content.Value, Checksum: new(checksum(content.Value))}}
	return c.write(ctx, http.MethodPost, "/"+name+":addVersion", version, name, "versions.add")
}

// Recover adds a version on top of the disabled or destroyed ones, which stay as they are.
func (c *client) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	return c.Put(ctx, seen, content, mark)
}

func (c *client) create(ctx context.Context, name, mark string) error {
	fresh := secret{Annotations: marked(nil, mark)}
	if !c.regional {
		fresh.Replication = &replication{}
	}
	return c.write(ctx, http.MethodPost, "?secretId="+name, fresh, name, "secrets.create")
}

func (c *client) Mark(ctx context.Context, seen store.Stored, mark string) error {
	found, err := c.unchanged(ctx, seen)
	switch {
	case err != nil:
		return err
	case found == nil:
		return providers.Errorf(providers.ErrConflict, "%q is missing, so its annotations cannot be changed", seen.Path)
	}
	return c.annotate(ctx, seen.Path, found, mark)
}

func (c *client) annotate(ctx context.Context, name string, found *secret, mark string) error {
	change := secret{Etag: found.Etag, Annotations: marked(found.Annotations, mark)}
	return c.write(ctx, http.MethodPatch, "/"+name+"?updateMask=annotations", change, name, "secrets.update")
}

// marked returns all annotations, since a write replaces them, with another mark or none.
func marked(annotations map[string]string, mark string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, annotations)
	if delete(all, store.MarkKey); mark != "" {
		all[store.MarkKey] = mark
	}
	return all
}
