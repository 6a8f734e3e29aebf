// Package record keeps what IAM cannot: who owns a group, who claims its members, and
// what Credkeel added to it. The format is stored in clusters, and so is promised.
package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/credkeel/credkeel/providers/iam"
)

// Key names a record: a system, as a Backend reports it, and a folded group name.
type Key struct{ System, Group string }

// KeyOf returns the key for a group's name in any letter case.
func KeyOf(system, group string) Key { return Key{System: system, Group: iam.Fold(group)} }

// Record is everything known about one group name in one account. Records that come from a
// Store are shared: Clone before changing one.
type Record struct {
	System string `json:"system"`
	// Group is the name, in IAM's spelling if that is known.
	Group string `json:"group"`
	// Owner is zero for a group that is only joined.
	Owner Owner `json:"owner,omitzero"`
	// Claims holds the users that each object last asked for while it was enforcing and allowed
	// to. Only that object changes its entry, so one that cannot run keeps its members.
	Claims map[Object]Names `json:"claims,omitempty"`
	// Retained holds the claimants that were deleted and left their members, whose access may yet have to be ended.
	Retained map[Object]bool `json:"retained,omitempty"`
	Added    Added           `json:"added,omitzero"`
}

// Owner is the Group object that a name belongs to.
type Owner struct {
	Object Object `json:"object"`
	// GroupID is the group it owns. Another group under the same name is not its own.
	GroupID string `json:"groupID,omitempty"`
	Adopted bool   `json:"adopted,omitempty"`
	// Creating is the intent to create: a group made around Since is this owner's.
	Creating bool `json:"creating,omitempty"`
	// Since is when the owner last set out to put a group under this name.
	Since time.Time `json:"since,omitzero"`
}

// Added is what Credkeel put, or is about to put, into one group.
type Added struct {
	GroupID        string `json:"groupID"`
	Members        Names  `json:"members,omitempty"`
	Policies       Names  `json:"policies,omitempty"`
	InlinePolicies Names  `json:"inlinePolicies,omitempty"`
}

// Key returns the record's key.
func (r Record) Key() Key { return KeyOf(r.System, r.Group) }

// Empty reports whether no object has an interest in the group.
func (r Record) Empty() bool { return r.Owner.Object == Object{} && len(r.Claims) == 0 }

// Clone returns a copy whose maps are not nil and may be changed. The sets in Claims are
// still shared: replace them with Claim.
func (r Record) Clone() Record {
	claims := make(map[Object]Names, len(r.Claims))
	maps.Copy(claims, r.Claims)
	retained := make(map[Object]bool, len(r.Retained))
	maps.Copy(retained, r.Retained)
	r.Claims, r.Retained = claims, retained
	r.Added.Members = r.Added.Members.Union(nil)
	r.Added.Policies = r.Added.Policies.Union(nil)
	r.Added.InlinePolicies = r.Added.InlinePolicies.Union(nil)
	return r
}

// Claim replaces an object's claim. No users is no claim.
func (r Record) Claim(object Object, users Names) {
	if len(users) == 0 {
		delete(r.Claims, object)
		delete(r.Retained, object)
		return
	}
	r.Claims[object] = users
}

// Object names a Group or a Membership. It has no UID, so that it survives a restore.
type Object struct{ Kind, Namespace, Name string }

func (o Object) String() string { return o.Kind + "/" + o.Namespace + "/" + o.Name }

// MarshalText writes <Kind>/<namespace>/<name>.
func (o Object) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (o *Object) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), "/")
	if len(parts) != 3 {
		return fmt.Errorf("%q is not <Kind>/<namespace>/<name>", text)
	}
	*o = Object{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	return nil
}

// Names is a set of folded names, stored as a sorted list.
type Names map[string]sets.Empty

// NamesOf returns the set of names given in any letter case.
func NamesOf(names ...string) Names {
	set := make(Names, len(names))
	for _, name := range names {
		set.Add(name)
	}
	return set
}

// Add adds a name in any letter case.
func (n Names) Add(name string) { n[iam.Fold(name)] = sets.Empty{} }

// Remove removes a name in any letter case.
func (n Names) Remove(name string) { delete(n, iam.Fold(name)) }

// Has looks for a name in any letter case.
func (n Names) Has(name string) bool {
	_, ok := n[iam.Fold(name)]
	return ok
}

// Union returns a new set.
func (n Names) Union(other Names) Names {
	union := make(Names, len(n)+len(other))
	maps.Copy(union, n)
	maps.Copy(union, other)
	return union
}

// Sorted returns the names in order.
func (n Names) Sorted() []string { return sets.List(sets.Set[string](n)) }

// MarshalJSON writes a sorted list.
func (n Names) MarshalJSON() ([]byte, error) { return json.Marshal(n.Sorted()) }

// UnmarshalJSON reads a list.
func (n *Names) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*n = NamesOf(names...)
	return err
}
