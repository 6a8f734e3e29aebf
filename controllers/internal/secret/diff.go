package secret

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	// These list, with commas, the keys that Credkeel set, so that it removes no others.
	managedLabelsAnnotation      = "credkeel.io/managed-labels"
	managedAnnotationsAnnotation = "credkeel.io/managed-annotations"

	reservedPrefix = "credkeel.io/"
)

// Want is what an owned Secret should be.
type Want struct {
	Name string
	// Type is Opaque if empty.
	Type corev1.SecretType
	// Data is the whole content.
	Data map[string][]byte
	// Labels and Annotations are set beside those of others. Keys under credkeel.io/ are ignored.
	Labels, Annotations map[string]string
	// Notes are Credkeel's own annotations. One that is empty is removed.
	Notes     map[string]string
	Immutable bool
	// Exportable sets that annotation. Without it, one that somebody else has set stays.
	Exportable bool
	// ReadableBy does the same for the annotation readable-by, unless it is nil.
	ReadableBy []string
	// Policy decides whether the Secret has an owner reference.
	Policy corev1alpha1.DeletionPolicy
}

// Diff returns the write that turns have, which may be nil, into want, or nil if they agree.
func (o Owner) Diff(have *corev1.Secret, want Want) (*Write, error) {
	if want.Type == corev1.SecretTypeServiceAccountToken {
		return nil, failure.New(corev1alpha1.ReasonDenied, "Secrets of type %s are never written; choose another type", want.Type)
	}
	if err := o.Claim(have); err != nil {
		return nil, err
	}
	adopting := have != nil && !o.Owns(have)

	after := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: want.Name}}
	if have != nil {
		shell := *have
		shell.Data = nil
		after = shell.DeepCopy()
	}
	o.mark(after, adopting, want.Policy)
	annotations := unreserved(want.Annotations)
	if want.Exportable {
		annotations[secretsv1alpha1.ExportableAnnotation] = "true"
	}
	if want.ReadableBy != nil {
		annotations[secretsv1alpha1.ReadableByAnnotation] = strings.Join(want.ReadableBy, ",")
	}
	after.Labels = merge(after.Labels, unreserved(want.Labels), after.Annotations, managedLabelsAnnotation)
	after.Annotations = merge(after.Annotations, annotations, after.Annotations, managedAnnotationsAnnotation)
	setNotes(after, want.Notes)
	after.Type, after.Data = cmp.Or(want.Type, corev1.SecretTypeOpaque), want.Data
	if ptr.Deref(after.Immutable, false) != want.Immutable {
		after.Immutable = new(want.Immutable)
	}
	if have == nil {
		return &Write{verb: "create", after: after}, nil
	}

	sameData := maps.EqualFunc(have.Data, after.Data, bytes.Equal)
	w := &Write{verb: "update", before: have, after: after}
	w.recreate = have.Type != after.Type || ptr.Deref(have.Immutable, false) && (!sameData || !want.Immutable)
	switch {
	case w.recreate && len(have.Finalizers) > 0:
		return nil, failure.New(corev1alpha1.ReasonConflict, "Secret %q must be replaced, but has finalizers; remove them first", have.Name)
	case w.recreate:
		w.verb = "replace"
	case sameData && equality.Semantic.DeepEqual(have.ObjectMeta, after.ObjectMeta) && ptr.Equal(have.Immutable, after.Immutable):
		return nil, nil
	case adopting:
		w.verb, w.detail = "adopt", describeAdoption(have, after)
		return w, nil
	}
	w.detail = describe(have, after)
	return w, nil
}

// merge sets the wanted entries and drops those that were wanted before and are no longer.
// annotations[record] lists the wanted keys from one time to the next.
func merge(entries, wanted, annotations map[string]string, record string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	for key := range strings.SplitSeq(annotations[record], ",") {
		if !strings.HasPrefix(key, reservedPrefix) || key == secretsv1alpha1.ExportableAnnotation || key == secretsv1alpha1.ReadableByAnnotation {
			delete(entries, key)
		}
	}
	delete(annotations, record)
	maps.Copy(entries, wanted)
	if len(wanted) > 0 {
		annotations[record] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
	}
	return entries
}

func unreserved(entries map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range entries {
		if !strings.HasPrefix(key, reservedPrefix) {
			kept[key] = value
		}
	}
	return kept
}
