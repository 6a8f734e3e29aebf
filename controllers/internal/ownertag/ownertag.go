// Package ownertag holds the tags that say which object owns a user or a vhost on a broker.
package ownertag

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Prefix starts every ownership tag.
const Prefix = "credkeel:"

// ClosedPrefix starts the tag of something that is closed to connections, which names no owner.
const ClosedPrefix = Prefix + "closed="

// Owner is an object, as the tags on what it owns name it.
//
// The digest on what it adopted differs from that on what it created. Whether that is retained by default
// thus rests on the broker as well, and survives a restore that drops status.
type Owner struct {
	// Cluster is this cluster's name, and Predecessor that of the one it takes over from, if any.
	Cluster, Predecessor string
	Namespace, Name      string
}

// Verdict says whom something belongs to.
type Verdict int

// The verdicts.
const (
	Nobody Verdict = iota
	ThisObject
	// Predecessor is the object of the same namespace and name in the predecessor cluster.
	Predecessor
	// OtherObject is another object, here or elsewhere.
	OtherObject
	// OtherCluster is the object of the same namespace and name in another cluster.
	OtherCluster
)

func (o Owner) digest(adopted bool) string {
	id := o.Namespace + "/" + o.Name
	if adopted {
		id += "/adopted"
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:16])
}

// Tag returns the tag that this object gives what it owns.
func (o Owner) Tag(adopted bool) string {
	return Prefix + o.Cluster + ":" + o.digest(adopted)
}

// Tags returns every tag that makes something this object's or its predecessor's.
func (o Owner) Tags() []string {
	tags := []string{o.Tag(false), o.Tag(true)}
	if o.Predecessor != "" {
		o.Cluster = o.Predecessor
		tags = append(tags, o.Tag(false), o.Tag(true))
	}
	return tags
}

// Judge says whose something with these tags is, and whether that owner adopted it. One
// foreign tag outweighs any number of ours.
func (o Owner) Judge(tags []string) (verdict Verdict, adopted bool) {
	for _, tag := range tags {
		cluster, digest, ok := parseTag(tag)
		if !ok {
			continue
		}
		adopted = adopted || digest == o.digest(true)
		switch {
		case digest != o.digest(false) && digest != o.digest(true):
			return OtherObject, false
		case cluster == o.Cluster:
			verdict = max(verdict, ThisObject)
		case cluster == o.Predecessor && cluster != "":
			verdict = max(verdict, Predecessor)
		default:
			verdict = OtherCluster
		}
	}
	return verdict, adopted
}

// Holds reports whether something with these tags is this object's to change or delete.
func (o Owner) Holds(tags []string) bool {
	verdict, _ := o.Judge(tags)
	return verdict == ThisObject || verdict == Predecessor
}

// OtherCluster returns the first other cluster that these tags name.
func (o Owner) OtherCluster(tags []string) string {
	for _, tag := range tags {
		if cluster, _, ok := parseTag(tag); ok && cluster != o.Cluster && cluster != o.Predecessor {
			return cluster
		}
	}
	return ""
}

func parseTag(tag string) (cluster, digest string, ok bool) {
	rest, ok := strings.CutPrefix(tag, Prefix)
	at := strings.LastIndexByte(rest, ':')
	return rest[:max(at, 0)], rest[at+1:], ok && !strings.HasPrefix(tag, ClosedPrefix)
}

// Marks returns the ownership tags, whoever they name.
func Marks(tags []string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		_, _, ok := parseTag(tag)
		return !ok
	})
}

// Plain returns the tags that are not Credkeel's own, sorted and without repeats.
func Plain(tags []string) []string {
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(tags)), func(tag string) bool { return strings.HasPrefix(tag, Prefix) }))
}
