package migrate_test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A fixture is a namespace that the original operators have been at work in.
type fixture struct {
	*harness.Harness

	t          *testing.T
	ns, vhost  string
	kubeconfig string
	broker     rabbitmq.ClusterReference
	iam        *strictiam.Server
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return on(t, harness.New(t))
}

func on(t *testing.T, h *harness.Harness) *fixture {
	originals.Install(h)
	ns := h.Namespace()
	return &fixture{
		Harness: h, t: t, ns: ns, vhost: originals.VHost(h), kubeconfig: h.Kubeconfig(h.Stack.Kubernetes.Token),
		broker: originals.Broker(h, ns), iam: strictiam.Start(t),
	}
}

func (f *fixture) startWithFlags() {
	f.Operator(harness.Watch(f.ns), f.WithVault(), f.WithAWS(f.iam.URL))
}

func (f *fixture) command(args ...string) *exec.Cmd {
	return exec.CommandContext(f.t.Context(), f.Binary, append([]string{"migrate", "--cluster", "--kubeconfig", f.kubeconfig, "-n", f.ns}, args...)...)
}

// migrate runs migrate --cluster, which must exit with code and print each of parts.
func (f *fixture) migrate(code int, args []string, parts ...string) {
	f.t.Helper()
	command := f.command(args...)
	out, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		f.t.Fatalf("migrate %q: %v, want exit code %d:\n%s", args, err, code, out)
	}
	for _, part := range parts {
		if !bytes.Contains(out, []byte(part)) {
			f.t.Fatalf("migrate %q does not say %q:\n%s", args, part, out)
		}
	}
}

func apply(args ...string) []string { return append(args, "--apply") }

// throughProxy has migrate reach the API server through a proxy.
func (f *fixture) throughProxy() *harness.Proxy {
	proxy := f.KubernetesProxy()
	f.kubeconfig = f.KubeconfigThrough(proxy)
	return proxy
}

func realWrite(r harness.Request) bool {
	return harness.Writes(r) && !bytes.Contains(r.Body, []byte(`"dryRun"`)) && !r.Query.Has("dryRun")
}

func (f *fixture) equal(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// A relic is one thing that an original operator left behind.
type relic struct {
	old       []client.Object
	successor client.Object
	// state describes all that must outlive the hand-over.
	state  func() any
	before any
}

func newRelic(successor client.Object, state func() any, old ...client.Object) relic {
	return relic{old: old, successor: successor, state: state, before: state()}
}

func (f *fixture) wantUntouched(r relic) {
	f.t.Helper()
	for _, old := range r.old {
		f.Must(f.Get(old))
		if len(old.GetFinalizers()) == 0 {
			f.t.Fatalf("%s has lost its finalizer", old.GetName())
		}
	}
	f.equal("the state of "+r.successor.GetName(), r.before, r.state())
}

func (f *fixture) wantHandedOver(r relic) {
	f.t.Helper()
	for _, old := range r.old {
		if err := f.Get(old); !apierrors.IsNotFound(err) {
			f.t.Fatalf("the old %s is still there: %v", old.GetName(), err)
		}
	}
	f.Reconcile(r.successor)
	f.WaitReady(r.successor)
	f.equal("the state of "+r.successor.GetName(), r.before, r.state())
}

// secretState has the UID, which tells a Secret that was deleted and written again, and is empty
// for one that does not exist. A Secret whose owner is gone is about to be collected.
func (f *fixture) secretState(name string) any {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, name)}
	f.Must(client.IgnoreNotFound(f.Get(secret)))
	for _, ref := range secret.OwnerReferences {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		if err := f.Client.Get(f.Context(), client.ObjectKey{Namespace: f.ns, Name: ref.Name}, owner); err != nil {
			f.t.Fatalf("the owner of Secret %s: %v", name, err)
		}
	}
	return []any{secret.UID, secret.Type, secret.Data, secret.Labels}
}

func (f *fixture) oldUser(name string, edits ...func(*rabbitmq.User)) *rabbitmq.User {
	old := &rabbitmq.User{ObjectMeta: harness.Meta(f.ns, name), Spec: rabbitmq.UserSpec{
		RabbitmqClusterReference: f.broker, Tags: []string{"monitoring"}, Limits: &rabbitmq.Limits{Connections: new(int32(20))},
	}}
	for _, edit := range edits {
		edit(old)
	}
	return old
}

