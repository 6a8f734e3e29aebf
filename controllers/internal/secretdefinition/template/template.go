// Package template runs the Go templates of people who are not trusted.
//
// A running template cannot be interrupted, so all work is paid for before it is done: every
// loop, print and function call charges a budget first. Recursion is refused outright. Errors
// are put together from fixed words and the template's own text, and so never quote a value.
//
// Read template.go, meter.go and budget.go for that, then functions.go for the table of functions.
package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

const (
	// The limits of one Set, over all of its templates.
	maxTemplates = 1024
	maxSource    = 128 << 10
	maxOutput    = 1 << 20
	// maxDollars bounds the parser, which looks up each use of a variable among all before it.
	maxDollars = 4096

	// rootName is what the engine calls every template in its errors.
	rootName = "\x00"
	// maxQuote is how much of a template an error repeats.
	maxQuote = 120

	functionsPage = "docs/guides/templates.md lists those there are"
)

// Set is the parsed templates of one Secret.
type Set struct {
	// LikeSprig has functions give what they give in the operators that use that library.
	LikeSprig bool

	programs []program
	seed     []byte
}

type program struct {
	key, source string
	// confidential keeps source out of errors.
	confidential bool
	tree         *parse.Tree
	// steps is the cost of one run, not counting its loops.
	steps int
	// functions holds the names of those that it calls.
	functions map[string]bool
}

// Parse checks a template for each key. No error quotes the templates of the confidential keys.
func Parse(sources map[string]string, confidential ...string) (*Set, error) {
	if len(sources) > maxTemplates {
		return nil, fmt.Errorf("there are %d templates, past the limit of %d; name the keys to take", len(sources), maxTemplates)
	}
	size, dollars := 0, 0
	for _, source := range sources {
		size += len(source)
		dollars += strings.Count(source, "$")
	}
	if size > maxSource {
		return nil, fmt.Errorf("the templates are %d bytes long, past the limit of %d KiB; keep long text in the store", size, maxSource>>10)
	}
	if dollars > maxDollars {
		return nil, fmt.Errorf("the templates hold more than %d $ signs; keep such text in the store", maxDollars)
	}
	set := &Set{}
	known := set.functions(nil)
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		p := program{key: key, source: sources[key], confidential: slices.Contains(confidential, key), tree: parse.New(rootName)}
		if err := p.parse(known); err != nil {
			return nil, fmt.Errorf("template %q: %w", key, err)
		}
		set.programs = append(set.programs, p)
	}
	return set, nil
}

func (p *program) parse(known map[string]function) error {
	p.tree.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	if _, err := p.tree.Parse(p.source, "", "", trees); err != nil {
		if p.confidential {
			return unparsed(err)
		}
		message := strings.ReplaceAll(strings.TrimPrefix(err.Error(), "template: "), rootName+":", "line ")
		if strings.Contains(message, "U+002D") {
			message += `; write a key with a dash in it as index . "my-key"`
		}
		return errors.New(text.Line(message, 2*maxQuote))
	}
	if len(trees) > 1 || trees[rootName] != p.tree {
		return errRecursion
	}
	m := meter{known: known, called: map[string]bool{}}
	p.steps, p.functions = m.list(p.tree.Root), m.called
	switch {
	case m.unknown == nil:
		return m.err
	case p.confidential:
		return fmt.Errorf("line %d calls a function that does not exist; %s", p.lineOf(m.unknown.Pos), functionsPage)
	default:
		return fmt.Errorf("there is no function %q; %s", text.Line(m.unknown.Ident, maxQuote), functionsPage)
	}
}

// unparsed keeps only the line of the parser's error.
func unparsed(err error) error {
	line, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "+rootName+":"), ":")
	number, _ := strconv.Atoi(line)
	return fmt.Errorf("line %d does not parse; try the text in template.data to see why", number)
}

func (p *program) lineOf(at parse.Pos) int { return strings.Count(p.source[:at], "\n") + 1 }

func (p *program) callsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.functions[name] })
}

// Salted reports whether a template needs the seed of WithSeed.
func (s *Set) Salted() bool {
	return slices.ContainsFunc(s.programs, func(p program) bool { return p.callsAny(salted) })
}

