package loop

import (
	"testing"
	"time"
)

func TestLate(t *testing.T) {
	for _, c := range []struct {
		why      string
		interval time.Duration
		gaps     []int // in seconds, between checks
		want     bool
	}{
		{"on time", time.Minute, []int{57, 57, 57}, false},
		{"within a tenth", time.Minute, []int{66, 66, 66}, false},
		{"within two seconds", time.Second, []int{3, 3, 3}, false},
		{"one pause", time.Minute, []int{57, 600}, false},
		{"two, apart", time.Minute, []int{600, 57, 600}, false},
		{"too slow", time.Minute, []int{103, 103}, true},
		{"caught up", time.Minute, []int{103, 103, 57}, false},
	} {
		now := time.Now()
		p := punctuality{}.checked(now, now, c.interval)
		for _, gap := range c.gaps {
			now = now.Add(time.Duration(gap) * time.Second)
			p = p.checked(time.Time{}, now, c.interval)
		}
		if p.late() != c.want {
			t.Errorf("%s: late is %t", c.why, p.late())
		}
	}
}