// user leaves a User as the topology operator does today.
func (f *fixture) user(name string, edits ...func(*rabbitmq.User)) relic {
	old := f.oldUser(name, edits...)
	return f.inService(old, originals.User(f.Harness, old))
}

// inService gives a synced User a Permission, a TopicPermission and, if it has a password, a connection that is open.
func (f *fixture) inService(old *rabbitmq.User, password string) relic {
	name, username := old.Name, old.Status.Username
	permission := originals.Permission(f.Harness, old, false, f.vhost, rabbithole.Permissions{Configure: "^" + name, Write: ".*", Read: ".*"})
	topic := originals.TopicPermission(f.Harness, old, true, f.vhost, rabbithole.TopicPermissions{Exchange: "amq.topic", Write: `^orders\.`, Read: ".*"})
	works := func() {}
	if password != "" {
		connection, err := f.Stack.RabbitMQ.Dial(username, password, f.vhost)
		f.Must(err)
		f.t.Cleanup(func() { connection.Close() })
		works = func() {
			channel, err := connection.Channel()
			f.Must(err)
			defer channel.Close()
			_, err = channel.QueueDeclare(name, true, false, false, false, nil)
			f.Must(err)
			f.Must(f.Login(username, password, f.vhost))
		}
	}
	secrets := []string{name + "-user-credentials"}
	if imported := old.Spec.ImportCredentialsSecret; imported != nil {
		secrets = append(secrets, imported.Name)
	}

	state := func() any {
		works()
		user, err := f.Broker().GetUser(username)
		f.Must(err)
		permissions, err := f.Broker().ListPermissionsOf(username)
		f.Must(err)
		topics, err := f.Broker().ListTopicPermissionsOf(username)
		f.Must(err)
		limits, err := f.Broker().GetUserLimits(username)
		f.Must(err)
		tags := slices.DeleteFunc(user.Tags, func(tag string) bool { return strings.HasPrefix(tag, "credkeel:") })
		state := []any{user.PasswordHash, tags, permissions, topics, limits}
		for _, secret := range secrets {
			state = append(state, f.secretState(secret))
		}
		return state
	}
	return newRelic(&brokerv1alpha1.User{ObjectMeta: harness.Meta(f.ns, name)}, state, old, permission, topic)
}

func (f *fixture) definition(name string) relic {
	path := f.PutKV(f.ns+"/"+name, map[string]any{"data": "plain", "jks": "AAEC"})
	old := &secretsmanager.SecretDefinition{ObjectMeta: harness.Meta(f.ns, name), Spec: secretsmanager.SecretDefinitionSpec{
		Name:    name + "-secret",
		KeysMap: map[string]secretsmanager.DataSource{"token": {Path: path}, "keystore": {Path: path, Key: "jks", Encoding: "base64"}},
	}}
	old.Labels = map[string]string{"team": "shop", "app.kubernetes.io/instance": "shop"}
	originals.SecretDefinition(f.Harness, old, map[string]string{"token": "plain", "keystore": "\x00\x01\x02"})
	return newRelic(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, name)}, func() any { return f.secretState(old.Spec.Name) }, old)
}

// group leaves a Group that lists users, or if there are none has members that were added by hand.
func (f *fixture) group(name string, users ...string) relic {
	originals.Policy(f.Harness, f.iam, f.ns, name)
	old := &ack.Group{ObjectMeta: harness.Meta(f.ns, name), Spec: ack.GroupSpec{
		Name: name, Path: "/teams/", Users: users,
		PolicyRefs:     []ack.PolicyRef{{From: ack.PolicyName{Name: name}}},
		InlinePolicies: map[string]string{"list": `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:ListBucket","Resource":"*"}]}`},
	}}
	var byHand []string
	if users == nil {
		byHand = []string{"hand-" + name}
	}
	originals.Group(f.Harness, f.iam, old, byHand...)
	state := func() any {
		group, _ := f.iam.Group(name)
		return group
	}
	return newRelic(&iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, name)}, state, old)
}
