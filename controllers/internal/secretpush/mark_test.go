package secretpush

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers/store"
)

// drawMark favours names that are as long as they may be, and that differ only at their end.
func drawMark(t *rapid.T, label string) (m mark, fullName string) {
	part := func(what string, limit int, tail string) string {
		end := rapid.StringMatching(tail).Draw(t, label+" "+what)
		length := rapid.SampledFrom([]int{0, maxMarkedName - 1, maxMarkedName, limit}).Draw(t, label+" length of "+what)
		return strings.Repeat("a", min(length, limit-len(end))) + end
	}
	fullName = part("name", 253, `[ab]([.-][ab])?`)
	return mark{cluster: part("cluster", 63, `[ab](-a)?`), namespace: part("namespace", 63, `[ab](-a)?`), name: fitName(fullName), retained: rapid.Bool().Draw(t, label+" retained")}, fullName
}

func TestMarksFitEveryStoreAndNameOnePush(t *testing.T) {
	allowed := regexp.MustCompile(`^[A-Za-z0-9_.:/-]+$`)
	rapid.Check(t, func(t *rapid.T) {
		a, nameA := drawMark(t, "a")
		b, nameB := drawMark(t, "b")
		if text := a.String(); len(text) > store.MaxMarkLength || !allowed.MatchString(text) {
			t.Fatalf("no store takes the mark %q", text)
		}
		if parsed, ok := parseMark(a.String()); !ok || parsed != a {
			t.Fatalf("%q reads back as %+v", a, parsed)
		}
		if (a.name == b.name) != (nameA == nameB) {
			t.Fatalf("%q and %q are marked as %q and %q", nameA, nameB, a.name, b.name)
		}
		same := a.cluster == b.cluster && a.namespace == b.namespace && nameA == nameB
		if got := (claimant{own: a}).judge(b.String()); (got == thisPush) != same {
			t.Fatalf("%q judges %q as %d", a, b, got)
		}
	})
}

func TestJudge(t *testing.T) {
	c := claimant{own: mark{cluster: "green", namespace: "shop", name: "tls"}, predecessor: "blue"}
	for text, want := range map[string]holder{
		"":                        nobody,
		"owned:green/shop/tls":    thisPush,
		"retained:green/shop/tls": thisPush,
		"owned:blue/shop/tls":     thisPush,
		"owned:blue/shop/db":      otherPush,
		"owned:red/shop/tls":      otherPush,
		"retained:red/shop/tls":   formerPush,
		"owned:green/billing/tls": otherPush,
		"owned:/shop/tls":         otherPush,
		"owned:green/shop/tls/":   otherPush,
		"lent:green/shop/tls":     otherPush,
	} {
		if got := c.judge(text); got != want {
			t.Errorf("%q is judged %d, want %d", text, got, want)
		}
	}
}
