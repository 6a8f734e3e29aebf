// Package migrate moves manifests and live objects from other operators to Credkeel.
package migrate

import (
	"context"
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
func Kinds() []string { return convert.Names() }

func (o Options) conversion(ctx context.Context) (convert.Options, error) {
	var names []string
	for _, kind := range o.Kinds {
		name := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(kind)), "s")
		if !slices.Contains(Kinds(), name) {
			return convert.Options{}, fmt.Errorf("--kinds: %q is none of %s", kind, strings.Join(Kinds(), ", "))
		}
		names = append(names, name)
	}
	server, err := admission.New()
	c := checker{server: server, operatorNamespace: o.OperatorNamespace}
	return convert.Options{
		Sources: convert.Select(names...), OperatorNamespace: o.OperatorNamespace,
		Check:  func(object client.Object) error { _, err := c.admit(ctx, object); return err },
		Review: func(object, backend client.Object) error { return c.review(ctx, object, backend) },
	}, err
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

func describeAll(objects []client.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, describe(object))
	}
	return strings.Join(names, " and ")
}

func describe(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}
