package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credkeel/credkeel/providers"
)

var answeredAt = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func answering(data string) *reply { return &reply{status: http.StatusOK, Data: json.RawMessage(data)} }

func TestAStaticRolesAnswer(t *testing.T) {
	const rotated = `"last_vault_rotation": "2029-12-31T23:59:30.5Z"`
	for _, test := range []struct {
		why     string
		reply   *reply
		fields  string
		due     time.Time
		refused error
	}{
		{why: "a database", reply: answering(`{"password": "p", "ttl": 30, ` + rotated + `}`), fields: "last_vault_rotation password", due: answeredAt.Add(30 * time.Second)},
		{why: "one that is late", reply: answering(`{"password": "p", "ttl": 0}`), fields: "password", due: answeredAt},
		{why: "one with a key", reply: answering(`{"rsa_private_key": "k", "ttl": 1}`), fields: "rsa_private_key", due: answeredAt.Add(time.Second)},
		{why: "AWS", reply: answering(`{"secret_key": "k", "expiration": "2030-01-01T01:00:00Z"}`), fields: "expiration secret_key", due: answeredAt.Add(time.Hour)},
		{why: "AWS before it said when", reply: answering(`{"secret_key": "k"}`), fields: "secret_key"},
		{why: "an account that was never rotated", reply: answering(`{"password": "", "ttl": 30}`), refused: providers.ErrNotFound},
		{why: "no data", reply: answering(`null`), refused: providers.ErrUnavailable},
		{why: "a KV mount in its place", reply: &reply{status: http.StatusOK, MountType: "kv", Data: json.RawMessage(`{"password": "p"}`)}, refused: providers.ErrUnavailable},
		{why: "too much", reply: answering(`{"password": "` + strings.Repeat("p", maxIssuedBytes) + `"}`), refused: providers.ErrInvalid},
		{why: "no right", reply: &reply{status: http.StatusForbidden}, refused: providers.ErrRejected},
	} {
		role, err := parseStaticRole("m/static-creds/app", test.reply, answeredAt)
		if fields := strings.Join(slices.Sorted(maps.Keys(role.Fields)), " "); fields != test.fields || !role.Due.Equal(test.due) || !errors.Is(err, test.refused) {
			t.Errorf("%s: got the fields %q, due at %v, %v", test.why, fields, role.Due, err)
		}
	}
}

func TestATokensEnd(t *testing.T) {
	endsIn := func(seconds int64) string { return fmt.Sprintf(`"expires_at_seconds": %d`, answeredAt.Unix()+seconds) }
	for stated, want := range map[string]time.Duration{
		`"token_ttl": 3599, ` + endsIn(3600): 3599 * time.Second,
		`"token_ttl": 3599, ` + endsIn(60):   time.Minute,
		`"token_ttl": 3599, ` + endsIn(-60):  3599 * time.Second,
		endsIn(60):                           time.Minute,
		endsIn(1 << 40):                      maxTTL,
		endsIn(-60):                          0,
		`"token_ttl": "soon"`:                0,
		`"other": 1`:                         0,
	} {
		issued, err := parseToken("m/token/app", answering(`{"token": "t", `+stated+`}`), answeredAt)
		if issued.TTL != want || (err == nil) != (want > 0) {
			t.Errorf("%s: got %v, %v; want %v", stated, issued.TTL, err, want)
		}
	}
}
