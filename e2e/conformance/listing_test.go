package conformance

import (
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// below asks for what is below the trial's folder, but for the secret called hidden.
func (c *storeTrial) below(withTags tags, limit int) store.Query {
	return store.Query{Under: c.path(""), Tags: withTags, Limit: limit, Wants: func(secret store.Listed) bool { return secret.Name != "hidden" }}
}

func (c *storeTrial) finds(query store.Query, names ...string) {
	c.t.Helper()
	var want []store.Listed
	for _, name := range names {
		want = append(want, store.Listed{Path: c.path(name), Name: strings.ReplaceAll(name, "/", c.separator), Full: c.full(name)})
	}
	got, err := c.List(c.t.Context(), query)
	c.h.Must(err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.t.Errorf("under %s with tags %v (-want +got):\n%s", query.Under, query.Tags, diff)
	}
	for _, request := range c.wire.sent() {
		if harness.Path("hidden")(request) || harness.Body("hidden")(request) {
			c.t.Errorf("%v asks about a secret that is not wanted", request)
		}
	}
}

func (c *storeTrial) seedAll(names ...string) {
	for _, name := range names {
		c.seed(c.full(name), planted, nil)
	}
}

func (c *storeTrial) lists() {
	c.finds(c.below(nil, 1))
	c.seed(c.lead+c.folder+"ping", "beside", nil)
	c.seedAll("z", "hidden", "eu/west/db", "eu/db", "b", "a")
	c.finds(c.below(nil, 5), "a", "b", "eu/db", "eu/west/db", "z")
	_, err := c.List(c.t.Context(), c.below(nil, 4))
	c.wantClass(err, providers.ErrInvalid)
}

func (c *storeTrial) listsByTags() {
	// Vault alone takes no empty value.
	flag := ""
	if c.abilities.Fields {
		flag = "set"
	}
	for name, has := range map[string]tags{
		"both": {"env": "prod", "flag": flag}, "one": {"env": "prod"}, "hidden": {"env": "prod", "flag": flag},
		"longer": {"env": "production"}, "swapped": {"env": "dev", "flag": "prod"}, "none": nil,
	} {
		c.seed(c.full(name), planted, has)
	}
	c.finds(c.below(tags{"env": "prod"}, 2), "both", "one")
	c.finds(c.below(tags{"env": "prod", "flag": flag}, 1), "both")
}

func (c *storeTrial) listsAllOrNothing() {
	names := []string{"a", "b/c", "d/e/f", "g", "h"}
	c.seedAll(names...)
	for n := 0; ; n++ {
		c.cutAfter(n)
		got, err := c.List(c.t.Context(), c.below(nil, 10))
		if err == nil && len(got) == len(names) {
			return
		}
		if c.wantClass(err, providers.ErrUnavailable); err == nil || len(got) > 0 {
			c.t.Fatalf("cut after %d requests, the listing gave %v", n, got)
		}
	}
}
