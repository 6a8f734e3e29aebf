package text

import (
	"bytes"
	"encoding/json"
)

// JSON encodes a value for a store. It leaves <, > and & as they are, for people who read the
// store and for its limit on size. A json.RawMessage must be valid.
func JSON[T string | map[string]string | map[string]json.RawMessage](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // None of these types can fail.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
