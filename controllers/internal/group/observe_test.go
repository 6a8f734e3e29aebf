package group

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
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

func TestOnlyADeletedObjectNeedsNoGrant(t *testing.T) {
	nothing := grant.For(&corev1alpha1.Backend{}, "shop", nil)
	for _, self := range []record.Object{me, joiner} {
		for _, deleted := range []bool{false, true} {
			if err := (task{want: desired{self: self, deleted: deleted}}).Authorize(nothing); (err == nil) != deleted {
				t.Errorf("%s, deleted: %t, gets %v", self, deleted, err)
			}
		}
	}
}
