package migrate_test

import (
	"fmt"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/released"
)

func (f *fixture) startDroppingIn(binary string) *harness.Operator {
	return f.Operator(harness.Binary(binary), harness.Flags("--drop-in=*"), harness.Watch(f.ns), f.WithVault(), f.WithAWS(f.iam.URL))
}

// leaveDropIn starts the operator again for its own kinds.
func (f *fixture) leaveDropIn(op *harness.Operator) {
	op.Stop()
	f.Operator(harness.InNamespace(op.Namespace), harness.Watch(f.ns), f.WithVault(), f.WithAWS(f.iam.URL))
}

// served waits until Credkeel has synced an original's object.
func (f *fixture) served(old client.Object) {
	f.t.Helper()
	f.Eventually(func() error {
		err := f.Get(old)
		var conditions []metav1.Condition
		switch old := old.(type) {
		case *rabbitmq.User:
			if old.Status.Credkeel != nil {
				conditions = old.Status.Credkeel.Conditions
			}
		case *ack.Group:
			if old.Status.Credkeel != nil {
				conditions = old.Status.Credkeel.Conditions
			}
		case *secretsmanager.SecretDefinition:
			conditions = old.Status.Conditions
		}
		if err == nil && !meta.IsStatusConditionTrue(conditions, "Ready") {
			return fmt.Errorf("%s has %+v", old.GetName(), conditions)
		}
		return err
	})
}

func TestWhatDropInModeServedIsHandedOver(t *testing.T) {
	f := newFixture(t)
	f.handOverFromDropIn(f.Binary)
}

func TestWhatAReleaseServedInDropInModeIsHandedOver(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		on(t, harness.New(t)).handOverFromDropIn(release.Binary(t))
	})
}

// handOverFromDropIn has binary serve objects of every kind, and the one under test hand them over.
func (f *fixture) handOverFromDropIn(binary string) {
	t := f.t
	copied := f.oldUser("copied", f.importing("copied", "password", "p"))
	relics := []relic{
		f.user("generated"), f.user("imported", f.importing("imported", "password", "p")), f.inService(copied, originals.UserBefore120(f.Harness, copied)),
		f.definition("taken"), f.group("listed", "alice"), f.group("unlisted"),
	}
	op := f.startDroppingIn(binary)
	for _, r := range relics {
		f.served(r.old[0])
	}

	t.Log("these never knew another operator")
	user := func(old *rabbitmq.User, then func(), done func() bool) {
		f.Create(old)
		f.served(old)
		then()
		f.Eventually(func() error {
			if err := f.Get(old); err != nil || done() {
				return err
			}
			return fmt.Errorf("%s has %+v", old.Name, old.Status.Credkeel)
		})
		f.served(old)
		login, err := f.Secret(f.ns, old.Status.Credkeel.Credentials.Name)
		f.Must(err)
		relics = append(relics, f.inService(old, login["password"]))
	}
	annotate := func(old *rabbitmq.User, key string) {
		f.Update(old, func() { metav1.SetMetaDataAnnotation(&old.ObjectMeta, key, "1") })
	}
	user(f.oldUser("fresh"), func() {}, func() bool { return true })
	user(f.oldUser("hashed", f.importing("hashed", "passwordHash", hash("p"))), func() {}, func() bool { return true })
	revoked := f.oldUser("revoked", f.importing("revoked", "password", "leaked"))
	user(revoked, func() {
		annotate(revoked, brokerv1alpha1.RevokeAtAnnotation)
		f.WaitEvent(revoked, "Revoked")
		f.edit("revoked", "password", "p")
	}, func() bool { r := revoked.Status.Credkeel.Revocation; return r != nil && !r.Locked })
	relics = append(relics, newRelic(relics[len(relics)-1].successor, func() any { return f.secretState("revoked-user-revocation") }))

	rotated := f.oldUser("rotated")
	f.Create(rotated)
	f.served(rotated)
	annotate(rotated, brokerv1alpha1.RotateAtAnnotation)
	f.WaitEvent(rotated, "Rotated")
	relics = append(relics, newRelic(&brokerv1alpha1.User{ObjectMeta: harness.Meta(f.ns, "rotated")}, func() any { return f.secretState("rotated-user-credentials") }, rotated))

	definition := &secretsmanager.SecretDefinition{ObjectMeta: harness.Meta(f.ns, "fresh"), Spec: secretsmanager.SecretDefinitionSpec{
		Name: "fresh", KeysMap: map[string]secretsmanager.DataSource{"token": {Path: f.PutKV(f.ns+"/fresh", map[string]any{"data": "plain"})}},
	}}
	definition.Annotations = map[string]string{"note": "kept", "argocd.argoproj.io/tracking-id": "shop"}
	group := &ack.Group{ObjectMeta: harness.Meta(f.ns, "fresh"), Spec: ack.GroupSpec{Name: "fresh", Users: []string{"alice"}}}
	f.Create(definition, group)
	f.served(definition)
	f.served(group)
	relics = append(relics,
		newRelic(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, "fresh")}, func() any { return f.secretState("fresh") }, definition),
		newRelic(&iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, "fresh")}, func() any { held, _ := f.iam.Group("fresh"); return held }, group))

	f.leaveDropIn(op)
	for i := range relics {
		relics[i].before = relics[i].state()
	}
	f.iam.ResetCalls()
	f.migrate(0, apply("--operator-namespace", op.Namespace), "24 handed over, 0 left")
	for _, r := range relics {
		f.wantHandedOver(r)
	}
	f.equal("writes to IAM", 0, len(f.iam.Writes()))

	t.Log("deletion deletes, as it did before")
	for _, r := range relics {
		if r.successor.GetName() == "fresh" {
			f.Delete(r.successor)
			f.WaitGone(r.successor)
		}
	}
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "fresh")})
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "fresh-user-credentials")})
	if _, held := f.iam.Group("fresh"); held {
		t.Error("the IAM group outlived its Group")
	}
}

func TestAChangeIsNamed(t *testing.T) {
	f := newFixture(t)
	relabelled, owned := f.definition("relabelled"), f.user("owned")
	op := f.startDroppingIn(f.Binary)
	f.served(relabelled.old[0])
	f.served(owned.old[0])
	f.leaveDropIn(op)
	unowned, adopted := f.user("unowned"), f.definition("adopted")

	for label, r := range map[string]relic{"tier": relabelled, "zone": adopted} {
		f.Update(r.old[0], func() { r.old[0].GetLabels()[label] = "a" })
	}
	byHand := func(r relic) (vhost string) {
		vhost = originals.VHost(f.Harness)
		response, err := f.Broker().UpdatePermissionsIn(vhost, r.old[0].(*rabbitmq.User).Status.Username, rabbithole.Permissions{Read: ".*"})
		f.Must(err)
		f.Must(response.Body.Close())
		return vhost
	}
	first, second := byHand(owned), byHand(unowned)

	f.migrate(2, apply(), "1 handed over, 7 left", `update Secret "relabelled-secret" (set label tier`, `adopt Secret "adopted-secret" (set label zone)`,
		second, "the names could not be read from here")

	t.Log("what is put right goes through, and the operator's namespace names the rest")
	f.Update(relabelled.old[0], func() { delete(relabelled.old[0].GetLabels(), "tier") })
	f.migrate(2, apply("--operator-namespace", op.Namespace), "1 handed over, 6 left", first, second)
	f.wantHandedOver(relabelled)
	f.migrate(0, apply("--operator-namespace", op.Namespace, "--allow-changes"), first, second)
}
