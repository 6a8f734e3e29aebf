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
	// ExternalSecrets is how that operator spells what it reads from Vault. It takes null for
	// empty, and keeps the escapes that Vault gives <, > and & within JSON.
	ExternalSecrets
	// VaultSecretsOperator is JSON exactly as Vault gives it, null too.
	VaultSecretsOperator
)

// Extracted is Text for a field that External Secrets imports with the rest of its object.
// That takes it through Go's own types, which sorts names, drops white space and rounds numbers.
func (v *Value) Extracted(budget *Budget) ([]byte, error) {
	if v.raw == nil || v.raw[0] == '"' || isNull(v.raw) {
		return v.Text(budget)
	}
	// An escape is six bytes long, and a number can grow to its 309 digits.
	if err := budget.Spend(6*len(v.raw) + 2*MemberCost*(countMembers(v.raw)+bytes.Count(v.raw, []byte("{"))+bytes.Count(v.raw, []byte("[")))); err != nil {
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

// nestedText spells a value that External Secrets finds by a dotted path. Only integers keep their spelling.
func nestedText(raw []byte) []byte {
	if number, err := strconv.ParseFloat(string(raw), 64); err == nil && bytes.ContainsAny(raw, ".eE") {
		return inFull(number)
	}
	return raw
}

func inFull(number float64) []byte { return strconv.AppendFloat(nil, number, 'f', -1, 64) }
