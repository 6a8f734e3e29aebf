package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

type tags = map[string]string

// writable is a store that is written and listed. A secret's path is root and its full name.
type writable struct {
	open func(providers.Connection) (store.Provider, error)
	conn providers.Connection
	root string
	// lead starts a full name, and separator stands between its parts.
	lead, separator string
	abilities       store.Abilities
	// serial is set for a server whose calls are not atomic.
	serial bool

	// seed creates a secret without the provider, and tags reads its tags so.
	seed func(full, value string, tags tags)
	tags func(full string) tags
}

// storeTrial is one case under way, in a folder of its own.
type storeTrial struct {
	writable
	store.Provider
	store.Writer
	store.Lister

	t      *testing.T
	h      *harness.Harness
	wire   *wire
	folder string
	// mark is empty where the store has none.
	mark string
}

func runWritable(t *testing.T, describe func(*testing.T, *harness.Harness) writable) {
	t.Parallel()
	h := harness.New(t)
	cases := map[string]func(*storeTrial){
		"each write is read back, past the cache":    (*storeTrial).readsItsWrites,
		"values arrive byte for byte or are refused": (*storeTrial).keepsBytes,
		"a failed read is never absence":             (*storeTrial).failsOnFaults,
		"a listing has what is wanted below a path":  (*storeTrial).lists,
		"a listing that breaks off gives nothing":    (*storeTrial).listsAllOrNothing,
	}
	s := describe(t, h)
	if s.abilities.Marks {
		cases["marks leave other tags alone"] = (*storeTrial).keepsOtherTags
		cases["a kill leaves no content unmarked"] = (*storeTrial).survivesKills
		cases["a stale write changes nothing"] = (*storeTrial).refusesStaleWrites
		cases["a listing goes by tags"] = (*storeTrial).listsByTags
	}
	if s.abilities.CreateOnly && !s.serial {
		cases["of racing writes, one wins content and mark"] = (*storeTrial).hasOneWinner
	}
	for name, check := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := h.For(t)
			c := &storeTrial{writable: describe(t, h), t: t, h: h, folder: harness.Name("conform")}
			if c.abilities.Marks {
				c.mark = "cluster-1:shop/push.a_b"
			}
			c.wire = newWire(c.conn.HTTP)
			c.conn.HTTP = &http.Client{Transport: c.wire}
			provider, err := c.open(c.conn)
			h.Must(err)
			t.Cleanup(func() { h.Must(provider.Close()) })
			c.Provider, c.Writer, c.Lister = provider, provider.(store.Writer), provider.(store.Lister)
			h.Must(provider.Check(t.Context()))
			check(c)
		})
	}
}

// full takes a name whose parts have slashes between them.
func (c *storeTrial) full(name string) string {
	return c.lead + strings.ReplaceAll(c.folder+"/"+name, "/", c.separator)
}

func (c *storeTrial) path(name string) string { return c.root + c.full(name) }

func (c *storeTrial) content(value string) store.State {
	if !c.abilities.Fields {
		return store.State{Value: []byte(value)}
	}
	quoted, err := json.Marshal(value)
	c.h.Must(err)
	return store.State{Fields: map[string]json.RawMessage{"value": quoted}}
}

func (c *storeTrial) inspect(name string) store.Stored {
	c.t.Helper()
	seen, err := c.Inspect(c.t.Context(), c.path(name))
	c.h.Must(err)
	return seen
}

// put writes over whatever is there.
func (c *storeTrial) put(name, value, mark string) error {
	seen, err := c.Inspect(c.t.Context(), c.path(name))
	switch {
	case err != nil:
		return err
	case seen.Presence == store.Deleted:
		return c.Recover(c.t.Context(), seen, c.content(value), mark)
	default:
		return c.Put(c.t.Context(), seen, c.content(value), mark)
	}
}

