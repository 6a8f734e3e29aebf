package user

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// A broker cannot disable a user, so one whose access has ended is closed in three ways:
//
//   - Its password hash gets a suffix, and then matches no password.
//   - It loses its tags, which the management API asks for. The spec always has them all.
//   - Its connection limit is zero, which also stops a login by certificate. The tag
//     ownertag.ClosedPrefix holds the limit that it had, if any.
//
// Its permissions stay. All that it takes to open the user again is thus on the broker, out of a
// tenant's reach. The hash is not moved to a tag, since the broker logs those.
const closedSuffix = ownertag.Prefix + "closed"

func closePassword(p broker.Password) broker.Password {
	if raw, _ := base64.StdEncoding.DecodeString(p.Hash); len(raw) > 0 {
		p.Hash = base64.StdEncoding.EncodeToString(append(raw, closedSuffix...))
	}
	return p
}

func openPassword(p broker.Password) broker.Password {
	// A hash that a tenant can import is never a closed one, whatever it ends in.
	if _, err := broker.ParsePasswordHash(p.Hash); err == nil {
		return p
	}
	raw, _ := base64.StdEncoding.DecodeString(p.Hash)
	if raw, closed := bytes.CutSuffix(raw, []byte(closedSuffix)); closed {
		p.Hash = base64.StdEncoding.EncodeToString(raw)
	}
	return p
}

func isClosedTag(tag string) bool { return strings.HasPrefix(tag, ownertag.ClosedPrefix) }

// beforeClosing returns a user with the password and the limit that it had, and whether it has
// been closed, wholly or in part.
func beforeClosing(user broker.User) (before broker.User, closed bool) {
	before = user
	before.Password = openPassword(user.Password)
	i := slices.IndexFunc(user.Tags, isClosedTag)
	if i < 0 {
		return before, before.Password != user.Password
	}
	before.Tags, before.Limits = slices.DeleteFunc(slices.Clone(user.Tags), isClosedTag), merged(user.Limits, nil)
	limit, err := strconv.Atoi(strings.TrimPrefix(user.Tags[i], ownertag.ClosedPrefix))
	if before.Limits[broker.MaxConnections] = limit; err != nil {
		delete(before.Limits, broker.MaxConnections)
	}
	return before, true
}

// allBeforeClosing is beforeClosing for each of the users.
func allBeforeClosing(users map[string]broker.User) (before map[string]broker.User, closed map[string]bool) {
	before, closed = maps.Clone(users), map[string]bool{}
	for name, user := range users {
		before[name], closed[name] = beforeClosing(user)
	}
	return before, closed
}

// closeChanges returns the writes that a user lacks to be closed. Each needs the one before it.
func closeChanges(name string, user broker.User) (changes []broker.Change) {
	before, _ := beforeClosing(user)
	note := ownertag.ClosedPrefix
	if limit, limited := before.Limits[broker.MaxConnections]; limited {
		note += strconv.Itoa(limit)
	}
	password, tags := closePassword(before.Password), append(ownertag.Marks(before.Tags), note)
	if password != user.Password || !slices.Equal(sortedSet(tags), sortedSet(user.Tags)) {
		changes = append(changes, broker.Change{Op: broker.PutUser, User: name, Password: password, Tags: tags})
	}
	if limit, limited := user.Limits[broker.MaxConnections]; !limited || limit != 0 {
		changes = append(changes, broker.Change{Op: broker.SetLimit, User: name, Limit: broker.MaxConnections})
	}
	return changes
}

// openLimit returns the write that gives a closed user the connection limit that it is to have.
func openLimit(name string, want broker.Access) broker.Change {
	if limit, limited := want.Limits[broker.MaxConnections]; limited {
		return broker.Change{Op: broker.SetLimit, User: name, Limit: broker.MaxConnections, Value: limit}
	}
	return broker.Change{Op: broker.ClearLimit, User: name, Limit: broker.MaxConnections}
}
