package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/secretpush"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/store"
)

// Written reports whether Credkeel has written a Secret or some of its keys. Somebody's copy of one
// has the same annotations, under another name.
func Written(secret metav1.ObjectMeta) bool {
	as, noted := secret.Annotations["credkeel.io/written-as"]
	return (!noted || as == secret.Name || as == secret.Namespace+"/"+secret.Name) &&
		secret.Annotations[corev1alpha1.OwnerAnnotation]+secret.Annotations[secretsv1alpha1.KeyOwnersAnnotation] != ""
}

func ownerOf(secret metav1.ObjectMeta) (Object, bool) {
	return parseOwner(secret.Namespace, secret.Annotations[corev1alpha1.OwnerAnnotation])
}

// parseOwner reads <Kind>/<name> or <Kind>/<namespace>/<name>, either of which may end in :<part>.
func parseOwner(namespace, owner string) (Object, bool) {
	owner, _, _ = strings.Cut(owner, ":")
	switch parts := strings.Split(owner, "/"); len(parts) {
	case 2:
		return Object{Kind: parts[0], Namespace: namespace, Name: parts[1]}, true
	case 3:
		return Object{Kind: parts[0], Namespace: parts[1], Name: parts[2]}, true
	default:
		return Object{}, false
	}
}

// secrets reports those that have outlived their object. Kubernetes is about to collect one that
// still has a controller.
func (j *judge) secrets() {
	gone := func(object Object) bool {
		_, ours := j.Listed[object.Kind]
		return ours && !j.exists(object)
	}
	for _, secret := range j.Secrets {
		if !secret.Served {
			continue
		}
		t := thing{typ: Secret, name: secret.Namespace + "/" + secret.Name}
		if owner, whole := ownerOf(secret.ObjectMeta); whole && gone(owner) && metav1.GetControllerOfNoCopy(&secret) == nil {
			j.orphan(OrphanedSecret, t, owner, fmt.Sprintf("Credkeel wrote it, and its %s is gone", owner.Kind))
		}
		var shares map[string][]string
		_ = json.Unmarshal([]byte(secret.Annotations[secretsv1alpha1.KeyOwnersAnnotation]), &shares) // Most have none.
		for name, keys := range shares {
			if owner, ok := parseOwner(secret.Namespace, name); ok && gone(owner) {
				j.orphan(OrphanedSecret, t, owner, fmt.Sprintf("Credkeel wrote its key %s, whose %s is gone", text.Sample(keys, ", "), owner.Kind))
			}
		}
	}
}

// leases reports what was issued to an object that is gone, and has yet to run out.
func (j *judge) leases() {
	for _, r := range j.Records.Issued {
		object, named := parseOwner(r.Namespace, r.Name)
		if !named {
			object = Object{Kind: "SecretDefinition", Namespace: r.Namespace, Name: r.Name}
		}
		valid := slices.DeleteFunc(slices.Clone(r.Entries), func(e ledger.Entry) bool { return !j.now.Before(e.Expires) })
		if len(valid) == 0 || j.exists(object) {
			continue
		}
		last := slices.MaxFunc(valid, func(a, b ledger.Entry) int { return a.Expires.Compare(b.Expires) })
		j.orphan(Orphaned, thing{typ: Lease, name: object.Namespace + "/" + object.Name}, object, fmt.Sprintf(
			"its %s is gone, and the records hold %s from %s backend %q, valid until %s",
			object.Kind, count(len(valid), "issued credential"), strings.ToLower(string(last.Backend.Scope)), last.Backend.Name, stamp(last.Expires)))
	}
}

// store reports the pushed secrets whose push is gone. Most of a store's secrets are meant to have no object.
func (j *judge) store(s Store) {
	j.read(s.System, nil, count(len(s.Marks), "secret")+" where pushes are granted")
	pushes := map[Object]Object{}
	for object := range j.Objects {
		if object.Kind == "SecretPush" {
			pushes[Object{Kind: object.Kind, Namespace: object.Namespace, Name: secretpush.MarkedName(object.Name)}] = object
		}
	}
	for path, text := range s.Marks {
		mark, ok := secretpush.ReadMark(text)
		if !ok {
			continue
		}
		named := Object{Kind: "SecretPush", Namespace: mark.Namespace, Name: mark.Name}
		t := thing{system: s.System, typ: PushedSecret, name: path, owner: named.String()}
		switch push, exists := pushes[named]; {
		case !j.isOurs(mark.Cluster):
			t.owner = "cluster/" + mark.Cluster
			j.find(OtherCluster, t, "it has the mark of cluster %q; audit it from there", mark.Cluster)
		case !exists && mark.Retained:
			j.orphan(OrphanedPush, t, named, "its SecretPush was deleted, and retained it")
		case !exists:
			j.orphan(OrphanedPush, t, named, "it has this cluster's mark, and its SecretPush is gone")
		case !slices.ContainsFunc(j.Objects[push].Names, func(name string) bool {
			spelled, _ := store.NamingOf(s.Spec).Writable(name) // One that cannot be written is not this one.
			return spelled == path
		}):
			j.find(OrphanedPush, t, "it has this cluster's mark, but its SecretPush no longer names it")
		}
	}
}
