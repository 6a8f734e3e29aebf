package migrate

import (
	"cmp"
	"context"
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
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// migratedAnnotation is on the objects that a hand-over created, and names the API group they came from.
const migratedAnnotation = "credkeel.io/migrated-from"

// A move takes one old object, with the parts that are folded into it, to its successors.
//
// Each new object is first tried in mode Observe. Its switch to Enforce is the point of no return:
// the old objects go only after it, and from then on its spec is never worked out again, as some
// of them may be gone. So the cluster alone says how far a move got.
type move []*handover

// A handover is the share of one successor in a move.
type handover struct {
	*cluster

	item  *convert.Item
	parts []*convert.Item
	want  corev1alpha1.Object
	// have is what had want's name when the move began, or nil.
	have corev1alpha1.Object
}

// run takes every successor through each stage before any goes on to the next.
func (m move) run(ctx context.Context) error {
	stages := []func(*handover, context.Context) error{(*handover).prepare}
	if m[0].Apply {
		stages = append(stages, (*handover).test, (*handover).enforce)
	}
	for _, stage := range stages {
		for _, h := range m {
			if err := stage(h, ctx); err != nil && len(m) > 1 {
				return fmt.Errorf("as %s: %w", describe(h.want), err)
			} else if err != nil {
				return err
			}
		}
	}
	if !m[0].Apply {
		return nil
	}
	if err := m[0].retire(ctx); err != nil || !m[0].item.Source.Rewrites {
		return err
	}
	// The old operator may have written a last time, without the mark of ownership.
	// If this look fails, the next refresh puts the mark back.
	for _, h := range m {
		_, _ = h.ask(ctx, nil, h.mode())
	}
	return nil
}

// mode is the one that the successor ends up in.
func (h *handover) mode() corev1alpha1.Mode {
	return cmp.Or(h.want.SyncSpec().Mode, corev1alpha1.ModeEnforce)
}

// prepare changes nothing, and is all of a dry run.
func (h *handover) prepare(ctx context.Context) (err error) {
	if h.have, err = h.current(ctx); err != nil {
		return err
	}
	// An earlier run may have settled on the other password.
	if other := h.item.Otherwise; other != nil && h.have != nil && !onTrial(h.have) && covers(h.have, other.Object.(corev1alpha1.Object)) {
		h.turnTo(other)
	}
	if err := h.rehearse(ctx); err != nil {
		return err
	}
	if !h.Apply && h.item.Otherwise != nil {
		h.item.Notes = append(h.item.Notes, "that goes by its status; --apply keeps whichever of the two passwords the broker accepts")
	}
	return nil
}

// test fails unless the successor may leave mode Observe.
func (h *handover) test(ctx context.Context) error {
	switch {
	case h.silent.Load():
		return errSilent
	case h.have == nil || onTrial(h.have):
		return h.try(ctx)
	default:
		return h.tryApplied(ctx)
	}
}

func (h *handover) enforce(ctx context.Context) error {
	verdict, err := h.ask(ctx, nil, h.mode())
	if err == nil && verdict.Status != metav1.ConditionTrue && (h.mode() == corev1alpha1.ModeEnforce || verdict.Reason != corev1alpha1.ReasonDrifted) {
		return fmt.Errorf("its successor is %s: %s", verdict.Reason, verdict.Message)
	}
	return err
}

// offer gives the successor the Secrets that it needs. The live values come first, so that it never sees one without the other.
func (h *handover) offer(ctx context.Context) error {
	for _, step := range []func(context.Context, client.Client) error{h.keepLiveValues, h.allowExports} {
		if err := step(ctx, h.api); err != nil {
			return err
		}
	}
	return h.offerSecrets(ctx)
}

// try runs the new object in mode Observe, and judges what it would do.
func (h *handover) try(ctx context.Context) error {
	if err := h.inheritSecret(ctx); err != nil {
		return err
	}
	if err := h.offer(ctx); err != nil {
		return err
	}
	verdict, err := h.ask(ctx, h.trial(), corev1alpha1.ModeObserve)
	if err != nil {
		return err
	}
	if other := h.item.Otherwise; other != nil && setsPassword(verdict) {
		h.turnTo(other)
		return h.try(ctx)
	}
	return h.judge(ctx, verdict, h.mode())
}

// tryApplied is try for a new object that is past its trial, or that someone applied without one.
// One of that sort may do lasting harm as soon as it gets its Secret, and is then put on trial first.
// Its spec stays as it was applied, unless it is a User whose password is not in use.
func (h *handover) tryApplied(ctx context.Context) error {
	risky, err := h.risky(ctx)
	if err != nil {
		return err
	} else if !risky {
		return h.offer(ctx)
	}
	trial := h.have.DeepCopyObject().(corev1alpha1.Object)
	trial.SyncSpec().Mode = corev1alpha1.ModeObserve
	if push, ok := trial.(*secretsv1alpha1.SecretPush); ok {
		push.Spec.Adopt = true
	}
	annotate(trial, migratedAnnotation, h.item.Kind.Group)
	if err := h.api.Patch(ctx, trial, client.MergeFrom(h.have)); err != nil {
		return err
	}
	// The offer must not reach a pass that began before the trial did.
	if _, err := h.ask(ctx, nil, corev1alpha1.ModeObserve); err != nil {
		return err
	}
	if err := h.offer(ctx); err != nil {
		return err
	}
	verdict, err := h.ask(ctx, nil, corev1alpha1.ModeObserve)
	switch _, isUser := trial.(*brokerv1alpha1.User); {
	case err != nil:
		return err
	case !isUser:
		return h.judge(ctx, verdict, h.mode())
	case setsPassword(verdict), verdict.Status != metav1.ConditionTrue && verdict.Reason != corev1alpha1.ReasonDrifted:
		return h.try(ctx)
	default:
		return nil
	}
}

// risky reports whether an object that was applied could, untried, replace a password or remove something from a store.
func (h *handover) risky(ctx context.Context) (bool, error) {
	switch h.have.(type) {
	case *brokerv1alpha1.User:
		secret, err := h.secret(ctx, h.secretKeys()[0])
		return h.writesSecret() && secret != nil && secret.Annotations[corev1alpha1.OwnerAnnotation] == "", err
	case *secretsv1alpha1.SecretPush, *secretsv1alpha1.SecretFanout:
		return !h.pastTrial(), nil
	default:
		return len(h.item.Live) > 0 && !h.pastTrial(), nil
	}
}

func (h *handover) pastTrial() bool {
	return h.have != nil && h.have.GetAnnotations()[migratedAnnotation] != "" && !onTrial(h.have)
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
func (h *handover) rehearse(ctx context.Context) error {
	switch have := h.have; {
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
	for _, key := range h.secretKeys() {
		secret, err := h.secret(ctx, key)
		if err := cmp.Or(err, h.checkClaim(secret)); err != nil {
			return err
		}
	}
	dry := client.NewDryRunClient(h.api)
	if err := cmp.Or(h.keepLiveValues(ctx, dry), h.allowExports(ctx, dry)); err != nil {
		return err
	}
	for _, old := range append(slices.Clone(h.parts), h.item) {
		if err := h.remove(ctx, old, dry); err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether have does all that want asks for. A User may have more permissions,
// and a Vhost more policies, whose objects an interrupted hand-over has already removed.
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
	if vhost, ok := have.(*brokerv1alpha1.Vhost); ok {
		has, wants := &vhost.Spec, &want.(*brokerv1alpha1.Vhost).Spec
		if !subset(wants.Policies, has.Policies) {
			return false
		}
		has.Policies = wants.Policies
	}
	if push, ok := have.(*secretsv1alpha1.SecretPush); ok {
		push.Spec.Adopt = true // A manifest has that only where it is safe without a trial.
	}
	return equality.Semantic.DeepEqual(specOf(have).Interface(), specOf(want).Interface())
}

func subset[T any](some, all []T) bool {
	return !slices.ContainsFunc(some, func(entry T) bool {
		return !slices.ContainsFunc(all, func(other T) bool { return reflect.DeepEqual(entry, other) })
	})
}

func specOf(object corev1alpha1.Object) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName("Spec")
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
