package secretpush

import (
	"encoding/json"
	"maps"
	"testing"

	"pgregory.net/rapid"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

func drawFields(t *rapid.T, label string) map[string]string {
	values := rapid.OneOf(rapid.SampledFrom([]string{"", "null", "1", `"`, "<a&b>\u2028", "\x00\r\n", `{"a":"1"}`}), rapid.String())
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "A", "b", "a.b", "<é>"}), values, 1, 3).Draw(t, label)
}

// respell gives content the JSON of another encoder, as Vault does.
func respell(t *rapid.T, fields map[string]string, asFields bool) (state store.State) {
	spelled, err := json.MarshalIndent(fields, "", "  ")
	if state.Value = spelled; err == nil && asFields {
		state.Value, err = nil, json.Unmarshal(spelled, &state.Fields)
	}
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestOnlyOtherValuesAreADifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, held := source{fields: drawFields(t, "wanted")}, drawFields(t, "held")
		can := store.Abilities{Fields: rapid.Bool().Draw(t, "fields"), MaxSize: 1 << 20}
		written, err := want.content(&secretsv1alpha1.SecretPushSpec{}, can)
		if err != nil {
			t.Fatal(err)
		}
		for _, same := range []store.State{written, respell(t, want.fields, can.Fields)} {
			if difference := want.difference(same); difference != "" {
				t.Fatalf("after a write, it would still %s", difference)
			}
		}
		if difference := want.difference(respell(t, held, can.Fields)); (difference == "") != maps.Equal(want.fields, held) {
			t.Fatalf("the difference is %q", difference)
		}
	})
}
