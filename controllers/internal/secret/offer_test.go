package secret

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

func offerIn(text string) (Offer, error) {
	return OfferOf(&metav1.ObjectMeta{Annotations: map[string]string{secretsv1alpha1.ReadableByAnnotation: text}})
}

func TestAnOfferToTeamA(t *testing.T) {
	for text, want := range map[string]struct{ includes, void bool }{
		"":                   {},
		"team-a":             {includes: true},
		"shop,team-a":        {includes: true},
		" shop , Team-A,\n":  {includes: true},
		"shop team-*":        {includes: true},
		"*":                  {includes: true},
		"team":               {},
		"team-ab,my-team-a":  {},
		"team-*, !team-a":    {void: true},
		"team- *":            {void: true},
		"{namespace}*":       {void: true},
		"team-?":             {void: true},
		"team-[ab]":          {void: true},
		`["team-a"]`:         {void: true},
		"team-a;shop,team-a": {void: true},
	} {
		if offer, err := offerIn(text); offer.Includes("team-a") != want.includes || (err != nil) != want.void {
			t.Errorf("%q: got %q, %v; want %+v", text, offer, err, want)
		}
	}
}

func TestAnOfferMatchesAsARegularExpressionWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`[ab*]{1,5}`), 1, 3).Draw(t, "patterns")
		namespace := rapid.StringMatching(`[ab]{1,6}`).Draw(t, "namespace")
		want := regexp.MustCompile("^(" + strings.ReplaceAll(strings.Join(patterns, "|"), "*", ".*") + ")$").MatchString(namespace)
		if offer, err := offerIn(strings.Join(patterns, ", ")); err != nil || offer.Includes(namespace) != want {
			t.Fatalf("got %q, %v; want a match to be %t", offer, err, want)
		}
	})
}
