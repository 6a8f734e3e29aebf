package template

import (
	"reflect"
	"strings"
	"text/template/parse"
)

const errNotDict fault = `a key's value is text, which has no fields; write a key with a dot in it as index . "a.b", or parse the value with fromJson`

var (
	textType = reflect.TypeFor[string]()
	dictType = reflect.TypeFor[map[string]any]()
)

// Check returns an error that Render is certain to end in, whatever the values are, given which
// keys the input may have. It leaves alone all that runs only under a condition.
func (s *Set) Check(mayHave func(key string) bool) error {
	known := s.functions(nil)
	for _, p := range s.programs {
		// Such a template may give its input any key, of any type.
		if p.callsAny(mutating) {
			continue
		}
		c := checker{known: known, mayHave: mayHave, strictIndex: !s.LikeSprig}
		if found := c.list(p.tree.Root); found != nil {
			before := p.source[:found.at]
			return p.errorAt(p.lineOf(found.at), len(before)-strings.LastIndexByte(before, '\n')-1, found.cause)
		}
	}
	return nil
}

type flaw struct {
	at    parse.Pos
	cause fault
}

// operand is what is known of a value. The zero value is nothing.
type operand struct {
	typ reflect.Type
	// input is set if it is the template's input.
	input bool
	// literal is set if it is a quoted text.
	literal *parse.StringNode
}

// checker follows the parts of a template that always run, where the dot is the input.
type checker struct {
	known   map[string]function
	mayHave func(key string) bool
	// strictIndex is set if index fails on a missing key.
	strictIndex bool
	// reassigned is set once $ may have been given another value.
	reassigned bool
}

func (c *checker) list(list *parse.ListNode) *flaw {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		c.reassigned = c.reassigned || assignsRoot(node)
		if found := c.node(node); found != nil {
			return found
		}
	}
	return nil
}

// assignsRoot errs on the side of yes.
func assignsRoot(node parse.Node) bool {
	text := node.String()
	return strings.Contains(text, "$ =") || strings.Contains(text, "$ :=") || strings.Contains(text, "$, ")
}

func (c *checker) node(node parse.Node) (found *flaw) {
	switch node := node.(type) {
	case *parse.ActionNode:
		_, found = c.pipe(node.Pipe)
	case *parse.WithNode:
		_, found = c.pipe(node.Pipe)
	case *parse.RangeNode:
		_, found = c.pipe(node.Pipe)
	case *parse.IfNode:
		if _, found = c.pipe(node.Pipe); found == nil && c.list(node.ElseList) != nil {
			found = c.list(node.List)
		}
	}
	return found
}

func (c *checker) pipe(pipe *parse.PipeNode) (result operand, found *flaw) {
	var piped []operand
	for _, command := range pipe.Cmds {
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
			result, found = c.call(name, command.Args[1:], piped)
		} else {
			result, found = c.value(command.Args[0])
		}
		if found != nil {
			return operand{}, found
		}
		piped = []operand{result}
	}
	return result, nil
}

func (c *checker) value(node parse.Node) (operand, *flaw) {
	switch node := node.(type) {
	case *parse.DotNode:
		return c.field(node.Pos, nil)
	case *parse.FieldNode:
		return c.field(node.Pos, node.Ident)
	case *parse.VariableNode:
		if node.Ident[0] == "$" && !c.reassigned {
			return c.field(node.Pos, node.Ident[1:])
		}
	case *parse.StringNode:
		return operand{typ: textType, literal: node}, nil
	case *parse.PipeNode:
		return c.pipe(node)
	case *parse.ChainNode:
		_, found := c.value(node.Node)
		return operand{}, found
	case *parse.IdentifierNode:
		return c.call(node, nil, nil)
	}
	return operand{}, nil
}

// field follows names from the input.
func (c *checker) field(at parse.Pos, names []string) (operand, *flaw) {
	switch {
	case len(names) == 0:
		return operand{typ: dictType, input: true}, nil
	case len(names) > 1:
		return operand{}, &flaw{at, errNotDict}
	case !c.mayHave(names[0]):
		return operand{}, &flaw{at, errMissing}
	default:
		return operand{typ: textType}, nil
	}
}

func (c *checker) call(name *parse.IdentifierNode, nodes []parse.Node, piped []operand) (operand, *flaw) {
	// These two stop at the first argument that settles them.
	if name.Ident == "and" || name.Ident == "or" {
		nodes = nodes[:min(len(nodes), 1)]
	}
	var arguments []operand
	for _, node := range nodes {
		argument, found := c.value(node)
		if found != nil {
			return operand{}, found
		}
		arguments = append(arguments, argument)
	}
	arguments = append(arguments, piped...)

	f, ours := c.known[name.Ident]
	switch {
	case name.Ident == loopHook && arguments[len(arguments)-1].typ == textType:
		return operand{}, &flaw{name.Pos, errRange}
	case name.Ident == "index" && c.strictIndex && len(arguments) == 2 && arguments[0].input && arguments[1].literal != nil:
		return c.field(name.Pos, []string{arguments[1].literal.Text})
	case !ours:
		return operand{}, nil
	}
	signature := reflect.TypeOf(f.call)
	if cause := mismatch(signature, arguments); cause != "" {
		return operand{}, &flaw{name.Pos, cause}
	}
	if result := signature.Out(0); result.Kind() != reflect.Interface && measurable(result) {
		return operand{typ: result}, nil
	}
	return operand{}, nil
}

// mismatch says why a function cannot take the arguments, if that is certain.
func mismatch(signature reflect.Type, arguments []operand) fault {
	fixed := signature.NumIn()
	if signature.IsVariadic() {
		fixed--
	}
	if len(arguments) < fixed || len(arguments) > fixed && !signature.IsVariadic() {
		return errArguments
	}
	for i, argument := range arguments[:fixed] {
		if argument.typ != nil && !argument.typ.AssignableTo(signature.In(i)) {
			return errType
		}
	}
	return ""
}
