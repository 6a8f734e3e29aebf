package template

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"dario.cat/mergo"
	"github.com/Masterminds/goutils"
	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/huandu/xstrings"
)

// function is something a template can call. Its result depends on its arguments and the Set's
// seed alone, or the Secret would be rewritten on every sync.
type function struct {
	// growth is the most bytes that call reads or makes for each byte of its arguments, and
	// is charged before it runs. Whatever costs more than that, call charges itself.
	growth int
	// call takes only strings, numbers, booleans, []any and map[string]any, which are the types that
	// the budget can measure. Unless growth is 0, it may return other lists and dicts of those.
	call any
}

const (
	// The growth of a function that escapes, where one byte can become \u0000.
	escaping = 6
	// The growth of one that decodes its text into runes, or parses it.
	parsing = 16
	// shallow stands for the growth of one that moves elements without looking into them.
	shallow = -1
)

// library also has functions that read the environment, the clock and DNS. A template
// gets only those that are picked by name, each with its price.
var library = sprig.GenericFuncMap()

// aliases are Helm's other names. Every function here fails on bad input, as its must forms do.
var aliases = map[string]string{
	"trimall": "trimAll", "tuple": "list", "push": "append", "biggest": "max", "atoi": "int", "int64": "int",
	"osBase": "base", "osDir": "dir", "osClean": "clean", "osExt": "ext", "osIsAbs": "isAbs",
	"fromJsonArray": "fromJson", "fromYamlArray": "fromYaml",
	"mustFromJson": "fromJson", "mustToJson": "toJson", "mustToPrettyJson": "toPrettyJson", "mustToRawJson": "toRawJson",
	"mustRegexMatch": "regexMatch", "mustRegexFind": "regexFind", "mustRegexFindAll": "regexFindAll", "mustRegexSplit": "regexSplit",
	"mustRegexReplaceAll": "regexReplaceAll", "mustRegexReplaceAllLiteral": "regexReplaceAllLiteral",
	"mustFirst": "first", "mustLast": "last", "mustRest": "rest", "mustInitial": "initial", "mustReverse": "reverse",
	"mustAppend": "append", "mustPush": "append", "mustPrepend": "prepend", "mustCompact": "compact", "mustUniq": "uniq",
	"mustWithout": "without", "mustHas": "has", "mustChunk": "chunk",
	"mustMerge": "merge", "mustMergeOverwrite": "mergeOverwrite", "mustDeepCopy": "deepCopy",
}

// functions returns them all by name. Names and argument order are those of Helm and External
// Secrets. b may be nil if none is called.
func (s *Set) functions(b *budget) map[string]function {
	all := make(map[string]function, 256)
	for _, group := range []map[string]function{
		b.textFunctions(), b.encodingFunctions(), b.collectionFunctions(), b.logicFunctions(), b.regexpFunctions(), b.keyFunctions(s.seed),
	} {
		maps.Copy(all, group)
	}
	if s.LikeSprig {
		maps.Copy(all, b.sprigFunctions())
	}
	for alias, name := range aliases {
		all[alias] = all[name]
	}
	return all
}

func (b *budget) textFunctions() map[string]function {
	return map[string]function{
		// Changing case can turn a byte that is not UTF-8 into three.
		"upper":     {3, strings.ToUpper},
		"lower":     {3, strings.ToLower},
		"title":     {3, library["title"]},
		"untitle":   {parsing, func(text string) string { return goutils.Uncapitalize(text) }},
		"swapcase":  {parsing, goutils.SwapCase},
		"snakecase": {parsing, xstrings.ToSnakeCase},
		"kebabcase": {parsing, xstrings.ToKebabCase},
		"camelcase": {parsing, xstrings.ToPascalCase},

		"trim":       {1, strings.TrimSpace},
		"trimAll":    {1, b.trimAll},
		"trimPrefix": {1, func(prefix, text string) string { return strings.TrimPrefix(text, prefix) }},
		"trimSuffix": {1, func(suffix, text string) string { return strings.TrimSuffix(text, suffix) }},
		"nospace":    {parsing, func(text string) string { return strings.Join(strings.Fields(text), "") }},
		"trunc":      {1, trunc},
		"substr":     {1, library["substr"]},
		"abbrev":     {2, func(width int, text string) string { return abbrev(0, width, text) }},
		"abbrevboth": {2, abbrev},
		"initials":   {escaping, func(text string) string { return goutils.Initials(text) }},

		"hasPrefix": {1, func(prefix, text string) bool { return strings.HasPrefix(text, prefix) }},
		"hasSuffix": {1, func(suffix, text string) bool { return strings.HasSuffix(text, suffix) }},
		"contains":  {1, b.contains},
		"replace":   {2, b.replace},
		"repeat":    {1, b.repeat},
		"indent":    {2, b.indent},
		"nindent":   {3, func(width int, text string) string { return "\n" + b.indent(width, text) }},
		"wrap":      {escaping, func(width int, text string) string { return goutils.Wrap(text, width) }},
		"wrapWith":  {escaping, b.wrapWith},
		"plural":    {1, library["plural"]},

		"splitList": {1, b.splitList},
		"split":     {1, func(separator, text string) map[string]string { return b.split(separator, -1, text) }},
		"splitn":    {1, b.split},
		"join":      {2, b.join},
		"cat":       {3, library["cat"]},
		"quote":     {escaping, quoting(strconv.Quote)},
		"squote":    {2, quoting(func(text string) string { return "'" + text + "'" })},
		"toString":  {1, toString},
		"print":     {2, fmt.Sprint},
		"println":   {2, fmt.Sprintln},
		"printf":    {1, b.printf},

		"base":     {1, path.Base},
		"dir":      {2, path.Dir},
		"clean":    {2, path.Clean},
		"ext":      {1, path.Ext},
		"isAbs":    {1, path.IsAbs},
		"urlParse": {parsing, b.urlParse},
		"urlJoin":  {parsing, library["urlJoin"]},
	}
}

