package migrate

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// A source is a file cut into sections, so that those that do not change keep their very bytes.
type source struct {
	*manifest.File

	sections  []*section
	documents []*document
}

// A section is the text of one YAML document, and the separator before it.
type section struct {
	separator, text []byte
	roots           []*yaml.Node
	changed         bool
	// remark is a comment to leave if the section ends up empty.
	remark string
}

// A document is one object within a section.
type document struct {
	item    *convert.Item
	line    int
	node    *yaml.Node
	section *section
}

func newSource(file *manifest.File) (*source, error) {
	s := &source{File: file}
	// YAML allows no such line within a document, not even in a string.
	cuts := regexp.MustCompile(`(?m)^---(?:[ \t]+#[^\r\n]*|[ \t]*)(?:\r?\n|\z)`).FindAllIndex(file.Text, -1)
	cuts = slices.Concat([][]int{{0, 0}}, cuts, [][]int{{len(file.Text)}})
	var found []manifest.Document
	for i, cut := range cuts[:len(cuts)-1] {
		part := &section{separator: file.Text[cut[0]:cut[1]], text: file.Text[cut[1]:cuts[i+1][0]]}
		// The file as a whole is valid, so only a directive for the next section can fail here.
		parsed, _ := manifest.Parse(file.Name, bytes.ReplaceAll(part.text, []byte("\r\n"), []byte("\n")))
		part.roots, s.sections = parsed.Roots, append(s.sections, part)
		for _, d := range parsed.Documents {
			s.documents = append(s.documents, &document{node: d.Node.YNode(), section: part})
		}
		found = append(found, parsed.Documents...)
	}
	if len(found) != len(file.Documents) {
		return nil, fmt.Errorf("%s: its documents depend on each other through anchors or directives; write those out", file.Name)
	}
	for i, d := range file.Documents {
		s.documents[i].item, s.documents[i].line = convert.NewItem(d.GroupVersionKind, d.JSON), d.Line
	}
	return s, nil
}

// rewrite edits the documents as their items say, and returns the text of each source.
func rewrite(sources []*source) (texts [][]byte, err error) {
	var documents []*document
	for _, s := range sources {
		documents = append(documents, s.documents...)
	}
	for _, d := range documents {
		if part := d.section; !part.changed && changes(d.item) {
			part.changed = true
			for _, root := range part.roots {
				// An edit to an anchor would reach its aliases, and a removal would break them.
				expandAliases(root)
			}
		}
	}
	results := map[*convert.Item]*yaml.Node{}
	for _, d := range documents {
		if d.item.Object == nil {
			continue
		}
		want, err := nodeOf(d.item.Object)
		if err != nil {
			return nil, err
		}
		switch results[d.item] = want; {
		case d.item.Present && d.item.Shared:
		case d.item.Present:
			d.section.splice(d.node)
		case d.item.Shared:
			d.section.splice(d.node, d.node, want)
		default:
			edit(d.node, want)
			results[d.item] = d.node
		}
		for _, object := range slices.Backward(d.item.More) {
			next, err := nodeOf(object)
			if err != nil {
				return nil, err
			}
			d.section.splice(d.node, d.node, next)
		}
	}
	for _, d := range documents {
		if d.item.Into != nil && !d.item.Shared {
			d.section.splice(d.node)
			moveComments(d.node, results[d.item.Into])
			d.section.remark = fmt.Sprintf("# %s is now part of %s.\n", d.item.Kind.Kind, describe(d.item.Into.Object))
		}
	}
	for _, s := range sources {
		text, err := s.render()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func changes(item *convert.Item) bool {
	if item.Shared {
		return item.Object != nil && !item.Present
	}
	return item.Object != nil || item.Into != nil
}

// splice puts objects in the place of one, which is a document or an item of a List.
func (s *section) splice(old *yaml.Node, objects ...*yaml.Node) {
	for i, root := range s.roots {
		if len(root.Content) == 0 || root.Content[0] != old {
			spliceItems(root, old, objects)
			continue
		}
		if len(objects) == 0 {
			// These belong to the file, and the rest to the object.
			s.text = []byte(joinComments(root.HeadComment, root.FootComment))
			s.roots = slices.Delete(s.roots, i, i+1)
			return
		}
		for _, object := range objects[1:] {
			s.roots = slices.Insert(s.roots, i+1, &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{object}})
		}
		return
	}
}

func spliceItems(node, old *yaml.Node, objects []*yaml.Node) {
	if at := slices.Index(node.Content, old); at >= 0 {
		node.Content = slices.Replace(node.Content, at, at+1, objects...)
		return
	}
	for _, child := range node.Content {
		spliceItems(child, old, objects)
	}
}

func (s *source) render() ([]byte, error) {
	var (
		out    []byte
		remark []byte
	)
	for _, part := range s.sections {
		text, err := part.text, error(nil)
		switch {
		case !part.changed:
			out = slices.Concat(out, part.separator, text)
			continue
		case s.IsJSON:
			text, err = encodeJSON(part.roots)
		case len(part.roots) > 0:
			text, err = encodeYAML(part.roots, styleOf(part.text))
		case len(text) > 0 || bytes.Contains(part.separator, []byte("#")):
			text = append(text, '\n')
		default:
			remark = append(remark, part.remark...)
			continue
		}
		if err != nil {
			return nil, err
		}
		if bytes.Contains(s.Text, []byte("\r\n")) {
			text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		}
		out = slices.Concat(out, part.separator, text)
	}
	// A file stays, even with nothing left in it, because a kustomization may name it.
	if len(bytes.Trim(out, "- \r\n")) == 0 && len(remark) > 0 {
		return remark, nil
	}
	return out, nil
}
