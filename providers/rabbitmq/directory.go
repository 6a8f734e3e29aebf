package rabbitmq

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// directory remembers the last listing of a broker and the writes made since. It answers
// drift checks, and says which users may carry a tag.
type directory struct {
	listUsers  func(context.Context) (map[string]*broker.User, error)
	listAccess func(context.Context, map[string]*broker.User) error

	// turn is held by the one caller that is listing.
	turn chan struct{}

	mu sync.Mutex
	// users is the snapshot, whose first call was made at snapshotAt. It is nil if that failed halfway.
	users      map[string]*broker.User
	snapshotAt time.Time
	// changed holds when each user was last written, or seen to differ from the snapshot.
	changed map[string]time.Time
	// byTag holds the names that carried each tag at listedAt, which is never before snapshotAt.
	byTag map[string][]string
	// listed holds all the names at listedAt.
	listed   map[string]struct{}
	listedAt time.Time
	// given holds when each tag that byTag may lack was given to which names.
	given map[string]map[string]time.Time
	// failure is the error of the listing that ended at failedAt.
	failure  error
	failedAt time.Time
}

func newDirectory(
	listUsers func(context.Context) (map[string]*broker.User, error),
	listAccess func(context.Context, map[string]*broker.User) error,
) *directory {
	return &directory{
		listUsers:  listUsers,
		listAccess: listAccess,
		turn:       make(chan struct{}, 1),
		changed:    map[string]time.Time{},
		given:      map[string]map[string]time.Time{},
	}
}

// prepare lists the broker if ref needs it. Callers that wait meanwhile share the
// outcome, a failure included, so that a broker that hangs costs one timeout and not one each.
func (d *directory) prepare(ctx context.Context, ref broker.Ref) error {
	asked := time.Now()
	if due, _ := d.due(ref, asked); !due {
		return nil
	}
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return providers.Unanswered(ctx.Err())
	}
	if due, failure := d.due(ref, asked); !due || failure != nil {
		return failure
	}

	started, whole := time.Now(), ref.MaxAge > 0
	users, err := d.listUsers(ctx)
	snapshot := users
	// One tenant's permissions can make these lists too long or slow to read. That must not
	// fail the others, so until the next snapshot each user is read by itself.
	if err == nil && whole && d.listAccess(ctx, users) != nil {
		snapshot = nil
		if ctx.Err() != nil {
			return providers.Unanswered(ctx.Err())
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			d.failure, d.failedAt = err, time.Now()
		}
		return err
	}
	d.index(users, started)
	if whole {
		d.users, d.snapshotAt = snapshot, started
		maps.DeleteFunc(d.changed, func(_ string, at time.Time) bool { return at.Before(started) })
	}
	return nil
}

// due reports whether ref needs a new listing, and if so how one has failed since it was asked.
func (d *directory) due(ref broker.Ref, asked time.Time) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	stale := ref.MaxAge > 0 && asked.Sub(d.snapshotAt) >= ref.MaxAge
	unlisted := len(ref.Tags) > 0 && (d.listedAt.IsZero() || ref.Relist && d.listedAt.Before(asked.Add(-ref.RelistAfter)))
	if !stale && !unlisted {
		return false, nil
	}
	if d.failedAt.After(asked) {
		return true, d.failure
	}
	return true, nil
}

func (d *directory) index(users map[string]*broker.User, listedAt time.Time) {
	d.byTag, d.listedAt = make(map[string][]string, len(users)), listedAt
	d.listed = make(map[string]struct{}, len(users))
	for name, user := range users {
		d.listed[name] = struct{}{}
		for _, tag := range user.Tags {
			d.byTag[tag] = append(d.byTag[tag], name)
		}
	}
	for tag, names := range d.given {
		maps.DeleteFunc(names, func(_ string, at time.Time) bool { return at.Before(listedAt) })
		if len(names) == 0 {
			delete(d.given, tag)
		}
	}
}

// tagged returns the names that may carry one of the tags.
func (d *directory) tagged(tags []string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var names []string
	for _, tag := range tags {
		names = slices.AppendSeq(append(names, d.byTag[tag]...), maps.Keys(d.given[tag]))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// seen reports whether a user was in the last listing, or may have come to exist since.
func (d *directory) seen(name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, listed := d.listed[name]
	return listed || d.changed[name].After(d.listedAt)
}

// lookup returns a user from the snapshot, nil if it has none, unless only a live read will do.
func (d *directory) lookup(name string, maxAge time.Duration) (user *broker.User, asOf time.Time, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, changed := d.changed[name]; changed || maxAge <= 0 || d.users == nil {
		return nil, time.Time{}, false
	}
	return d.users[name], d.snapshotAt, true
}

// wrote notes that a write to the user, which gave it these tags, has ended.
func (d *directory) wrote(name string, tags []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.changed[name] = now
	for _, tag := range tags {
		if d.given[tag] == nil {
			d.given[tag] = map[string]time.Time{}
		}
		d.given[tag][name] = now
	}
}

// doubt has the users that the snapshot shows in a vhost read live: it may have been made anew, without them.
func (d *directory) doubt(vhost string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, user := range d.users {
		if _, permitted := user.Permissions[vhost]; permitted {
			d.changed[name] = time.Now()
		}
	}
}

// saw notes the result of a live read, so that the snapshot never takes a caller back behind it.
func (d *directory) saw(name string, user *broker.User) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !reflect.DeepEqual(d.users[name], user) {
		d.changed[name] = time.Now()
	}
}

// forget notes that a user is known not to carry the tags, so that it is not read again for them.
func (d *directory) forget(name string, tags []string, since time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, tag := range tags {
		if d.given[tag][name].Before(since) && d.listedAt.Before(since) {
			delete(d.given[tag], name)
			d.byTag[tag] = slices.DeleteFunc(d.byTag[tag], func(other string) bool { return other == name })
		}
	}
}
