// Package auditlog writes one line for each change that the operator makes, with who and what called for it.
package auditlog

import (
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Cause is what called for a change.
type Cause string

// The causes.
const (
	Edit       Cause = "edit"
	Drift      Cause = "drift"
	Rotation   Cause = "rotation"
	Expiry     Cause = "expiry"
	Revocation Cause = "revocation"
	Deletion   Cause = "deletion"
)

// Tenants choose part of a step's text, and all of a manager's name.
const (
	maxStepBytes    = 4096
	maxManagerBytes = 128
)

// Change is one write that has succeeded.
type Change struct {
	// Kind and Object are what it was made for.
	Kind   string
	Object metav1.Object
	// Backend is the Backend's label in metrics, or empty if there is none.
	Backend string
	// Step says what was done. It never holds a secret value.
	Step  string
	Cause Cause
}

// Log is safe for concurrent use. The zero value writes nothing.
type Log struct {
	// To must neither filter nor sample.
	To logr.Logger

	managers
}

// Record writes the line for a change.
func (l *Log) Record(c Change) {
	l.To.WithName("audit").Info("Changed",
		"kind", c.Kind, "namespace", c.Object.GetNamespace(), "name", c.Object.GetName(),
		"generation", c.Object.GetGeneration(), "manager", text.Line(l.managerOf(c.Object), maxManagerBytes),
		"backend", c.Backend, "step", text.Line(c.Step, maxStepBytes), "cause", string(c.Cause))
}
