package grant

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// spelled draws a string made of the given pieces.
func spelled(t *rapid.T, label string, pieces ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, label), "")
}

// plainMatch is the definition of a pattern, with no regard for speed.
func plainMatch(pattern, name string, segments bool) bool {
	if !strings.HasPrefix(pattern, "*") {
		return pattern == name || pattern != "" && name != "" && pattern[0] == name[0] && plainMatch(pattern[1:], name[1:], segments)
	}
	rest := strings.TrimLeft(pattern, "*")
	spans := !segments || len(pattern)-len(rest) > 1
	for i := 0; ; i++ {
		if plainMatch(rest, name[i:], segments) {
			return true
		}
		if i == len(name) || name[i] == '/' && !spans {
			return false
		}
	}
}

func TestMatchersAgreeWithTheDefinition(t *testing.T) {
	literals := []string{"a", "b", "/", ".", `\`, "\n", "|", "$", "[", "é", "ns"}
	rapid.Check(t, func(t *rapid.T) {
		pattern := spelled(t, "pattern", append([]string{"*", "*", "**", placeholder}, literals...)...)
		expanded := strings.ReplaceAll(pattern, placeholder, "ns")
		// A name drawn freely would almost never match, so each star is filled in instead.
		var name strings.Builder
		for _, r := range expanded {
			if r == '*' || rapid.IntRange(0, 15).Draw(t, "spoil") == 15 {
				name.WriteString(spelled(t, "filling", append([]string{"*", placeholder}, literals...)...))
			} else {
				name.WriteRune(r)
			}
		}
		set := Set{namespace: "ns"}
		for segments, match := range map[bool]Matcher{true: set.Paths([]string{pattern}).Match, false: set.Names([]string{pattern}).Match} {
			if got, want := match(name.String()), plainMatch(expanded, name.String(), segments); got != want {
				t.Fatalf("%q on %q with segments=%t: got %t, want %t", pattern, name.String(), segments, got, want)
			}
		}
	})
}

// Vault's client resolves dot segments and its server decodes escapes. Whatever they would make
// of a path that is allowed, it must lie in the tenant's own folder.
func TestNoSpellingOfAPathLeavesTheGrant(t *testing.T) {
	backend := vaultWith(pathsForAll("secret/data/{namespace}/**"))
	set, naming := For(backend, "shop", nil), store.NamingOf(backend.Spec)
	allowed := 0
	rapid.Check(t, func(t *rapid.T) {
		written := rapid.SampledFrom([]string{"secret/data/shop/", "//secret/data//shop/", "secret/data/shop", "secret/data/"}).Draw(t, "start") +
			spelled(t, "rest", "db", "bank/", "/", "../", "./", "..", "%2e%2e/", "%2f", "%252f", "?", "#", `\`, " ", "\n", "\x00", "*", placeholder, "．．/")
		canonical, err := naming.Canonical(written)
		if err != nil || set.AllowSecrets(Secrets{Paths: []string{canonical}}) != nil {
			return
		}
		allowed++
		reached := canonical
		for range 3 {
			if decoded, err := url.PathUnescape(reached); err == nil {
				reached = decoded
			}
		}
		reached, _, _ = strings.Cut(strings.ReplaceAll(reached, "#", "?"), "?")
		if reached = path.Clean(reached); !strings.HasPrefix(reached, "secret/data/shop/") {
			t.Fatalf("%q is allowed and reaches %q", written, reached)
		}
	})
	if allowed == 0 {
		t.Error("no path was allowed, so nothing was checked")
	}
}

func TestNoSpellingOfANameLeavesTheGrant(t *testing.T) {
	set := For(vaultWith(corev1alpha1.Grant{
		Namespaces: patterns{"desk"},
		Users:      &corev1alpha1.UsersGrant{Names: patterns{"{namespace}.*"}},
		Groups:     &corev1alpha1.GroupsGrant{Names: patterns{"{namespace}.*"}},
	}), "desk", nil)
	rapid.Check(t, func(t *rapid.T) {
		// U+017F and U+212A fold to s and k in Unicode, but not in IAM.
		name := spelled(t, "name", "desk.", "DESK.", "de\u017fk.", "des\u212a.", "desk", "deskx", "bank.", "\n", " ", "*", placeholder+".")
		if got, want := set.AllowUser(User{Name: name}) == nil, strings.HasPrefix(name, "desk."); got != want {
			t.Fatalf("username %q: allowed=%t, want %t", name, got, want)
		}
		if got, want := set.AllowGroups(Groups{Own: []string{name}}) == nil, len(name) >= 5 && strings.EqualFold(name[:5], "desk."); got != want {
			t.Fatalf("group %q: allowed=%t, want %t", name, got, want)
		}
	})
}
