package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/iam"
)

// Person is what one account says of the user that is asked about.
type Person struct {
	System
	// ID is the account's, such as aws:111122223333. With a borrowed login, nothing else shows which was read.
	ID string
	// Name is in IAM's spelling, and empty if there is no such user.
	Name   string
	Groups []string
	// Others names the account's users, if there is no such user and they could be listed.
	Others []string
}

// JudgeMember reports every group that a user is in. A name that no account knows confirms nothing,
// since it may be mistyped.
func JudgeMember(name string, inventory Inventory, rules Rules) Report {
	j := newJudge(inventory, rules)
	var alike []string
	known := false
	for _, a := range j.People {
		summary := fmt.Sprintf("there is no user %q", name)
		if a.Name != "" {
			known, summary = true, fmt.Sprintf("user %q is in no group", a.Name)
		}
		if len(a.Groups) > 0 {
			summary = fmt.Sprintf("user %q is in %s", a.Name, count(len(a.Groups), "group"))
		}
		similar := slices.DeleteFunc(slices.Sorted(slices.Values(a.Others)), func(other string) bool { return !resembles(iam.Fold(name), iam.Fold(other)) })
		if alike = append(alike, similar...); len(similar) > 0 {
			summary += ", but there is " + text.Sample(similar, ", ")
		}
		j.read(a.System, nil, "in account "+a.ID, summary)
		for _, group := range a.Groups {
			j.find(Member, thing{system: a.System, typ: IAMMember, name: group + "/" + a.Name}, "IAM has this user in group %s", group)
		}
	}
	if !known && len(j.People) > 0 {
		detail := "no account that was read has this user, in any letter case; check the name"
		if slices.Sort(alike); len(alike) > 0 {
			detail += ", which is like " + text.Sample(slices.Compact(alike), ", ")
		}
		j.find(NoSuchUser, thing{typ: IAMUser, name: name}, "%s", detail)
	}
	return j.report.tidy(rules.Skip)
}

// resembles reports whether one name is a part of the other, as of an e-mail address, or two slips away from it.
func resembles(a, b string) bool {
	const shortest, slips = 3, 2
	return min(len(a), len(b)) >= shortest && (strings.Contains(a, b) || strings.Contains(b, a) || within(a, b, slips))
}

// within reports whether so many insertions, deletions and replacements turn a into b.
func within(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= edits
	}
	return edits > 0 && (within(a[1:], b, edits-1) || within(a, b[1:], edits-1) || within(a[1:], b[1:], edits-1))
}
