package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/iam"
)

// digestLength is that of the part of an ownership tag that stands for the object.
const digestLength = 32

// indexOwners prepares to go from a tag to its object. A tag holds only a digest, so that of an
// object that is gone is found only if a record or a Secret still names it.
func (j *judge) indexOwners() {
	j.byTag, j.byName = map[[2]string]Object{}, map[[3]string]Object{}
	j.passwords, j.held = map[Object]password{}, map[Object]tenure.Holdings{}
	for object, declared := range j.Objects {
		j.index(object)
		for _, name := range declared.Names {
			key := [3]string{object.Kind, declared.Identity, spell(object.Kind, name)}
			if first, taken := j.byName[key]; !taken || object.String() < first.String() {
				j.byName[key] = object
			}
		}
	}
	for _, secret := range j.Secrets {
		if owner, whole := ownerOf(secret.ObjectMeta); whole && owner.Kind == "User" {
			j.index(owner)
			j.notePassword(owner, secret.ObjectMeta)
		}
	}
	if j.Records != nil {
		for _, r := range j.Records.Users {
			j.index(objectIn("IAMUser", r.Object))
		}
		for _, r := range j.Records.Roles {
			j.index(objectIn("IAMRole", r.Object))
		}
		for _, r := range j.Records.Access {
			kind, _, _ := strings.Cut(r.Kind, ".")
			object := Object{Kind: kind, Namespace: r.Namespace, Name: r.Name}
			j.index(object)
			j.held[object] = append(j.held[object], r.Holdings...)
		}
	}
}

func (j *judge) index(object Object) {
	for _, tag := range j.tagsOf(object) {
		j.byTag[[2]string{object.Kind, tag}] = object
	}
}

func (j *judge) tagsOf(object Object) []string {
	return ownertag.Owner{Cluster: j.Cluster, Predecessor: j.Predecessor, Namespace: object.Namespace, Name: object.Name}.Tags()
}

// objectIn reads <namespace>/<name>.
func objectIn(kind, key string) Object {
	namespace, name, _ := strings.Cut(key, "/")
	return Object{Kind: kind, Namespace: namespace, Name: name}
}

// spell returns the form in which a kind's names are compared. Both users of a rotation have one name.
func spell(kind, name string) string {
	switch kind {
	case "User":
		return strings.TrimSuffix(name, "~alt")
	case "Vhost", "SecretPush":
		return name
	default:
		return iam.Fold(name)
	}
}

// ownership is what the tags on a thing say.
type ownership struct {
	marked bool
	// owner is as in a Finding.
	owner string
	// object is set if it exists and explains the thing.
	object Object
}

// own judges the tags on something that objects of a kind own, and reports it if they are another
// cluster's or lead to no object. One foreign tag outweighs any number of ours, as it does for the operator.
func (j *judge) own(kind string, t thing, tags []string) ownership {
	ours := ""
	for _, tag := range tags {
		rest, prefixed := strings.CutPrefix(tag, ownertag.Prefix)
		switch cluster, digest, _ := strings.Cut(rest, ":"); {
		case !prefixed || cluster == "" || len(digest) != digestLength:
		case j.isOurs(cluster):
			ours = tag
		default:
			t.owner = "cluster/" + cluster
			j.find(OtherCluster, t, "it has the mark of cluster %q; audit it from there", cluster)
			return ownership{marked: true, owner: t.owner}
		}
	}
	if ours == "" {
		return ownership{}
	}

	object := j.tagged(kind, t.name, ours)
	owned := ownership{marked: true}
	if object.Name != "" {
		owned.owner, t.owner = object.String(), object.String()
	}
	if !j.exists(object) {
		j.orphan(Orphaned, t, object, fmt.Sprintf("it has this cluster's mark, and its %s is gone", kind))
	} else if why := j.disowns(object, t.system, t.name); why != "" {
		j.find(Orphaned, t, "it has this cluster's mark, but %s", why)
	} else {
		owned.object = object
	}
	return owned
}

func (j *judge) isOurs(cluster string) bool {
	return cluster == j.Cluster || cluster != "" && cluster == j.Predecessor
}

// tagged returns the object that a tag stands for, or else only its kind. A default name, which is
// <namespace>.<name>, gives it away too.
func (j *judge) tagged(kind, name, tag string) Object {
	if object, known := j.byTag[[2]string{kind, tag}]; known {
		return object
	}
	namespace, rest, _ := strings.Cut(spell(kind, name), ".")
	if guess := (Object{Kind: kind, Namespace: namespace, Name: rest}); slices.Contains(j.tagsOf(guess), tag) {
		return guess
	}
	return Object{Kind: kind}
}

// disowns says why an object that exists does not explain a thing, as when it has only the name of
// the one that made it. It returns "" if it does explain it.
func (j *judge) disowns(object Object, system System, name string) string {
	declared := j.Objects[object]
	switch {
	case declared.Identity != "" && declared.Identity != system.Identity:
		return fmt.Sprintf("its %s now uses another broker or account", object.Kind)
	case declared.Names != nil && !includes(object.Kind, declared.Names, name):
		return fmt.Sprintf("its %s no longer names it", object.Kind)
	default:
		return ""
	}
}

func includes(kind string, names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return spell(kind, other) == spell(kind, name) })
}

// unmanaged reports something without an owner. An object that only names it, as one in mode
// Observe does, is mentioned and explains nothing: any tenant can write one.
func (j *judge) unmanaged(kind string, t thing, facts ...string) {
	detail := fmt.Sprintf("no %s owns it", kind)
	if object, named := j.byName[[3]string{kind, t.system.Identity, spell(kind, t.name)}]; named {
		detail = fmt.Sprintf("%s names it, and has not adopted it", object)
	}
	j.find(Unmanaged, t, "%s", strings.Join(append([]string{detail}, facts...), "; "))
}
