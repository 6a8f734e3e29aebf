package grant

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestWarnings(t *testing.T) {
	const (
		shop, all = `namespaces: [shop], `, `namespaces: ["*"], `
		gold      = `namespaceSelector: {matchLabels: {tier: gold}}, `
		bounded   = shop + `iamRoles: {names: ["{namespace}.*"], policies: [a], inlinePolicies: true, permissionsBoundary: b}`
		users     = `users: {names: ["{namespace}.*"]}`
		pki       = shop + `secrets: {certificatePaths: [pki/issue/a], `
		keys      = `iamUsers: {accessKeys: true}`
	)
	for _, c := range []struct{ why, first, second, want string }{
		{"the first supplies the boundary", all + `iamRoles: {names: ["SHOP*"]}`, bounded, `grants[0] defeats the permissionsBoundary of grants[1], since it also covers iamRoles.names "{namespace}.*"`},
		{"also another boundary", all + `iamRoles: {names: ["*"], permissionsBoundary: c}`, bounded, "grants[0] defeats the permissionsBoundary"},
		{"a later grant is never chosen", bounded, all + `iamRoles: {names: ["*"], policies: [a]}`, ""},
		{"unless it can be asked for more", bounded, all + `iamRoles: {names: ["*"], policies: [z]}`, "grants[1] defeats the permissionsBoundary"},
		{"such as an adoption", bounded, all + `iamRoles: {names: ["*"], adopt: true}`, "grants[1] defeats the permissionsBoundary"},
		{"or a group's policy", shop + `mustCleanUp: true, groups: {names: [a]}`, all + `groups: {names: [a], policies: [z]}`, "grants[1] defeats the mustCleanUp"},
		{"adoption is no access", shop + `maxLifetime: 8h, users: {names: [a], adopt: true}`, all + `users: {names: [a]}`, "grants[1] defeats the maxLifetime"},
		{"other names", all + `iamRoles: {names: ["ci.*"]}`, bounded, ""},
		{"other namespaces", `namespaces: [bank], iamRoles: {names: ["*"]}`, bounded, ""},
		{"another kind", all + `iamUsers: {names: ["*"]}`, bounded, ""},
		{"an exception for one name", shop + `iamRoles: {names: [shop.legacy]}`, bounded, ""},
		{"an exception for one namespace", shop + users, all + `mustCleanUp: true, ` + users, ""},
		{"one namespace of several", all + `users: {names: ["bank.*"]}`, `namespaces: [shop, bank], mustCleanUp: true, ` + users, "grants[0] defeats the mustCleanUp"},
		{"mustCleanUp first", shop + `mustCleanUp: true, ` + users, all + users, ""},
		{"mustCleanUp is not for secrets", all + `secrets: {paths: ["**"]}`, shop + `mustCleanUp: true, secrets: {paths: [kv/a]}`, ""},
		{"maxLifetime in any order", shop + `maxLifetime: 8h, ` + users, all + users, "grants[1] defeats the maxLifetime of grants[0]"},
		{"a longer one", shop + `maxLifetime: 9h, ` + users, shop + `maxLifetime: 8h, ` + users, "grants[0] defeats the maxLifetime"},
		{"break-glass", shop + users, shop + `maxLifetime: 8h, users: {names: ["shop.*"], tags: [administrator]}`, ""},
		{"on call", shop + `groups: {join: [devs, qa]}`, shop + `maxLifetime: 8h, groups: {join: [devs, admins]}`, ""},
		{"on call for nothing", shop + `groups: {names: ["ad*"]}`, shop + `maxLifetime: 8h, groups: {join: [devs, Admins]}`, `covers groups "admins"`},
		{"a star stays in its segment", shop + `secrets: {paths: ["kv/*"]}`, shop + `maxLifetime: 8h, secrets: {paths: ["kv/**"]}`, ""},
		{"vhost limits in any order", shop + `vhosts: {names: [a], maxLimits: {queues: 5}}`, all + `vhosts: {names: [a], maxLimits: {queues: 6}}`, "grants[1] defeats the maxLimits"},
		{"a grant that covers no vhost", shop + `vhosts: {names: [a], maxLimits: {queues: 5}}`, all + `maxLifetime: 1h, vhosts: {names: [a]}`, ""},
		{"any certificate name", pki + `certificateNames: []}`, pki + `}`, "grants[1] defeats the certificateNames"},
		{"more of them", pki + `certificateNames: [a.svc]}`, pki + `certificateNames: ["*.svc"]}`, "grants[1] defeats the certificateNames"},
		{"others, for longer", pki + `certificateNames: [a.svc], maxCertificateTTL: 1h}`, pki + `certificateNames: [b.svc]}`, ""},
		{"the same for longer", pki + `maxCertificateTTL: 1h}`, pki + `maxCertificateTTL: 2h}`, "grants[1] defeats the maxCertificateTTL"},
		{"all take in a selector", all + users, gold + `mustCleanUp: true, ` + users, "defeats"},
		{"so does a wider selector", `namespaceSelector: {matchExpressions: [{key: tier, operator: Exists}]}, ` + users, gold + `mustCleanUp: true, ` + users, "defeats"},
		{"but not another", `namespaceSelector: {matchLabels: {tier: tin}}, ` + users, gold + `mustCleanUp: true, ` + users, ""},
		{"labels are not known", gold + users, shop + `mustCleanUp: true, ` + users, ""},
		{"but for the name", `namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}, ` + users, shop + `mustCleanUp: true, ` + users, "defeats"},
		{"keys and inline policies", shop + keys + `, groups: {inlinePolicies: true}`, all, "grants[0] gives iamUsers.accessKeys without"},
		{"also from two grants", shop + keys, all + `groups: {inlinePolicies: true}`, "and grants[1] gives groups.inlinePolicies"},
		{"but not to two tenants", shop + keys, `namespaces: [bank], groups: {inlinePolicies: true}`, ""},
		{"nor within a boundary", shop + `iamUsers: {accessKeys: true, permissionsBoundary: b}, groups: {inlinePolicies: true}`, all, ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			got := Warnings(&parsed(t, "[{"+c.first+"}, {"+c.second+"}]").Spec, false)
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWarningsOfALocalBackend(t *testing.T) {
	spec := parsed(t, `[{vhosts: {}}, {mustCleanUp: true}, {iamRoles: {permissionsBoundary: b}}]`).Spec
	spec.OnDenied = &corev1alpha1.OnDenied{}
	got := Warnings(&spec, true)
	if len(got) != 3 || !strings.HasPrefix(got[0], "onDenied has no effect") || !strings.Contains(got[1], "grants[1]") || !strings.Contains(got[2], "grants[2]") {
		t.Errorf("got %q", got)
	}
	if got := Warnings(&spec, false); got != nil {
		t.Errorf("a shared Backend gets %q", got)
	}
}

// The oracle puts requests to each grant by itself, with every way to fill the strict grant's stars from a few texts.
func TestWarningsAgreeWithTheMatcher(t *testing.T) {
	var fillings func(pattern string, with ...string) []string
	fillings = func(pattern string, with ...string) (names []string) {
		before, after, found := strings.Cut(pattern, "*")
		if !found {
			return []string{pattern}
		}
		for _, rest := range fillings(after, with...) {
			for _, filling := range with {
				names = append(names, before+filling+rest)
			}
		}
		return names
	}
	warned := 0
	rapid.Check(t, func(t *rapid.T) {
		draw := func() corev1alpha1.Grant {
			pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"*", "*", "**", "a", "b", "/", placeholder}), 1, 3).Draw(t, "path")
			return corev1alpha1.Grant{
				Namespaces: patterns{rapid.SampledFrom([]string{"*", "a", "b", "a*", "*b"}).Draw(t, "namespaces")},
				Secrets:    &corev1alpha1.SecretsGrant{Paths: patterns{"kv/data/x" + strings.Join(pieces, "") + "x"}},
			}
		}
		strict, broad := draw(), draw()
		allows := func(grant corev1alpha1.Grant, namespace, path string) bool {
			return For(vaultWith(grant), namespace, nil).AllowSecrets(Secrets{Paths: []string{path}}) == nil
		}
		takesIn := true
		for _, namespace := range fillings(strict.Namespaces[0], "z", "yy") {
			for _, path := range fillings(strings.ReplaceAll(strict.Secrets.Paths[0], placeholder, namespace), "", "q", "q/q/q") {
				takesIn = takesIn && (!allows(strict, namespace, path) || allows(broad, namespace, path))
			}
		}
		strict.MaxLifetime = &metav1.Duration{Duration: time.Hour}
		got := Warnings(&vaultWith(strict, broad).Spec, false)
		if warned += len(got); len(got) > 0 != takesIn {
			t.Fatalf("got %q, though taking in is %t", got, takesIn)
		}
	})
	if warned == 0 {
		t.Error("nothing was warned of, so little was checked")
	}
}

