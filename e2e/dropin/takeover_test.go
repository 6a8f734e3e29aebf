package dropin_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const allowList = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:ListBucket","Resource":"*"}]}`

// asTheChart returns the options to run with no more rights than the chart gives for drop-in mode.
func (f fixture) asTheChart() (namespace string, option harness.Option) {
	namespace = f.Namespace()
	rendered, err := exec.CommandContext(f.Context(), f.Tool("helm"), "template", "credkeel", filepath.Join(f.Root, "config", "helm", "credkeel"),
		"--namespace="+namespace, "--show-only=templates/rbac.yaml", "--set=watchNamespaces={"+f.tenant+"}",
		"--set=controllers.user.dropIn=true,controllers.group.dropIn=true,controllers.secretdefinition.dropIn=true").Output()
	f.Must(err)
	f.Must(f.Apply(string(rendered)))
	return namespace, harness.Options(harness.InNamespace(namespace), harness.As(f.Token(namespace, "credkeel")))
}

// The cluster has none of Credkeel's own CRDs.
func TestTakeOverChangesNothing(t *testing.T) {
	t.Parallel()
	f := on(t, harness.New(t).PrivateCluster())
	broker, vhost := originals.Broker(f.Harness, f.tenant), originals.VHost(f.Harness)

	generated, imported := f.user("generated", broker), f.user("imported", broker)
	generated.Spec.Tags, generated.Spec.Limits = []string{"monitoring"}, &rabbitmq.Limits{Connections: new(int32(5))}
	imported.Spec.ImportCredentialsSecret = &rabbitmq.SecretRef{Name: "mine"}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.tenant, "mine"), StringData: map[string]string{"username": harness.Name("mine"), "password": "chosen"}})
	password := originals.User(f.Harness, generated)
	originals.UserBefore120(f.Harness, imported)
	originals.Permission(f.Harness, generated, false, vhost, rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"})
	usernames := []string{generated.Status.Username, imported.Status.Username}

	listed, unlisted := f.group("listed"), f.group("unlisted")
	listed.Spec.Users, listed.Spec.InlinePolicies = []string{"alice"}, map[string]string{"list": allowList}
	originals.Policy(f.Harness, f.iam, f.tenant, "reader")
	unlisted.Spec.Path, unlisted.Spec.PolicyRefs = "/teams/", []ack.PolicyRef{{From: ack.PolicyName{Name: "reader"}}}
	originals.Group(f.Harness, f.iam, listed)
	originals.Group(f.Harness, f.iam, unlisted, "bob")
	inheriting := f.group("inheriting")
	originals.Group(f.Harness, f.iam, inheriting)

	store := harness.Name("db")
	path := f.PutKV(store, map[string]any{"data": "whole", "encoded": "cGxhaW4="})
	plain, byHelm := f.definition("plain", path, ""), f.definition("by-helm", path, "encoded")
	from := byHelm.Spec.KeysMap["value"]
	from.Encoding = "base64"
	byHelm.Spec.KeysMap["value"], byHelm.Labels = from, map[string]string{"app.kubernetes.io/managed-by": "Helm"}
	originals.SecretDefinition(f.Harness, plain, map[string]string{"value": "whole"})
	stamped := originals.SecretDefinition(f.Harness, byHelm, map[string]string{"value": "plain"})
	f.Update(stamped, func() {
		stamped.Annotations = map[string]string{"secrets-manager.tuenti.io/lastUpdateTime": "2025-01-01T00.00.00Z"}
	})

	connection, err := f.Stack.RabbitMQ.Dial(usernames[0], password, vhost)
	f.Must(err)
	defer connection.Close()
	account, err := f.Broker().GetUser(usernames[0])
	f.Must(err)
	secrets := f.secrets()
	f.iam.ResetCalls()

	own, rights := f.asTheChart()
	op := f.start("secretdefinition,user,group", rights, f.WithVault(), f.WithAWS(f.iam.URL))
	objects := []client.Object{generated, imported, listed, unlisted, inheriting, plain, byHelm}
	f.synced(objects...)

	// Another process finds nothing left to write.
	op.Stop()
	before := len(f.Audit(own, "credkeel"))
	op.Restart()
	f.Eventually(func() error { return op.MetricIs(float64(len(objects)), "credkeel_object_ready") })
	for i, event := range f.Audit(own, "credkeel") {
		wrote := slices.Contains([]string{"create", "update", "patch", "delete"}, event.Verb) && event.ObjectRef.Resource != "events"
		if event.ResponseStatus.Code == 403 || i >= before && wrote {
			t.Errorf("the operator asked to %s %s, and got %d", event.Verb, event.RequestURI, event.ResponseStatus.Code)
		}
	}

	same(f, "the Secrets", secrets, f.secrets())
	same(f, "the usernames", usernames, []string{generated.Status.Username, imported.Status.Username})
	same(f, "the Secret in status", "mine", imported.Status.Credentials.Name)
	same(f, "writes to IAM", 0, len(f.iam.Writes()))
	same(f, "ACK's own condition", "ACK.ResourceSynced True", listed.Status.Conditions[1].Type+" "+listed.Status.Conditions[1].Status)
	after, err := f.Broker().GetUser(usernames[0])
	f.Must(err)
	same(f, "the password's hash", account.PasswordHash, after.PasswordHash)
	channel, err := connection.Channel()
	f.Must(err)
	_, err = channel.QueueDeclare("", false, true, true, false, nil)
	f.Must(err)

	// From here on they are Credkeel's to keep, and to delete.
	f.PutKV(store, map[string]any{"data": "newer", "encoded": "cGxhaW4="})
	f.waitValue("plain", "newer")
	f.Update(listed, func() { listed.Spec.Users = []string{"bob"} })
	f.Eventually(func() error {
		if members := f.held("listed").Members; !slices.Equal(members, []string{"bob"}) {
			return fmt.Errorf("the members are %q, want bob", members)
		}
		return nil
	})
	f.Update(listed, func() { listed.Annotations = map[string]string{ack.DeletionPolicyAnnotation: "retain"} })
	f.Update(unlisted, func() { unlisted.Annotations = map[string]string{ack.DeletionPolicyAnnotation: "delete"} })
	namespace := &corev1.Namespace{ObjectMeta: harness.Meta("", f.tenant)}
	f.Update(namespace, func() { namespace.Annotations = map[string]string{ack.NamespaceDeletionPolicyAnnotation: "retain"} })
	for _, object := range objects {
		f.Delete(object)
	}
	for _, object := range objects {
		f.WaitGone(object)
	}
	f.WaitGone(stamped)
	same(f, "the users on the broker", false, f.onBroker(usernames[0]) || f.onBroker(usernames[1]))
	same(f, "the groups", []string{"inheriting", "listed"}, f.groupNames())

	// Without the right to read the namespace, its policy is not guessed.
	unsure := f.group("unsure")
	f.Create(unsure)
	f.synced(unsure)
	f.hideNamespace(f.Token(own, "credkeel"))
	f.Delete(unsure)
	f.expect(unsure, "Denied", "reading the deletion policy of namespace")
	f.held("unsure")
}

