package gcpsm

import (
	"cmp"
	"context"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const latest = "latest"

var numberOrAlias = regexp.MustCompile(`^([1-9][0-9]{0,17}|[A-Za-z][A-Za-z0-9_-]{0,62})$`)

type payload struct {
	Data []byte `json:"data"`
	// Checksum is nil only in an answer.
	Checksum *int64 `json:"dataCrc32c,string"`
}

func checksum(data []byte) int64 {
	return int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func (c *client) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	name, err := c.naming.Canonical(ref.Path)
	if err != nil {
		return store.State{}, err
	}
	version := cmp.Or(ref.Version, latest)
	if !numberOrAlias.MatchString(version) {
		return store.State{}, providers.Errorf(providers.ErrInvalid, "version %q of %q is neither a number from 1 nor an alias; remove it to follow the latest", version, name)
	}
	value, _, err := c.access(ctx, name, version)
	switch state, number := unusable(err); {
	case isMissing(err) && version == latest:
		return store.State{}, providers.Errorf(providers.ErrNotFound, "%q does not exist in Secret Manager or has no version; add one, or correct the path or the Backend's location", name)
	case isMissing(err):
		return store.State{}, providers.Errorf(providers.ErrNotFound, "version %s of %q does not exist in Secret Manager; correct the path or the version", version, name)
	case state != "":
		return store.State{}, providers.Errorf(providers.ErrNotFound, "version %d of %q is %s, and no older one is read in its place; add a version, or pin one that is enabled", number, name, state)
	}
	return store.State{Value: value}, explain(err, name, "versions.access")
}

// access returns the value and the number of a version.
func (c *client) access(ctx context.Context, name, version string) ([]byte, int64, error) {
	var reply struct {
		Name    string
		Payload *payload
	}
	if err := c.get(ctx, "/"+name+"/versions/"+version+":access", &reply); err != nil {
		return nil, 0, err
	}
	switch number := numberIn(reply.Name, name); {
	case number == 0, reply.Payload == nil:
		return nil, 0, unexpected()
	case reply.Payload.Checksum != nil && *reply.Payload.Checksum != checksum(reply.Payload.Data):
		return nil, 0, damaged(name)
	default:
		return reply.Payload.Data, number, nil
	}
}

// below returns what follows secrets/ in a resource name. What precedes it has the project's number,
// even if its id was asked for.
func below(resource string) string {
	// Every second segment is a value, which may itself be "secrets".
	segments := strings.Split(resource, "/")
	for i := 0; i < len(segments); i += 2 {
		if segments[i] == "secrets" {
			return strings.Join(segments[i+1:], "/")
		}
	}
	return ""
}

// numberIn returns the number in the resource name of a version of the secret, and 0 for any other name.
func numberIn(resource, name string) int64 {
	digits, isOwn := strings.CutPrefix(below(resource), name+"/versions/")
	if number, err := strconv.ParseInt(digits, 10, 64); isOwn && err == nil && number > 0 {
		return number
	}
	return 0
}