// holds checks both a writer's view and a read that would take a cached answer.
func (c *storeTrial) holds(name string, presence store.Presence, value, mark string) store.Stored {
	c.t.Helper()
	seen := c.inspect(name)
	if seen.Presence != presence || valueOf(seen.State) != value || seen.Mark != mark {
		c.t.Fatalf("%s has presence %d, value %.80q and mark %q; want %d, %.80q and %q", name, seen.Presence, valueOf(seen.State), seen.Mark, presence, value, mark)
	}
	read, err := c.Observe(c.t.Context(), store.Ref{Path: seen.Path, MaxAge: time.Hour})
	if valueOf(read) != value || (presence == store.Present) != (err == nil) || err != nil && !errors.Is(err, providers.ErrNotFound) {
		c.t.Fatalf("%s reads as %.80q, %v; want %.80q", name, valueOf(read), err, value)
	}
	return seen
}

func (c *storeTrial) wantClass(err, class error) {
	c.t.Helper()
	if !errors.Is(err, class) || strings.Contains(err.Error(), planted) {
		c.t.Errorf("got %v, want class %q and no quote", err, class)
	}
}

func (c *storeTrial) wantTags(name string, want tags) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.tags(c.full(name)), cmpopts.EquateEmpty()); diff != "" {
		c.t.Errorf("tags of %s (-want +got):\n%s", name, diff)
	}
}

func (c *storeTrial) readsItsWrites() {
	if seen := c.holds("db", store.Absent, "", ""); seen.Abilities != c.abilities {
		c.t.Errorf("abilities are %+v, want %+v", seen.Abilities, c.abilities)
	}
	c.h.Must(c.put("db", "first", c.mark))
	c.holds("db", store.Present, "first", c.mark)
	c.h.Must(c.put("db", "second", ""))
	seen := c.holds("db", store.Present, "second", c.mark)
	for range 2 {
		c.h.Must(c.Delete(c.t.Context(), seen))
	}
	if c.abilities.Recoverable {
		deleted := c.holds("db", store.Deleted, "", c.mark)
		c.wantClass(c.Put(c.t.Context(), deleted, c.content("unasked"), c.mark), providers.ErrConflict)
	} else {
		c.holds("db", store.Absent, "", "")
	}
	c.h.Must(c.put("db", "third", c.mark))
	c.holds("db", store.Present, "third", c.mark)
}

func (c *storeTrial) keepsBytes() {
	largest := strings.Repeat("x", min(c.abilities.MaxSize, 64<<10))
	taken := []string{" padded\t\r\n", `{"a": {"b": 1.0}}`, "<&> \"ü\u2028\ufffd😀\\ %41", largest}
	refused := []store.State{c.content(planted + strings.Repeat("x", c.abilities.MaxSize))}
	const binary = planted + "\x00\xff\xfe"
	switch {
	case c.abilities.Binary:
		taken = append(taken, binary)
	case c.abilities.Fields:
		refused = append(refused, store.State{Fields: map[string]json.RawMessage{"value": []byte(`"` + planted + "\xff" + `"`)}}, store.State{Value: []byte(planted)})
	default:
		refused = append(refused, c.content(binary), store.State{Fields: map[string]json.RawMessage{}})
	}
	var seen store.Stored
	for _, value := range taken {
		c.h.Must(c.put("db", value, c.mark))
		seen = c.holds("db", store.Present, value, c.mark)
	}
	before := len(c.wire.sent())
	for _, content := range refused {
		c.wantClass(c.Put(c.t.Context(), seen, content, c.mark), providers.ErrInvalid)
	}
	c.wantClass(c.Put(c.t.Context(), seen, c.content("x"), "no spaces"), providers.ErrInvalid)
	if sent := c.wire.sent()[before:]; len(sent) > 0 {
		c.t.Errorf("refused writes sent %v", sent)
	}
}

func (c *storeTrial) failsOnFaults() {
	absent := c.inspect("db")
	for name, fault := range faults() {
		c.t.Log("fault:", name)
		c.wire.inject(fault)
		_, err := c.Inspect(c.t.Context(), absent.Path)
		c.wantClass(err, providers.ErrUnavailable)
		c.wantClass(c.Put(c.t.Context(), absent, c.content(planted), c.mark), providers.ErrUnavailable)
		_, err = c.List(c.t.Context(), store.Query{Under: c.path(""), Limit: 1})
		c.wantClass(err, providers.ErrUnavailable)
	}
	c.wire.inject(answer(http.StatusOK, `{"other":%q}`, nil))
	_, err := c.List(c.t.Context(), store.Query{Under: c.path(""), Limit: 1})
	c.wantClass(err, providers.ErrUnavailable)
}

