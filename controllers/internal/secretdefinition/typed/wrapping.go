package typed

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

const (
	causeByteOrderMark = "it starts with a byte order mark; save it as UTF-8 without one"

	// maxWrappings is how many are looked through: base64 that was encoded once more, in quotes.
	maxWrappings = 3
)

// fileName matches what a command stores in place of a file when its @ or file:// is missing.
var fileName = regexp.MustCompile(`^[-\w@~.:/\\ ]{1,200}\.[A-Za-z]{3,4}\s*$`)

// why says what is wrong with a key's value, and what to do about it. describe knows the
// mistakes that are particular to what fits.
func why(data content, key string, fits func([]byte) bool, describe func([]byte) string) string {
	value := data[key]
	if len(bytes.TrimSpace(value)) == 0 {
		return absent(data, key)
	}
	if cause := wrapping(value, fits, maxWrappings); cause != "" {
		return cause
	}
	if fileName.Match(value) {
		return "it looks like the name of a file; store the file's content"
	}
	return describe(decode.UTF8(value))
}

// wrapping names the outermost of the wrappings without which a value would fit, or returns "".
func wrapping(value []byte, fits func([]byte) bool, depth int) string {
	if depth == 0 {
		return ""
	}
	for _, w := range []struct {
		remove func([]byte) []byte
		cause  string
	}{
		{decode.UTF8, causeByteOrderMark},
		{unquoted, "it is wrapped in quotes; store it without them"},
		{fromBase64, "it is still base64; set encoding: base64, or store it decoded if that is set"},
	} {
		inner := w.remove(value)
		if len(inner) > 0 && !bytes.Equal(inner, value) && (fits(inner) || wrapping(inner, fits, depth-1) != "") {
			return w.cause
		}
	}
	return ""
}

func unquoted(value []byte) []byte {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return []byte(text)
	}
	value = bytes.TrimSpace(value)
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return nil
}

func fromBase64(value []byte) []byte {
	decoded, _ := decode.Base64(value)
	return decoded
}

func hasByteOrderMark(value []byte) bool { return !bytes.Equal(decode.UTF8(value), value) }
