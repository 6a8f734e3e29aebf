package fielddiff

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBetween(t *testing.T) {
	for _, c := range []struct {
		why, before, after string
		want               []string
	}{
		{"the order of keys is none", `{"a":1,"b":[2]}`, `{"b":[2],"a":1}`, nil},
		{"set, changed and unset", `{"b":{"c":"x"},"d":true}`, `{"a":1,"b":{"c":"y"}}`, []string{"s.a: unset -> 1", `s.b.c: "x" -> "y"`, "s.d: true -> unset"}},
		{"an empty list is not an absent one", `{}`, `{"a":[]}`, []string{"s.a: unset -> []"}},
		{"an insertion moves nothing", `[{"a":1},{"a":2}]`, `[{"a":0},{"a":1},{"a":2}]`, []string{`s[0]: add {"a":0}`}},
		{"an edited item", `[{"a":1},{"a":["x","y"]}]`, `[{"a":1},{"a":["y","z"]}]`, []string{`s[1].a[0]: remove "x"`, `s[1].a[1]: add "z"`}},
		{"edited and moved", `[{"a":1},{"a":2}]`, `[{"a":3},{"a":1}]`, []string{"s[0]: moved from [1]", "s[0].a: 2 -> 3"}},
		{"the first grant decides, so order counts", `[{"a":1},{"a":2}]`, `[{"a":2},{"a":1}]`, []string{"s: the order changes"}},
		{"one of two alike", `["x","x"]`, `["x"]`, []string{`s[1]: remove "x"`}},
	} {
		got, err := Between("s", json.RawMessage(c.before), json.RawMessage(c.after))
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", c.why, err, diff)
		}
	}
}
