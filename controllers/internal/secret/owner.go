package secret

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	// adoptedAnnotation marks a Secret that existed before its owner, and so is retained by default.
	adoptedAnnotation = "credkeel.io/adopted"
	// writtenAsAnnotation holds the Secret's own name, which tells it from somebody's copy of it.
	writtenAsAnnotation = "credkeel.io/written-as"
)

// Owner is an object that writes Secrets.
type Owner struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
	UID             types.UID
	// Home is set for an owner that writes in other namespaces than its own, which it names.
	// Namespace is then the Secret's, and there is no owner reference.
	Home string
	// Inherits, if set, picks out the Secrets that another operator left to this object.
	Inherits func(*corev1.Secret) bool

	part string
}

// Part returns the owner of a Secret that the object keeps for another purpose than its main one.
// Neither of the two owns the other's Secrets, and a part's have no owner reference.
func (o Owner) Part(name string) Owner {
	return Owner{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Home: o.Home, part: ":" + name}
}

// String returns the value of the owner annotation. It leaves out the UID, which a restore changes.
func (o Owner) String() string { return path.Join(o.Kind.Kind, o.Home, o.Name) + o.part }

func (o Owner) writtenAs(secret *corev1.Secret) string {
	if o.Home != "" {
		return secret.Namespace + "/" + secret.Name
	}
	return secret.Name
}

// Owns reports whether the Secret, which may be nil, is the owner's.
func (o Owner) Owns(secret *corev1.Secret) bool {
	if secret == nil {
		return false
	}
	if name, ok := secret.Annotations[writtenAsAnnotation]; (ok || o.Home != "") && name != o.writtenAs(secret) {
		return false
	}
	if named, ok := secret.Annotations[corev1alpha1.OwnerAnnotation]; ok {
		return named == o.String()
	}
	controller := metav1.GetControllerOfNoCopy(secret)
	return controller != nil && controller.UID == o.UID
}

// Claim returns a Conflict unless the Secret is missing, the owner's, or offered for adoption.
func (o Owner) Claim(secret *corev1.Secret) error {
	switch {
	case secret == nil, o.Owns(secret):
		return nil
	case secret.Annotations[keyOwnersAnnotation] != "" && o.holdsKeysOfOthers(secret):
		return failure.New(corev1alpha1.ReasonConflict,
			"Secret %q is shared, and taking the whole of it would remove the keys of others; choose another name, or set ownership: Keys", secret.Name)
	case secret.Annotations[corev1alpha1.AdoptAnnotation] == "true", o.Inherits != nil && o.Inherits(secret):
		return nil
	}
	holder := "was not made by this object"
	if other, ok := secret.Annotations[corev1alpha1.OwnerAnnotation]; ok && other != o.String() {
		holder = "belongs to " + other
	}
	return failure.New(corev1alpha1.ReasonConflict, "Secret %q exists and %.300s; choose another name, or hand it over with the annotation %s=true",
		secret.Name, holder, corev1alpha1.AdoptAnnotation)
}

// Retained reports whether a Secret outlives its owner under the policy.
func Retained(secret *corev1.Secret, policy corev1alpha1.DeletionPolicy) bool {
	if policy == "" {
		return secret.Annotations[adoptedAnnotation] == "true"
	}
	return policy == corev1alpha1.DeletionPolicyRetain
}

// Keep returns the write that stops an owned Secret from being collected with its owner, or nil
// if none is needed. The annotation stays, so an object of the same name picks it up again.
func (o Owner) Keep(secret *corev1.Secret) *Write {
	if !o.Owns(secret) || !slices.ContainsFunc(secret.OwnerReferences, o.is) {
		return nil
	}
	kept := secret.DeepCopy()
	kept.OwnerReferences = slices.DeleteFunc(kept.OwnerReferences, o.is)
	return &Write{verb: "retain", before: secret, after: kept}
}

// Release returns the write that leaves an owned Secret to nobody, or nil if it is not the owner's.
func (o Owner) Release(secret *corev1.Secret) *Write {
	if !o.Owns(secret) {
		return nil
	}
	released := secret.DeepCopy()
	released.OwnerReferences = slices.DeleteFunc(released.OwnerReferences, o.is)
	maps.DeleteFunc(released.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, reservedPrefix) })
	return &Write{verb: "release", before: secret, after: released}
}

func (o Owner) is(ref metav1.OwnerReference) bool {
	return ref.Kind == o.Kind.Kind && ref.Name == o.Name && ref.APIVersion == o.Kind.GroupVersion().String()
}

// mark makes the Secret the owner's. The offer of adoption is used up, so that of two claimants
// the first keeps it.
func (o Owner) mark(secret *corev1.Secret, adopting bool, policy corev1alpha1.DeletionPolicy) {
	if adopting {
		o.unshare(secret)
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, corev1alpha1.OwnerAnnotation, o.String())
	secret.Annotations[writtenAsAnnotation] = o.writtenAs(secret)
	if adopting {
		secret.Annotations[adoptedAnnotation] = "true"
		delete(secret.Annotations, corev1alpha1.AdoptAnnotation)
	}
	retained := o.Home != "" || o.part != "" || Retained(secret, policy)
	current := func(ref metav1.OwnerReference) bool { return o.is(ref) && ref.UID == o.UID }
	secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(ref metav1.OwnerReference) bool {
		if current(ref) {
			return retained
		}
		return o.is(ref) || ptr.Deref(ref.Controller, false)
	})
	if !retained && !slices.ContainsFunc(secret.OwnerReferences, current) {
		secret.OwnerReferences = append(secret.OwnerReferences, metav1.OwnerReference{
			APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind, Name: o.Name, UID: o.UID, Controller: new(true),
		})
	}
}
