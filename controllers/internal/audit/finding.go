// Package audit says what in a cluster's backends no object explains. It does no I/O: package
// survey reads an Inventory, and Judge turns that into a Report.
//
// Only marks in the backends and the operator's records show who owns something. Status shows
// nothing, since a tenant may be able to write it.
//
// Read inventory.go and judge.go first. Each other file judges one sort of thing.
package audit

import (
	"cmp"
	"slices"
)

// Check names one question that an audit asks.
type Check string

// The checks. The last two are those of a search for one member.
const (
	Unmanaged      Check = "unmanaged"
	Orphaned       Check = "orphaned"
	OrphanedPush   Check = "orphaned-push"
	OrphanedSecret Check = "orphaned-secret"
	OtherCluster   Check = "other-cluster"
	Administrator  Check = "administrator"
	OldCredential  Check = "old-credential"
	UnknownAge     Check = "unknown-age"
	UnusedGrant    Check = "unused-grant"
	Member         Check = "member"
	NoSuchUser     Check = "no-such-user"
)

// Checks returns every check, in the order of a report.
func Checks() []Check {
	return []Check{Orphaned, OrphanedPush, OrphanedSecret, Unmanaged, OtherCluster, Administrator, OldCredential, UnknownAge, UnusedGrant, Member, NoSuchUser}
}

// Type says what sort of thing a finding is about.
type Type string

// The types.
const (
	BrokerUser   Type = "broker-user"
	VHost        Type = "vhost"
	IAMUser      Type = "iam-user"
	IAMRole      Type = "iam-role"
	IAMGroup     Type = "iam-group"
	IAMMember    Type = "iam-member"
	IAMKey       Type = "iam-key"
	Lease        Type = "lease"
	PushedSecret Type = "pushed-secret"
	Secret       Type = "secret"
	Grant        Type = "grant"
)

// Types returns every type.
func Types() []Type {
	return []Type{BrokerUser, VHost, IAMUser, IAMRole, IAMGroup, IAMMember, IAMKey, Lease, PushedSecret, Secret, Grant}
}

// Finding is one answer to one check. It holds no secret value, but others have chosen its names.
type Finding struct {
	Check Check `json:"check"`
	// Backend is <namespace>/<name>, or flags:<type>. It is empty for what is in no one Backend.
	Backend string `json:"backend"`
	Type    Type   `json:"type"`
	Name    string `json:"name"`
	// Owner is <Kind>/<namespace>/<name> or cluster/<name>, if that is known. A grant's is namespaces/<those it is for>.
	Owner  string `json:"owner"`
	Detail string `json:"detail"`
}

// Gap is something that could not be read or decided, and so may hide findings.
type Gap struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Read describes one system that was read.
type Read struct {
	// Backends all lead to it. Findings name the first.
	Backends []string `json:"backends"`
	Summary  string   `json:"summary"`
}

// Report is clean only if it has neither findings nor gaps.
type Report struct {
	Findings []Finding `json:"findings"`
	Gaps     []Gap     `json:"unread"`
	Read     []Read    `json:"read"`
}

// tidy drops the findings of skipped checks and repeats, and puts the rest in a stable order.
func (r Report) tidy(skip []Check) Report {
	order := Checks()
	findings := slices.DeleteFunc(append([]Finding{}, r.Findings...), func(f Finding) bool { return slices.Contains(skip, f.Check) })
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Check), slices.Index(order, b.Check)), cmp.Compare(a.Backend, b.Backend),
			cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Detail, b.Detail))
	})
	gaps, read := append([]Gap{}, r.Gaps...), append([]Read{}, r.Read...)
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Message, b.Message))
	})
	slices.SortFunc(read, func(a, b Read) int {
		return cmp.Or(slices.Compare(a.Backends, b.Backends), cmp.Compare(a.Summary, b.Summary))
	})
	return Report{Findings: slices.Compact(findings), Gaps: slices.Compact(gaps), Read: read}
}
