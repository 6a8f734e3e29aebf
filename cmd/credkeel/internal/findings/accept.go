package findings

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/controllers"
)

// Entry accepts the findings of one check that fit all its other fields. In Backend, Name and Owner,
// * stands for any text and \* for a star.
type Entry struct {
	Check   controllers.AuditCheck `json:"check"`
	Type    controllers.AuditType  `json:"type"`
	Backend string                 `json:"backend"`
	Name    string                 `json:"name"`
	Owner   string                 `json:"owner"`
	// Reason is for whoever reviews the file.
	Reason string `json:"reason"`

	// Where names its file and its place there.
	Where string `json:"-"`

	backend, name, foldedName, owner *regexp.Regexp
}

// ParseAccepted reads a YAML list of entries, or several as documents.
func ParseAccepted(file string, content []byte) (entries []Entry, _ error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var list []Entry
		if err == nil {
			err = yaml.UnmarshalStrict(document, &list)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a YAML list of entries with check, type, backend, name, owner and reason: %w", file, err)
		}
		entries = append(entries, list...)
	}
	for i := range entries {
		entries[i].Where = fmt.Sprintf("entry %d of %s", i+1, file)
		if err := entries[i].prepare(); err != nil {
			return nil, fmt.Errorf("%s: %w", entries[i].Where, err)
		}
	}
	return entries, nil
}

func (e *Entry) prepare() (err error) {
	if e.Check, err = Choose("check", string(e.Check), controllers.AuditChecks()); err != nil {
		return err
	}
	if e.Type != "" {
		if e.Type, err = Choose("type", string(e.Type), controllers.AuditTypes()); err != nil {
			return err
		}
	} else if e.Backend+e.Name+e.Owner == "" {
		return fmt.Errorf("it would accept every finding of its check; give a name, or use --skip %s", e.Check)
	}
	e.backend, e.name, e.foldedName, e.owner = compile("", e.Backend), compile("", e.Name), compile("i", e.Name), compile("", e.Owner)
	return nil
}

// Choose returns the choice that was typed, in any letter case.
func Choose[T ~string](what, typed string, choices []T) (T, error) {
	if choice := T(strings.ToLower(strings.TrimSpace(typed))); slices.Contains(choices, choice) {
		return choice, nil
	}
	return "", fmt.Errorf("%q is no %s; choose one of %s", typed, what, strings.Join(Names(choices), ", "))
}

// Names returns choices as text.
func Names[T ~string](choices []T) []string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return names
}

// compile takes an empty pattern for one that matches everything.
func compile(flags, pattern string) *regexp.Regexp {
	if pattern == "" {
		pattern = "*"
	}
	expression := strings.NewReplacer(`\\\*`, `\*`, `\*`, ".*").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile(`(?s` + flags + `)\A` + expression + `\z`) // YAML is UTF-8, and all else is quoted.
}

func (e Entry) accepts(f controllers.AuditFinding) bool {
	name := e.name
	if strings.HasPrefix(string(f.Type), "iam-") {
		name = e.foldedName
	}
	return e.Check == f.Check && (e.Type == "" || e.Type == f.Type) &&
		e.backend.MatchString(f.Backend) && name.MatchString(f.Name) && e.owner.MatchString(f.Owner)
}
