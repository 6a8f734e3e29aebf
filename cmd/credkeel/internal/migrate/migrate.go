// Package migrate moves manifests and live objects from other operators to Credkeel.
package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// ErrIncomplete means that all went well, but some objects had to stay as they were.
var ErrIncomplete = errors.New("some objects were left as they were")

// Options apply to manifests and to clusters.
type Options struct {
	// Kinds names the kinds to migrate, in any letter case and number.
	Kinds []string
	// OperatorNamespace is where shared Backends are.
	OperatorNamespace string
	// Report gets a line for each object.
	Report *terminal.Printer
}

// Kinds returns all that Options.Kinds may hold.
func Kinds() (names []string) {
	for _, family := range convert.Families() {
		names = append(names, strings.ToLower(family.Kinds[0]))
	}
	return names
}

func (o Options) conversion(ctx context.Context) (convert.Options, error) {
	options := convert.Options{OperatorNamespace: o.OperatorNamespace}
	chosen := map[int]bool{}
	for _, kind := range o.Kinds {
		at := slices.Index(Kinds(), strings.TrimSuffix(strings.ToLower(strings.TrimSpace(kind)), "s"))
		if at < 0 {
			return options, fmt.Errorf("--kinds: %q is none of %s", kind, strings.Join(Kinds(), ", "))
		}
		if !chosen[at] {
			chosen[at], options.Families = true, append(options.Families, convert.Families()[at])
		}
	}
	server, err := admission.New()
	options.Check = func(object client.Object) error {
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if _, refusals := server.Admit(ctx, text, "default", nil); len(refusals) > 0 {
			return fmt.Errorf("the API server would refuse the result: %s", refusals[0])
		}
		return nil
	}
	return options, err
}

// A tally prints what became of each object, and counts.
type tally struct {
	out        *terminal.Printer
	done, left int
}

func (t *tally) add(subject, outcome string, problem error, notes []string) {
	if problem != nil {
		t.left++
		t.out.Line(terminal.Red, subject+": left as it is: "+problem.Error())
		return
	}
	t.done++
	t.out.Line(terminal.Plain, subject+": "+outcome)
	for _, note := range notes {
		t.out.Line(terminal.Yellow, "  note: "+note)
	}
}

func (t *tally) finish(verb string) error {
	t.out.Line(terminal.Plain, fmt.Sprintf("%d %s, %d left", t.done, verb, t.left))
	if err := t.out.Err(); err != nil || t.left == 0 {
		return err
	}
	return ErrIncomplete
}

func describe(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}
