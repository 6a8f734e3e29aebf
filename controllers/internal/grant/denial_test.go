package grant

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func parsed(t testing.TB, grants string) *corev1alpha1.Backend {
	t.Helper()
	backend := vaultWith()
	if err := yaml.UnmarshalStrict([]byte(grants), &backend.Spec.Grants); err != nil {
		t.Fatal(err)
	}
	return backend
}

func TestADenialSaysWhatIsGrantedAndNothingOfOthers(t *testing.T) {
	path := Request{Secrets: &Secrets{Paths: []string{"kv/x"}}}
	for _, c := range []struct {
		why, namespace, grants string
		request                Request
		want                   string
	}{
		{"the namespace is filled in", "shop", `[{namespaces: [shop, bank], secrets: {paths: ["kv/{namespace}/**", kv/common], writePaths: [kv/w]}}]`, path,
			`; granted for path: "kv/shop/**", "kv/common"`},
		{"a power with a field of its own names it", "shop", `[{namespaces: [shop], secrets: {paths: ["kv/**"], findPaths: [kv/shop]}}]`,
			Request{Secrets: &Secrets{FindPaths: []string{"kv/x"}, WritePaths: []string{"kv/x"}, PostPaths: []string{"kv/x"}}},
			`; granted for findPaths: "kv/shop"; granted for writePaths: none; granted for postPaths: none`},
		{"another's grant is not quoted, however close", "shop", `[{namespaces: [bank], secrets: {paths: [kv/x]}}, {namespaces: [shop], secrets: {}}]`, path,
			`; granted for path: none`},
		{"anyone may share a grant by label", "shop", `[{namespaceSelector: {matchLabels: {tier: gold}}, secrets: {paths: ["kv/bank/**", "kv/Shop/**", kv/shop-eu, kv/gold/a]}}]`, path,
			`; granted for path: "kv/Shop/**", "kv/gold/a" and 2 more`},
		{"or one to all", "shop", `[{namespaces: ["*"], secrets: {paths: ["kv/bank/**", "kv/{namespace}/**"]}}]`, path, `; granted for path: "kv/shop/**" and 1 more`},
		{"a broker's tags are nobody's name", "shop", `[{namespaces: ["*"], users: {names: ["*"], vhosts: [/, bank], tags: [monitoring]}}]`,
			Request{User: &User{Name: "a", VHosts: []string{"x"}, Tags: []string{"t"}}}, `; granted for vhost: "/" and 1 more; granted for tag: "monitoring"`},
		{"nor are AWS's policies", "shop", `[{namespaces: ["*"], groups: {policies: ["arn:aws:iam::1:policy/bank", "arn:aws:iam::aws:policy/ReadOnlyAccess"]}}]`,
			Request{Groups: &Groups{Policies: []string{"x"}}}, `; granted for policy: "arn:aws:iam::aws:policy/ReadOnlyAccess" and 1 more`},
		{"a pattern that is ignored is not granted", "shop", `[{namespaces: [shop], secrets: {paths: ["{namespace}/**"]}}]`, path, `; granted for path: none`},
		{"a sharer is not named", "shop", `[{namespaces: [shop, bank], secrets: {paths: ["kv/Bank-db/**", "kv/shop/**", kv/banking]}}]`, path,
			`; granted for path: "kv/shop/**", "kv/banking" and 1 more`},
		{"nor one that a pattern takes in", "team-a", `[{namespaces: ["team-*"], secrets: {paths: ["kv/{namespace}/team-b"]}}]`, path,
			`; granted for path: only what is shared with other namespaces`},
		{"a name within its own", "shop-eu", `[{namespaces: [shop, shop-eu], secrets: {paths: [kv/shop, kv/shop-eu]}}]`, path, `; granted for path: "kv/shop-eu" and 1 more`},
		{"its own within another's", "shop", `[{namespaces: [shop, shop-eu], secrets: {paths: [kv/shop, kv/shop-eu]}}]`, path, `; granted for path: "kv/shop" and 1 more`},
		{"each field once, from the closest grant", "shop", `[{namespaces: [shop], users: {}}, {namespaces: [shop], users: {names: [a], vhosts: [v]}}]`,
			Request{User: &User{Name: "a", VHosts: []string{"x", "y"}, Tags: []string{"t"}, Adopt: true}},
			` (one grant must cover the whole object); in the closest grant for vhost: "v"; in the closest grant for tag: none`},
		{"tags and paths in IAM", "shop", `[{namespaces: [shop], iamUsers: {names: [A], tags: {team: ["{namespace}"]}}}]`,
			Request{Principal: &Principal{Name: "a", Paths: []string{"", "/p/"}, Tags: []Tag{{"team", "x"}}}}, `; granted for path: "/"; granted for tag: "team=shop"`},
	} {
		t.Run(c.why, func(t *testing.T) {
			_, err := For(parsed(t, c.grants), c.namespace, map[string]string{"tier": "gold"}).Cover("", c.request)
			if _, got, _ := strings.Cut(fmt.Sprint(err), "outside what Backend ops/b grants to namespace "+c.namespace); got != c.want {
				t.Errorf("got %v\nwant it to end in %s", err, c.want)
			}
		})
	}
}

func TestADenialStaysShort(t *testing.T) {
	var long patterns
	for i := range 256 {
		long = append(long, fmt.Sprint("kv/{namespace}/", i, "\x1b", strings.Repeat("a", 1000)))
	}
	got := For(vaultWith(pathsForAll(long...)), "shop", nil).AllowSecrets(Secrets{Paths: []string{"kv/x"}}).Error()
	if len(got) > 700 || !strings.HasSuffix(got, `..." and 251 more`) || strings.Contains(got, "\x1b") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}
