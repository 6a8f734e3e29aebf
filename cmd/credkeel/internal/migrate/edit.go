package migrate

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// edit makes an object equal to want. What both have keeps its order, style and comments, and
// the comments of the rest move to where its text went.
func edit(object, want *yaml.Node) {
	var dropped []*yaml.Node
	merge(object, want, &dropped)
	moveComments(&yaml.Node{Kind: yaml.MappingNode, Content: dropped}, object)
}

// merge adds the keys and values that it takes out of have to dropped.
func merge(have, want *yaml.Node, dropped *[]*yaml.Node) {
	drop := func(value *yaml.Node) { *dropped = append(*dropped, &yaml.Node{Kind: yaml.ScalarNode}, value) }
	switch {
	case have.Kind != want.Kind:
		drop(new(*have))
		*have = *want
	case have.Kind == yaml.ScalarNode:
		if have.Value != want.Value || have.ShortTag() != want.ShortTag() {
			have.Value, have.Tag, have.Style = want.Value, want.Tag, want.Style
		}
	case have.Kind == yaml.SequenceNode:
		common := min(len(have.Content), len(want.Content))
		for i, item := range have.Content {
			if i < common {
				merge(item, want.Content[i], dropped)
			} else {
				drop(item)
			}
		}
		have.Content = append(have.Content[:common], want.Content[common:]...)
	default:
		var kept []*yaml.Node
		for pair := range slices.Chunk(have.Content, 2) {
			// Of a key that is given twice, only the first stays.
			if value := child(want, pair[0].Value); value != nil && child(have, pair[0].Value) == pair[1] {
				merge(pair[1], value, dropped)
				kept = append(kept, pair...)
			} else {
				*dropped = append(*dropped, pair...)
			}
		}
		have.Content = kept
		for pair := range slices.Chunk(want.Content, 2) {
			if keyIndex(have, pair[0].Value) < 0 {
				have.Content = append(have.Content, pair...)
			}
		}
	}
}

// moveComments gives the comments in from, a mapping that is going away, to the entries of
// object's spec that hold the same text. The rest go above what from became, or else above spec.
func moveComments(from, object *yaml.Node) {
	spec := keyIndex(object, "spec")
	scope := likest(object.Content[spec+1], from)
	fallback := object.Content[spec]
	if scope != object.Content[spec+1] {
		fallback = scope.Content[0]
	}
	var visit func(key, value *yaml.Node)
	visit = func(key, value *yaml.Node) {
		if comments := joinComments(key.HeadComment, value.HeadComment, key.LineComment, value.LineComment, value.FootComment, key.FootComment); comments != "" {
			toKey, toValue := entryLike(scope, key, value)
			if toValue != nil && toValue.Kind == yaml.ScalarNode && toValue.LineComment == "" && comments == value.LineComment {
				toValue.LineComment = comments
			} else {
				toKey = cmp.Or(toKey, fallback)
				toKey.HeadComment = joinComments(toKey.HeadComment, comments)
			}
		}
		for i, item := range value.Content {
			if value.Kind == yaml.SequenceNode {
				visit(&yaml.Node{}, item)
			} else if i%2 == 1 {
				visit(value.Content[i-1], item)
			}
		}
	}
	visit(&yaml.Node{}, from)
	unfold(object)
}

// likest returns the entry of a User's lists that a permission became, and for anything else spec.
func likest(spec, from *yaml.Node) *yaml.Node {
	text := func(node *yaml.Node, key string) string { return cmp.Or(child(node, key), &yaml.Node{}).Value }
	list := map[string]string{"Permission": "permissions", "TopicPermission": "topicPermissions"}[text(from, "kind")]
	old := child(from, "spec")
	for _, entry := range cmp.Or(child(spec, list), &yaml.Node{}).Content {
		if text(entry, "vhost") == text(old, "vhost") && text(entry, "exchange") == text(child(old, "permissions"), "exchange") {
			return entry
		}
	}
	return spec
}

// entryLike finds the entry within scope that has the same key and text, or else holds that text.
func entryLike(scope, key, value *yaml.Node) (foundKey, foundValue *yaml.Node) {
	for len(value.Content) > 0 {
		value = value.Content[min(1, len(value.Content)-1)]
	}
	best := 0
	walk(scope, func(node *yaml.Node) {
		if node.Kind != yaml.MappingNode || value.Value == "" {
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			score := 0
			switch {
			case pair[0].Value == key.Value && pair[1].Value == value.Value:
				score = 3
			case pair[0].Value == value.Value:
				score = 2
			case pair[1].Value == value.Value, strings.HasSuffix(pair[1].Value, "/"+value.Value):
				score = 1
			}
			if score > best {
				best, foundKey, foundValue = score, pair[0], pair[1]
			}
		}
	})
	return foundKey, foundValue
}

// unfold writes out on several lines each {} and [] that has a comment in it, and reports whether node has one.
func unfold(node *yaml.Node) bool {
	inside := false
	for _, item := range node.Content {
		inside = unfold(item) || inside
	}
	if inside && node.Style == yaml.FlowStyle {
		first := node.Content[0]
		first.HeadComment = joinComments(node.LineComment, first.HeadComment)
		node.Style, node.LineComment = 0, ""
	}
	return inside || node.HeadComment+node.LineComment+node.FootComment != ""
}

// expandAliases replaces each alias with a copy, and each << with the entries that it brings.
func expandAliases(node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		copied := yaml.CopyYNode(node.Alias)
		walk(copied, func(n *yaml.Node) { n.HeadComment, n.LineComment, n.FootComment = "", "", "" })
		node.Kind, node.Style, node.Tag, node.Value, node.Content, node.Alias = copied.Kind, copied.Style, copied.Tag, copied.Value, copied.Content, nil
	}
	node.Anchor = ""
	for _, item := range node.Content {
		expandAliases(item)
	}
	at := keyIndex(node, "<<")
	if at < 0 || node.Content[at].Tag != yaml.MergeTag {
		return
	}
	brought := node.Content[at+1 : at+2]
	if brought[0].Kind == yaml.SequenceNode {
		brought = brought[0].Content
	}
	node.Content = slices.Concat(node.Content[:at], node.Content[at+2:])
	for _, mapping := range brought {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if keyIndex(node, pair[0].Value) < 0 {
				node.Content = append(node.Content, pair...)
			}
		}
	}
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, item := range node.Content {
		walk(item, visit)
	}
}

// keyIndex returns where a mapping has a key, or -1. The node may be nil or of another kind.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if at := keyIndex(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	return nil
}
