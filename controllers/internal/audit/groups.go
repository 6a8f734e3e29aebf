package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

// groups judges whose each group and each member is, and returns the owner of every group by folded
// name. A group cannot be tagged, so nothing is reported without the records.
func (j *judge) groups(a Account) map[string]string {
	owners, records := map[string]string{}, map[string]record.Record{}
	for key := range a.Groups {
		owners[key] = ""
	}
	if j.Records == nil {
		return owners
	}
	for _, r := range j.Records.Groups {
		if r.System == a.Key {
			records[r.Key().Group] = r
		}
	}
	for key, group := range a.Groups {
		r := records[key]
		owners[key] = j.group(thing{system: a.System, typ: IAMGroup, name: group.Name}, group, r.Owner)
		claimants := claimantsIn(r)
		for member, name := range group.Members {
			j.member(thing{system: a.System, typ: IAMMember, name: group.Name + "/" + name}, group.Name, name, claimants[member])
		}
	}
	return owners
}

// group goes by the id, since another group may have taken the name.
func (j *judge) group(t thing, group iam.State, owner record.Owner) string {
	if owner.Object == (Object{}) || owner.GroupID != group.ID {
		j.unmanaged("Group", t, "it has "+count(len(group.Members), "member"))
		return ""
	}
	t.owner = owner.Object.String()
	if !j.exists(owner.Object) {
		j.orphan(Orphaned, t, owner.Object, "it is in this cluster's records, and its Group is gone")
	} else if why := j.disowns(owner.Object, t.system, group.Name); why != "" {
		j.find(Orphaned, t, "it is in this cluster's records, but %s", why)
	}
	return t.owner
}

// claimantsIn returns the objects that claim each member, in order.
func claimantsIn(r record.Record) map[string][]Object {
	claimants := map[string][]Object{}
	for _, object := range slices.SortedFunc(maps.Keys(r.Claims), func(a, b Object) int { return strings.Compare(a.String(), b.String()) }) {
		for member := range r.Claims[object] {
			claimants[member] = append(claimants[member], object)
		}
	}
	return claimants
}

// member is explained by one claimant that exists and still asks for it. A claim outlasts an edit
// that the operator has not carried out, as in mode Suspend.
func (j *judge) member(t thing, group, user string, claimants []Object) {
	if len(claimants) == 0 {
		j.find(Unmanaged, t, "no Group or Membership has claimed this member")
		return
	}
	for _, object := range claimants {
		switch {
		case !j.exists(object) && !j.Listed[object.Kind].Has(object.Namespace):
			claimants = []Object{object}
		case j.exists(object) && j.disowns(object, t.system, group) == "" && includes(object.Kind, j.Objects[object].Members, user):
			return
		}
	}
	if first := claimants[0]; j.exists(first) {
		t.owner = first.String()
		j.find(Orphaned, t, "it is in this cluster's records, but its %s no longer asks for it", first.Kind)
	} else {
		j.orphan(Orphaned, t, first, fmt.Sprintf("it is in this cluster's records, and its %s is gone", first.Kind))
	}
}

// lostGroups reports the records that have outlived both their object and their Backend.
func (j *judge) lostGroups() {
	if !j.AllAccounts {
		return
	}
	for _, r := range j.Records.Groups {
		if slices.ContainsFunc(j.Accounts, func(a Account) bool { return a.Key == r.System }) {
			continue
		}
		for _, object := range append(slices.Collect(maps.Keys(r.Claims)), r.Owner.Object) {
			if object != (Object{}) && !j.exists(object) {
				j.orphan(Orphaned, thing{typ: IAMGroup, name: r.Group}, object,
					fmt.Sprintf("it is in this cluster's records, and its %s is gone; without the Backend that it used, IAM was not asked", object.Kind))
			}
		}
	}
}
