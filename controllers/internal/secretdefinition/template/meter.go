package template

import (
	"fmt"
	"strconv"
	"text/template/parse"
)

const (
	// The engine's time for one step grows with both of these.
	maxNesting   = 32
	maxVariables = 256

	// bytesPerStep is how much of a name counts as one step, since names are hashed and compared.
	bytesPerStep = 64

	// The functions that meter inserts. Templates cannot name them.
	printHook = "_print"
	loopHook  = "_loop"
)

// meter rewrites a parsed template so that each print and each loop charges the budget
// before it runs. Its methods return the steps that one pass over a node takes.
type meter struct {
	known  map[string]function
	called map[string]bool

	nesting, variables int
	err                error
	// unknown is a call of a function that does not exist.
	unknown *parse.IdentifierNode
}

func (m *meter) list(list *parse.ListNode) (steps int) {
	if list == nil {
		return 0
	}
	for _, node := range list.Nodes {
		steps += m.node(node)
	}
	return steps
}

func (m *meter) node(node parse.Node) int {
	switch node := node.(type) {
	case *parse.ActionNode:
		steps := m.pipe(node.Pipe)
		if len(node.Pipe.Decl) == 0 {
			pipeInto(node.Pipe, printHook)
		}
		return steps + 1
	case *parse.IfNode:
		return m.branch(&node.BranchNode)
	case *parse.WithNode:
		return m.branch(&node.BranchNode)
	case *parse.RangeNode:
		return m.branch(&node.BranchNode)
	case *parse.PipeNode:
		return m.nested(func() int { return m.pipe(node) })
	case *parse.ChainNode:
		return m.node(node.Node) + names(node.Field)
	case *parse.FieldNode:
		return names(node.Ident)
	case *parse.VariableNode:
		return names(node.Ident)
	case *parse.NumberNode:
		return 1 + len(node.Text)/bytesPerStep
	case *parse.IdentifierNode:
		m.call(node)
	case *parse.TemplateNode:
		m.err = errRecursion
	}
	return 1
}

func (m *meter) branch(branch *parse.BranchNode) int {
	steps := m.pipe(branch.Pipe)
	body := m.nested(func() int { return m.list(branch.List) })
	// An else-if chain nests without limit, which costs nothing unless it is made of loops.
	if branch.NodeType != parse.NodeRange {
		return steps + body + m.list(branch.ElseList)
	}
	perTurn := 1 + body
	for _, variable := range branch.Pipe.Decl {
		perTurn += names(variable.Ident)
	}
	pipeInto(branch.Pipe, loopHook, &parse.NumberNode{
		NodeType: parse.NodeNumber, Pos: branch.Pipe.Pos, IsInt: true, Int64: int64(perTurn), Text: strconv.Itoa(perTurn),
	})
	return steps + 1 + m.nested(func() int { return m.list(branch.ElseList) })
}

func (m *meter) pipe(pipe *parse.PipeNode) (steps int) {
	if !pipe.IsAssign {
		m.variables += len(pipe.Decl)
	}
	if m.variables > maxVariables {
		m.err = fmt.Errorf("it declares more than %d variables; assign with = to use one again", maxVariables)
	}
	for _, variable := range pipe.Decl {
		steps += names(variable.Ident)
	}
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			steps += m.node(argument)
		}
	}
	return steps
}

func (m *meter) nested(walk func() int) int {
	if m.nesting == maxNesting {
		m.err = fmt.Errorf("it nests more than %d levels deep; use variables to flatten it", maxNesting)
		return 0
	}
	m.nesting++
	defer func() { m.nesting-- }()
	return walk()
}

func (m *meter) call(node *parse.IdentifierNode) {
	name := node.Ident
	switch _, known := m.known[name]; {
	case known:
		m.called[name] = true
	case name == "and", name == "or", name == "not", name == "len", name == "slice":
		// The only functions of the engine's own whose cost does not depend on their arguments.
	default:
		m.unknown = node
	}
}

func names(identifiers []string) (steps int) {
	for _, identifier := range identifiers {
		steps += 1 + len(identifier)/bytesPerStep
	}
	return steps
}

// pipeInto passes the pipeline's result through one more function.
func pipeInto(pipe *parse.PipeNode, function string, arguments ...parse.Node) {
	pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{
		NodeType: parse.NodeCommand,
		Pos:      pipe.Pos,
		Args:     append([]parse.Node{parse.NewIdentifier(function).SetPos(pipe.Pos)}, arguments...),
	})
}
