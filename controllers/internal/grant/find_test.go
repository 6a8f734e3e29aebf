package grant

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

func finding(findPaths string, paths ...string) corev1alpha1.Grant {
	grant := pathsForAll(paths...)
	grant.Secrets.FindPaths = patterns{findPaths}
	return grant
}

func TestWhatMayBeListedAndFound(t *testing.T) {
	var (
		vault = corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}
		aws   = corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{}}
		azure = corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{}}
	)
	for _, c := range []struct {
		why           string
		spec          corev1alpha1.BackendSpec
		pattern, path string
		// shown is empty if the listing is denied.
		shown, hidden string
	}{
		{"** covers the folder itself", vault, "secret/data/{namespace}/**", "secret/data/shop", "secret/data/shop/a/b", "secret/data/shopping/a"},
		{"and those below", vault, "secret/data/{namespace}/**", "secret/data/shop/a/", "secret/data/shop/a/b", ""},
		{"but not the one above", vault, "secret/data/{namespace}/**", "secret/data", "", ""},
		{"nor one that starts alike", vault, "secret/data/{namespace}/**", "secret/data/shopping", "", ""},
		{"a folder can be named plainly", vault, "secret/data/shop", "secret/data/shop", "secret/data/shop/a/b", ""},
		{"a namespace is not a mount", vault, "{namespace}/**", "shop/a", "", ""},
		{"parameters have folders", aws, "ssm:/{namespace}/**", "ssm:/shop", "ssm:/shop/a", "ssm:/shopping/a"},
		{"a slash makes a folder of a name", aws, "{namespace}/**", "shop/", "shop/a", "shopping/a"},
		{"without it other names start alike", aws, "{namespace}/**", "shop", "", ""},
		{"a granted name is no start of others", aws, "{namespace}", "shop", "shop/a", "shopping/a"},
		{"nor is a granted ending", azure, "*-{namespace}", "db-shop", "db-shop-shop", "db-shopping"},
		{"a start within the pattern", azure, "{namespace}--*", "Shop--", "shop--a", "shopping--a"},
		{"a start short of it", azure, "{namespace}--*", "shop-", "", ""},
		{"the whole store, plainly", azure, "/", "/", "a", ""},
		{"the whole store, by pattern", aws, "**", "/", "a/b", ""},
		{"the whole store is not a tenant's", aws, "{namespace}/**", "/", "", ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			c.spec.Grants = []corev1alpha1.Grant{finding(c.pattern, "**")}
			under, err := store.NamingOf(c.spec).Folder(c.path)
			if err != nil {
				t.Fatal(err)
			}
			set, request := For(&corev1alpha1.Backend{Spec: c.spec}, "shop", nil), Secrets{FindPaths: []string{under}}
			findable := set.Findable(request, under)
			if c.shown == "" {
				wantVerdict(t, set.AllowSecrets(request), "listing of")
				c.hidden = under + "a"
			} else if wantVerdict(t, set.AllowSecrets(request), ""); !findable(c.shown) {
				t.Errorf("%q is hidden", c.shown)
			}
			if c.hidden != "" && findable(c.hidden) {
				t.Errorf("%q is shown", c.hidden)
			}
		})
	}
}

func TestOnlyGrantsThatCoverTheWholeRequestShowSecrets(t *testing.T) {
	request := Secrets{Paths: []string{"kv/named"}, FindPaths: []string{"kv/f/"}}
	set := For(vaultWith(
		corev1alpha1.Grant{Namespaces: patterns{"*"}},
		finding("kv/f", "kv/named", "kv/f/first"),
		finding("kv/f", "kv/f/without-the-named"),
		pathsForAll("kv/named", "kv/f/without-listing"),
		finding("kv/f", "kv/named", "kv/f/second"),
	), "shop", nil)
	findable := set.Findable(request, "kv/f/")
	got := slices.DeleteFunc([]string{"kv/f/first", "kv/f/without-the-named", "kv/f/without-listing", "kv/f/second", "kv/f/other"},
		func(path string) bool { return !findable(path) })
	if diff := cmp.Diff([]string{"kv/f/first", "kv/f/second"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFlagsAllowNoListing(t *testing.T) {
	request := Secrets{FindPaths: []string{"kv/f/"}}
	wantVerdict(t, ForFlags().AllowSecrets(request), `allows no listing of "kv/f/"`)
	if ForFlags().Findable(request, "kv/f/")("kv/f/a") {
		t.Error("a secret is shown")
	}
}
