package content

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

const (
	// maxExpressions bounds the size of all of a definition's regular expressions.
	maxExpressions = 16 << 10
	// maxRewritten bounds a name after each rewrite. Sixteen of them could otherwise multiply it without end.
	maxRewritten = 1024
)

var errRewrittenTooLong = fmt.Errorf("comes to more than %d bytes", maxRewritten)

// expression is a regular expression that knows what it costs.
type expression struct {
	*regexp.Regexp
	// size is about the number of its characters, with each repeat written out.
	size int
}

// compile counts the expression towards maxExpressions. field is its place in the spec.
func (s *Spec) compile(field, text string) (expression, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return expression{}, invalid("%s %q: %s; write a regular expression in Go's syntax, where .* matches anything", field, text, syntaxMistake(err))
	}
	size := sizeOf(parsed)
	if s.expressionSize += size; s.expressionSize > maxExpressions {
		return expression{}, invalid("%s: the regular expressions come to more than %d characters with their repeats written out; use * or + in place of large counts", field, maxExpressions)
	}
	compiled, err := regexp.Compile(text)
	return expression{compiled, size}, err
}

func syntaxMistake(err error) string {
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Sprintf("%s at %q", mistake.Code, mistake.Expr)
	}
	return err.Error()
}

// sizeOf cannot overflow: the parser refuses repeats that multiply to more than 1,000.
func sizeOf(e *syntax.Regexp) int {
	size := 1 + len(e.Rune)
	if e.Op == syntax.OpCharClass {
		// A class such as \pL has hundreds of ranges, which are searched by halves.
		size = 1 + len(e.Rune)/16
	}
	for _, sub := range e.Sub {
		size += sizeOf(sub)
	}
	if e.Op == syntax.OpRepeat {
		size *= max(e.Min, e.Max, 1)
	}
	return size
}

// cost is the most work that one search of name can take.
func (e expression) cost(name string) int { return e.size * (len(name) + 1) }

// rewrite is an entry of dataFrom[].rewrite.
type rewrite struct {
	expression
	with string
}

func (s *Spec) parseRewrites(entry string, from []secretsv1alpha1.Rewrite) ([]rewrite, error) {
	var rewrites []rewrite
	for i, r := range from {
		field := fmt.Sprintf("%s.rewrite[%d]", entry, i)
		e, err := s.compile(field+".regexp", r.Regexp)
		if err != nil {
			return nil, err
		}
		if mistake := referenceMistake(e.Regexp, r.With); mistake != "" {
			return nil, invalid("%s.with %q %s", field, r.With, mistake)
		}
		rewrites = append(rewrites, rewrite{e, r.With})
	}
	return rewrites, nil
}

// reference matches each $ with what Regexp.Expand takes to belong to it, and sed's way to name a group.
var reference = regexp.MustCompile(`\$(?:\$|\{([\pL\p{Nd}_]+)\}|([\pL\p{Nd}_]+))?|\\\d`)

// referenceMistake finds what Regexp.Expand would silently drop or take for text.
func referenceMistake(e *regexp.Regexp, with string) string {
	for _, match := range reference.FindAllStringSubmatch(with, -1) {
		switch written, name := match[0], match[1]+match[2]; {
		case written == "$$":
		case written[0] == '\\':
			return fmt.Sprintf("has %s, which stands for no group; write ${%s}", written, written[1:])
		case name == "":
			return "has a $ that names no group; write $1 or ${1} for the first"
		case !hasGroup(e, name):
			advice := fmt.Sprintf("it has %d in parentheses", e.NumSubexp())
			rest := strings.TrimLeftFunc(name, unicode.IsDigit)
			if number := strings.TrimSuffix(name, rest); hasGroup(e, number) {
				advice = fmt.Sprintf("write ${%s}%s", number, rest)
			}
			return fmt.Sprintf("names the group %q, which the regexp lacks; %s", name, advice)
		}
	}
	return ""
}

func hasGroup(e *regexp.Regexp, name string) bool {
	if number, err := strconv.Atoi(name); err == nil && strconv.Itoa(number) == name {
		return number <= e.NumSubexp()
	}
	return e.SubexpIndex(name) >= 0
}

// apply is Regexp.ReplaceAllString within the budget and maxRewritten.
func (r rewrite) apply(name string, budget *decode.Budget) (string, error) {
	if len(name) > maxRewritten {
		return "", errRewrittenTooLong
	}
	// The search for each match may run to the end of the name, so take no more than can be paid for.
	cost := r.cost(name) + len(r.with)
	matches := r.FindAllStringSubmatchIndex(name, int(*budget)/cost)
	if err := budget.Spend(cost * (len(matches) + 1)); err != nil {
		return "", err
	}
	var rewritten []byte
	end := 0
	for _, match := range matches {
		rewritten = r.ExpandString(append(rewritten, name[end:match[0]]...), r.with, name, match)
		end = match[1]
	}
	if rewritten = append(rewritten, name[end:]...); len(rewritten) > maxRewritten {
		return "", errRewrittenTooLong
	}
	return string(rewritten), nil
}
