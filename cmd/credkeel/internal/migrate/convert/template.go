package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const quotedText = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"

var (
	actionPattern = regexp.MustCompile(`(?s)\{\{(?:` + quotedText + `|.)*?\}\}`)
	// wordPattern matches a lookup in the input by name, a string, or a chain of fields.
	wordPattern   = regexp.MustCompile(`\b(?:index|get) +[.$] +(?:` + quotedText + `)|` + quotedText + `|[\w$)]*(?:\.\w+)+`)
	lookupPattern = regexp.MustCompile(`^(?:index|get) +[.$] +(.*)$`)
	identifier    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// field returns the template expression for an input.
func field(name string) string {
	if identifier.MatchString(name) {
		return "$." + name
	}
	return "index $ " + strconv.Quote(name)
}

func replaceWords(text string, replace func(word string) string) string {
	return actionPattern.ReplaceAllStringFunc(text, func(action string) string { return wordPattern.ReplaceAllStringFunc(action, replace) })
}

// fieldsOf splits a word such as $.a.b into "$" and the names. There are none unless it starts at the input.
func fieldsOf(word string) (root string, names []string) {
	chain := strings.TrimPrefix(word, "$")
	if !strings.HasPrefix(chain, ".") {
		return "", nil
	}
	return word[:len(word)-len(chain)], strings.Split(chain[1:], ".")
}

// inputOf returns the name of the input that a word or an action's first command reads, or "".
func inputOf(word string) string {
	if lookup := lookupPattern.FindStringSubmatch(word); lookup != nil {
		name, _ := strconv.Unquote(lookup[1])
		return name
	}
	if _, names := fieldsOf(word); len(names) == 1 {
		return names[0]
	}
	return ""
}

// replaceInputs puts an expression in the place of each input for which there is one.
func replaceInputs(text string, expression func(name string) string) string {
	return replaceWords(text, func(word string) string {
		if replacement := expression(inputOf(word)); replacement != "" {
			return "(" + replacement + ")"
		}
		return word
	})
}

// unwrapSecrets rewrites a template of the Vault Secrets Operator, whose input has the values
// under .Secrets, for an input that is the values, each as text.
func unwrapSecrets(text string) (rewritten string, err error) {
	rewritten = replaceWords(text, func(word string) string {
		switch root, names := fieldsOf(word); {
		case len(names) == 0:
			return word
		case names[0] != "Secrets":
			err = fmt.Errorf("a template reads %s, and only .Secrets can be carried over", word)
			return word
		case len(names) > 2:
			return fmt.Sprintf("(fromJson %s.%s).%s", root, names[1], strings.Join(names[2:], "."))
		case len(names) > 1:
			return root + "." + names[1]
		default:
			return cmp.Or(root, ".")
		}
	})
	return rewritten, err
}