// largest returns 256 grants of 256 patterns, each with another lifetime, so that every pair is compared.
func largest(format string) *corev1alpha1.BackendSpec {
	spec := &vaultWith().Spec
	for i := range 256 {
		grant := corev1alpha1.Grant{Namespaces: patterns{"*"}, MaxLifetime: &metav1.Duration{Duration: time.Duration(i + 1)}, Users: &corev1alpha1.UsersGrant{}}
		for j := range 256 {
			grant.Users.Names = append(grant.Users.Names, fmt.Sprintf(format, i, j))
		}
		spec.Grants = append(spec.Grants, grant)
	}
	return spec
}

func TestTheLargestBackendIsComparedInFullOrSaysSo(t *testing.T) {
	spec := largest("{namespace}.%d.%d.*")
	spec.Grants[255].Users.Names[255] = "*.254.255.*"
	if got := Warnings(spec, false); len(got) != 1 || !strings.HasPrefix(got[0], "grants[255] defeats the maxLifetime of grants[254]") {
		t.Errorf("got %q", got)
	}
	if got := Warnings(largest("*.%d.%d.*"), false); !slices.ContainsFunc(got, func(w string) bool { return strings.Contains(w, "too many patterns") }) || len(got) > 1 {
		t.Errorf("got %q", got)
	}
}

func BenchmarkWarnings(b *testing.B) {
	for _, format := range []string{"{namespace}.%d.%d.*", "*.%d.%d", "%[2]d.%[1]d.*", "*.%d.%d.*"} {
		b.Run(format, func(b *testing.B) {
			spec := largest(format)
			for b.Loop() {
				Warnings(spec, false)
			}
		})
	}
}
