package migrate_test

import (
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestWhatWouldChangeIsLeft(t *testing.T) {
	f := newFixture(t)
	t.Log("with no operator, nothing is given up")
	stale := f.definition("stale")
	f.migrate(2, apply("--timeout=200ms"), "the operator did not answer")
	f.wantUntouched(stale)

	f.startWithFlags()
	f.PutKV(f.ns+"/stale", map[string]any{"data": "newer", "jks": "AAEC"})
	wider, held := f.user("wider"), f.group("held")
	response, err := f.Broker().UpdatePermissionsIn(originals.VHost(f.Harness), wider.old[0].(*rabbitmq.User).Status.Username, rabbithole.Permissions{Read: ".*"})
	f.Must(err)
	f.Must(response.Body.Close())
	wider.before = wider.state()
	f.Update(held.old[0], func() { held.old[0].SetFinalizers(append(held.old[0].GetFinalizers(), "example.com/backup")) })

	reset := &rabbitmq.User{ObjectMeta: harness.Meta(f.ns, "reset"), Spec: rabbitmq.UserSpec{RabbitmqClusterReference: f.broker}}
	originals.User(f.Harness, reset)
	response, err = f.Broker().PutUser(reset.Status.Username, rabbithole.UserSettings{Password: "set by hand", Tags: rabbithole.UserTags{}})
	f.Must(err)
	f.Must(response.Body.Close())

	theirs := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "theirs"), StringData: map[string]string{"a": "b"}}
	f.Create(theirs, &secretsmanager.SecretDefinition{ObjectMeta: harness.Meta(f.ns, "grab"), Spec: secretsmanager.SecretDefinitionSpec{
		Name: theirs.Name, KeysMap: map[string]secretsmanager.DataSource{"a": {Path: "secret/data/" + f.ns + "/stale"}},
	}})

	f.migrate(2, apply(), "0 handed over, 7 left", "(change key token)", "and set its password", "--allow-changes",
		"example.com/backup", `nothing shows that it wrote Secret "theirs"`)
	for _, r := range []relic{stale, wider, held} {
		f.wantUntouched(r)
	}
	f.Must(f.Get(theirs))
	f.equal("the annotations of somebody else's Secret", 0, len(theirs.Annotations))

	t.Log("a change goes ahead once it is allowed")
	f.migrate(2, apply("--allow-changes", "--kinds", "SecretDefinitions"), "1 handed over, 1 left", "(change key token)")
	data, err := f.Secret(f.ns, "stale-secret")
	f.Must(err)
	f.equal("the token", "newer", data["token"])
	f.wantUntouched(wider)
}
