package decode

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Data returns the Value of a secret whose named fields are runs of bytes. Its text is all of them as JSON.
func (f Format) Data(data map[string][]byte) *Value {
	members := make(map[string]*Value, len(data))
	for name, value := range data {
		members[name] = f.Whole(value)
	}
	return &Value{format: f, members: members, object: true, data: data}
}

// joinData is join for such fields. A JSON string cannot hold bytes that are not UTF-8, so those are in
// base64, within an object that tells them from text that happens to look the same. External Secrets
// writes U+FFFD for them instead.
func (f Format) joinData(data map[string][]byte, budget *Budget) ([]byte, error) {
	object := make(map[string]any, len(data))
	for name, value := range data {
		// An escape is six bytes long.
		if err := budget.Spend(len(name) + 6*len(value)); err != nil {
			return nil, err
		}
		if utf8.Valid(value) || f == ExternalSecrets {
			object[name] = string(value)
		} else {
			object[name] = map[string][]byte{"base64": value}
		}
	}
	return compact(object, false)
}

// compact returns an object as JSON with no white space, sorted by name.
func compact(object map[string]any, escapeHTML bool) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(escapeHTML)
	err := encoder.Encode(object)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
