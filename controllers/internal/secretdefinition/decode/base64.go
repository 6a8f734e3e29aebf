package decode

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
)

// ErrNotBase64 is the error of Base64. It says nothing of where the text goes wrong.
var ErrNotBase64 = errors.New("is not base64")

// Base64 decodes text in the standard or the URL-safe alphabet, padded or not, and
// ignores a byte order mark, and ASCII white space anywhere in it.
func Base64(text []byte) ([]byte, error) {
	plain := slices.DeleteFunc(UTF8(text), func(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' })
	// Mixing the alphabets stays an error: such text is more likely a password than base64.
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(plain, "-_") {
		encoding = base64.RawURLEncoding
	}
	for range 2 {
		plain = bytes.TrimSuffix(plain, []byte("="))
	}
	decoded, err := encoding.AppendDecode([]byte{}, plain)
	if err != nil {
		return nil, ErrNotBase64
	}
	return decoded, nil
}
