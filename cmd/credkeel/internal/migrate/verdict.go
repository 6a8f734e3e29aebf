package migrate

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// setsPassword reports whether the broker has the user, with another password than the trial's.
func setsPassword(verdict metav1.Condition) bool {
	return verdict.Reason == corev1alpha1.ReasonDrifted && weigh(verdict.Message).effect == replacesPassword
}

// judge lets a trial pass if enforcing it would do nothing but adopt.
func (h *handover) judge(ctx context.Context, verdict metav1.Condition, mode corev1alpha1.Mode) error {
	// A successor has no status yet, so it may take a revocation that was carried out for one that waits. The steps tell.
	if at := strings.Index(verdict.Message, wouldPrefix); at > 0 && verdict.Reason == corev1alpha1.ReasonDrifted {
		verdict.Message = verdict.Message[at:]
	}
	// A SecretFanout keeps what it copies in a Secret of its own, which changes nothing for anybody.
	if fanout, ok := h.want.(*secretsv1alpha1.SecretFanout); ok {
		own := fmt.Sprintf("%screate Secret %q", wouldPrefix, fanout.Name+"-original")
		if verdict.Message == own {
			return nil
		}
		verdict.Message = strings.Replace(verdict.Message, own+"; ", wouldPrefix, 1)
	}
	if principal, ok := h.want.(principal); ok && verdict.Reason == corev1alpha1.ReasonDrifted {
		if err := h.checkTrust(ctx); err != nil {
			return err
		}
		verdict.Message = withoutACKTags(verdict.Message, principal)
	}
	switch worst := weigh(verdict.Message); {
	case verdict.Status == metav1.ConditionTrue:
		return nil
	case verdict.Reason != corev1alpha1.ReasonDrifted:
		return fmt.Errorf("tried in mode Observe, its successor is %s: %s", verdict.Reason, verdict.Message)
	case mode == corev1alpha1.ModeObserve, worst.effect == adopts:
		return nil
	case setsPassword(verdict) && h.want.GetAnnotations()[brokerv1alpha1.RevokeAtAnnotation] != "":
		return fmt.Errorf("%s; no flag replaces the password in use, so have drop-in mode carry out its %s first, or make that request of its successor afterwards",
			verdict.Message, brokerv1alpha1.RevokeAtAnnotation)
	case worst.effect >= destroys:
		return fmt.Errorf("%s; %s", verdict.Message, worst.advice)
	case h.AllowChanges, worst.effect == labels:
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
