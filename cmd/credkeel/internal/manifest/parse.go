package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	kubeyaml "sigs.k8s.io/yaml"
)

// Parse reads YAML or JSON. With an *Error it returns the documents that came before the fault.
func Parse(name string, data []byte) (*File, error) {
	file := &File{Name: name}
	var err error
	if file.Text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil || !utf8.Valid(file.Text) || bytes.IndexByte(file.Text, 0) >= 0 {
		return file, &Error{File: name, Message: "this is not UTF-8 text; save the file as UTF-8"}
	}
	if roots, values, ok := parseJSON(file.Text); ok {
		file.IsJSON, file.Roots = true, roots
		for i, root := range roots {
			if err := file.add(root.Content[0], values[i], schema.GroupVersionKind{}); err != nil {
				return file, err
			}
		}
		return file, nil
	}
	return file, file.parseYAML()
}

func (f *File) parseYAML() error {
	decoder := yaml.NewDecoder(bytes.NewReader(f.Text))
	for {
		root := new(yaml.Node)
		if err := decoder.Decode(root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			line, message := explain(err)
			return &Error{File: f.Name, Line: max(line, 1), Message: message + advice(f.Text, line)}
		}
		f.Roots = append(f.Roots, root)
		if len(root.Content) == 0 || root.Content[0].ShortTag() == yaml.NodeTagNull {
			continue
		}
		// kubectl reads YAML 1.1, in which a bare yes is true, so its library does the conversion.
		node := root.Content[0]
		value, err := yaml.Marshal(node)
		if err == nil {
			value, err = kubeyaml.YAMLToJSON(value)
		}
		if err != nil {
			_, message := explain(err)
			if strings.Contains(message, "map key") {
				message = "a key is itself a mapping; render templates such as {{ .Values.name }} first, or put them in quotes"
			}
			return &Error{File: f.Name, Line: node.Line, Message: message}
		}
		if err := f.add(node, value, schema.GroupVersionKind{}); err != nil {
			return err
		}
	}
}

// explain takes the line out of a YAML error.
func explain(err error) (line int, message string) {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`).FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, "not valid YAML: " + parts[2]
}

// advice names what pasting tends to leave behind. The parser may notice it some lines late.
func advice(text []byte, line int) string {
	lines := strings.Split(string(text), "\n")
	end := min(line+1, len(lines))
	for _, written := range lines[max(end-4, 0):end] {
		switch rest := strings.TrimLeft(written, " "); {
		case strings.HasPrefix(rest, "\t"):
			return "; indent with spaces, not tabs"
		case strings.HasPrefix(rest, "```"):
			return "; remove the Markdown fence"
		case strings.HasPrefix(rest, "//"):
			return "; // does not start a comment"
		case strings.Contains(rest, "\u00a0"):
			return "; replace the no-break space (U+00A0) near here with a plain one"
		}
	}
	return ""
}

// add records an object, or the items of a List. Items of a typed List may leave out their kind.
func (f *File) add(node *yaml.Node, value []byte, implied schema.GroupVersionKind) error {
	var fields map[string]json.RawMessage
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode || json.Unmarshal(value, &fields) != nil {
		return &Error{File: f.Name, Line: node.Line, Message: "this document is not a Kubernetes object, which is a mapping with apiVersion and kind"}
	}
	kind := schema.FromAPIVersionAndKind(stringOf(fields["apiVersion"]), stringOf(fields["kind"]))
	if kind.Empty() && implied.Kind != "" {
		kind = implied
	}

	var items []json.RawMessage
	itemKind, isList := strings.CutSuffix(kind.Kind, "List")
	list := yaml.NewRNode(node).Field("items")
	if !isList || list == nil {
		f.Documents = append(f.Documents, Document{File: f.Name, Line: node.Line, Node: yaml.NewRNode(node), JSON: value, GroupVersionKind: kind, written: node})
		return nil
	}
	nodes := list.Value.YNode().Content
	if json.Unmarshal(fields["items"], &items) != nil || len(items) != len(nodes) {
		return &Error{File: f.Name, Line: list.Key.YNode().Line, Message: "items must be a list of objects"}
	}
	for i, item := range items {
		if err := f.add(nodes[i], item, kind.GroupVersion().WithKind(itemKind)); err != nil {
			return err
		}
	}
	return nil
}

func stringOf(value json.RawMessage) (s string) {
	if json.Unmarshal(value, &s) != nil {
		return ""
	}
	return s
}
