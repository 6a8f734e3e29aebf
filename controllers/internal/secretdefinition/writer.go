package secretdefinition

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
)

// secretWriter makes one plan's writes to the definition's Secrets.
type secretWriter struct {
	observation
	// notes are annotations for the Secret, each named by noteName.
	notes map[string]string
	// result is the target as the steps that have run leave it.
	result *corev1.Secret
}

// steps gives the Secret this data. They must run in order, and stop at a failure: generated values are
// kept before they are shown, and a Secret under an earlier name goes only once the new one has been written.
func (w *secretWriter) steps(inputs *content.Inputs, data map[string][]byte, warn func(reason, message string)) ([]*loop.Step, error) {
	if inputs != nil {
		if err := inputs.CheckIncludes(w.lostKeys(data), warn); err != nil {
			return nil, err
		}
	}
	if doubt := typed.Doubt(w.spec.Secret.Type, data); doubt != "" {
		warn("UnusableValue", doubt)
	}
	write, err := w.diff(data, inputs != nil)
	if err != nil {
		return nil, err
	}
	var (
		plan  loop.Plan
		cause string
	)
	for _, step := range w.keeping {
		cause = plan.Add(step).Cause
	}
	if write != nil {
		plan.Add(loop.Step{Text: write.String(), Cause: cause, Secret: write.Result(), Do: func(ctx context.Context) error { return w.write(ctx, write) }})
	}
	for _, former := range w.owned {
		if former.Name == w.spec.Secret.Name || former.DeletionTimestamp != nil {
			continue
		}
		if write := w.leave(former); write != nil {
			plan.Add(loop.SecretStep(w.pass.Secrets, write))
		}
	}
	return plan.Steps, nil
}

func (w *secretWriter) diff(data map[string][]byte, read bool) (*secret.Write, error) {
	want := w.spec.Secret
	want.Data, want.Exportable, want.ReadableBy = data, w.pass.Object.Spec.Exportable, w.pass.Object.Spec.ReadableBy
	want.Notes = map[string]string{w.noteName(syncedAnnotation): w.noteFor(data)}
	maps.Copy(want.Notes, w.notes)
	if w.shares {
		return w.pass.Owner.DiffShare(w.shared[want.Name], want)
	}
	if read {
		want.Notes[unreadAnnotation] = ""
	} else if !w.pass.Owner.Owns(w.target) || w.target.Annotations[unreadAnnotation] != "" {
		want.Notes[unreadAnnotation] = "true"
	}
	return w.pass.Owner.Diff(w.target, want)
}

// write goes through the restarter, which notes whether the workloads need a restart.
func (w *secretWriter) write(ctx context.Context, write *secret.Write) error {
	// After a change of name, the workloads have been using the Secret that status names.
	name, published := w.spec.Secret.Name, w.pass.Object.Status.SecretName
	before := cmp.Or(w.shared[name], w.target)
	if i := slices.IndexFunc(w.owned, func(s *corev1.Secret) bool { return s.Name == published }); before == nil && i >= 0 {
		before = w.owned[i]
	}
	if err := w.restarter.Write(ctx, write, before, published == name); err != nil {
		return err
	}
	w.result = w.pass.Owner.Share(write.Result())
	return nil
}

func (w *secretWriter) report(status *secretsv1alpha1.SecretDefinitionStatus) {
	if w.pass.Owner.Owns(w.result) {
		status.SecretName, status.KeyCount = w.result.Name, int32(len(w.result.Data))
	}
}

// leave returns the write that gives up a Secret under an earlier name, or nil. While the access
// may end, one that is retained stays marked, so that it goes then, and is only no longer offered.
func (o observation) leave(former *corev1.Secret) *secret.Write {
	const exportable, readableBy = secretsv1alpha1.ExportableAnnotation, secretsv1alpha1.ReadableByAnnotation
	switch owner := o.pass.Owner; {
	case !secret.Retained(former, o.spec.Secret.Policy):
		return o.remove(former)
	case mayEnd(o.pass) && (owner.Shares(former) || former.Annotations[exportable]+former.Annotations[readableBy] == ""):
		return nil
	case mayEnd(o.pass):
		return secret.Note(former, map[string]string{exportable: "", readableBy: ""})
	case owner.Shares(former):
		return owner.ReleaseShare(o.shared[former.Name])
	default:
		return owner.Release(former)
	}
}

// remove returns the write that deletes a Secret, or only the definition's keys if it is shared.
func (o observation) remove(owned *corev1.Secret) *secret.Write {
	if o.pass.Owner.Shares(owned) {
		return o.pass.Owner.Withdraw(o.shared[owned.Name])
	}
	return secret.Delete(owned)
}

// lostKeys returns the keys that the Secret has, under its name or else an earlier one, and data lacks.
func (o observation) lostKeys(data map[string][]byte) (lost []string) {
	held := o.owned
	if o.target != nil {
		held = []*corev1.Secret{o.target}
	}
	for _, s := range held {
		for key := range s.Data {
			if _, kept := data[key]; !kept {
				lost = append(lost, key)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}