func (b *budget) encodingFunctions() map[string]function {
	rawJSON := function{escaping, func(value any) string { return toJSON(value, "", false) }}
	return map[string]function{
		"b64enc":     {3, func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }},
		"b64dec":     {3, b64dec},
		"b32enc":     {3, func(text string) string { return base32.StdEncoding.EncodeToString([]byte(text)) }},
		"b32dec":     {3, b32dec},
		"hexenc":     {3, func(text string) string { return hex.EncodeToString([]byte(text)) }},
		"hexdec":     {2, hexdec},
		"urlescape":  {escaping, func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }},
		"urlquery":   {escaping, template.URLQueryEscaper},
		"html":       {escaping, template.HTMLEscaper},
		"js":         {escaping, template.JSEscaper},
		"sha1sum":    {2, library["sha1sum"]},
		"sha256sum":  {2, func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }},
		"sha512sum":  {2, func(text string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(text))) }},
		"adler32sum": {2, library["adler32sum"]},

		"fromJson":     {3, func(text string) any { return b.decodeJSON(text, exactNumber) }},
		"toJson":       rawJSON,
		"toRawJson":    rawJSON,
		"toPrettyJson": {escaping, func(value any) string { return toJSON(value, "  ", false) }},
		"fromYaml":     {yamlGrowth, func(text string) any { return b.decodeYAML(text, exactNumber) }},
		"toYaml":       {yamlGrowth, b.toYAML},
	}
}

func (b *budget) collectionFunctions() map[string]function {
	return map[string]function{
		"list":      {1, func(elements ...any) []any { return elements }},
		"first":     {0, library["first"]},
		"last":      {0, library["last"]},
		"rest":      {shallow, library["rest"]},
		"initial":   {shallow, library["initial"]},
		"reverse":   {shallow, library["reverse"]},
		"append":    {shallow, library["append"]},
		"prepend":   {shallow, library["prepend"]},
		"concat":    {shallow, library["concat"]},
		"compact":   {shallow, library["compact"]},
		"mustSlice": {shallow, library["slice"]},
		"chunk":     {shallow, b.chunk},
		"has":       {1, library["has"]},
		"uniq":      {1, b.uniq},
		"without":   {1, b.without},
		"toStrings": {2, library["toStrings"]},
		"sortAlpha": {4, library["sortAlpha"]},
		"until":     {1, b.until},
		"untilStep": {1, b.untilStep},
		"seq":       {1, b.seq},

		// A lookup pays for its key, and not for all that it looks in.
		"dict":           {1, b.dict},
		"keys":           {0, b.keys},
		"values":         {0, b.values},
		"hasKey":         {0, b.hasKey},
		"get":            {0, b.get},
		"index":          {0, b.index},
		"pluck":          {0, b.pluck},
		"set":            {0, b.set},
		"unset":          {0, b.unset},
		"dig":            {shallow, library["dig"]},
		"pick":           {shallow, library["pick"]},
		"omit":           {shallow, library["omit"]},
		"merge":          {2, b.merger()},
		"mergeOverwrite": {2, b.merger(mergo.WithOverride)},
		"deepCopy":       {1, b.deepCopy},
	}
}

