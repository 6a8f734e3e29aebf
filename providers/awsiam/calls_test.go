package awsiam

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheManualsPolicyAllowsEveryCallAndNoOther(t *testing.T) {
	for page, c := range map[string]struct {
		calls reflect.Type
		// borrowed are the calls for groups that the page's kind makes too.
		borrowed []string
	}{
		"group":   {calls: reflect.TypeFor[calls]()},
		"iamuser": {reflect.TypeFor[userCalls](), []string{"GetAccountAuthorizationDetails", "GetUser", "RemoveUserFromGroup"}},
		"iamrole": {reflect.TypeFor[roleCalls](), []string{"GetAccountAuthorizationDetails"}},
	} {
		text, err := os.ReadFile("../../docs/kinds/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		var allowed []string
		for _, actions := range regexp.MustCompile(`"Action": ("iam:\w+"|\[[^\]]*\])`).FindAll(text, -1) {
			for _, action := range regexp.MustCompile(`"iam:(\w+)"`).FindAllSubmatch(actions, -1) {
				allowed = append(allowed, string(action[1]))
			}
		}
		made := c.borrowed
		for field := range c.calls.Fields() {
			made = append(made, field.Name)
		}
		slices.Sort(allowed)
		slices.Sort(made)
		if diff := cmp.Diff(made, slices.Compact(allowed)); diff != "" {
			t.Errorf("docs/kinds/%s.md (-called +allowed):\n%s", page, diff)
		}
	}
}
