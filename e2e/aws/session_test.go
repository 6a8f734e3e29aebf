package aws

import (
	"strings"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestARoleSessionIsKeptAndRenewed(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		var expiries []time.Time
		a.provider = a.open(func(conn *providers.Connection) {
			conn.Spec.AWS.RoleARN = a.AddRole("operator", strictiam.Trust{})
			conn.OnExpiry = func(expiry time.Time) { expiries = append(expiries, expiry) }
		})
		for range 5 {
			a.observe("team", 0)
			time.Sleep(time.Minute)
		}
		a.wantCalls(1, "AssumeRole")

		time.Sleep(time.Hour)
		a.observe("team", 0)
		a.wantCalls(2, "AssumeRole")

		a.ExpireSessions()
		a.apply(iam.CreateGroup{Group: "team"})
		a.wantCalls(3, "AssumeRole")

		a.ExpireSessions()
		_ = a.provider.Check(t.Context()) // This one may fail, as long as it has the session replaced.
		must(t, a.provider.Check(t.Context()))

		if len(expiries) != 4 || !expiries[3].After(time.Now()) {
			t.Errorf("the reported expiries are %v", expiries)
		}
		for _, call := range a.Calls("GetGroup", "CreateGroup") {
			if call.Code != "ExpiredToken" && !strings.HasSuffix(call.Caller, ":assumed-role/operator/credkeel") {
				t.Errorf("%s was called as %s", call.Action, call.Caller)
			}
		}
	})
}
