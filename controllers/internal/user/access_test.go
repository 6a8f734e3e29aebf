package user

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers/broker"
)

var (
	someVHosts    = []string{"v", "w"}
	someExchanges = []string{"a", "b"}
	someKeys      = []string{"", "a", "b", "c"}
	somePatterns  = []string{"", "^$", nothing, "^a", "^b", "^(a|b)", everything}

	compiled = func() map[string]*regexp.Regexp {
		// The broker reads the empty pattern as ^$, and Go has no lookahead.
		all := map[string]*regexp.Regexp{"": regexp.MustCompile("^$"), nothing: regexp.MustCompile(`[^\s\S]`)}
		for _, pattern := range somePatterns {
			if all[pattern] == nil {
				all[pattern] = regexp.MustCompile(pattern)
			}
		}
		return all
	}()
)

// seeded makes a property's cases the same on every run.
func seeded[V any](t *testing.T, cases int, generator *rapid.Generator[V], property func(V) string) {
	t.Helper()
	for seed := range cases {
		value := generator.Example(seed)
		if problem := property(value); problem != "" {
			t.Fatalf("seed %d: %s\ncase: %+v", seed, problem, value)
		}
	}
}

func drawAccess(t *rapid.T) broker.Access {
	pattern := rapid.SampledFrom(somePatterns)
	access := overlay(broker.Access{}, broker.Access{})
	for _, vhost := range someVHosts {
		if rapid.IntRange(0, 3).Draw(t, "permitted") != 1 {
			access.Permissions[vhost] = broker.Permission{Configure: pattern.Draw(t, "c"), Write: pattern.Draw(t, "w"), Read: pattern.Draw(t, "r")}
		}
		for _, name := range someExchanges {
			if rapid.Bool().Draw(t, "restricted") {
				access.Topics[broker.Exchange{VHost: vhost, Name: name}] = broker.Permission{Write: pattern.Draw(t, "w"), Read: pattern.Draw(t, "r")}
			}
		}
	}
	access.Limits = rapid.MapOf(rapid.SampledFrom([]broker.Limit{broker.MaxChannels, broker.MaxConnections}), rapid.IntRange(0, 2)).Draw(t, "limits")
	return access
}

// action is one thing that a client can try.
type action struct{ verb, vhost, exchange, key string }

// allowed models the broker's decisions, independently of the code under test.
func allowed(access broker.Access) map[action]bool {
	actions := map[action]bool{}
	for vhost, rights := range access.Permissions {
		for _, name := range someExchanges {
			keys, restricted := access.Topics[broker.Exchange{VHost: vhost, Name: name}]
			if compiled[rights.Configure].MatchString(name) {
				actions[action{"declare", vhost, name, ""}] = true
			}
			for _, key := range someKeys {
				if compiled[rights.Write].MatchString(name) && (!restricted || compiled[keys.Write].MatchString(key)) {
					actions[action{"publish", vhost, name, key}] = true
				}
				if compiled[rights.Read].MatchString(name) && (!restricted || compiled[keys.Read].MatchString(key)) {
					actions[action{"bind", vhost, name, key}] = true
				}
			}
		}
	}
	return actions
}

type accessPair struct{ Have, Want broker.Access }

func accessPairs() *rapid.Generator[accessPair] {
	return rapid.Custom(func(t *rapid.T) accessPair { return accessPair{drawAccess(t), drawAccess(t)} })
}

func TestAccessIsNeverWiderInPassing(t *testing.T) {
	seeded(t, 3000, accessPairs(), func(pair accessPair) string {
		bounds := merged(allowed(pair.Have), allowed(pair.Want))
		user := broker.User{Access: pair.Have}
		for _, change := range accessChanges("u", pair.Have, pair.Want) {
			user = changed(user, change)
			for action := range allowed(user.Access) {
				if !bounds[action] {
					return fmt.Sprintf("%+v is allowed after: %s", action, change)
				}
			}
		}
		return cmp.Diff(pair.Want, user.Access, cmpopts.EquateEmpty())
	})
}

func TestEveryLossOfAccessCountsAsShrinking(t *testing.T) {
	seeded(t, 3000, accessPairs(), func(pair accessPair) string {
		before, after := broker.User{Access: pair.Have}, broker.User{Access: pair.Want}
		kept := allowed(pair.Want)
		lost := slices.ContainsFunc(slices.Collect(maps.Keys(allowed(pair.Have))), func(a action) bool { return !kept[a] })
		switch {
		case lost && !shrinks(before, after):
			return "access was lost unnoticed"
		case shrinks(before, before):
			return "unchanged access shrinks"
		case shrinks(before, after) && fingerprint(before) == fingerprint(after):
			return "the fingerprint misses the change"
		}
		return ""
	})
}

func TestShrinks(t *testing.T) {
	with := func(write string, keys *broker.Permission, tags ...string) broker.User {
		user := broker.User{Tags: tags, Access: broker.Access{Permissions: map[string]broker.Permission{"v": {Write: write}}}}
		if keys != nil {
			user.Topics = map[broker.Exchange]broker.Permission{{VHost: "v", Name: "a"}: *keys}
		}
		return user
	}
	keys := &broker.Permission{Write: "^a"}
	limited := with("^a", nil)
	limited.Limits = map[broker.Limit]int{broker.MaxConnections: 1}
	for name, tc := range map[string]struct {
		before, after broker.User
		want          bool
	}{
		"a first permission":                 {broker.User{}, with("^a", keys), false},
		"a pattern opened to everything":     {with("^a", nil), with(".*", nil), false},
		"a right where there was none":       {with("", nil), with("^a", nil), false},
		"a lifted topic restriction":         {with("^a", keys), with("^a", nil), false},
		"an added tag":                       {with("^a", nil), with("^a", nil, "monitoring"), false},
		"another ownership tag":              {with("^a", nil, "credkeel:old:1"), with("^a", nil, "credkeel:new:1"), false},
		"a limit":                            {with("^a", nil), limited, false},
		"patterns that cannot be compared":   {with("^a", nil), with("^(a|b)", nil), true},
		"a new topic restriction":            {with("^a", nil), with("^a", keys), true},
		"a lost tag":                         {with("^a", nil, "impersonator"), with("^a", nil), true},
		"a vhost where it could only log in": {with("", nil), broker.User{}, true},
	} {
		if got := shrinks(tc.before, tc.after); got != tc.want {
			t.Errorf("%s: shrinks = %v, want %v", name, got, tc.want)
		}
	}
}
