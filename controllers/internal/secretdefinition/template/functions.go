package template

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"text/template"
)

// function is something a template can call. Its result depends on its arguments alone, or
// the Secret would be rewritten on every sync.
type function struct {
	// growth is the most bytes that call reads or makes for each byte of its arguments, and
	// is charged before it runs. Whatever costs more than that, call charges itself.
	growth int
	// call takes and returns only strings, numbers, booleans, []any and map[string]any,
	// which are the types that the budget can measure.
	call any
}

// The growth of a function that escapes, where one byte can become \u0000.
const escaping = 6

// functions returns them all by name. Names and argument order are those of Helm's.
func (b *budget) functions() map[string]function {
	return map[string]function{
		// Text. Changing case can turn a byte that is not UTF-8 into three.
		"upper":      {3, strings.ToUpper},
		"lower":      {3, strings.ToLower},
		"trim":       {1, strings.TrimSpace},
		"trimAll":    {1, b.trimAll},
		"trimPrefix": {1, func(prefix, text string) string { return strings.TrimPrefix(text, prefix) }},
		"trimSuffix": {1, func(suffix, text string) string { return strings.TrimSuffix(text, suffix) }},
		"hasPrefix":  {1, func(prefix, text string) bool { return strings.HasPrefix(text, prefix) }},
		"hasSuffix":  {1, func(suffix, text string) bool { return strings.HasSuffix(text, suffix) }},
		"contains":   {1, b.contains},
		"replace":    {2, b.replace},
		"repeat":     {1, b.repeat},
		"indent":     {2, b.indent},
		"nindent":    {3, func(width int, text string) string { return "\n" + b.indent(width, text) }},
		"trunc":      {1, trunc},
		"splitList":  {1, b.splitList},
		"join":       {2, b.join},
		"quote":      {escaping, func(value any) string { return strconv.Quote(toString(value)) }},
		"squote":     {2, func(value any) string { return "'" + toString(value) + "'" }},
		"toString":   {1, toString},
		"print":      {2, fmt.Sprint},
		"println":    {2, fmt.Sprintln},
		"printf":     {1, b.printf},

		// Encodings.
		"b64enc":    {3, func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }},
		"b64dec":    {3, b64dec},
		"b32enc":    {3, func(text string) string { return base32.StdEncoding.EncodeToString([]byte(text)) }},
		"b32dec":    {3, b32dec},
		"hexenc":    {3, func(text string) string { return hex.EncodeToString([]byte(text)) }},
		"hexdec":    {2, hexdec},
		"urlescape": {escaping, func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }},
		"urlquery":  {escaping, template.URLQueryEscaper},
		"html":      {escaping, template.HTMLEscaper},
		"js":        {escaping, template.JSEscaper},
		"sha256sum": {2, func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }},
		"sha512sum": {2, func(text string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(text))) }},

		// JSON.
		"fromJson":     {3, b.fromJSON},
		"toJson":       {escaping, func(value any) string { return toJSON(value, "", false) }},
		"toPrettyJson": {escaping, func(value any) string { return toJSON(value, "  ", false) }},

		// Lists and dicts. A lookup pays for its key, and not for all that it looks in.
		"list":   {1, func(elements ...any) []any { return elements }},
		"dict":   {1, b.dict},
		"keys":   {0, b.keys},
		"hasKey": {0, b.hasKey},
		"get":    {0, b.get},
		"index":  {0, b.index},

		// Choices and numbers.
		"default":  {0, orDefault},
		"empty":    {0, empty},
		"coalesce": {0, coalesce},
		"ternary":  {0, ternary},
		"int":      {1, toInt},
		"add":      {1, func(x, y any) int { return toInt(x) + toInt(y) }},
		"sub":      {1, func(x, y any) int { return toInt(x) - toInt(y) }},
		"eq":       {1, b.eq},
		"ne":       {1, func(x, y any) bool { return !b.eq(x, y) }},
		"lt":       {1, func(x, y any) bool { return compare(x, y) < 0 }},
		"le":       {1, func(x, y any) bool { return compare(x, y) <= 0 }},
		"gt":       {1, func(x, y any) bool { return compare(x, y) > 0 }},
		"ge":       {1, func(x, y any) bool { return compare(x, y) >= 0 }},
	}
}
