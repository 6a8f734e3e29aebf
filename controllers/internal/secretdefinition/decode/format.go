package decode

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Format is a way to spell what is not a string.
type Format int

const (
	// Plain keeps the store's spelling, and takes null for missing.
	Plain Format = iota
	// ExternalSecrets is how that operator spells what it reads. It takes null for
	// empty, and keeps the escapes that Vault gives <, > and & within JSON.
	ExternalSecrets
	// VaultSecretsOperator is JSON exactly as Vault gives it, null too.
	VaultSecretsOperator
)

// Extracted is Text for a field that External Secrets imports with the rest of its object.
// From Vault, that takes it through Go's own types, which sorts names, drops white space and rounds
// numbers. From a secret that is one run of bytes, it keeps its spelling.
func (v *Value) Extracted(budget *Budget) ([]byte, error) {
	if v.raw == nil || v.raw[0] == '"' || isNull(v.raw) {
		return v.Text(budget)
	}
	if v.inText {
		return v.raw, budget.Spend(len(v.raw))
	}
	if err := budget.Spend(respellingCost(v.raw)); err != nil {
		return nil, err
	}
	var value any
	if json.Unmarshal(v.raw, &value) != nil {
		return nil, ErrTooLarge
	}
	if number, ok := value.(float64); ok {
		return inFull(number), nil
	}
	return json.Marshal(value)
}

// join returns fields as one JSON object, which depends only on their content: it has no white space, and
// names are sorted at every level. Numbers keep their spelling, and null stays.
func (f Format) join(fields map[string]json.RawMessage, budget *Budget) ([]byte, error) {
	object := make(map[string]any, len(fields))
	for name, raw := range fields {
		if err := budget.Spend(len(name) + respellingCost(raw)); err != nil {
			return nil, err
		}
		var value any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return nil, ErrMalformed
		}
		object[name] = value
	}
	return compact(object, f != Plain)
}

// respellingCost is the work of taking JSON through Go's own types. An escape is six bytes long, and
// a number can grow to its 309 digits.
func respellingCost(raw []byte) int {
	if bytes.HasPrefix(raw, []byte(`"`)) {
		return 6 * len(raw)
	}
	return 6*len(raw) + 2*MemberCost*(countMembers(raw)+bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")))
}

// nestedText spells a value that External Secrets finds by a dotted path. Only integers keep their spelling.
func nestedText(raw []byte) []byte {
	if number, err := strconv.ParseFloat(string(raw), 64); err == nil && bytes.ContainsAny(raw, ".eE") {
		return inFull(number)
	}
	return raw
}

func inFull(number float64) []byte { return strconv.AppendFloat(nil, number, 'f', -1, 64) }
