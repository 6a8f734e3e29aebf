package store

import (
	"errors"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

func namings() map[string]Naming {
	return map[string]Naming{
		"vault":    NamingOf(corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}),
		"aws":      NamingOf(corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{}}),
		"azure":    NamingOf(corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{}}),
		"rabbitmq": NamingOf(corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{}}),
	}
}

type spelling struct {
	store, path, want string
	err               error
}

func spellings() []spelling {
	invalid, denied := providers.ErrInvalid, providers.ErrDenied
	return []spelling{
		{"vault", "//secret//data/Shop/db/", "secret/data/Shop/db", nil},
		{"vault", "secret/data/a b/ü+..x", "secret/data/a b/ü+..x", nil},
		{"vault", "system/auth/x", "system/auth/x", nil},
		{"vault", "secret/data/shop/../billing/db", "", invalid},
		{"vault", "secret/./data/x", "", invalid},
		{"vault", "secret/data/shop/%2e%2e%2fbilling", "", invalid},
		{"vault", "secret/data/x?version=1", "", invalid},
		{"vault", "secret/data/x#y", "", invalid},
		{"vault", "secret/data/x\n", "", invalid},
		{"vault", "secret/data/\xff", "", invalid},
		{"vault", "///", "", invalid},
		{"vault", strings.Repeat("a", maxPathLength+1), "", invalid},
		{"vault", "//auth/token/lookup-self", "", denied},
		{"vault", "SYS/mounts", "", denied},
		{"vault", "identity", "", denied},
		{"vault", "cubbyhole/x", "", denied},

		{"azure", "/Shop-DB/", "shop-db", nil},
		{"azure", "shop-db/0123", "", invalid},
		{"azure", "shop_db", "", invalid},
		// The Kelvin sign lowers to k, which is then both granted and read.
		{"azure", "\u212aey", "key", nil},
		{"azure", "schlüssel", "", invalid},
		{"azure", "https://x.vault.azure.net/secrets/db", "", invalid},

		{"aws", "/Shop//db/", "Shop/db", nil},
		{"aws", "rds!cluster-1", "rds!cluster-1", nil},
		{"aws", "ssm:shop/db", "ssm:/shop/db", nil},
		{"aws", "/SSM://shop//db/", "ssm:/shop/db", nil},
		{"aws", "ssm:", "", invalid},
		{"aws", "ssm:/shop/db:3", "", invalid},
		{"aws", "ssm:/shop/../billing", "", invalid},
		{"aws", "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf", "", invalid},
		{"aws", "ssm:arn:aws:ssm:eu-west-1:123456789012:parameter/db", "", invalid},
		{"aws", "ssm:/AWS/reference/secretsmanager/db", "", denied},

		{"rabbitmq", "secret/data/x", "", invalid},
	}
}

func TestCanonical(t *testing.T) {
	for _, tc := range spellings() {
		if got, err := namings()[tc.store].Canonical(tc.path); got != tc.want || !errors.Is(err, tc.err) {
			t.Errorf("%s: Canonical(%q) = %q, %v; want %q, %v", tc.store, tc.path, got, err, tc.want, tc.err)
		}
	}
}

func TestFolder(t *testing.T) {
	invalid, denied := providers.ErrInvalid, providers.ErrDenied
	for _, tc := range []spelling{
		{"vault", "/secret//data/Shop", "secret/data/Shop/", nil},
		{"vault", "kv/", "kv/", nil},
		{"vault", "/", "", invalid},
		{"vault", "secret/data/shop/..", "", invalid},
		{"vault", "secret/data/\n", "", invalid},
		{"vault", "sys", "", denied},
		{"aws", "/", "/", nil},
		{"aws", "/Shop", "Shop", nil},
		{"aws", "shop//", "shop/", nil},
		{"aws", "shop/*", "", invalid},
		{"aws", "SSM:", "ssm:/", nil},
		{"aws", "ssm:shop", "ssm:/shop/", nil},
		{"aws", "ssm:/aws/reference", "", denied},
		{"azure", "/", "/", nil},
		{"azure", "Shop--", "shop--", nil},
		{"azure", "shop/", "", invalid},
		{"rabbitmq", "/", "", invalid},
	} {
		naming := namings()[tc.store]
		got, err := naming.Folder(tc.path)
		if got != tc.want || !errors.Is(err, tc.err) {
			t.Errorf("%s: Folder(%q) = %q, %v; want %q, %v", tc.store, tc.path, got, err, tc.want, tc.err)
		}
		if again, _ := naming.Folder(got); err == nil && again != got {
			t.Errorf("%s: %q is spelled anew as %q", tc.store, got, again)
		}
	}
}

func TestPatternsAreSpelledLikePaths(t *testing.T) {
	for _, tc := range []spelling{
		{store: "vault", path: "/secret//data/{namespace}/**/", want: "secret/data/{namespace}/**"},
		{store: "azure", path: "{namespace}-App-*", want: "{namespace}-app-*"},
		{store: "aws", path: "ssm:{namespace}/**", want: "ssm:/{namespace}/**"},
	} {
		if got := namings()[tc.store].Pattern(tc.path); got != tc.want {
			t.Errorf("%s: Pattern(%q) = %q, want %q", tc.store, tc.path, got, tc.want)
		}
	}
}

func FuzzCanonical(f *testing.F) {
	for _, tc := range spellings() {
		f.Add(tc.path)
	}
	f.Fuzz(func(t *testing.T, typed string) { checkCanonical(t, typed) })
}

func TestNoSpellingChangesOnItsWayToTheStore(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"/", "/", ".", "..", "a", "B", "-", " ", "%2e", "%2f", "?", "#", `\`, "\n", ":", "ssm:", "SSM:", "\u017f", "\u212a", "sys"})
	rapid.Check(t, func(t *rapid.T) {
		checkCanonical(t, strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "pieces"), ""))
	})
}

// An accepted path must reach the store as the grant saw it, whatever cleans or decodes it on the way.
func checkCanonical(t rapid.TB, typed string) {
	for store, naming := range namings() {
		got, err := naming.Canonical(typed)
		if err != nil {
			if !errors.Is(err, providers.ErrInvalid) && !errors.Is(err, providers.ErrDenied) {
				t.Errorf("%s: %q is refused without a class: %v", store, typed, err)
			}
			continue
		}
		if len(got) > maxPathLength/2 {
			continue // More slashes could take it past the limit.
		}
		for _, same := range []string{got, "/" + strings.ReplaceAll(got, "/", "//") + "/"} {
			if again, err := naming.Canonical(same); again != got {
				t.Errorf("%s: %q is %q, but %q is %q, %v", store, typed, got, same, again, err)
			}
		}
		if pattern := naming.Pattern(typed); pattern != got {
			t.Errorf("%s: %q is %q as a path and %q as a pattern", store, typed, got, pattern)
		}
		if sent, err := url.Parse("http://store/" + got); err != nil || path.Clean(sent.Path) != "/"+got {
			t.Errorf("%s: %q would be sent as %v, %v", store, got, sent, err)
		}
	}
}

func TestParameterPrefixIsTheOneThatPathsAreSpelledWith(t *testing.T) {
	if got, err := namings()["aws"].Canonical("SSM:a"); got != ParameterPrefix+"/a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABackendThatIsNoStoreNamesThoseThatAre(t *testing.T) {
	if _, err := NamingOf(corev1alpha1.BackendSpec{}).Canonical("a"); err == nil || !strings.Contains(err.Error(), "name one of type vault, aws") {
		t.Errorf("got %v", err)
	}
}
