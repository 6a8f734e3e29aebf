package template

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	maxPattern      = 1024
	maxInstructions = 8192
	// matchCost covers starting a search, and the list of positions that it returns.
	matchCost = 128

	errPattern     fault = "the regular expression does not compile; it has Go's syntax, without lookarounds and backreferences"
	errLongPattern fault = "the regular expression is longer than 1024 bytes, or repeats too much; shorten it, or lower its counts"
)

// regexps holds the expressions that one Render has compiled.
type regexps struct {
	*budget
	compiled map[string]*expression
}

type expression struct {
	*regexp.Regexp
	// resumed matches the same after one character, which gives ^ and \b their context in the middle of a text.
	resumed *regexp.Regexp
	// weight is the cost of reading one character.
	weight int
}

func (r *regexps) replaceAll(pattern, text, replacement string) string {
	// No group is longer than its match, and matches do not overlap.
	r.spend(strings.Count(replacement, "$"), len(text))
	return r.paid(pattern, text, -1, 2*len(replacement)).ReplaceAllString(text, replacement)
}

func (r *regexps) replaceAllLiteral(pattern, text, replacement string) string {
	return r.paid(pattern, text, -1, 2*len(replacement)).ReplaceAllLiteralString(text, replacement)
}

// paid returns the expression once its first limit matches in text, or all if that is negative, are paid for.
//
// One search is linear, but each may read to the end of the text before it settles on a short match.
// To charge for that in advance would rule out ordinary uses, so the searches are first rehearsed
// through a reader that pays for each character.
func (r *regexps) paid(pattern, text string, limit, perMatch int) *regexp.Regexp {
	e := r.compile(pattern)
	for from, found, lastEnd := 0, 0, -1; from <= len(text) && found != limit; {
		r.spend(1, matchCost+e.weight+perMatch)
		end := e.matchEnd(r.budget, text, from)
		if end < 0 {
			break
		}
		// An empty match straight after another does not count.
		if end != lastEnd {
			found++
		}
		_, width := utf8.DecodeRuneInString(text[from:])
		from, lastEnd = max(end, from+width, from+1), end
	}
	return e.Regexp
}

// matchEnd returns where the first match at or after from ends, or -1.
func (e *expression) matchEnd(b *budget, text string, from int) int {
	search, reader := e.Regexp, &payingReader{budget: b, weight: e.weight, rest: text}
	if from > 0 {
		// The last byte of a wider character is read as an invalid one, which is as good a context.
		from--
		search, reader.rest = e.resumed, text[from:]
	}
	match := search.FindReaderIndex(reader)
	if match == nil {
		return -1
	}
	return from + match[1]
}

type payingReader struct {
	*budget
	weight int
	rest   string
}

func (p *payingReader) ReadRune() (rune, int, error) {
	if p.rest == "" {
		return 0, 0, io.EOF
	}
	p.spend(1, p.weight)
	character, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	return character, width, nil
}

func (r *regexps) compile(pattern string) *expression {
	if e, ok := r.compiled[pattern]; ok {
		return e
	}
	if len(pattern) > maxPattern {
		panic(errLongPattern)
	}
	r.parsing(pattern)
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(errPattern)
	}
	instructions, bounds := sizeOf(tree)
	if instructions > maxInstructions {
		panic(errLongPattern)
	}
	r.spend(instructions, 512)
	r.spend(bounds, elementCost)

	// Each thread of a search carries the positions of all groups.
	e := &expression{Regexp: regexp.MustCompile(pattern), weight: instructions * (1 + tree.MaxCap()/16)}
	if e.resumed, err = regexp.Compile(`(?s:.)(?:` + pattern + `)`); err != nil {
		// The pattern ends inside \Q.
		e.resumed = regexp.MustCompile(`(?s:.)(?:` + pattern + `\E)`)
	}
	if r.compiled == nil {
		r.compiled = map[string]*expression{}
	}
	r.compiled[pattern] = e
	return e
}

// parsing charges for the parser, which copies a table for each Unicode class, and to ignore case
// visits every character of a range.
func (r *regexps) parsing(pattern string) {
	r.spend(16+len(pattern), 128)
	r.spend(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`), 128<<10)
	wide := strings.Contains(pattern, `\x{`) || utf8.RuneCountInString(pattern) < len(pattern)
	if wide && strings.Contains(pattern, "(?") {
		r.spend(strings.Count(pattern, "-"), 256<<10)
	}
}

// sizeOf returns about how many instructions an expression compiles to, and how many bounds of
// character ranges they hold.
func sizeOf(tree *syntax.Regexp) (instructions, bounds int) {
	instructions, bounds = 2, len(tree.Rune)
	if tree.Op == syntax.OpLiteral {
		instructions += len(tree.Rune)
	}
	for _, part := range tree.Sub {
		i, b := sizeOf(part)
		instructions, bounds = instructions+i, bounds+b
	}
	if tree.Op == syntax.OpRepeat {
		times := max(tree.Min, tree.Max, 1)
		return instructions * times, bounds * times
	}
	return instructions, bounds
}
