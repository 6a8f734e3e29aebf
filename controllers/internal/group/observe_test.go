package group

import (
	"testing"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers"
)

func TestWhichFailedReadsEndAPass(t *testing.T) {
	refused, unanswered := providers.ErrRejected, providers.ErrUnavailable
	for why, c := range map[string]struct {
		self    record.Object
		earlier []error
		failed  error
		goesOn  bool
	}{
		"a Group needs every name":       {self: me, failed: refused},
		"a Membership does not":          {self: joiner, earlier: []error{refused, unanswered}, failed: refused, goesOn: true},
		"one read may get no answer":     {self: joiner, earlier: []error{refused}, failed: unanswered, goesOn: true},
		"a second means IAM is at fault": {self: joiner, earlier: []error{unanswered, refused}, failed: unanswered},
	} {
		if got := (task{want: desired{self: c.self}}).canDoWithout(c.failed, c.earlier); got != c.goesOn {
			t.Errorf("%s: the pass goes on: %t, want %t", why, got, c.goesOn)
		}
	}
}
