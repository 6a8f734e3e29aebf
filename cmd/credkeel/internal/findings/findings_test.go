package findings

import (
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/controllers"
)

func TestAccepts(t *testing.T) {
	user := controllers.AuditFinding{Check: "unmanaged", Type: "broker-user", Backend: "home/broker", Name: "Ops.1"}
	member := controllers.AuditFinding{Check: "unmanaged", Type: "iam-member", Backend: "home/aws", Name: "Devs/Ann"}
	for _, c := range []struct {
		entry   string
		finding controllers.AuditFinding
		want    bool
	}{
		{`{check: Unmanaged, name: "Ops*"}`, user, true},
		{`{check: unmanaged, type: broker-user}`, user, true},
		{`{check: unmanaged, name: "devs/*", backend: "*/aws"}`, member, true},
		{`{check: unmanaged, name: ops.1}`, user, false},
		{`{check: unmanaged, name: Ops}`, user, false},
		{`{check: unmanaged, name: 'Ops\*'}`, user, false},
		{`{check: administrator, name: Ops.1}`, user, false},
		{`{check: unmanaged, name: Ops.1, type: vhost}`, user, false},
		{`{check: unmanaged, name: Ops.1, backend: home/aws}`, user, false},
		{`{check: unmanaged, owner: "User/*"}`, user, false},
	} {
		entries, err := ParseAccepted("f", []byte("# none\n---\n- "+c.entry))
		if err != nil {
			t.Fatal(err)
		}
		report, idle := NewReport(controllers.AuditReport{Findings: []controllers.AuditFinding{c.finding}}, entries)
		if got := len(report.Accepted) == 1; got != c.want || len(report.Findings) != len(idle) {
			t.Errorf("%s: got %+v, with %d idle", c.entry, report, len(idle))
		}
	}
}

func TestANameWithItsStarsEscapedMatchesItselfAlone(t *testing.T) {
	names := rapid.StringOfN(rapid.RuneFrom([]rune(`a.*\(ü`+"\n")), 1, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		name, other := names.Draw(t, "name"), names.Draw(t, "other")
		pattern := compile("", strings.ReplaceAll(name, "*", `\*`))
		if !pattern.MatchString(name) || pattern.MatchString(other) != (name == other) {
			t.Fatal(pattern)
		}
	})
}

func TestParseAcceptedRefuses(t *testing.T) {
	for content, want := range map[string]string{
		`- {check: unmanaged, title: x}`:              "title",
		`- {check: unmanaged, reason: all are known}`: "--skip unmanaged",
		`- {name: x}`:                      "is no check",
		`- {check: unmanaged, type: user}`: "broker-user",
		`check: unmanaged`:                 "not a YAML list",
	} {
		if _, err := ParseAccepted("f", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestAge(t *testing.T) {
	for text, want := range map[string]time.Duration{"90d": 90 * Day, "1D": Day, "36h": 36 * time.Hour, "90": 0, "0d": 0, "-1h": 0, "999999999d": 0, "": 0} {
		var age Age
		if err := age.Set(text); time.Duration(age) != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %s, %v", text, &age, err)
		}
	}
}

func TestTheGuideNamesEveryCheckAndItsExampleIsAccepted(t *testing.T) {
	guide, err := os.ReadFile("../../../../docs/guides/audit.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, check := range Names(controllers.AuditChecks()) {
		if !strings.Contains(string(guide), "| `"+check+"` |") {
			t.Errorf("no table has the check %s", check)
		}
	}
	_, example, _ := strings.Cut(string(guide), "```yaml foreign\n")
	example, _, _ = strings.Cut(example, "```")
	if entries, err := ParseAccepted("the example", []byte(example)); err != nil || len(entries) == 0 {
		t.Errorf("got %d entries and %v", len(entries), err)
	}
}
