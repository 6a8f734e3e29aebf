package migrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// migratedAnnotation is on the objects that a hand-over created, and names the API group they came from.
const migratedAnnotation = "credkeel.io/migrated-from"

var errSilent = errors.New("the operator did not answer; check that it runs this kind's reconciler and watches this namespace, or raise --timeout")

// A handover moves one object, with the parts that are folded into it.
//
// The new object is first tried in mode Observe. Its switch to Enforce is the point of no return:
// the old objects go only after it, and from then on its spec is never worked out again, as some
// of them may be gone. So the cluster alone says how far a hand-over got.
type handover struct {
	*cluster

	item  *convert.Item
	parts []*convert.Item
	want  corev1alpha1.Object
}

func (h *handover) run(ctx context.Context) error {
	have, err := h.current(ctx)
	if err != nil {
		return err
	}
	// An earlier run may have settled on the other password.
	if other := h.item.Otherwise; other != nil && have != nil && !onTrial(have) && covers(have, other.Object.(corev1alpha1.Object)) {
		h.turnTo(other)
	}
	if err := h.rehearse(ctx, have); err != nil {
		return err
	}
	if !h.Apply {
		if h.item.Otherwise != nil {
			h.item.Notes = append(h.item.Notes, "that goes by its status; --apply keeps whichever of the two passwords the broker accepts")
		}
		return nil
	}
	if h.silent.Load() {
		return errSilent
	}
	mode := cmp.Or(h.want.SyncSpec().Mode, corev1alpha1.ModeEnforce)
	if have == nil || onTrial(have) {
		err = h.try(ctx, mode)
	} else {
		err = h.tryApplied(ctx, have, mode)
	}
	if err != nil {
		return err
	}
	verdict, err := h.ask(ctx, nil, mode)
	if err != nil {
		return err
	}
	if verdict.Status != metav1.ConditionTrue && (mode == corev1alpha1.ModeEnforce || verdict.Reason != corev1alpha1.ReasonDrifted) {
		return fmt.Errorf("its successor is %s: %s", verdict.Reason, verdict.Message)
	}
	if err := h.retire(ctx); err != nil {
		return err
	}
	// The topology operator may have written the user a last time, without the ownership tag.
	// If this look fails, the next refresh puts the tag back.
	if _, isUser := h.want.(*brokerv1alpha1.User); isUser {
		_, _ = h.ask(ctx, nil, mode)
	}
	return nil
}

// try runs the new object in mode Observe, and fails unless it may go on to mode.
func (h *handover) try(ctx context.Context, mode corev1alpha1.Mode) error {
	if err := h.inheritSecret(ctx); err != nil {
		return err
	}
	if err := h.offerSecret(ctx); err != nil {
		return err
	}
	verdict, err := h.ask(ctx, h.trial(), corev1alpha1.ModeObserve)
	if err != nil {
		return err
	}
	if other := h.item.Otherwise; other != nil && setsPassword(verdict) {
		h.turnTo(other)
		return h.try(ctx, mode)
	}
	return h.judge(ctx, verdict, mode)
}

// tryApplied is try for a new object that is past its trial, or that someone applied without one.
// A User of that sort would enforce its Secret's password as soon as it was offered the Secret, so
// it is put on trial first. Its spec stays as it was applied, unless that password is not in use.
func (h *handover) tryApplied(ctx context.Context, have corev1alpha1.Object, mode corev1alpha1.Mode) error {
	secret, err := h.secret(ctx)
	if err != nil {
		return err
	}
	if _, isUser := have.(*brokerv1alpha1.User); !isUser || !h.writesSecret() || secret == nil || secret.Annotations[corev1alpha1.OwnerAnnotation] != "" {
		return h.offerSecret(ctx)
	}
	trial := have.DeepCopyObject().(corev1alpha1.Object)
	trial.SyncSpec().Mode = corev1alpha1.ModeObserve
	annotate(trial, migratedAnnotation, h.item.Kind.Group)
	if err := h.api.Patch(ctx, trial, client.MergeFrom(have)); err != nil {
		return err
	}
	// The offer must not reach a pass that began before the trial did.
	if _, err := h.ask(ctx, nil, corev1alpha1.ModeObserve); err != nil {
		return err
	}
	if err := h.offerSecret(ctx); err != nil {
		return err
	}
	verdict, err := h.ask(ctx, nil, corev1alpha1.ModeObserve)
	if err != nil {
		return err
	}
	if setsPassword(verdict) || verdict.Status != metav1.ConditionTrue && verdict.Reason != corev1alpha1.ReasonDrifted {
		return h.try(ctx, mode)
	}
	return nil
}

func (h *handover) turnTo(other *convert.Alternative) {
	untrack(other.Object)
	h.want, h.item.Notes, h.item.Otherwise = other.Object.(corev1alpha1.Object), other.Notes, nil
}

// current returns the object that has want's name, or nil.
func (h *handover) current(ctx context.Context) (corev1alpha1.Object, error) {
	have := reflect.New(reflect.TypeOf(h.want).Elem()).Interface().(corev1alpha1.Object)
	switch err := h.api.Get(ctx, client.ObjectKeyFromObject(h.want), have); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("install Credkeel first: %w", err)
	default:
		return have, err
	}
}

func onTrial(object corev1alpha1.Object) bool {
	return object.GetAnnotations()[migratedAnnotation] != "" && object.SyncSpec().Mode == corev1alpha1.ModeObserve
}