// hideNamespace takes that right out of the tenant's Role, and waits until the token's holder has lost it.
func (f fixture) hideNamespace(token string) {
	role := &rbacv1.Role{ObjectMeta: harness.Meta(f.tenant, "credkeel")}
	f.Update(role, func() {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "namespaces") })
	})
	f.Eventually(func() error {
		if _, err := f.Kubectl("get", "namespace", f.tenant, "--kubeconfig="+f.Kubeconfig(token)); err == nil {
			return errors.New("the namespace can still be read")
		}
		return nil
	})
}

func (f fixture) groupNames() (names []string) {
	for _, group := range f.iam.Groups() {
		names = append(names, group.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func TestObjectsDeletedDuringTheSwitchAreCleanedUp(t *testing.T) {
	f := begin(t)
	user, group := f.user("gone", originals.Broker(f.Harness, f.tenant)), f.group("gone")
	definition := f.definition("gone", "secret/data/no-longer-there", "")
	originals.User(f.Harness, user)
	originals.Group(f.Harness, f.iam, group, "alice")
	secret := originals.SecretDefinition(f.Harness, definition, map[string]string{"value": "old"})
	username := user.Status.Username
	replaced := f.group("replaced")
	originals.Group(f.Harness, f.iam, replaced)
	f.iam.PutGroup(strictiam.Group{Name: "replaced"})
	for _, object := range []client.Object{user, group, replaced, definition} {
		f.Delete(object)
	}

	f.start("*", f.WithVault(), f.WithAWS(f.iam.URL))
	for _, object := range []client.Object{user, group, replaced, definition, secret} {
		f.WaitGone(object)
	}
	same(f, "the user on the broker", false, f.onBroker(username))
	same(f, "the groups", []string{"replaced"}, f.groupNames())
}

func TestOriginalManifestsApply(t *testing.T) {
	f := begin(t)
	f.iam.AddUsers("alice", "bob")
	f.iam.PutGroup(strictiam.Group{Name: "found", Members: []string{"bob"}, InlinePolicies: map[string]string{"list": allowList}})
	f.iam.PutGroup(strictiam.Group{Name: "watched"})
	f.start("User, Group,secretdefinition", f.WithVault(), f.WithAWS(f.iam.URL))
	f.Must(f.Apply(fmt.Sprintf(`
apiVersion: rabbitmq.com/v1beta1
kind: User
metadata: {name: new}
spec: {tags: [management], rabbitmqClusterReference: {connectionSecret: {name: %s}}}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata: {name: new}
spec: {name: new, users: [alice], policies: ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata: {name: found, annotations: {services.k8s.aws/adoption-policy: adopt}}
spec: {name: found}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata: {name: watched, annotations: {services.k8s.aws/read-only: "true"}}
spec: {name: watched, users: [alice]}
---
apiVersion: secrets-manager.tuenti.io/v1alpha1
kind: SecretDefinition
metadata: {name: new, labels: {team: shop}}
spec: {name: new-secret, keysMap: {value: {path: %s, key: k}}}
`, originals.Broker(f.Harness, f.tenant).ConnectionSecret.Name, f.PutKV(harness.Name("new"), map[string]any{"k": "v"})), "-n", f.tenant))

	user, group := f.user("new", rabbitmq.ClusterReference{}), f.group("new")
	f.synced(user, group, f.group("found"), f.definition("new", "", ""))
	f.expect(f.group("watched"), "Drifted", "alice")

	data, err := f.Secret(f.tenant, user.Status.Credentials.Name)
	f.Must(err)
	same(f, "the User's Secret", map[string]string{"username": user.Status.Username, "password": data["password"]}, data)
	same(f, "the user on the broker", true, f.onBroker(user.Status.Username))
	same(f, "the User's finalizers", []string{rabbitmq.Finalizer}, user.Finalizers)
	same(f, "the kind in events", "rabbitmq.com/v1beta1", f.WaitEvent(user, "Applied").InvolvedObject.APIVersion)

	same(f, "the new group's members", []string{"alice"}, f.held("new").Members)
	same(f, "its location", ack.ResourceMetadata{ARN: f.held("new").ARN, OwnerAccountID: f.iam.Account, Partition: "aws"}, *group.Status.ACKResourceMetadata)
	same(f, "the adopted group's policies", 1, len(f.held("found").InlinePolicies))
	same(f, "the read-only group's members", 0, len(f.held("watched").Members))

	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.tenant, "new-secret")}
	f.Must(f.Get(secret))
	same(f, "the Secret's value", "v", string(secret.Data["value"]))
	same(f, "its labels", map[string]string{"app.kubernetes.io/managed-by": "secrets-manager", "team": "shop"}, secret.Labels)
	same(f, "its owner references", 0, len(secret.OwnerReferences))
}
