package template

import (
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

const (
	errNegative fault = "a count or width is negative"
	errDecode   fault = "the value is not in the encoding that the function decodes"
)

func (b *budget) trimAll(cutset, text string) string {
	// Each character that is cut is looked for in the whole cutset.
	b.spend(len(text), len(cutset)/16)
	return strings.Trim(text, cutset)
}

func (b *budget) contains(needle, text string) bool {
	b.search(text, needle)
	return strings.Contains(text, needle)
}

func (b *budget) replace(old, replacement, text string) string {
	b.search(text, old)
	b.spend(strings.Count(text, old), len(replacement))
	return strings.ReplaceAll(text, old, replacement)
}

func (b *budget) repeat(count int, text string) string {
	if count < 0 {
		panic(errNegative)
	}
	b.spend(count, len(text))
	return strings.Repeat(text, count)
}

func (b *budget) indent(width int, text string) string {
	margin := b.repeat(width, " ")
	b.spend(strings.Count(text, "\n")+1, 2*width)
	return margin + strings.ReplaceAll(text, "\n", "\n"+margin)
}

// trunc keeps the first length bytes, or the last if length is negative.
func trunc(length int, text string) string {
	if length < 0 {
		return text[max(len(text)+length, 0):]
	}
	return text[:min(length, len(text))]
}

func (b *budget) splitList(separator, text string) []any {
	b.search(text, separator)
	count := strings.Count(text, separator) + 1
	b.spend(count, elementCost)
	parts := make([]any, 0, count)
	for part := range strings.SplitSeq(text, separator) {
		parts = append(parts, part)
	}
	return parts
}

func (b *budget) join(separator string, list []any) string {
	b.spend(len(list), len(separator))
	parts := make([]string, len(list))
	for i, element := range list {
		parts[i] = toString(element)
	}
	return strings.Join(parts, separator)
}

func toString(value any) string {
	switch value := value.(type) {
	case nil:
		panic(errNull)
	case string:
		return value
	default:
		return fmt.Sprint(value)
	}
}

func b64dec(text string) string { return decoded(decode.Base64([]byte(text))) }
func b32dec(text string) string { return decoded(base32.StdEncoding.DecodeString(text)) }
func hexdec(text string) string { return decoded(hex.DecodeString(text)) }

func decoded(text []byte, err error) string {
	if err != nil {
		panic(errDecode)
	}
	return string(text)
}
