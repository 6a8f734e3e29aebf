package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/providers"
)

func TestDefinitionsAreEqualWhenTheyMeanTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		settings := rapid.MapOfN(rapid.StringMatching(`[a-z<-]{1,4}`), rapid.Int64Range(-1<<40, 1<<40), 1, 4).Draw(t, "settings")
		keys := slices.Sorted(maps.Keys(settings))
		write := func() Definition {
			var members []string
			for _, key := range rapid.Permutation(keys).Draw(t, "order") {
				spelling := rapid.SampledFrom([]string{"%q:%d", " %q :\n%d.0", "%q: %de0"}).Draw(t, "spelling")
				members = append(members, fmt.Sprintf(spelling, key, settings[key]))
			}
			definition, err := ParseDefinition([]byte("{" + strings.Join(members, ",") + "}"))
			if err != nil {
				t.Fatal(err)
			}
			return definition
		}
		first := write()
		if second := write(); first != second || !slices.Equal(first.Keys(), keys) {
			t.Fatalf("%s and %s, with the keys %q", first, second, first.Keys())
		}
		settings[keys[0]]++
		if other := write(); other == first {
			t.Fatalf("another value is also %s", first)
		}
	})
}

func TestADefinitionIsAnObjectWithKeys(t *testing.T) {
	for _, text := range []string{"", "null", "{}", "[]", `"a"`, `{"a":`} {
		if _, err := ParseDefinition([]byte(text)); !errors.Is(err, providers.ErrInvalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
