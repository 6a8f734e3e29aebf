// Package manifest reads Kubernetes manifests from files, directories, standard input and
// kustomizations, and remembers where each object was written.
package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A File is one source of manifests.
type File struct {
	// Name is the path as given, or Stdin.
	Name string
	// Text is the content as UTF-8 without a byte order mark. Its line ends are untouched.
	Text []byte
	// IsJSON reports whether the content is JSON rather than YAML.
	IsJSON bool
	// Roots has a document node for each document, empty ones and Lists included.
	Roots []*yaml.Node
	// Documents are the objects. Their nodes are parts of Roots.
	Documents []Document
}

// A Document is one object, also when it is an item of a List.
type Document struct {
	File string
	// Line is where the object starts, or 0 if it was generated.
	Line int
	// Node is a mapping, with comments, and with lines that count from the top of the file.
	Node *yaml.RNode
	// JSON is what kubectl would send.
	JSON []byte
	// GroupVersionKind has empty parts where the document does not name them.
	GroupVersionKind schema.GroupVersionKind

	// written is the object as its file has it, which under kustomize differs from Node.
	written *yaml.Node
}

// LineOf finds a field such as spec.permissions[0].vhost, or else the nearest one above it.
func (d *Document) LineOf(path string) int {
	line := d.Line
	for node := d.written; node != nil && path != ""; {
		var at int
		if node, at, path = descend(node, path); node != nil {
			line = at
		}
	}
	return line
}

// descend takes one step along a path. Keys may hold dots, so the longest that fits wins.
func descend(node *yaml.Node, path string) (child *yaml.Node, line int, rest string) {
	try := func(name string, at, value *yaml.Node) {
		for _, step := range []string{name, "." + name, "[" + name + "]"} {
			after, ok := strings.CutPrefix(path, step)
			if ok && (after == "" || after[0] == '.' || after[0] == '[') && (child == nil || len(after) < len(rest)) {
				child, line, rest = value, at.Line, after
			}
		}
	}
	for i, item := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			try(strconv.Itoa(i), item, item)
		case node.Kind == yaml.MappingNode && i%2 == 0:
			try(item.Value, item, node.Content[i+1])
		}
	}
	return child, line, rest
}

// An Error is input that could not be read.
type Error struct {
	File string
	// Line is 0 if the error concerns the whole file.
	Line    int
	Message string
}

func (e *Error) Error() string { return Position(e.File, e.Line) + ": " + e.Message }

// Position is file:line, or the file alone for line 0.
func Position(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}
