package secret

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

// description names what differs between two states of a Secret, and never a value.
type description []string

// describe names Credkeel's own annotations only if nothing else differs: they change along with much else.
func describe(before, after *corev1.Secret) string {
	d := describeContent(before, after)
	if len(after.OwnerReferences) < len(before.OwnerReferences) {
		d = append(d, "remove the owner reference")
	} else if !equality.Semantic.DeepEqual(before.OwnerReferences, after.OwnerReferences) {
		d = append(d, "set the owner reference")
	}
	if len(d) == 0 {
		d.metadata("annotation", before.Annotations, after.Annotations, true)
	}
	return strings.Join(d, "; ")
}

// describeAdoption leaves out the marks of ownership, which every adoption sets.
func describeAdoption(before, after *corev1.Secret) string {
	return cmp.Or(strings.Join(describeContent(before, after), "; "), "metadata")
}

func describeContent(before, after *corev1.Secret) (d description) {
	if before.Type != after.Type {
		d = append(d, "set type "+string(after.Type))
	}
	added, changed, removed := compare(before.Data, after.Data, bytes.Equal)
	d.list("add", "key", added)
	d.list("change", "key", changed)
	d.list("remove", "key", removed)
	d.metadata("label", before.Labels, after.Labels, false)
	d.metadata("annotation", before.Annotations, after.Annotations, false)
	switch was, is := ptr.Deref(before.Immutable, false), ptr.Deref(after.Immutable, false); {
	case is && !was:
		d = append(d, "make it immutable")
	case was && !is:
		d = append(d, "make it mutable")
	}
	return d
}

// metadata names either Credkeel's own keys, or all others.
func (d *description) metadata(noun string, before, after map[string]string, own bool) {
	added, changed, removed := compare(before, after, func(a, b string) bool { return a == b })
	other := func(key string) bool { return strings.HasPrefix(key, reservedPrefix) != own }
	d.list("set", noun, slices.DeleteFunc(append(added, changed...), other))
	d.list("remove", noun, slices.DeleteFunc(removed, other))
}

func (d *description) list(verb, noun string, names []string) {
	if len(names) > 1 {
		noun += "s"
	}
	if len(names) > 0 {
		*d = append(*d, verb+" "+noun+" "+text.Sample(names, ", "))
	}
}

// compare returns the keys that differ, sorted.
func compare[V any](before, after map[string]V, equal func(a, b V) bool) (added, changed, removed []string) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if old, ok := before[key]; !ok {
			added = append(added, key)
		} else if !equal(old, after[key]) {
			changed = append(changed, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, ok := after[key]; !ok {
			removed = append(removed, key)
		}
	}
	return added, changed, removed
}
