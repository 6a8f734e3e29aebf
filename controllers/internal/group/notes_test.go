package group

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
)

func TestRefusedAdditionsTakeTurnsAtTheBack(t *testing.T) {
	n, g := newNotes(), at("g", "1", mine)
	want := desiredBy(t, spec{Users: []string{"a", "b", "c"}})
	// Each pass has time for one addition, and IAM refuses it.
	for pass, order := range []string{"abc", "bca", "cab", "abc"} {
		p := &planner{observation: &observation{refusedAt: n.refusals(me)}}
		u := p.newUpdate(g, diffContents(g, want, nil))
		if got := u.add[0].name + u.add[1].name + u.add[2].name; got != order {
			t.Fatalf("pass %d adds %s, want %s", pass, got, order)
		}
		n.renew(me, "system", []*update{u})
		n.refuse(me, u.add[0], noon.Add(time.Duration(pass)))
	}
	if n.renew(me, "system", nil); len(n.refusedAt) > 0 {
		t.Errorf("additions that are not wanted any more are remembered: %v", n.refusedAt)
	}
}

func TestOnlyTheStepsChangeTheNotes(t *testing.T) {
	n, g := newNotes(), at("g", "1", mine)
	g.state.Members, g.pending = iamname.ByFold([]string{"a"}), namesOf("a")
	n.release(record.Record{Owner: mine, Claims: claims{joiner: namesOf("b")}}, joiner)
	o := observeSync(desiredBy(t, spec{Name: "g", Users: []string{}}), g)
	o.locked, o.writer = true, &writer{shared: &shared{notes: n}, system: "system"}

	plan, err := o.Plan(noon)
	if err != nil || len(n.waiting) > 0 || !n.releasedTo(me).Has("b") {
		t.Fatalf("after planning: %v, waiting %v, released %v", err, n.waiting, n.released)
	}
	if _, err := plan.Apply(t.Context()); err != nil || len(n.released) > 0 {
		t.Fatalf("after applying: %v, released %v", err, n.released)
	}
	if diff := cmp.Diff([]record.Object{me}, n.takeWaiting(joiner, "system", []string{"a"})); diff != "" {
		t.Errorf("who waits for the pending claim: %s", diff)
	}
}
