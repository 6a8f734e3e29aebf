// Package doctor checks an installation from the outside: its CRDs, its rights and its backends.
package doctor

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/overview"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Patient is the installation to examine.
type Patient struct {
	Config  *rest.Config
	API     client.Client
	Options controllers.Options
	// Operator is nil if no Deployment was found, and Account is zero if it is not known.
	Operator *install.Operator
	Account  client.ObjectKey
}

// The results of a check. Unknown is for one that could not be made from here.
const (
	passed  = "ok"
	unknown = "unknown"
	failed  = "failed"
)

// Check is one thing that was looked at.
type Check struct {
	Result  string `json:"result"`
	Area    string `json:"area"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Report is all checks.
type Report struct {
	Checks  []Check `json:"checks"`
	Failed  int     `json:"failed"`
	Unknown int     `json:"unknown"`
}

func (r *Report) add(result, area, subject, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Result: result, Area: area, Subject: subject, Message: fmt.Sprintf(format, args...)})
	switch result {
	case failed:
		r.Failed++
	case unknown:
		r.Unknown++
	}
}

// Examine runs every check. An error means that the options are wrong, or ctx has ended.
func Examine(ctx context.Context, p Patient) (*Report, error) {
	if err := p.Options.Validate(); err != nil {
		return nil, err
	}
	r := &Report{}
	switch o := p.Operator; {
	case o == nil:
		r.add(unknown, "operator", p.Options.Namespace, "no Deployment labelled app.kubernetes.io/name=credkeel can be seen; check --operator-namespace")
	case o.Status.AvailableReplicas == 0:
		r.add(failed, "operator", o.Namespace+"/"+o.Name, "no replica is available; see kubectl -n %s logs deployment/%s", o.Namespace, o.Name)
	default:
		r.add(passed, "operator", o.Namespace+"/"+o.Name, "%s available", terminal.Count(int(o.Status.AvailableReplicas), "replica"))
	}
	if err := p.checkCRDs(ctx, r); err != nil {
		return nil, err
	}
	objects := p.objects(ctx)
	if err := p.checkRBAC(ctx, r, objects); err != nil {
		return nil, err
	}
	p.checkBackends(ctx, r, objects)
	p.checkAccess(ctx, r)
	return r, ctx.Err()
}

// objects lists what can be seen of the operator's objects and Backends. The checks of CRDs and
// Backends say why something cannot be listed.
func (p Patient) objects(ctx context.Context) (objects []overview.Object) {
	for _, namespace := range append(p.tenants(), p.Options.Namespace) {
		found, _, _ := overview.List(ctx, p.API, namespace)
		objects = append(objects, found...)
	}
	return objects
}

// Print writes the checks as a table.
func (r *Report) Print(p *terminal.Printer) {
	colours := map[string]terminal.Colour{passed: terminal.Green, unknown: terminal.Yellow, failed: terminal.Red}
	var rows []terminal.Row
	for _, check := range r.Checks {
		rows = append(rows, terminal.Row{Colour: colours[check.Result], Cells: []string{check.Result, check.Area, check.Subject, check.Message}})
	}
	p.Table([]string{"RESULT", "AREA", "SUBJECT", "MESSAGE"}, rows)
	p.Line(terminal.Plain, "")
	p.Line(terminal.Plain, fmt.Sprintf("%s: %d failed, %d could not be made.", terminal.Count(len(r.Checks), "check"), r.Failed, r.Unknown))
}
