package awsiam

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualsPolicyAllowsEveryCallAndNoOther(t *testing.T) {
	page, err := os.ReadFile("../../docs/group.md")
	if err != nil {
		t.Fatal(err)
	}
	var allowed, made []string
	for _, actions := range regexp.MustCompile(`"Action": ("iam:\w+"|\[[^\]]*\])`).FindAll(page, -1) {
		for _, action := range regexp.MustCompile(`"iam:(\w+)"`).FindAllSubmatch(actions, -1) {
			allowed = append(allowed, string(action[1]))
		}
	}
	for field := range reflect.TypeFor[calls]().Fields() {
		made = append(made, field.Name)
	}
	slices.Sort(allowed)
	if slices.Sort(made); !slices.Equal(allowed, made) {
		t.Errorf("the manual allows\n%q, and the calls are\n%q", allowed, made)
	}
}
