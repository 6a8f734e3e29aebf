package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestObjectNames(t *testing.T) {
	want := map[string]string{
		"orders": "orders", "Orders": withDigest("orders", "Orders"), "shop.stock": "stock", "Billing/EU_1": "billing-eu-1",
		"注文": withDigest("x", "注文"), "live": withDigest("live", "live"),
	}
	got := objectNames([]string{"Billing/EU_1", "Orders", "live", "orders", "shop.stock", "注文"}, "shop", []string{"live"})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestObjectNamesAreValidAndDistinct(t *testing.T) {
	awkward := rapid.OneOf(rapid.String(), rapid.StringMatching(`(shop\.)?[aA/._-]{0,3}`), rapid.StringMatching(`a{52}[a.]{1,5}`), rapid.Just(withDigest("a", "A")))
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfDistinct(awkward, rapid.ID).Draw(t, "names")
		taken := rapid.SliceOf(rapid.SampledFrom([]string{"a", "aa", withDigest("a", "a")})).Draw(t, "taken")
		given := objectNames(names, "shop", taken)
		for _, name := range names {
			if problems := validation.IsDNS1123Label(given[name]); len(problems) > 0 || slices.Contains(taken, given[name]) {
				t.Fatalf("%q became %q, which is taken or invalid: %v", name, given[name], problems)
			}
			taken = append(taken, given[name])
		}
	})
}

func TestSelect(t *testing.T) {
	for name, tc := range map[string]struct {
		source       string
		kinds, names []string
		of           kind
		thing        string
		want         bool
		err          string
	}{
		"everything by default":          {source: "broker", of: vhostKind, thing: "a", want: true},
		"a star spans slashes":           {source: "broker", names: []string{"a*"}, of: userKind, thing: "a/b", want: true},
		"a dot is a dot":                 {source: "broker", names: []string{"a.b"}, of: userKind, thing: "axb"},
		"a broker tells case apart":      {source: "broker", names: []string{"a"}, of: userKind, thing: "A"},
		"IAM does not":                   {source: "AWS", names: []string{"aB"}, of: groupKind, thing: "Ab", want: true},
		"a kind that is left out":        {source: "broker", kinds: []string{"vhosts"}, of: userKind, thing: "a"},
		"a kind of the other source":     {source: "iam", kinds: []string{"user"}, err: "choose from iamuser, iamrole, group"},
		"no kind is not taken for all":   {source: "iam", kinds: []string{}, err: "is empty"},
		"a source that cannot be listed": {source: "vault", err: "choose broker or iam"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Select(tc.source, tc.kinds, tc.names)
			if (err != nil) != (tc.err != "") || err != nil && !strings.Contains(err.Error(), tc.err) {
				t.Fatalf("error %v, want %q", err, tc.err)
			}
			if err == nil && s.selects(tc.of, tc.thing) != tc.want {
				t.Errorf("selected: %t", !tc.want)
			}
		})
	}
}

func userIn(name, vhost string, tags ...string) *thing {
	t := &thing{kind: userKind, name: name, needsGrant: true}
	t.draftUser(broker.User{Tags: tags, Access: broker.Access{Permissions: map[string]broker.Permission{vhost: {}}}}, "s")
	return t
}

func groupOf(name string, members ...string) *thing {
	t, have := &thing{kind: groupKind, name: name, needsGrant: true}, iam.State{Group: iam.Group{Path: "/"}, Members: map[string]string{}}
	for _, member := range members {
		have.Members[member] = member
	}
	(&run{}).draftGroup(t, have)
	return t
}

func TestGrants(t *testing.T) {
	var crowd []*thing
	var people []string
	for i := range maxPatterns + 1 {
		crowd, people = append(crowd, userIn(fmt.Sprint("u", i), "v")), append(people, fmt.Sprint("p", i))
	}
	for name, tc := range map[string]struct {
		have    int
		things  []*thing
		added   int
		skipped string
	}{
		"users share a grant":                    {things: []*thing{userIn("a", "v"), userIn("b", "w")}, added: 1},
		"but not their tags":                     {things: []*thing{userIn("a", "v"), userIn("b", "v", "administrator")}, added: 2},
		"a full list starts another":             {things: crowd, added: 2},
		"groups share one with the same members": {things: []*thing{groupOf("a", "x"), groupOf("b", "y"), groupOf("c", "x")}, added: 2},
		"a name never becomes a pattern":         {things: []*thing{userIn("a", "*")}, skipped: `no grant can allow "*"`},
		"nor a placeholder":                      {things: []*thing{userIn("{namespace}", "v")}, skipped: "no grant can allow"},
		"too many members":                       {things: []*thing{groupOf("a", people...)}, skipped: "would list 257 names"},
		"a full Backend":                         {have: maxGrants, things: []*thing{userIn("a", "v")}, skipped: "room for 256 grants"},
	} {
		t.Run(name, func(t *testing.T) {
			if added := len(withGrants(make([]corev1alpha1.Grant, tc.have), "shop", tc.things)) - tc.have; added != tc.added {
				t.Errorf("%d grants were added, want %d", added, tc.added)
			}
			if got := tc.things[0].skipped; (got == "") != (tc.skipped == "") || !strings.Contains(got, tc.skipped) {
				t.Errorf("skipped: %q, want %q", got, tc.skipped)
			}
		})
	}
}
