package convert

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// A Recovery finds a generated value in the content of the Secret that the old operator wrote.
// It returns "" if the content does not show it.
type Recovery func(data map[string][]byte) string

// then passes a value that was found through undo.
func (r Recovery) then(undo func(string) (string, error)) Recovery {
	return func(data map[string][]byte) string {
		if value, err := undo(r(data)); err == nil {
			return value
		}
		return ""
	}
}

func decoding(decode func(string) ([]byte, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		value, err := decode(text)
		return string(value), err
	}
}

// inverses undoes the template functions that lose nothing.
var inverses = map[string]func(string) (string, error){
	"toString": func(text string) (string, error) { return text, nil },
	"quote":    strconv.Unquote,
	"urlquery": url.QueryUnescape,
	"b64enc":   decoding(base64.StdEncoding.DecodeString),
}

// recoverInput returns the Recovery of an input of the old templates. plain says that the Secret held the inputs too.
func recoverInput(name string, templates map[string]string, plain bool) Recovery {
	var ways []Recovery
	if _, replaced := templates[name]; plain && !replaced {
		ways = append(ways, func(data map[string][]byte) string { return string(data[name]) })
	}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		if way := invert(key, templates[key], name); way != nil {
			ways = append(ways, way)
		}
	}
	return func(data map[string][]byte) string {
		for _, way := range ways {
			if value := way(data); value != "" {
				return value
			}
		}
		return ""
	}
}

// invert reads an input back from what a template made of it, by the text around it. It returns
// nil if the template does not print the input. Output that can be cut up in two ways shows nothing.
func invert(key, template, name string) Recovery {
	tree := parse.New(key)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(template, "", "", map[string]*parse.Tree{}); err != nil {
		return nil
	}
	var (
		shortest, longest strings.Builder
		found             *parse.PipeNode
	)
	for _, node := range tree.Root.Nodes {
		least, most := ".*?", ".*"
		if text, ok := node.(*parse.TextNode); ok {
			least, most = regexp.QuoteMeta(string(text.Text)), regexp.QuoteMeta(string(text.Text))
		} else if action, ok := node.(*parse.ActionNode); ok && found == nil && prints(action.Pipe, name) {
			least, most, found = "(.*?)", "(.*)", action.Pipe
		}
		shortest.WriteString(least)
		longest.WriteString(most)
	}
	if found == nil {
		return nil
	}
	cut := func(pattern string, text []byte) string {
		if expression, err := regexp.Compile(`(?s)^` + pattern + `$`); err == nil {
			if match := expression.FindSubmatch(text); match != nil {
				return string(match[1])
			}
		}
		return ""
	}
	recovery := Recovery(func(data map[string][]byte) string {
		if value := cut(shortest.String(), data[key]); value == cut(longest.String(), data[key]) {
			return value
		}
		return ""
	})
	for _, command := range slices.Backward(found.Cmds[1:]) {
		recovery = recovery.then(inverses[command.String()])
	}
	return recovery
}

// prints reports whether a pipeline prints an input in a way that can be undone.
func prints(pipe *parse.PipeNode, name string) bool {
	return len(pipe.Decl) == 0 && inputOf(pipe.Cmds[0].String()) == name &&
		!slices.ContainsFunc(pipe.Cmds[1:], func(command *parse.CommandNode) bool { return inverses[command.String()] == nil })
}
