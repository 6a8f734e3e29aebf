package group

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/providers/iam"
)

func TestRefusedAdditionsTakeTurnsAtTheBack(t *testing.T) {
	a, b, c := iam.AddMember{User: "a"}, iam.AddMember{User: "b"}, iam.AddMember{User: "c"}
	var r refusals
	// Each pass has time for one addition, and IAM refuses it.
	for _, want := range [][]iam.Change{{a, b, c}, {b, c, a}, {c, a, b}, {a, b, c}} {
		got := []iam.Change{a, b, c}
		r.order(me, got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		r.add(me, got[0])
	}
}
