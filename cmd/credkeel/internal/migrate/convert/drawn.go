package convert

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"slices"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

type passwordSpec struct {
	Length           int32    `json:"length"`
	Digits           *int32   `json:"digits"`
	Symbols          *int32   `json:"symbols"`
	SymbolCharacters *string  `json:"symbolCharacters"`
	NoUpper          bool     `json:"noUpper"`
	AllowRepeat      bool     `json:"allowRepeat"`
	SecretKeys       []string `json:"secretKeys"`
	Encoding         string   `json:"encoding"`
}

type sshKeySpec struct {
	KeyType string `json:"keyType"`
	KeySize int    `json:"keySize"`
	Comment string `json:"comment"`
}

// A draw is one value of a generator.
type draw struct {
	secretsv1alpha1.Generator

	// name is what the generator calls it. An SSH key's other half is publicKey.
	name string
	// encode is the pipeline that gives the old form of the value, and decode undoes it. They may be unset.
	encode string
	decode func(string) ([]byte, error)
}

// draws returns the values of a generator that draws at random, and notes how later ones will differ.
func (g generator) draws(item *Item) ([]draw, error) {
	switch {
	case g.UUID != nil:
		return []draw{{Generator: secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorUUID}, name: "uuid"}}, nil
	case g.SSHKey != nil:
		if g.SSHKey.KeyType != "ed25519" || g.SSHKey.Comment != "" {
			item.note("an SSH key that Credkeel draws is of type Ed25519, and has no comment")
		}
		return []draw{{Generator: secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorSSHKey}, name: "privateKey"}}, nil
	default:
		return g.Password.draws(item)
	}
}

func (p passwordSpec) draws(item *Item) (draws []draw, _ error) {
	d := draw{Generator: p.generator()}
	switch p.Encoding {
	case "", "raw":
		if p.Digits != nil && *p.Digits > 0 || p.Symbols != nil && *p.Symbols > 0 {
			item.note("a password that Credkeel draws has the same length and alphabet, but no set number of digits or symbols")
		}
	case "hex":
		d.Length, d.Alphabet = 2*d.Length, "0123456789abcdef"
	case "base32":
		d.encode, d.decode = " | b32enc", base32.StdEncoding.DecodeString
	case "base64":
		d.encode, d.decode = " | b64enc", base64.StdEncoding.DecodeString
	case "base64url":
		d.encode, d.decode = ` | b64enc | replace "+" "-" | replace "/" "_"`, base64.URLEncoding.DecodeString
	default:
		return nil, unsupported("encoding", p.Encoding, "say raw, hex, base32, base64 or base64url")
	}
	if len(p.SecretKeys) == 0 {
		p.SecretKeys = []string{"password"}
	}
	for _, d.name = range p.SecretKeys {
		draws = append(draws, d)
	}
	return draws, nil
}

// generator has each class of character that the old passwords have any of. By default, a quarter are digits and a quarter symbols.
func (p passwordSpec) generator() secretsv1alpha1.Generator {
	const (
		lower, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
		symbols       = "!\"#$%&()*+,-./:<>?@[\\]^_`{|}~="
	)
	length := cmp.Or(p.Length, 24)
	numerals, others := *cmp.Or(p.Digits, new(length/4)), *cmp.Or(p.Symbols, new(length/4))
	var alphabet string
	if length > numerals+others {
		if alphabet = lower; !p.NoUpper {
			alphabet += strings.ToUpper(lower)
		}
	}
	if numerals > 0 {
		alphabet += digits
	}
	if others > 0 {
		alphabet += cmp.Or(*cmp.Or(p.SymbolCharacters, new("")), symbols)
	}
	var distinct []rune
	for _, r := range alphabet {
		if !slices.Contains(distinct, r) {
			distinct = append(distinct, r)
		}
	}
	if alphabet = string(distinct); alphabet == lower+strings.ToUpper(lower)+digits {
		alphabet = ""
	}
	return secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorPassword, Length: length, Alphabet: alphabet}
}
