package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Judge makes every check that is not skipped, but for those of JudgeMember.
func Judge(inventory Inventory, rules Rules, now time.Time) Report {
	j := newJudge(inventory, rules)
	j.now = now
	j.indexOwners()
	for _, broker := range j.Brokers {
		j.broker(broker)
	}
	for _, account := range j.Accounts {
		j.account(account)
	}
	for _, store := range j.Stores {
		j.store(store)
	}
	if j.Records != nil {
		j.leases()
		j.lostGroups()
	}
	j.secrets()
	j.grants()

	for kind, things := range j.undecided {
		slices.Sort(things)
		j.report.Gaps = append(j.report.Gaps, Gap{Subject: kind, Message: fmt.Sprintf(
			"the owner of %s may be in a namespace where you may not list this kind", text.Sample(slices.Compact(things), ", "))})
	}
	return j.report.tidy(rules.Skip)
}

type judge struct {
	Inventory
	Rules
	now time.Time

	// byTag holds the objects that exist or are known to have, by kind and ownership tag.
	byTag map[[2]string]Object
	// byName holds the objects that name something, by kind, identity and name.
	byName map[[3]string]Object
	// passwords holds the generated Secret of each User.
	passwords map[Object]password
	// held holds the access that has to end one day.
	held map[Object]tenure.Holdings

	report Report
	// undecided holds, by kind, the things whose object could not be looked for.
	undecided map[string][]string
}

// newJudge starts the report with what was not read.
func newJudge(inventory Inventory, rules Rules) *judge {
	j := &judge{Inventory: inventory, Rules: rules, report: Report{Gaps: slices.Clone(inventory.Gaps)}, undecided: map[string][]string{}}
	for _, system := range inventory.Closed {
		j.read(system, nil, "nothing in IAM, where this Backend for secrets has no rights")
	}
	return j
}

// thing is what findings are about.
type thing struct {
	system System
	typ    Type
	name   string
	owner  string
}

func (j *judge) find(check Check, t thing, format string, args ...any) {
	finding := Finding{Check: check, Type: t.typ, Name: t.name, Owner: t.owner, Detail: fmt.Sprintf(format, args...)}
	if len(t.system.Backends) > 0 {
		finding.Backend = t.system.Backends[0]
	}
	j.report.Findings = append(j.report.Findings, finding)
}

// orphan reports a thing whose object was not found, or leaves that open if it may be out of sight.
// The object has no name if only its kind is known.
func (j *judge) orphan(check Check, t thing, object Object, detail string) {
	if !j.Wants(check) {
		return
	}
	if !j.Listed[object.Kind].Has(object.Namespace) {
		j.undecided[object.Kind] = append(j.undecided[object.Kind], fmt.Sprintf("%s %q", t.typ, t.name))
		return
	}
	if object.Name != "" {
		t.owner = object.String()
	}
	if check == Orphaned {
		detail += j.ending(object, t.system)
	}
	j.find(check, t, "%s", detail)
}

// ending says what is on record about the end of the access that an object has left in a system.
func (j *judge) ending(object Object, system System) string {
	i := slices.IndexFunc(j.held[object], func(h tenure.Holding) bool { return h.Backend.System == system.Identity })
	if i < 0 {
		return ""
	}
	switch h := j.held[object][i]; {
	case h.Ended != "":
		return fmt.Sprintf("; its access has ended (%s)", h.Ended)
	case h.MustCleanUp:
		return "; its grant has mustCleanUp, and the operator has yet to delete it"
	case h.ExpiresAt.IsZero():
		return "; its access lasts for as long as it is granted"
	case h.ExpiresAt.After(j.now):
		return "; its access ends at " + stamp(h.ExpiresAt)
	default:
		return "; its access was due to end at " + stamp(h.ExpiresAt)
	}
}

func (j *judge) exists(object Object) bool {
	_, found := j.Objects[object]
	return found
}

func (j *judge) read(system System, logins []string, counts ...string) {
	summary := strings.Join(counts, ", ")
	if len(logins) > 0 {
		summary += "; Credkeel logs in as " + strings.Join(logins, ", ")
	}
	j.report.Read = append(j.report.Read, Read{Backends: system.Backends, Summary: summary})
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (j *judge) tooOld(since time.Time) bool { return j.now.Sub(since) > j.MaxAge }

// age reads like "on 2026-01-02, 120 days ago".
func (j *judge) age(since time.Time) string {
	return fmt.Sprintf("on %s, %s ago", since.UTC().Format(time.DateOnly), count(int(j.now.Sub(since)/(24*time.Hour)), "day"))
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
