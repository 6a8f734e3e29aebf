package dropin_test

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestATakeOverNeedsEvidence(t *testing.T) {
	f := begin(t)
	broker, path := originals.Broker(f.Harness, f.tenant), f.PutKV(harness.Name("kv"), map[string]any{"data": "new"})

	stale := f.user("stale", broker)
	password := originals.User(f.Harness, stale)
	credentials := &corev1.Secret{ObjectMeta: harness.Meta(f.tenant, "stale-user-credentials")}
	f.Update(credentials, func() { credentials.Data["password"] = []byte("not the broker's") })
	reserved := f.user("reserved", broker)
	reserved.Spec.Tags = []string{"monitoring,administrator"}

	replaced, fuller, elsewhere, dangling := f.group("replaced"), f.group("fuller"), f.group("elsewhere"), f.group("dangling")
	originals.Group(f.Harness, f.iam, replaced)
	f.iam.PutGroup(strictiam.Group{Name: "replaced"})
	fuller.Spec.Users = []string{"alice"}
	originals.Group(f.Harness, f.iam, fuller, "bob")
	originals.Group(f.Harness, strictiam.Start(t), elsewhere)
	dangling.Spec.PolicyRefs = []ack.PolicyRef{{From: ack.PolicyName{Name: "missing"}}}

	// One Secret lacks the label, and one definition the finalizer.
	unlabelled, newcomer := f.definition("unlabelled", path, ""), f.definition("newcomer", path, "")
	secret := originals.SecretDefinition(f.Harness, unlabelled, map[string]string{"value": "old"})
	f.Update(secret, func() { secret.Labels = nil })
	originals.SecretDefinition(f.Harness, newcomer, map[string]string{"value": "old"})
	f.Update(newcomer, func() { newcomer.Finalizers = nil })
	system, token := f.definition("system", "auth/token/lookup-self", "id"), f.definition("token", path, "")
	token.Spec.Type = string(corev1.SecretTypeServiceAccountToken)
	f.Create(reserved, dangling, system, token)
	secrets := f.secrets()

	f.start("*", f.WithVault(), f.WithAWS(f.iam.URL))
	f.expect(stale, "Conflict", "present password")
	f.expect(reserved, "InvalidSpec", "spec.tags")
	f.expect(replaced, "Conflict", "was not created for this object")
	f.expect(fuller, "Conflict", "would remove 1 of its members")
	f.expect(elsewhere, "Conflict", "leads to another")
	f.expect(dangling, "NotFound", "missing")
	f.expect(unlabelled, "Conflict", "was not made by this object")
	f.expect(newcomer, "Conflict", "was not made by this object")
	f.expect(system, "Denied", "auth/")
	f.expect(token, "Denied", "service-account-token")
	same(f, "the Secrets", secrets, f.secrets())
	same(f, "writes to IAM", 0, len(f.iam.Writes()))

	f.Update(credentials, func() { credentials.Data["password"] = []byte(password) })
	f.Update(fuller, func() { fuller.Spec.Users = []string{"alice", "Bob"} })
	f.synced(stale, fuller)
}

func TestAGroupNamedOnlyByItsAdoptionFields(t *testing.T) {
	f := begin(t)
	f.iam.PutGroup(strictiam.Group{Name: "existing"})
	group := &ack.Group{ObjectMeta: harness.Meta(f.tenant, "adopting")}
	group.Annotations = map[string]string{ack.AdoptionPolicyAnnotation: "adopt", "services.k8s.aws/adoption-fields": `{"name": "existing"}`}
	f.Create(group)
	f.start("group", f.WithAWS(f.iam.URL))
	f.synced(group)
	same(f, "the group", "existing", group.Status.Credkeel.Name)
	same(f, "writes to IAM", 0, len(f.iam.Writes()))
}

func TestAnotherNamespacesBroker(t *testing.T) {
	f := begin(t)
	platform := f.Namespace()
	reference := originals.Broker(f.Harness, platform)
	reference.Namespace = platform
	user := f.user("orders", reference)
	originals.User(f.Harness, user)
	f.start("user")
	f.expect(user, "Denied", "topology-allowed-namespaces")

	f.consent(platform, reference.ConnectionSecret.Name)
	f.synced(user)
	f.WaitEvent(user, "NoGrant")
	username := user.Status.Username
	f.Delete(user)
	f.WaitGone(user)
	same(f, "the user on the broker", false, f.onBroker(username))
}

func (f fixture) consent(namespace, name string) {
	connection := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name)}
	f.Update(connection, func() {
		connection.Annotations = map[string]string{"rabbitmq.com/topology-allowed-namespaces": "other," + f.tenant}
	})
}

func TestSharedBackendsKeepTheirGrants(t *testing.T) {
	f := begin(t)
	own := f.Namespace()
	reference := originals.Broker(f.Harness, own)
	reference.Namespace = own
	f.consent(own, reference.ConnectionSecret.Name)
	user, group := f.user("orders", reference), f.group("developers")
	originals.User(f.Harness, user)
	originals.Group(f.Harness, f.iam, group)
	definition := f.definition("billing", f.PutKV(harness.Name("billing"), map[string]any{"data": "theirs"}), "")
	f.Create(definition)

	backends := func(adopt bool) {
		f.Must(f.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: logins}
stringData: {token: %q, AWS_ACCESS_KEY_ID: %q, AWS_SECRET_ACCESS_KEY: %q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: broker}
spec:
  rabbitmq: {url: %q, secretRef: {name: %s}}
  grants: [{namespaces: [%[6]s], users: {names: ["*"], adopt: %[7]t}}]
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: aws}
spec:
  defaultFor: [Group]
  aws: {region: %[8]s, endpoint: %[9]q, secretRef: {name: logins}}
  grants: [{namespaces: [%[6]s], groups: {names: ["*"], adopt: %[7]t}}]
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: vault}
spec:
  defaultFor: [SecretDefinition]
  vault: {url: %[10]q, auth: {token: {secretRef: {name: logins}}}}
  grants: [{namespaces: [%[6]s], secrets: {paths: ["secret/data/{namespace}/**"]}}]
`, f.Stack.Vault.Token, f.Stack.AWS.AccessKeyID, f.Stack.AWS.SecretAccessKey, f.Stack.RabbitMQ.URL, reference.ConnectionSecret.Name,
			f.tenant, adopt, f.Stack.AWS.Region, f.iam.URL, f.Stack.Vault.URL), "-n", own))
	}
	backends(false)
	f.start("*", harness.InNamespace(own))
	f.expect(user, "Denied", "adoption")
	f.expect(group, "Denied", "adoption")
	f.expect(definition, "Denied", "billing")

	backends(true)
	f.synced(user, group)

	// Once they are taken over, they no longer need the right to adopt.
	backends(false)
	newcomer := f.group("newcomer")
	newcomer.Annotations = map[string]string{ack.AdoptionPolicyAnnotation: "adopt-or-create"}
	f.Create(newcomer)
	f.expect(newcomer, "Denied", "adoption")
	again := map[string]string{corev1alpha1.ReconcileAtAnnotation: "again"}
	f.Update(user, func() { user.Annotations = again })
	f.Update(group, func() { group.Annotations = again })
	f.Eventually(func() error {
		f.synced(user, group)
		if user.Status.Credkeel.LastHandledReconcileAt == "" || group.Status.Credkeel.LastHandledReconcileAt == "" {
			return errors.New("the objects have not been reconciled again")
		}
		return nil
	})
}