func (h *handover) trial() corev1alpha1.Object {
	trial := h.want.DeepCopyObject().(corev1alpha1.Object)
	trial.SyncSpec().Mode = corev1alpha1.ModeObserve
	annotate(trial, migratedAnnotation, h.item.Kind.Group)
	return trial
}

// rehearse finds out, with no change, whether every write of the hand-over would be accepted.
func (h *handover) rehearse(ctx context.Context, have corev1alpha1.Object) error {
	switch {
	case have == nil:
		if err := h.api.Create(ctx, h.trial(), client.DryRunAll); err != nil {
			return fmt.Errorf("its successor cannot be created: %w", err)
		}
	case have.GetDeletionTimestamp() != nil:
		return errors.New("an object of Credkeel's by this name is being deleted; wait until it is gone")
	case onTrial(have) && have.GetAnnotations()[migratedAnnotation] == h.item.Kind.Group:
	case onTrial(have) || !covers(have, h.want):
		return errors.New("an object of Credkeel's by this name says something else; make the two agree")
	}
	secret, err := h.secret(ctx)
	if err := cmp.Or(err, h.checkClaim(secret)); err != nil {
		return err
	}
	for _, old := range append(slices.Clone(h.parts), h.item) {
		if err := h.remove(ctx, old, client.NewDryRunClient(h.api)); err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether have does all that want asks for. A User may have more permissions,
// whose objects an interrupted hand-over has already removed.
func covers(have, want corev1alpha1.Object) bool {
	have, want = have.DeepCopyObject().(corev1alpha1.Object), want.DeepCopyObject().(corev1alpha1.Object)
	mode := cmp.Or(want.SyncSpec().Mode, corev1alpha1.ModeEnforce)
	if have.SyncSpec().Mode != mode {
		return false
	}
	// How it reaches the backend, and what its deletion does, are its owner's to choose.
	*want.SyncSpec() = *have.SyncSpec()
	if user, ok := have.(*brokerv1alpha1.User); ok {
		has, wants := &user.Spec, &want.(*brokerv1alpha1.User).Spec
		if !subset(wants.Permissions, has.Permissions) || !subset(wants.TopicPermissions, has.TopicPermissions) {
			return false
		}
		has.Username = cmp.Or(has.Username, wants.Username)
		has.Permissions, has.TopicPermissions = wants.Permissions, wants.TopicPermissions
	}
	return equality.Semantic.DeepEqual(specOf(have), specOf(want))
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(entry T) bool { return !slices.Contains(all, entry) })
}

// specOf returns a pointer to an object's spec.
func specOf(object corev1alpha1.Object) any {
	switch object := object.(type) {
	case *brokerv1alpha1.User:
		return &object.Spec
	case *iamv1alpha1.Group:
		return &object.Spec
	default:
		return &object.(*secretsv1alpha1.SecretDefinition).Spec
	}
}

// ask sets the new object's mode, and all that it declares if from is given, and returns the
// operator's verdict on a fresh look at the backend. A busy backend or cluster gets more than one chance.
func (h *handover) ask(ctx context.Context, from corev1alpha1.Object, mode corev1alpha1.Mode) (verdict metav1.Condition, err error) {
	for range 3 {
		if verdict, err = h.askOnce(ctx, from, mode); err != nil || !passing(verdict.Reason) {
			break
		}
	}
	return verdict, err
}

// passing reports whether a failure with this reason may be over by the next look.
func passing(reason string) bool {
	return reason == corev1alpha1.ReasonBackendUnavailable || reason == corev1alpha1.ReasonKubernetesUnavailable || reason == corev1alpha1.ReasonWriteConflict
}

func (h *handover) askOnce(ctx context.Context, from corev1alpha1.Object, mode corev1alpha1.Mode) (verdict metav1.Condition, err error) {
	request := "migrate-" + rand.Text()[:10]
	err = retry.RetryOnConflict(patience(), func() error {
		have, err := h.current(ctx)
		switch {
		case err != nil:
			return err
		case have == nil && from == nil:
			return errors.New("its successor was deleted meanwhile; run the command again")
		case have == nil:
			annotate(from, corev1alpha1.ReconcileAtAnnotation, request)
			return h.api.Create(ctx, from)
		case from != nil && !onTrial(have):
			return errors.New("its successor was changed meanwhile; run the command again")
		case from != nil:
			reflect.ValueOf(specOf(have)).Elem().Set(reflect.ValueOf(specOf(from)).Elem())
			have.SetLabels(from.GetLabels())
			have.SetAnnotations(from.GetAnnotations())
		}
		have.SyncSpec().Mode = mode
		annotate(have, corev1alpha1.ReconcileAtAnnotation, request)
		return h.api.Update(ctx, have)
	})
	if err != nil {
		return verdict, err
	}

	waiting, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	backoff := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Steps: 10, Cap: time.Second}
	err = backoff.DelayFunc().Until(waiting, true, false, func(ctx context.Context) (bool, error) {
		have, err := h.current(ctx)
		if err != nil || have == nil {
			return false, err
		}
		status := have.SyncStatus()
		ready := meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady)
		if ready == nil || status.LastHandledReconcileAt != request || status.ObservedGeneration != have.GetGeneration() {
			return false, nil
		}
		verdict = *ready
		return true, nil
	})
	if err != nil && waiting.Err() != nil {
		h.silent.Store(true)
		return verdict, errSilent
	}
	return verdict, err
}

// patience is for writes that race with an operator's.
func patience() wait.Backoff {
	return wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.2, Jitter: 1, Steps: 20}
}

func annotate(object metav1.Object, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[key] = value
	object.SetAnnotations(annotations)
}
