package principal

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

// denialName is that of the inline policy which a principal has while its access is ended. No spec
// may use it, and Read keeps it out of Have, so that it is never taken for one of the tenant's.
const denialName = "credkeel-access-ended"

// Ending ends the access of an object that has expired or is revoked. It needs neither a valid spec nor status.
type Ending struct {
	Target
	revoked bool
}

// EndingOf returns the ending of a pass that has a Backend.
func EndingOf[O Object](k Kind, pass *loop.Pass[O]) Ending {
	return Ending{Target: TargetOf(k, pass), revoked: pass.Ends == corev1alpha1.ReasonRevoked}
}

// Closing is how a kind ends access.
type Closing struct {
	// Steps stop new logins.
	Steps []loop.Step
	// Keys are those that the steps deactivate.
	Keys []string
	// Denial returns the policy that stops whoever is in already, given when the steps were made.
	Denial func(at time.Time) string
}

// Observe fills in the target.
func (e *Ending) Observe(ctx context.Context, provider iam.Provider, read loop.Read) error {
	if err := e.Open(ctx, provider, read); err != nil || len(e.Name) > maxName {
		return err
	}
	return e.Read(ctx, iam.PrincipalRef{Keys: e.Kind == iam.User, MaxAge: read.MaxAge})
}

// Plan returns the steps. It leaves alone what is not the object's, and the operator's own principal.
func (e Ending) Plan(now time.Time, closing Closing) (plan loop.Plan) {
	if !e.Owner.Holds(e.ownerTags()) || e.IsOperator {
		e.awaitClaim(&plan, now)
		return plan
	}
	for _, step := range e.Close(now, closing) {
		if e.revoked {
			step.Removes = e.String()
		}
		plan.Add(step)
	}
	return plan
}

// awaitClaim reports whether the principal may be the object's though the read does not say so, and has the plan wait.
func (t Target) awaitClaim(plan *loop.Plan, now time.Time) bool {
	shown := t.Record.Claimed.Add(MaxReadLag)
	if !now.Before(shown) || t.Have.Exists() && !t.unowned() {
		return false
	}
	plan.WakeAt = shown
	plan.Unmet = failure.New(corev1alpha1.ReasonDrifted, "%s was claimed moments ago, and IAM's reads may not show that yet", t.Principal)
	return true
}

// Close returns the steps that end all access. The record comes first, since only it says what to give back.
func (t Target) Close(now time.Time, closing Closing) (steps []loop.Step) {
	at := t.Record.Ended.At
	if at.IsZero() || len(closing.Steps) > 0 {
		at = now
		steps = append(steps, t.Note("the end of access", func(r *Record) { r.Ended = Ended{At: now, Keys: union(r.Ended.Keys, closing.Keys)} }))
	}
	for _, step := range slices.Concat(closing.Steps, t.deny(closing.Denial(at))) {
		step.Independent = true
		steps = append(steps, step)
	}
	return steps
}

// deny puts the denial in place. A tenant cannot keep it out by using up IAM's quota of inline
// policies: those that Credkeel put there then make way, until the next sync.
func (t Target) deny(document string) (steps []loop.Step) {
	if t.IsEnded() && policy.Equal(t.denial, document) {
		return nil
	}
	if !t.roomFor(document, t.Have.InlinePolicies) {
		for _, name := range slices.Sorted(maps.Keys(t.Have.InlinePolicies)) {
			if slices.Contains(t.Record.InlinePolicies, iam.Fold(name)) {
				steps = append(steps, t.Step(iam.DeletePrincipalPolicy{Name: name}, "delete inline policy %q to make room", name))
			}
		}
	}
	return append(steps, t.Step(iam.PutPrincipalPolicy{Name: denialName, Document: document}, "deny everything to %s", t.Principal))
}

// roomFor reports whether a denial fits IAM's quota beside other inline policies. White space does not count.
func (t Target) roomFor(denial string, others map[string]string) bool {
	room := 2048
	if t.Kind == iam.Role {
		room = 10240
	}
	for _, document := range append(slices.Collect(maps.Values(others)), denial) {
		room -= utf8.RuneCountInString(strings.Join(strings.Fields(document), ""))
	}
	return room >= 0
}

// IsEnded reports whether Credkeel has set out to end the principal's access, and has not given it back since.
func (t Target) IsEnded() bool { return !t.Record.Ended.At.IsZero() }

// splitDenial takes the denial out of Have.
func (t *Target) splitDenial() {
	for name, document := range t.Have.InlinePolicies {
		if iam.Fold(name) == denialName {
			t.denial, t.Have.InlinePolicies = document, maps.Clone(t.Have.InlinePolicies)
			delete(t.Have.InlinePolicies, name)
		}
	}
}

// addLift deletes the denial, also one that the read does not show yet.
func (t Target) addLift(plan *loop.Plan) {
	if t.Have.Exists() && (t.IsEnded() || t.denial != "") {
		lift := plan.Add(t.Step(iam.DeletePrincipalPolicy{Name: denialName}, "stop denying everything to %s", t.Principal))
		lift.Quiet, lift.Cause = t.denial == "", loop.CauseApplied
	}
}
