package decode

import (
	"encoding/json"
	"testing"
)

func TestTheTextOfFieldsDependsOnlyOnTheirContent(t *testing.T) {
	const escaped = `{"a":null,"b\u0026":{"x":[1.0,1e21,9007199254740993],"y":"\u003c\\u003cé"}}`
	for format, want := range map[Format]string{
		Plain:                `{"a":null,"b&":{"x":[1.0,1e21,9007199254740993],"y":"<\\u003cé"}}`,
		ExternalSecrets:      escaped,
		VaultSecretsOperator: escaped,
	} {
		for _, stored := range []string{escaped, `{"b&": {"y": "<\\u003c\u00e9", "x": [1.0, 1e21, 9007199254740993]}, "a": null}`} {
			var fields map[string]json.RawMessage
			if err := json.Unmarshal([]byte(stored), &fields); err != nil {
				t.Fatal(err)
			}
			budget := MaxWork
			if got, err := format.Object(fields).Text(&budget); string(got) != want || err != nil {
				t.Errorf("format %d of %s: got %s, %v; want %s", format, stored, got, err, want)
			}
		}
	}
}
