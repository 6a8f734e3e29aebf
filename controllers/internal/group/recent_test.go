package group

import (
	"testing"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestAReadIsJudgedByWhenItBegan(t *testing.T) {
	key, empty := record.KeyOf("system", "g"), iam.State{Group: iam.Group{ID: "1"}}
	var r recentWrites
	r.wrote(key, empty, noon, iam.AddMember{Group: "g", User: "a"})
	// The reads end only after other groups have been written to for a while.
	r.wrote(record.KeyOf("system", "other"), empty, noon.Add(2*trustWritesFor))

	for began, want := range map[time.Duration]int{trustWritesFor - time.Second: 1, trustWritesFor: 0} {
		empty.AsOf = noon.Add(began)
		if got, _ := r.correct(key, empty); len(got.Members) != want {
			t.Errorf("a read that began %v after the write has the members %v, want %d", began, got.Members, want)
		}
	}

	r.wrote(record.KeyOf("system", "other"), empty, noon.Add(keepWritesFor))
	if r.groups[key] != nil {
		t.Error("the write is remembered for ever")
	}
}
