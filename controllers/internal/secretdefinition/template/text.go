package template

import (
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/Masterminds/goutils"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

const (
	errNegative fault = "a count or width is negative"
	errURL      fault = "the value is not a URL"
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

// split gives a dict with the keys _0, _1 and so on.
func (b *budget) split(separator string, limit int, text string) map[string]string {
	b.search(text, separator)
	b.spend(strings.Count(text, separator)+1, 4*elementCost)
	return library["splitn"].(func(string, int, string) map[string]string)(separator, limit, text)
}

func (b *budget) wrapWith(width int, separator, text string) string {
	// Any two lines together are longer than width.
	b.spend(2*len(text)/max(width, 1)+1, 2*len(separator))
	return goutils.WrapCustom(text, width, separator, true)
}

// abbrev leaves the text whole if width has no room for the dots.
func abbrev(offset, width int, text string) string {
	if width < 4 || offset > 0 && width < 7 {
		return text
	}
	short, _ := goutils.AbbreviateFull(text, offset, width)
	return short
}

func (b *budget) urlParse(text string) map[string]any {
	b.spend(1, dictCost)
	if _, err := url.Parse(text); err != nil {
		panic(errURL)
	}
	return library["urlParse"].(func(string) map[string]any)(text)
}

// quoting returns a function that quotes each of its arguments.
func quoting(quote func(string) string) any {
	return func(first any, others ...any) string {
		quoted := []string{quote(toString(first))}
		for _, other := range others {
			quoted = append(quoted, quote(toString(other)))
		}
		return strings.Join(quoted, " ")
	}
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
