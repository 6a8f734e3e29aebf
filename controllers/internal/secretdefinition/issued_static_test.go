package secretdefinition

import (
	"strings"
	"testing"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/secret"
)

func TestStaticRolePlans(t *testing.T) {
	// Times are in seconds from now.
	const never = 1 << 20
	at := func(seconds int) time.Time {
		if seconds == never {
			return time.Time{}
		}
		return start.Add(time.Duration(seconds) * time.Second)
	}
	for _, test := range []struct {
		why                     string
		password                string
		rotated, due, announced int
		step                    string
		wake, renewAt           int
	}{
		{why: "the next pass is at Vault's rotation", rotated: -100, due: 500, announced: never, wake: 500, renewAt: 500},
		{why: "a read that is a second off writes no status", rotated: -100, due: 499, announced: 500, wake: 499, renewAt: 500},
		{why: "a rotation that is due is looked for each second", rotated: -602, due: 0, announced: -2, wake: 1, renewAt: -2},
		{why: "less often when it is late", rotated: -700, due: 0, announced: -100, wake: 10, renewAt: -100},
		{why: "but never rarely", rotated: -9600, due: 0, announced: -9000, wake: 30, renewAt: -9000},
		{why: "a rotation on time is no drift", password: "next", rotated: -1, due: 599, announced: -4, step: `Applied: update Secret "db"`, wake: 599, renewAt: 599},
		{why: "one by hand is a change in the store", password: "next", rotated: -1, due: 599, announced: 300, step: `: update Secret "db"`, wake: 599, renewAt: 599},
		{why: "a countdown that has started over proves no rotation", rotated: -602, due: 598, announced: -2, wake: 1, renewAt: -2},
		{why: "though it is not waited for without end", rotated: -660, due: 540, announced: -60, wake: 540, renewAt: 540},
		{why: "an engine that names no last rotation is believed", rotated: never, due: 598, announced: -2, wake: 598, renewAt: 598},
		{why: "one that names no next is left to the refresh", rotated: never, due: never, announced: never, wake: never, renewAt: never},
	} {
		o := staticObservation{observation: observed(t, "dynamic: {path: db/static-creds/app}"), rotated: at(test.rotated), due: at(test.due), announced: at(test.announced)}
		o.target = holding(t, secret.Want{Name: "db"}, map[string]string{"password": "held"})
		o.issued = map[string][]byte{"password": []byte("held")}
		if test.password != "" {
			o.issued["password"] = []byte(test.password)
		}
		plan, err := planned(t, o, start)
		if err != nil {
			t.Fatal(err)
		}
		var steps []string
		for _, step := range plan.Steps {
			text, _, _ := strings.Cut(step.Text, " (")
			steps = append(steps, step.Cause+": "+text)
		}
		plan.Report()
		var renewAt time.Time
		if reported := o.pass.Object.Status.RenewAt; reported != nil {
			renewAt = reported.Time
		}
		if strings.Join(steps, "; ") != test.step || !plan.WakeAt.Equal(at(test.wake)) || !renewAt.Equal(at(test.renewAt)) {
			t.Errorf("%s: got %q, a pass at %v, and renewAt %v", test.why, steps, plan.WakeAt, renewAt)
		}
	}
}
