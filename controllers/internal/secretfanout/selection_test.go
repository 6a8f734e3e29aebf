package secretfanout

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

func selectionOf(t rapid.TB, spec string, watched ...string) (s selection, warnings []string, err error) {
	t.Helper()
	var parsed secretsv1alpha1.SecretFanoutSpec
	if err := yaml.UnmarshalStrict([]byte(spec), &parsed); err != nil {
		t.Fatal(err)
	}
	served, err := scope.Select(watched, []string{"team-excluded"})
	if err != nil {
		t.Fatal(err)
	}
	s, err = parseSelection(&parsed, served, func(_, message string) { warnings = append(warnings, message) })
	return s, warnings, err
}

func TestChoose(t *testing.T) {
	gold := map[string]string{"tier": "gold"}
	listing := []scope.Namespace{{Name: "team-a", Labels: gold}, {Name: "team-b"}, {Name: "shop", Labels: gold}, {Name: "team-ending", Labels: gold, Terminating: true}}
	type chosen = map[string]bool
	for name, c := range map[string]struct {
		spec   string
		listed []scope.Namespace
		marked []string
		want   chosen
	}{
		"a pattern":                          {"namespaces: [team-*]", listing, nil, chosen{"team-a": true, "team-b": true}},
		"a pattern matches the whole name":   {"namespaces: ['eam-*', '*-x']", listing, nil, chosen{}},
		"a name need not be listed":          {"namespaces: [later]", nil, nil, chosen{"later": true}},
		"an empty list means none":           {"namespaces: []", nil, []string{"shop"}, chosen{"shop": false}},
		"labels":                             {"namespaceSelector: {matchLabels: {tier: gold}}", listing, []string{"team-b"}, chosen{"team-a": true, "shop": true, "team-b": false}},
		"an empty selector means all":        {"namespaceSelector: {}", listing, nil, chosen{"team-a": true, "team-b": true, "shop": true}},
		"an excluded namespace is left":      {"namespaces: [team-excluded]", nil, []string{"team-excluded"}, chosen{}},
		"a terminating namespace is left":    {"namespaces: [team-ending, 'x*']", listing, []string{"team-ending"}, chosen{}},
		"a name decides without a listing":   {"namespaces: [team-*]", nil, []string{"team-a", "shop"}, chosen{"team-a": true, "shop": false}},
		"a mark never stands in for a label": {"namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}", nil, []string{"shop"}, chosen{}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, err := selectionOf(t, c.spec)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, s.choose(c.listed, c.marked)); diff != "" {
				t.Errorf("chosen (-want +got):\n%s", diff)
			}
		})
	}
}

// A tenant can mark a Secret of its own, and must gain nothing by that.
func TestAMarkNeverGetsANamespaceTheSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[ab]{1,3}`)
		spec := rapid.SampledFrom([]string{
			"namespaces: [a, 'b*a']", "namespaces: ['*']", "namespaceSelector: {matchLabels: {tier: a}}",
			"namespaceSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [a]}]}",
		}).Draw(t, "spec")
		var listed []scope.Namespace
		names := rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "namespaces")
		for _, namespace := range names {
			listed = append(listed, scope.Namespace{Name: namespace, Labels: map[string]string{"tier": name.Draw(t, "tier")}})
		}
		s, _, err := selectionOf(t, spec)
		if err != nil {
			t.Fatal(err)
		}
		entitled := s.choose(listed, nil)
		for namespace, wanted := range s.choose(listed[:rapid.IntRange(0, len(listed)).Draw(t, "seen")], names) {
			if wanted != entitled[namespace] {
				t.Fatalf("namespace %s is chosen: %t, but with a whole listing and no mark: %t", namespace, wanted, entitled[namespace])
			}
		}
	})
}

func TestWhatNoNamespaceCanMatchIsNamed(t *testing.T) {
	for spec, want := range map[string]string{
		"namespaces: [ok, Team-*]":    `namespaces[1] is "Team-*"`,
		"namespaces: ['a,b']":         "write one name or pattern",
		"namespaces: ['team-.*']":     `"team-.*"`,
		"namespaces: ['{namespace}']": `"{namespace}"`,
		"namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}": `"Is" is not a valid`,
	} {
		if _, _, err := selectionOf(t, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
	if _, _, err := selectionOf(t, "namespaceSelector: {}", "shop"); err == nil || !strings.Contains(err.Error(), "--watch-namespaces") {
		t.Errorf("a selector over watched namespaces: got %v", err)
	}
	_, warnings, err := selectionOf(t, "namespaces: [shop, other]", "shop")
	if want := []string{"namespace other gets no Secret, as the operator does not watch it"}; err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q and %v, want %q", warnings, err, want)
	}
}
