package user

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers/broker"
)

const tagPrefix = "credkeel:"

// ownership holds the tags that prove that a broker user belongs to one object.
//
// An adopted user's digest differs from a created one's. Whether a user is retained by default
// thus rests on the broker as well, and survives a restore that drops status.
type ownership struct {
	// cluster is this cluster's name, and predecessor that of the one it takes over from, if any.
	cluster, predecessor string
	namespace, name      string
}

// ownedBy says whom a broker user belongs to.
type ownedBy int

const (
	nobody ownedBy = iota
	thisObject
	// predecessor is the object of the same namespace and name in the predecessor cluster.
	predecessor
	// otherObject is another object, here or elsewhere.
	otherObject
	// otherCluster is the object of the same namespace and name in another cluster.
	otherCluster
)

func (o ownership) digest(adopted bool) string {
	id := o.namespace + "/" + o.name
	if adopted {
		id += "/adopted"
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:16])
}

// tag returns the tag that this object gives its user.
func (o ownership) tag(adopted bool) string {
	return tagPrefix + o.cluster + ":" + o.digest(adopted)
}

// tags returns every tag that makes a user this object's or its predecessor's.
func (o ownership) tags() []string {
	tags := []string{o.tag(false), o.tag(true)}
	if o.predecessor != "" {
		o.cluster = o.predecessor
		tags = append(tags, o.tag(false), o.tag(true))
	}
	return tags
}

// judge says whose a user with these tags is, and whether that owner adopted it. One
// foreign tag outweighs any number of ours.
func (o ownership) judge(tags []string) (verdict ownedBy, adopted bool) {
	for _, tag := range tags {
		cluster, digest, ok := parseTag(tag)
		if !ok {
			continue
		}
		adopted = adopted || digest == o.digest(true)
		switch {
		case digest != o.digest(false) && digest != o.digest(true):
			return otherObject, false
		case cluster == o.cluster:
			verdict = max(verdict, thisObject)
		case cluster == o.predecessor && cluster != "":
			verdict = max(verdict, predecessor)
		default:
			verdict = otherCluster
		}
	}
	return verdict, adopted
}

// holds reports whether a user is this object's to change or delete.
func (o ownership) holds(user broker.User) bool {
	verdict, _ := o.judge(user.Tags)
	return verdict == thisObject || verdict == predecessor
}

// readOwn returns the users that carry this cluster's tag. One that still has the predecessor's
// was never taken over. With relist, it also finds users that someone else has just tagged.
func (o ownership) readOwn(ctx context.Context, provider broker.Provider, relist bool) (broker.State, error) {
	o.predecessor = ""
	state, err := provider.Observe(ctx, broker.Ref{Tags: o.tags(), Relist: relist})
	state.Users = maps.Clone(state.Users)
	maps.DeleteFunc(state.Users, func(_ string, user broker.User) bool { return !o.holds(user) })
	return state, err
}

// otherCluster returns the first other cluster that these tags name.
func (o ownership) otherCluster(tags []string) string {
	for _, tag := range tags {
		if cluster, _, ok := parseTag(tag); ok && cluster != o.cluster && cluster != o.predecessor {
			return cluster
		}
	}
	return ""
}

func parseTag(tag string) (cluster, digest string, ok bool) {
	rest, ok := strings.CutPrefix(tag, tagPrefix)
	at := strings.LastIndexByte(rest, ':')
	return rest[:max(at, 0)], rest[at+1:], ok
}

// plainTags returns the tags that are not ownership tags, sorted and without repeats.
func plainTags(tags []string) []string {
	return sortedSet(slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return strings.HasPrefix(tag, tagPrefix) }))
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
