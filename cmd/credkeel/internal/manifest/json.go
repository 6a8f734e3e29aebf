package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// parseJSON reads one or more JSON objects in a row. A YAML parser would refuse the row,
// and some of JSON's escapes.
func parseJSON(text []byte) (roots []*yaml.Node, values []json.RawMessage, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, nil, false
	}
	whole := json.NewDecoder(bytes.NewReader(text))
	reader := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	reader.UseNumber()
	for whole.More() {
		var value json.RawMessage
		if whole.Decode(&value) != nil {
			return nil, nil, false
		}
		node, err := reader.node()
		if err != nil {
			return nil, nil, false
		}
		roots = append(roots, &yaml.Node{Kind: yaml.DocumentNode, Line: node.Line, Content: []*yaml.Node{node}})
		values = append(values, value)
	}
	return roots, values, len(bytes.TrimSpace(text[whole.InputOffset():])) == 0
}

type jsonReader struct {
	*json.Decoder
	text    []byte
	counted int64
	line    int
}

func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	r.line += bytes.Count(r.text[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		node.Kind, node.Tag = yaml.MappingNode, yaml.NodeTagMap
		if token == '[' {
			node.Kind, node.Tag = yaml.SequenceNode, yaml.NodeTagSeq
		}
		for r.More() {
			child, err := r.node()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.Token()
	case string:
		node.Tag, node.Value = yaml.NodeTagString, token
		if yaml.IsValueNonString(token) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case nil:
		node.Tag, node.Value = yaml.NodeTagNull, "null"
	default:
		node.Value = fmt.Sprint(token)
		node.Tag = node.ShortTag()
	}
	return node, err
}
