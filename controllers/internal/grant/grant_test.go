package grant

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

type patterns = corev1alpha1.Patterns

func vaultWith(grants ...corev1alpha1.Grant) *corev1alpha1.Backend {
	return &corev1alpha1.Backend{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "b"},
		Spec:       corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}, Grants: grants},
	}
}

func pathsForAll(paths ...string) corev1alpha1.Grant {
	return corev1alpha1.Grant{Namespaces: patterns{"*"}, Secrets: &corev1alpha1.SecretsGrant{Paths: paths}}
}

// wantVerdict checks that err is nil if want is empty, and otherwise a denial that says want.
func wantVerdict(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("denied: %v", err)
	case want != "" && (err == nil || !strings.Contains(err.Error(), want) || failure.Reason(err) != corev1alpha1.ReasonDenied):
		t.Errorf("got %v, want a denial that says %s", err, want)
	}
}

func TestPaths(t *testing.T) {
	for _, c := range []struct {
		why, pattern, namespace, path string
		allowed                       bool
	}{
		{"** spans segments", "secret/data/{namespace}/**", "shop", "secret/data/shop/a/b", true},
		{"* stays in one", "secret/data/{namespace}/*", "shop", "secret/data/shop/a/b", false},
		{"a longer namespace is another", "secret/data/{namespace}/**", "shop", "secret/data/shopping/a", false},
		{"the folder is not the secret of its name", "secret/data/{namespace}/**", "shop", "secret/data/shop", false},
		{"spare slashes in a pattern are dropped", "/secret//data/shop/*/", "shop", "secret/data/shop/a", true},
		{"Vault paths have a letter case", "secret/data/shop/*", "shop", "secret/data/Shop/a", false},
		{"a dot is only a dot", "secret/data/a.b", "shop", "secret/data/axb", false},
		{"so is regexp syntax beside a star", "secret/data/(a|b)*", "shop", "secret/data/a", false},
		{"a namespace is not a mount", "{namespace}/**", "secret", "secret/data/shop/db", false},
		{"nor a part of one", "/kv-{namespace}/**", "shop", "kv-shop/db", false},
		{"KV v1 has the namespace second", "kv/{namespace}/**", "shop", "kv/shop/db", true},
		{"a namespace is not the data segment", "secret/{namespace}/**", "data", "secret/data/shop/db", false},
		{"nor the start of it", "secret/{namespace}*/**", "d", "secret/data/shop/db", false},
		{"also under a nested mount", "teams/kv/{namespace}/**", "data", "teams/kv/data/shop/db", false},
		{"also after a wildcard", "**/{namespace}/**", "data", "secret/data/shop/db", false},
		{"past the data segment any name will do", "secret/data/{namespace}/**", "data", "secret/data/data/db", true},
	} {
		t.Run(c.why, func(t *testing.T) {
			err := For(vaultWith(pathsForAll(c.pattern)), c.namespace, nil).AllowSecrets(Secrets{Paths: []string{c.path}})
			if (err == nil) != c.allowed {
				t.Errorf("%s for %s on %s: got %v, want allowed=%t", c.pattern, c.namespace, c.path, err, c.allowed)
			}
		})
	}
}

func TestOneGrantMustCoverTheWholeObject(t *testing.T) {
	set := For(vaultWith(pathsForAll("kv/a"), pathsForAll("kv/b")), "shop", nil)
	wantVerdict(t, set.AllowSecrets(Secrets{Paths: []string{"kv/b"}}), "")
	wantVerdict(t, set.AllowSecrets(Secrets{Paths: []string{"kv/a", "kv/b"}}),
		`path "kv/b" is outside what Backend ops/b grants to namespace shop (one grant must cover the whole object)`)
}

func TestWhatNoGrantNamesIsDenied(t *testing.T) {
	wantVerdict(t, Set{}.AllowSecrets(Secrets{}), "nothing is granted")
	wantVerdict(t, For(vaultWith(), "shop", nil).AllowSecrets(Secrets{}), "grants no secrets to namespace shop")
	wantVerdict(t, For(vaultWith(pathsForAll("**")), "shop", nil).AllowUser(User{Name: "x"}), "grants no users")
	wantVerdict(t, All().AllowUser(User{Name: "x", Tags: []string{"administrator"}}), "")
}