// WithSeed returns a copy whose salts come from seed, which is random and belongs to one object.
func (s *Set) WithSeed(seed []byte) *Set {
	seeded := *s
	seeded.seed = seed
	return &seeded
}

// Render runs every template on the same input, under one budget. The caller must not change the bytes of a value.
func (s *Set) Render(input map[string][]byte) (map[string][]byte, error) {
	of := s.fingerprint(input)
	r, known := recent.get(of)
	if !known {
		b := newBudget()
		if r.rendered, r.err = s.render(input, b); b.rounds < maxRounds {
			recent.put(of, r)
		}
	}
	return maps.Clone(r.rendered), r.err
}

func (s *Set) render(input map[string][]byte, b *budget) (map[string][]byte, error) {
	dot := make(map[string]any, len(input))
	for key, value := range input {
		dot[key] = string(value)
	}
	functions := s.functions(b)
	room := maxOutput
	rendered := make(map[string][]byte, len(s.programs))
	for _, p := range s.programs {
		out := &limitedBuffer{room: room}
		if err := p.run(out, dot, b, functions); err != nil {
			return nil, p.explain(err)
		}
		rendered[p.key], room = out.text, out.room
	}
	return rendered, nil
}

func (p *program) run(out *limitedBuffer, dot map[string]any, b *budget, functions map[string]function) error {
	if b.steps -= p.steps; b.steps < 0 {
		return errSteps
	}
	if p.callsAny(mutating) {
		if b.bytes -= len(dot) * elementCost; b.bytes < 0 {
			return errBytes
		}
		dot = maps.Clone(dot)
	}
	called := template.FuncMap{printHook: b.print, loopHook: b.loop}
	for name := range p.functions {
		called[name] = b.metered(functions[name])
	}
	t, err := template.New(rootName).Option("missingkey=error").Funcs(called).AddParseTree(rootName, p.tree)
	if err != nil {
		return err
	}
	return t.Execute(out, dot)
}

// limitedBuffer refuses a write that would take it past its room.
type limitedBuffer struct {
	text []byte
	room int
}

func (b *limitedBuffer) Write(more []byte) (int, error) {
	if len(more) > b.room {
		return 0, errOutput
	}
	b.text, b.room = append(b.text, more...), b.room-len(more)
	return len(more), nil
}

// fault is an error whose text holds nothing of any value.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errRecursion fault = "define, template and block are not allowed; repeat the text, or use a variable"
	errOutput    fault = "the output is past the limit of 1 MiB that a Secret can hold"
	errMissing   fault = `a key that it names does not exist; add it to keysMap, or test for it with hasKey . "name"`
	errArguments fault = "a function has the wrong number of arguments"
	errType      fault = "a value has the wrong type, or a position is out of range; convert it with int, toString or fromJson"
)

var position = regexp.MustCompile(`^template: \x00:(\d+):(\d+): `)

// explain replaces the engine's error, which may print the values involved.
func (p *program) explain(err error) error {
	message := err.Error()
	cause, ours := errors.AsType[fault](err)
	switch {
	case ours:
	case strings.Contains(message, ">: map has no entry for key "):
		cause = errMissing
	case strings.Contains(message, ">: wrong number of args for "):
		cause = errArguments
	default:
		cause = errType
	}
	at := position.FindStringSubmatch(message)
	if at == nil {
		return fmt.Errorf("template %q: %w", p.key, cause)
	}
	line, _ := strconv.Atoi(at[1])
	column, _ := strconv.Atoi(at[2])
	return p.errorAt(line, column, cause)
}

func (p *program) errorAt(line, column int, cause fault) error {
	if p.confidential {
		return fmt.Errorf("template %q: line %d: %w", p.key, line, cause)
	}
	return fmt.Errorf("template %q: line %d, in %s: %w", p.key, line, text.Line(p.actionAt(line, column), maxQuote), cause)
}

// actionAt returns the part of a line that belongs to the action at a byte of it.
func (p *program) actionAt(line, column int) string {
	lines := strings.Split(p.source, "\n")
	source := lines[min(max(line, 1), len(lines))-1]
	column = min(column, len(source))
	if end := strings.Index(source[column:], "}}"); end >= 0 {
		source = source[:column+end+len("}}")]
	}
	return source[max(strings.LastIndex(source[:column], "{{"), 0):]
}
