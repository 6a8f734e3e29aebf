package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// commonFunctions are those of Sprig, which both Vault operators use, that a SecretDefinition also has.
const commonFunctions = `upper lower trim trimAll trimPrefix trimSuffix hasPrefix hasSuffix contains replace repeat
	indent nindent trunc splitList join quote squote toString b64enc b64dec b32enc b32dec sha256sum sha512sum
	fromJson toJson toPrettyJson list dict keys hasKey get default empty coalesce ternary int add sub`

func checkTemplates(templates map[string]string) error {
	functions := template.FuncMap{}
	for name := range strings.FieldsSeq(commonFunctions) {
		functions[name] = fmt.Sprint
	}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		parsed, err := template.New(key).Funcs(functions).Parse(templates[key])
		if err != nil {
			return fmt.Errorf("a SecretDefinition cannot run its %w", err)
		}
		if len(parsed.Templates()) > 1 {
			return fmt.Errorf("template %q defines others, which Credkeel does not allow", key)
		}
	}
	return nil
}

// unwrapSecrets rewrites a template of the Vault Secrets Operator, whose input has the values
// under .Secrets, for an input that is the values, each as text.
func unwrapSecrets(text string) (rewritten string, err error) {
	const quoted = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"
	words := regexp.MustCompile(quoted + `|[\w$)]*(?:\.\w+)+`)
	rewritten = regexp.MustCompile(`(?s)\{\{(?:`+quoted+`|.)*?\}\}`).ReplaceAllStringFunc(text, func(action string) string {
		return words.ReplaceAllStringFunc(action, func(word string) string {
			root := word[:len(word)-len(strings.TrimPrefix(word, "$"))]
			fields := strings.Split(word[len(root):], ".")
			switch {
			case fields[0] != "" || len(fields) < 2:
				return word
			case fields[1] != "Secrets":
				err = fmt.Errorf("a template reads %s, and only .Secrets can be carried over", word)
			case len(fields) > 3:
				return fmt.Sprintf("(fromJson %s.%s).%s", root, fields[2], strings.Join(fields[3:], "."))
			case len(fields) > 2:
				return root + "." + fields[2]
			}
			return cmp.Or(root, ".")
		})
	})
	return rewritten, err
}