func (b *budget) logicFunctions() map[string]function {
	return map[string]function{
		"default":   {0, orDefault},
		"empty":     {0, empty},
		"coalesce":  {0, coalesce},
		"ternary":   {0, ternary},
		"all":       {0, library["all"]},
		"any":       {0, library["any"]},
		"required":  {0, required},
		"fail":      {0, fail},
		"kindOf":    {0, kindOf},
		"kindIs":    {0, func(kind string, value any) bool { return kindOf(value) == kind }},
		"deepEqual": {1, reflect.DeepEqual},

		"eq": {1, b.eq},
		"ne": {1, func(x, y any) bool { return !b.eq(x, y) }},
		"lt": {1, func(x, y any) bool { return compare(x, y) < 0 }},
		"le": {1, func(x, y any) bool { return compare(x, y) <= 0 }},
		"gt": {1, func(x, y any) bool { return compare(x, y) > 0 }},
		"ge": {1, func(x, y any) bool { return compare(x, y) >= 0 }},

		// The library's would take a text that is no number for 0.
		"int":       {1, toInt},
		"float64":   {1, parseFloat},
		"toDecimal": {1, fromOctal},
		"add":       {1, folding(func(x, y int) int { return x + y })},
		"mul":       {1, folding(func(x, y int) int { return x * y })},
		"max":       {1, folding(func(x, y int) int { return max(x, y) })},
		"min":       {1, folding(func(x, y int) int { return min(x, y) })},
		"add1":      {1, func(x any) int { return toInt(x) + 1 }},
		"sub":       {1, func(x, y any) int { return toInt(x) - toInt(y) }},
		"div":       {1, func(x, y any) int { return toInt(x) / divisor(y) }},
		"mod":       {1, func(x, y any) int { return toInt(x) % divisor(y) }},
		"floor":     {1, func(x any) float64 { return math.Floor(parseFloat(x)) }},
		"ceil":      {1, func(x any) float64 { return math.Ceil(parseFloat(x)) }},
		"round":     {1, round},
	}
}

func (b *budget) regexpFunctions() map[string]function {
	r := &regexps{budget: b}
	return map[string]function{
		"regexMatch":             {1, func(pattern, text string) bool { return r.paid(pattern, text, 1, 0).MatchString(text) }},
		"regexFind":              {1, func(pattern, text string) string { return r.paid(pattern, text, 1, 0).FindString(text) }},
		"regexFindAll":           {1, func(pattern, text string, n int) []string { return r.paid(pattern, text, n, 0).FindAllString(text, n) }},
		"regexSplit":             {1, func(pattern, text string, n int) []string { return r.paid(pattern, text, n, 0).Split(text, n) }},
		"regexReplaceAll":        {3, r.replaceAll},
		"regexReplaceAllLiteral": {3, r.replaceAllLiteral},
		"regexQuoteMeta":         {3, regexp.QuoteMeta},
	}
}

// salted names the functions that use the seed.
var salted = []string{
	"bcrypt", "htpasswd", "pemToPkcs12", "pemToPkcs12Pass", "fullPemToPkcs12", "fullPemToPkcs12Pass", "pemTruststoreToPKCS12", "pemTruststoreToPKCS12Pass",
}

func (b *budget) keyFunctions(seed []byte) map[string]function {
	h, p := hasher{b, seed}, &bundles{budget: b, seed: seed}
	return map[string]function{
		"filterPEM":        {escaping, filterPEM},
		"filterCertChain":  {parsing, b.filterCertChain},
		"certSANs":         {parsing, certSANs},
		"jwkPublicKeyPem":  {parsing, b.jwkPublicKeyPEM},
		"jwkPrivateKeyPem": {parsing, b.jwkPrivateKeyPEM},

		"bcrypt":   {1, func(password string) string { return h.bcrypt("", password) }},
		"htpasswd": {2, h.htpasswd},

		"pkcs12key":                 {parsing, func(bundle string) string { return p.open("", bundle).key }},
		"pkcs12keyPass":             {parsing, func(password, bundle string) string { return p.open(password, bundle).key }},
		"pkcs12cert":                {parsing, func(bundle string) string { return p.open("", bundle).certificates }},
		"pkcs12certPass":            {parsing, func(password, bundle string) string { return p.open(password, bundle).certificates }},
		"pemToPkcs12":               {parsing, func(leaf, key string) string { return p.pack(certificatesIn(leaf)[:1], key, "") }},
		"pemToPkcs12Pass":           {parsing, func(leaf, key, password string) string { return p.pack(certificatesIn(leaf)[:1], key, password) }},
		"fullPemToPkcs12":           {parsing, func(chain, key string) string { return p.pack(certificatesIn(chain), key, "") }},
		"fullPemToPkcs12Pass":       {parsing, func(chain, key, password string) string { return p.pack(certificatesIn(chain), key, password) }},
		"pemTruststoreToPKCS12":     {parsing, func(trusted string) string { return p.packTrusted(trusted, "") }},
		"pemTruststoreToPKCS12Pass": {parsing, p.packTrusted},
	}
}
