package migrate

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
)

// Manifest returns an object as a YAML document, with escapes for whatever a terminal or a review would not show.
func Manifest(object client.Object) ([]byte, error) {
	node, err := nodeOf(object)
	if err != nil {
		return nil, err
	}
	hidden := regexp.MustCompile(`[^\n\pL\pM\pN\pP\pS\p{Zs}]`)
	walk(node, func(n *yaml.Node) {
		if hidden.MatchString(n.Value) {
			n.Style = yaml.DoubleQuotedStyle
		}
	})
	text, err := encodeYAML([]*yaml.Node{node}, style{indent: 2})
	// The encoder escapes only what YAML forbids.
	return hidden.ReplaceAllFunc(text, func(char []byte) []byte { return bytes.Trim(strconv.AppendQuote(nil, string(char)), `"`) }), err
}

// nodeOf returns an object as one would write it: fields in their types' order, and no status.
func nodeOf(object client.Object) (*yaml.Node, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	file, err := manifest.Parse("", text)
	if err != nil {
		return nil, err
	}
	node := file.Roots[0].Content[0]
	if at := keyIndex(node, "status"); at >= 0 {
		node.Content = slices.Delete(node.Content, at, at+2)
	}
	version := keyIndex(node, "apiVersion")
	node.Content = slices.Concat(node.Content[version:version+2], node.Content[:version], node.Content[version+2:])
	spec := child(node, "spec")
	durations := []*yaml.Node{child(spec, "refreshInterval"), child(spec, "timeout")}
	if certificate := child(spec, "certificate"); certificate != nil {
		durations = append(durations, child(certificate, "ttl"))
	}
	for _, duration := range durations {
		if duration != nil {
			duration.Value = regexp.MustCompile(`(\dh)0m0s$|(\dm)0s$`).ReplaceAllString(duration.Value, "$1$2")
		}
	}
	walk(node, func(n *yaml.Node) {
		// A block scalar cannot hold every text, and << would merge.
		if n.Value == "<<" || strings.Contains(n.Value, "\n") && !regexp.MustCompile(`^[!-~][ -~\n]*[!-~]\n?$`).MatchString(n.Value) {
			n.Style = yaml.DoubleQuotedStyle
		}
	})
	return node, nil
}

// A style is how a document is indented.
type style struct {
	indent int
	// wide is set if a list's dashes are indented under its key.
	wide bool
}

func styleOf(text []byte) style {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	s := style{indent: 2, wide: yaml.DeriveSeqIndentStyle(string(text)) == string(yaml.WideSequenceStyle)}
	if match := regexp.MustCompile(`(?m)^metadata:\s*\n( {2,8})\w`).FindSubmatch(text); match != nil {
		s.indent = len(match[1])
	}
	return s
}

func encodeYAML(roots []*yaml.Node, s style) ([]byte, error) {
	var out bytes.Buffer
	options := &yaml.EncoderOptions{SeqIndent: yaml.CompactSequenceStyle}
	if s.wide {
		options.SeqIndent = yaml.WideSequenceStyle
	}
	encoder := yaml.NewEncoderWithOptions(&out, options)
	encoder.SetIndent(s.indent)
	for _, root := range roots {
		if err := encoder.Encode(root); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// encodeJSON leaves an empty List of a file that has no object left, as JSON has no empty document.
func encodeJSON(roots []*yaml.Node) ([]byte, error) {
	if len(roots) == 0 {
		return []byte(`{"apiVersion": "v1", "kind": "List", "items": []}` + "\n"), nil
	}
	var out bytes.Buffer
	for _, root := range roots {
		text, err := yaml.Marshal(root)
		if err == nil {
			text, err = kubeyaml.YAMLToJSON(text)
		}
		if err == nil {
			err = json.Indent(&out, append(text, '\n'), "", "  ")
		}
		if err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