func TestNamespaces(t *testing.T) {
	byName, byLabel, byAbsence := pathsForAll("kv/name"), pathsForAll("kv/label"), pathsForAll("kv/absence")
	byName.Namespaces = patterns{"team-*", "shop"}
	byLabel.Namespaces, byLabel.NamespaceSelector = nil, &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "yes"}}
	byAbsence.Namespaces, byAbsence.NamespaceSelector = nil, &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "banned", Operator: metav1.LabelSelectorOpDoesNotExist}},
	}
	for _, c := range []struct {
		namespace string
		labels    map[string]string
		path      string
		allowed   bool
	}{
		{"team-a", nil, "kv/name", true},
		{"shop", nil, "kv/name", true},
		{"shop2", map[string]string{"tenant": "yes"}, "kv/name", false},
		{"other", map[string]string{"tenant": "yes"}, "kv/label", true},
		{"other", map[string]string{"tenant": "no"}, "kv/label", false},
		{"other", map[string]string{"a": "b"}, "kv/absence", true},
		{"unknown-labels", nil, "kv/absence", false},
	} {
		err := For(vaultWith(byName, byLabel, byAbsence), c.namespace, c.labels).AllowSecrets(Secrets{Paths: []string{c.path}})
		if (err == nil) != c.allowed {
			t.Errorf("%s %v on %s: got %v, want allowed=%t", c.namespace, c.labels, c.path, err, c.allowed)
		}
	}
}

func TestUsers(t *testing.T) {
	set := For(vaultWith(corev1alpha1.Grant{Namespaces: patterns{"shop"}, Users: &corev1alpha1.UsersGrant{
		Names: patterns{"{namespace}.*"}, VHosts: patterns{"{namespace}"}, Tags: patterns{"monitoring"},
	}}), "shop", nil)
	wantVerdict(t, set.AllowUser(User{Name: "shop.a/b", VHosts: []string{"shop"}, Tags: []string{"monitoring"}}), "")
	wantVerdict(t, set.AllowUser(User{Name: "Shop.a"}), `username "Shop.a"`)
	wantVerdict(t, set.AllowUser(User{Name: "admin\nshop.a"}), `username "admin\nshop.a"`)
	wantVerdict(t, set.AllowUser(User{Name: "shop.a", VHosts: []string{"/"}}), `vhost "/"`)
	wantVerdict(t, set.AllowUser(User{Name: "shop.a", Tags: []string{"monitoring,administrator"}}), `tag "monitoring,administrator"`)
	wantVerdict(t, set.AllowUser(User{Name: "shop.a", Adopt: true}), "adoption is outside")
}

func TestGroups(t *testing.T) {
	set := For(vaultWith(corev1alpha1.Grant{Namespaces: patterns{"shop"}, Groups: &corev1alpha1.GroupsGrant{
		Names: patterns{"{namespace}.*"}, Join: patterns{"Readers"}, Members: patterns{"k*"},
		Paths: patterns{"/teams/*/"}, Policies: patterns{"arn:aws:iam::aws:policy/ReadOnlyAccess"},
	}}), "shop", nil)
	wantVerdict(t, set.AllowGroups(Groups{Own: []string{"SHOP.dev"}, Join: []string{"readers", "shop.ops"}, Members: []string{"Kim"}, Path: "/teams/a/"}), "")
	wantVerdict(t, set.AllowGroups(Groups{Own: []string{"readers"}}), `group "readers"`)
	wantVerdict(t, set.AllowGroups(Groups{Join: []string{"admins"}}), `group "admins"`)
	wantVerdict(t, set.AllowGroups(Groups{Members: []string{"\u212aim"}}), "member")
	wantVerdict(t, set.AllowGroups(Groups{Path: "/admins/"}), `path "/admins/"`)
	wantVerdict(t, set.AllowGroups(Groups{Policies: []string{"arn:aws:iam::aws:policy/AdministratorAccess"}}), "AdministratorAccess")
	wantVerdict(t, set.AllowGroups(Groups{InlinePolicies: true, Adopt: true}), "setting inline policies, adoption are outside")
}

func TestFlawsAreNamed(t *testing.T) {
	broken := corev1alpha1.Grant{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Is"}}}}
	flaws := Flaws(&vaultWith(pathsForAll("kv/{namespace}", "{namespace}/**"), broken).Spec)
	if len(flaws) != 2 || !strings.Contains(flaws[0], `grants[0] path "{namespace}/**"`) || !strings.Contains(flaws[1], "grants[1].namespaceSelector") {
		t.Errorf("got %q, want the mount pattern and the selector", flaws)
	}
}
