package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns a copy of text. If it starts with a byte order mark, the copy is in UTF-8 without one.
func UTF8(text []byte) []byte {
	// Neither decoder fails: they replace what they cannot read.
	plain, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return plain
}

// JSONMistake says in fixed words why encoding/json refused a text, since its own quote the text.
func JSONMistake(err error) string {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return "a part of it has the wrong type"
	}
	for _, mistake := range []struct{ sign, cause string }{
		{"unexpected end", "it is cut short"},
		{"'}' looking for beginning", "a comma or colon has nothing after it"},
		{"']' looking for beginning", "a comma has nothing after it"},
		{"'/' ", "it has a comment"},
		{"object key string", "a name is not in straight double quotes"},
		{"escape", "a backslash is not doubled"},
		{"in string literal", "a string has a line break or tab that is not escaped"},
		{"after top-level value", "more text follows its end"},
		{"after object key:value pair", "a comma is missing, or a quote in a string is not escaped"},
		{"after array element", "a comma is missing, or a quote in a string is not escaped"},
		{"after object key", "a colon is missing"},
	} {
		if strings.Contains(syntax.Error(), mistake.sign) {
			return mistake.cause
		}
	}
	return "a value is not in straight double quotes"
}

var (
	// objectStart matches the first name of an object, also one whose quotes are escaped.
	objectStart = regexp.MustCompile(`\{\s*\\?"`)
	assignment  = regexp.MustCompile(`(?m)^(export )?[A-Za-z_]\w*=[^=\s]`)
)

// notObject says what text is instead, where that is something which gets taken for an object.
func notObject(text []byte) error {
	var instead string
	switch text = bytes.TrimSpace(text); {
	case len(text) == 0:
		instead = "it is empty"
	case text[0] == '[':
		instead = "it is a list"
	case objectStart.Match(text) && (text[0] == '"' || text[0] == '\''):
		instead = "it is wrapped in quotes"
	case objectStart.Match(text):
		instead = "other text comes before the object"
	case assignment.Match(text):
		instead = "it looks like NAME=value lines"
	default:
		if decoded, _ := Base64(text); !bytes.HasPrefix(UTF8(decoded), []byte("{")) || !json.Valid(UTF8(decoded)) {
			return ErrNotObject
		}
		instead = "it is one in base64, and encoding applies only to its fields"
	}
	return fmt.Errorf("%w: %s", ErrNotObject, instead)
}
