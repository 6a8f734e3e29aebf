// Package generate draws a definition's random values, and sees to it that each is drawn once.
//
// Those of spec.generate are kept in the Secret <name>-generated, here called the keeper: kept.go.
// Those of keysMap are created in the store, and the keeper only notes that they exist: stored.go.
//
// A value is drawn while observing, and counts once the step that keeps it has run. That step fails
// if the keeper or the store has changed since it was read, so of two draws only one is ever shown.
package generate

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/store"
)

// DrawnForAnnotation on an object is <name>/<UID> of the one that the keeper's values belong to. A backup
// brings it back beside another UID, which tells a keeper that is yet to be restored from one that was deleted.
const DrawnForAnnotation = "credkeel.io/drawn-for"

// DrawnFor returns the value of that annotation for an object.
func DrawnFor(object metav1.Object) string { return object.GetName() + "/" + string(object.GetUID()) }

// Restored reports whether values have been drawn for an earlier object of the same name.
func Restored(object metav1.Object) bool {
	noted := object.GetAnnotations()[DrawnForAnnotation]
	return strings.HasPrefix(noted, object.GetName()+"/") && noted != DrawnFor(object)
}

// Keeper is one object's Secret <name>-generated.
//
// It has no owner reference: restored with one that names an earlier UID, it would be collected.
type Keeper struct {
	secrets *secret.Session
	owner   secret.Owner
	name    string
}

// KeeperOf returns the keeper of the object that owner stands for.
func KeeperOf(secrets *secret.Session, owner secret.Owner) Keeper {
	return Keeper{secrets: secrets, owner: owner.Part("generated"), name: secretsv1alpha1.GeneratedSecretName(owner.Name)}
}

// Name returns the Secret's name.
func (k Keeper) Name() string { return k.name }

// InUse reports, with no I/O, whether the Secret exists or this pass may be about to create it.
func (k Keeper) InUse() bool { return k.secrets.OwnsAny(k.owner) || k.secrets.Used(k.name) }

// Get returns the Secret, or nil if the object has none.
func (k Keeper) Get(ctx context.Context) (*corev1.Secret, error) {
	kept, err := k.secrets.GetOwnable(ctx, k.name)
	if err != nil || !k.owner.Owns(kept) {
		return nil, err
	}
	return kept, nil
}

// Request is what one pass asks for.
type Request struct {
	content.Generators
	// RotateAt is the value of that annotation.
	RotateAt string
	// Restored is set if the values have been drawn before, so that a missing keeper is waited for.
	Restored bool
}

// Complete adds the generated values to what was found in the store. The steps keep those that are new.
// They must run in order, and all succeed, before any Secret shows a value. Without generators it does nothing.
func (k Keeper) Complete(ctx context.Context, request Request, provider store.Provider, found *content.Found) ([]loop.Step, error) {
	if !request.Any() {
		return nil, nil
	}
	have, err := k.secrets.Get(ctx, k.name)
	if err != nil {
		return nil, err
	}
	return k.complete(ctx, have, request, provider, found)
}

func (k Keeper) complete(ctx context.Context, have *corev1.Secret, request Request, provider store.Provider, found *content.Found) ([]loop.Step, error) {
	if k.owner.Claim(have) != nil {
		return nil, failure.New(corev1alpha1.ReasonConflict,
			"generated values are kept in Secret %q, which exists and is not this object's; rename one of the two, or hand the Secret over with the annotation %s=true",
			k.name, corev1alpha1.AdoptAnnotation)
	}
	kept := keptIn(have)
	steps, err := k.createMissing(ctx, request.Generators, provider, kept, found)
	if err != nil {
		return nil, err
	}
	if err := kept.fill(request); err != nil {
		return nil, err
	}
	switch {
	case have == nil && request.Restored && len(steps)+len(kept.drawn) > 0:
		return nil, failure.New(corev1alpha1.ReasonNotFound,
			"this object was restored or copied without Secret %q, which keeps its generated values; restore that too, or remove the annotation %s from this object to have others drawn",
			k.name, DrawnForAnnotation)
	case have != nil && ptr.Deref(have.Immutable, false) && len(kept.drawn) > 0 && !kept.rotated:
		return nil, failure.New(corev1alpha1.ReasonConflict,
			"Secret %q is immutable, and replacing it to add %s could lose the values that it keeps; in mode Suspend, create it again without immutable",
			k.name, text.Sample(kept.drawn, ", "))
	}
	found.Generated = kept.valuesOf(request.Kept)

	write, err := k.owner.Diff(have, kept.want(k.name, have))
	if err != nil || write == nil {
		return steps, err
	}
	step := loop.SecretStep(k.secrets, write)
	step.Text, step.Cause = kept.describe(write), kept.cause()
	return append(steps, step), nil
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
