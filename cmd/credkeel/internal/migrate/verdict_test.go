package migrate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

func TestJudge(t *testing.T) {
	const passes, noted, needsFlag, never = "passes", "passes with a note", "needs the flag", "never passes"
	outcome := func(steps string, allow bool) (notes int, err error) {
		h := &handover{cluster: &cluster{}, item: &convert.Item{}, want: &brokerv1alpha1.User{}}
		h.AllowChanges = allow
		verdict := metav1.Condition{Status: metav1.ConditionFalse, Reason: corev1alpha1.ReasonDrifted, Message: wouldPrefix + steps}
		err = h.judge(t.Context(), verdict, corev1alpha1.ModeEnforce)
		return len(h.item.Notes), err
	}
	for steps, want := range map[string]string{
		`adopt user "a"; adopt Secret "s" (metadata)`:                   passes,
		`adopt user "a\" and set its password"`:                         passes,
		`update Secret "s" (set the owner reference)`:                   passes,
		`update Secret "s" (set annotation credkeel.io/managed-labels)`: passes,
		`adopt Secret "s" (set labels a, b.io/c; set annotation d)`:     noted,
		`adopt Secret "s" (add key a; set label b)`:                     needsFlag,
		`adopt Secret "s" (set label b; make it mutable)`:               needsFlag,
		`update Secret "s" (set label team; set the owner reference)`:   needsFlag,
		`adopt group "g"; adopt group "g"; and 3 more`:                  needsFlag,
		`adopt user "set the password" and set its tags`:                needsFlag,
		`create user "a"`: needsFlag,

		`adopt secret "a; remove field b"`:                         passes,
		`adopt secret "a": change field b`:                         needsFlag,
		`adopt secret "a": remove field b`:                         never,
		`adopt secret "a": add field b; remove fields c, d`:        never,
		`adopt secret "a": replace whatever it holds`:              never,
		`generate .credkeel-salt and create Secret "g"`:            passes,
		`generate .credkeel-salt, a and create Secret "g"`:         never,
		`adopt Secret "s" (metadata); but the template is missing`: needsFlag,

		`adopt Secret "s" (metadata) in namespace a; and 99 more`:                                    passes,
		`adopt Secret "s" (metadata) in namespace a; and 9 more; but namespace b has a conflict`:     needsFlag,
		`adopt Secret "s" (change key k) in namespace a; adopt Secret "s" (metadata) in namespace b`: needsFlag,

		`adopt user "a" and set its password and set its tags`:                   never,
		`set the password of user "a"`:                                           never,
		`create Secret "s"; set the password and tags of user "a"; close things`: never,
	} {
		notes, plain := outcome(steps, false)
		_, allowed := outcome(steps, true)
		got := passes
		switch {
		case allowed != nil:
			got = never
		case plain != nil:
			got = needsFlag
		case notes > 0:
			got = noted
		}
		if got != want {
			t.Errorf("%s: it %s, want that it %s", steps, got, want)
		}
	}
}

func TestABrokerOutOfReachKeepsTheVerdict(t *testing.T) {
	h := &handover{cluster: &cluster{}, want: &brokerv1alpha1.User{}}
	h.Plan = func(context.Context, *brokerv1alpha1.User, bool) ([]string, error) {
		return nil, errors.New("no route")
	}
	message := fmt.Sprintf("%sclear the permission in vhost %s", wouldPrefix, withheld)
	if got := h.spellOut(t.Context(), message); !strings.HasPrefix(got, message) || !strings.Contains(got, "no route") {
		t.Errorf("got %q, want the verdict and why it says no more", got)
	}
}

func TestTheStepsSayWhetherARevocationWaits(t *testing.T) {
	user := &brokerv1alpha1.User{}
	user.Annotations = map[string]string{brokerv1alpha1.RevokeAtAnnotation: "1"}
	for steps, want := range map[string]string{`update Secret "s" (set the owner reference)`: "<nil>", `lock user "a"`: "carry out its credkeel.io/revoke-at first"} {
		h := &handover{cluster: &cluster{}, item: &convert.Item{}, want: user}
		verdict := metav1.Condition{Reason: corev1alpha1.ReasonDrifted, Message: "a revocation is waiting: " + wouldPrefix + steps}
		if got := fmt.Sprint(h.judge(t.Context(), verdict, corev1alpha1.ModeEnforce)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}
