package migrate

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// The operator's verdict on a trial lists the steps that it held back. These patterns read that list.
const (
	wouldPrefix = "mode Enforce would "
	withheld    = `"(withheld)"`

	quoted = `"(?:[^"\\]|\\.)*"`
	// ownershipStep changes who owns something, and nothing else. What Credkeel wrote in drop-in
	// mode is its own already, but names the old object.
	ownershipStep = `adopt (?:user|group) ` + quoted +
		`|adopt Secret ` + quoted + ` \(metadata\)` +
		`|update Secret ` + quoted + ` \((?:set the owner reference|set annotations? ` + recordKey + `(?:, ` + recordKey + `)?)\)`
	recordKey = `credkeel\.io/managed-(?:labels|annotations)`
	// labellingStep adopts a Secret, and gives it the labels and annotations that the object declares.
	labellingStep = `adopt Secret ` + quoted + ` \(` + labelling + `(?:; ` + labelling + `)*\)`
	labelling     = `set (?:label|annotation)s? [^;()]+`
)

var (
	quotedName    = regexp.MustCompile(quoted)
	onlyOwnership = onlySteps(ownershipStep)
	onlyAdoption  = onlySteps(ownershipStep + "|" + labellingStep)
	passwordStep  = regexp.MustCompile(`and set its password|set the password|lock user`)
)

func onlySteps(step string) *regexp.Regexp {
	return regexp.MustCompile(`^` + wouldPrefix + `(?:` + step + `)(?:; (?:` + step + `))*$`)
}

// setsPassword reports whether the broker has the user, with another password than the trial's.
func setsPassword(verdict metav1.Condition) bool {
	return verdict.Reason == corev1alpha1.ReasonDrifted && passwordStep.MatchString(quotedName.ReplaceAllString(verdict.Message, `""`))
}

// judge lets a trial pass if enforcing it would do nothing but adopt.
func (h *handover) judge(ctx context.Context, verdict metav1.Condition, mode corev1alpha1.Mode) error {
	// A successor has no status yet, so it may take a revocation that was carried out for one that waits. The steps tell.
	if at := strings.Index(verdict.Message, wouldPrefix); at > 0 && verdict.Reason == corev1alpha1.ReasonDrifted {
		verdict.Message = verdict.Message[at:]
	}
	switch {
	case verdict.Status == metav1.ConditionTrue:
		return nil
	case verdict.Reason != corev1alpha1.ReasonDrifted:
		return fmt.Errorf("tried in mode Observe, its successor is %s: %s", verdict.Reason, verdict.Message)
	case mode == corev1alpha1.ModeObserve, onlyOwnership.MatchString(verdict.Message):
		return nil
	case setsPassword(verdict) && h.want.GetAnnotations()[brokerv1alpha1.RevokeAtAnnotation] != "":
		return fmt.Errorf("%s; no flag replaces the password in use, so have drop-in mode carry out its %s first, or make that request of its successor afterwards",
			verdict.Message, brokerv1alpha1.RevokeAtAnnotation)
	case setsPassword(verdict):
		return fmt.Errorf("%s; the broker accepts no password that its Secrets hold, and no flag replaces the one in use: put that in the Secret, or set the Secret's on the broker", verdict.Message)
	case h.AllowChanges, onlyAdoption.MatchString(verdict.Message):
		h.item.Notes = append(h.item.Notes, h.spellOut(ctx, verdict.Message))
		return nil
	default:
		return fmt.Errorf("%s; put that right, or accept it with --allow-changes", h.spellOut(ctx, verdict.Message))
	}
}

// spellOut names what the operator keeps out of status, which tenants read, by a look at the broker with the caller's rights.
func (h *handover) spellOut(ctx context.Context, message string) string {
	user, ok := h.want.(*brokerv1alpha1.User)
	if !ok || !strings.Contains(message, withheld) {
		return message
	}
	changes, err := h.Plan(ctx, user, strings.HasPrefix(message, wouldPrefix+"adopt user "))
	switch {
	case len(changes) > 0:
		return wouldPrefix + strings.Join(changes, "; ")
	case err != nil:
		return fmt.Sprintf("%s (the names could not be read from here: %v)", message, err)
	default:
		return message
	}
}