func (c *storeTrial) keepsOtherTags() {
	c.seed(c.full("db"), "theirs", tags{"team": "shop"})
	c.h.Must(c.put("db", "adopted", c.mark))
	c.h.Must(c.put("db", "changed", c.mark))
	c.wantTags("db", tags{"team": "shop", store.MarkKey: c.mark})

	seen := c.holds("db", store.Present, "changed", c.mark)
	for _, mark := range []string{"other", "", c.mark, ""} {
		c.h.Must(c.Mark(c.t.Context(), c.inspect("db"), mark))
		if now := c.holds("db", store.Present, "changed", mark); now.Revision != seen.Revision {
			c.t.Errorf("marking moved the revision from %q to %q", seen.Revision, now.Revision)
		}
	}
	c.wantTags("db", tags{"team": "shop"})
}

// cutAfter lets n requests through. The next one arrives but is not answered, and none follows.
func (c *storeTrial) cutAfter(n int) {
	var sent atomic.Int64
	c.wire.inject(func(req *http.Request) (*http.Response, error) {
		number := int(sent.Add(1))
		if number > n+1 {
			return refuseConnection(req)
		}
		resp, err := c.wire.server.RoundTrip(req)
		if number <= n || err != nil {
			return resp, err
		}
		return nil, errors.Join(io.EOF, resp.Body.Close())
	})
}

func (c *storeTrial) survivesKills() {
	for start, prepare := range map[string]func(name string){
		"absent":   func(string) {},
		"unmarked": func(name string) { c.seed(c.full(name), "theirs", nil) },
		"deleted": func(name string) {
			c.h.Must(c.put(name, "earlier", c.mark))
			c.h.Must(c.Delete(c.t.Context(), c.inspect(name)))
		},
	} {
		for n := 0; ; n++ {
			name := fmt.Sprint(start, n)
			prepare(name)
			c.cutAfter(n)
			err := c.put(name, "ours", c.mark)
			c.wire.inject(nil)
			if err == nil {
				break
			}
			c.wantClass(err, providers.ErrUnavailable)
			if valueOf(c.inspect(name).State) != "ours" {
				c.h.Must(c.put(name, "ours", c.mark))
			}
			c.h.Must(c.Mark(c.t.Context(), c.holds(name, store.Present, "ours", c.mark), ""))
			c.wantTags(name, nil)
		}
	}
}

func (c *storeTrial) refusesStaleWrites() {
	absent := c.inspect("db")
	c.seed(c.full("db"), "theirs", tags{"team": "shop"})
	c.wantClass(c.Put(c.t.Context(), absent, c.content(planted), c.mark), providers.ErrConflict)
	present := c.holds("db", store.Present, "theirs", "")
	c.h.Must(c.put("db", "newer", ""))
	c.wantClass(c.Put(c.t.Context(), present, c.content(planted), c.mark), providers.ErrConflict)
	c.holds("db", store.Present, "newer", "")
	c.wantTags("db", tags{"team": "shop"})
}

func (c *storeTrial) hasOneWinner() {
	race := func(name string) {
		seen, won := c.inspect(name), make(chan string, 6)
		var racers sync.WaitGroup
		for i := range cap(won) {
			racers.Go(func() {
				own := fmt.Sprint("racer", i)
				if err := c.Put(c.t.Context(), seen, c.content(own), own); err == nil {
					won <- own
				} else {
					c.wantClass(err, providers.ErrConflict)
				}
			})
		}
		if racers.Wait(); len(won) != 1 {
			c.t.Fatalf("%d writes of %s succeeded", len(won), name)
		}
		winner := <-won
		c.holds(name, store.Present, winner, winner)
		c.wantTags(name, tags{store.MarkKey: winner})
	}
	race("created")
	if c.abilities.CheckAndSet {
		c.seed(c.full("adopted"), "theirs", nil)
		race("adopted")
	}
}
