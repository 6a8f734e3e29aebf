package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// tenants is an operator for the namespaces $NS and $OTHER, and a shell whose writes would be seen.
type tenants struct {
	*shell
	ns, other  string
	operator   *harness.Operator
	iam        *strictiam.Server
	kubernetes *harness.Proxy
	broker     *harness.Proxy
}

const planAsOperator = "plan --operator-namespace $OWN --watch-namespaces $NS,$OTHER "

func startTenants(t *testing.T) *tenants {
	t.Parallel()
	h := harness.New(t)
	c := &tenants{ns: h.Namespace(), other: h.Namespace(), iam: strictiam.Start(t), broker: h.Proxy(h.Stack.RabbitMQ.URL)}
	c.operator = h.Operator(harness.Watch(c.ns, c.other), harness.Flags("--refresh-interval=1h"))
	c.shell = newShell(t, h, "$NS", c.ns, "$OTHER", c.other, "$OWN", c.operator.Namespace, "$BROKER", c.broker.URL, "$IAM", c.iam.URL)
	c.kubernetes = c.throughProxy()
	c.apply(secret("logins, namespace: $OWN", fmt.Sprintf("{username: %q, password: %q, AWS_ACCESS_KEY_ID: %q, AWS_SECRET_ACCESS_KEY: %q}",
		h.Stack.RabbitMQ.Username, h.Stack.RabbitMQ.Password, h.Stack.AWS.AccessKeyID, h.Stack.AWS.SecretAccessKey)))
	return c
}

func brokerBackend(settings string) string {
	return object("Backend", "broker, namespace: $OWN", "{rabbitmq: {url: '$BROKER', secretRef: {name: logins}}, defaultFor: [User], "+settings+"}")
}

func (c *tenants) user(namespace, name string) *brokerv1alpha1.User {
	return &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, name)}
}

// freeze stops the operator, and returns a check that nothing has been written since.
func (c *tenants) freeze() (unchanged func()) {
	c.operator.Stop()
	c.iam.ResetCalls()
	before := len(c.broker.Requests(harness.Writes))
	return func() {
		c.t.Helper()
		onlyReads(c.t, harness.Writes, c.kubernetes)
		if broker, iam := c.broker.Requests(harness.Writes)[before:], c.iam.Writes(); len(broker)+len(iam) > 0 {
			c.t.Errorf("plan wrote to a backend: %v %v", broker, iam)
		}
	}
}

func TestPruneShowsWhatTheDeletionsThenDo(t *testing.T) {
	c := startTenants(t)
	c.iam.AddUsers("alice")
	const grants = `grants: [{namespaces: ['*'], mustCleanUp: true, users: {names: ['*.bound']}}, {namespaces: ['*'], users: {names: ['{namespace}.*']}}]`
	stays := object("User", "stays, namespace: $NS", "{}")
	c.apply(brokerBackend(grants) + stays +
		object("Backend", "aws, namespace: $OWN", "{aws: {region: us-east-1, endpoint: '$IAM', secretRef: {name: logins}}, qps: 0, defaultFor: [Group], grants: [{namespaces: ['*'], groups: {names: ['*'], members: ['*']}}]}") +
		object("User", "plain, namespace: $NS, labels: {app: a}", "{}") + object("User", "kept, namespace: $NS", "{deletionPolicy: Retain}") +
		object("User", "bound, namespace: $NS", "{deletionPolicy: Retain}") + object("User", "watched, namespace: $NS", "{}") +
		object("User", "paused, namespace: $NS", "{}") + object("User", "far, namespace: $OTHER", "{}") +
		object("Group", "devs, namespace: $NS", "{users: [alice]}") + object("Group", "old, namespace: $NS", "{deletionPolicy: Retain}") +
		object("SecretDefinition", "drawn, namespace: $NS", "{generate: {a: {type: Password}}}"))
	going := []client.Object{
		&iamv1alpha1.Group{ObjectMeta: harness.Meta(c.ns, "devs")}, &iamv1alpha1.Group{ObjectMeta: harness.Meta(c.ns, "old")},
		&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(c.ns, "drawn")},
		c.user(c.ns, "plain"), c.user(c.ns, "kept"), c.user(c.ns, "bound"), c.user(c.ns, "watched"),
	}
	for _, object := range append(going, c.user(c.ns, "stays"), c.user(c.ns, "paused"), c.user(c.other, "far")) {
		c.WaitReady(object)
	}
	login, err := c.Secret(c.ns, "plain-user-credentials")
	c.Must(err)
	unchanged := c.freeze()
	c.apply(object("User", "watched, namespace: $NS", "{mode: Observe}") + object("User", "paused, namespace: $NS", "{mode: Suspend}"))

	c.pipe(stays, planAsOperator+"-f -").want(0, "1 unchanged").without("prune", "Prune")
	c.pipe(stays, planAsOperator+"--prune -f -").want(2,
		"SecretDefinition $NS/drawn (pruned)", `delete Secret "drawn-generated"`, `Kubernetes collects Secret "drawn"`,
		"Group $NS/devs (pruned)", `"alice"`, "delete group", "Group $NS/old (pruned)", "leaves",
		"User $NS/bound (pruned)", `~ delete user "$NS.bound"`, "mustCleanUp",
		"User $NS/kept (pruned)", `leaves broker user "$NS.kept"`, `leaves Secret "kept-user-credentials"`,
		"User $NS/paused (pruned)", "held back while spec.mode is Suspend",
		"User $NS/plain (pruned)", `~ delete user "$NS.plain"`, `Kubernetes collects Secret "plain-user-credentials"`,
		"User $NS/watched (pruned)", "because its mode is Observe", `leaves Secret "watched-user-credentials"`,
		"0 errors. Prunes 8 objects.").without("$OTHER", "$NS/stays", "removalLimit", login["password"])
	var plan struct {
		Pruned []struct {
			Kind, Name      string
			Changes, Leaves []string
		}
	}
	c.pipe(stays, planAsOperator+"--prune -o json -f -").want(2).decode(&plan)

	c.pipe(stays, planAsOperator+"--prune -l app=a -f -").want(2, "$NS/plain", "Prunes 1 object.")
	c.pipe(stays, planAsOperator+"--prune -l app=b -f -").want(0, "Prunes 0 objects.")
	c.pipe(stays, planAsOperator+"-l app=a -f -").want(1, "add --prune")
	c.pipe(stays+"kind: [", planAsOperator+"--prune -f -").want(1, "not shown until the input has no errors").without("(pruned)")
	c.Must(os.Mkdir(filepath.Join(c.dir, "empty"), 0o700))
	c.run(planAsOperator+"--prune -f empty").want(1, "give one with -n")
	c.run(planAsOperator+"--prune -n $OTHER -f empty").want(2, "User $OTHER/far (pruned)", "Prunes 1 object.")
	c.run(planAsOperator+"--prune -n $OTHER -f missing").want(1, "no such file").without("(pruned)")
	c.run(planAsOperator+"--prune -n $OWN -f empty").want(2, "Backend $OWN/broker (pruned)", "denies User $OTHER/far: ").without("User $OTHER/far (pruned)")
	c.run(planAsOperator+"--prune -A -f empty").want(2, "User $OTHER/far (pruned)", `delete user "$OTHER.far"`, "its Backend is pruned too")
	c.pipe(stays+brokerBackend("removalLimit: {count: 1, per: 10m}, "+grants), planAsOperator+"--prune -f -").
		want(2, "$NS/plain (pruned)", `would hold the removal of broker user "$NS.plain"`).without(`removal of broker user "$NS.bound"`)
	c.pipe(stays+brokerBackend("mode: Observe, "+grants), planAsOperator+"--prune -f -").want(2, "$NS/plain (pruned)", "held back").without("delete user")
	undo := c.broker.Fail(http.StatusServiceUnavailable, "")
	c.pipe(stays, planAsOperator+"--prune -l app=a -f -").want(1, "! BackendUnavailable: the deletion is waiting").without("collects")
	undo()
	unchanged()

	c.operator.Restart()
	for _, object := range going {
		c.Delete(object)
	}
	for _, object := range going {
		c.WaitGone(object)
	}
	c.Eventually(func() error {
		var secrets corev1.SecretList
		c.Must(c.Client.List(c.Context(), &secrets, client.InNamespace(c.ns)))
		var left, planned []string
		for _, s := range secrets.Items {
			if !strings.HasPrefix(s.Name, "stays") && !strings.HasPrefix(s.Name, "paused") {
				left = append(left, fmt.Sprintf("Secret %q", s.Name))
			}
		}
		for _, pruned := range plan.Pruned {
			planned = append(planned, slices.DeleteFunc(slices.Clone(pruned.Leaves), func(thing string) bool { return !strings.HasPrefix(thing, "Secret") })...)
		}
		if slices.Sort(planned); !slices.Equal(left, planned) {
			return fmt.Errorf("%q are left, and the plan said %q", left, planned)
		}
		return nil
	})
	for _, pruned := range plan.Pruned {
		name := c.ns + "." + pruned.Name
		if _, err := c.Broker().GetUser(name); pruned.Kind == "User" && (err != nil) != slices.Contains(pruned.Changes, fmt.Sprintf("delete user %q", name)) {
			t.Errorf("reading user %s gives %v, and the plan said %q", name, err, pruned.Changes)
		}
	}
}

func TestAChangedBackendShowsWhatItDoesToLiveObjects(t *testing.T) {
	c := startTenants(t)
	granting := func(namespaces, tags string) string {
		return "grants: [{namespaces: [" + namespaces + "], users: {names: ['{namespace}.*'], tags: [" + tags + "]}}]"
	}
	const revoking, line = "onDenied: {action: Revoke, after: 30m}, ", planAsOperator + "-f -"
	tagged := object("User", "tagged, namespace: $NS", "{tags: [monitoring]}")
	c.apply(brokerBackend(granting("$NS, $OTHER", "monitoring")) + tagged + object("User", "far, namespace: $OTHER", "{}") +
		object("User", "hopeful, namespace: $OTHER", "{tags: [management]}") + object("User", "typo, namespace: $NS", "{}"))
	for _, user := range []client.Object{c.user(c.ns, "tagged"), c.user(c.other, "far"), c.user(c.ns, "typo")} {
		c.WaitReady(user)
	}
	c.apply(object("User", "typo, namespace: $NS", "{tags: [monitorin]}"))
	c.WaitReason(c.user(c.ns, "typo"), "Denied")
	c.WaitReason(c.user(c.other, "hopeful"), "Denied")
	unchanged := c.freeze()

	c.pipe(brokerBackend(granting("$NS, $OTHER", "monitoring")), line).want(0, "1 unchanged")
	c.pipe(brokerBackend(granting("$NS, $OTHER", "management")), line).
		want(2, `spec.grants[0].users.tags[0]: remove "monitoring"`, `add "management"`, `denies User $NS/tagged: tag "monitoring"`).
		want(2, "allows User $OTHER/hopeful").without("revokes", "/far", "/typo")
	c.pipe(brokerBackend(revoking+granting("$NS, $OTHER", "")), line).
		want(2, "spec.onDenied: unset ->", "revokes User $NS/tagged: its access is revoked 30m0s after this is applied").without("/typo", "/hopeful")
	c.pipe(brokerBackend(revoking+granting("$NS, $OTHER", ""))+object("User", "tagged, namespace: $NS", "{}"), line).want(2).without("denies", "revokes")
	c.pipe(brokerBackend("mode: Observe, "+revoking+granting("$NS", "monitoring")), line).want(2, "revokes User $OTHER/far", "but", "has mode Observe")
	offboarding := brokerBackend(revoking + granting("$NS", "monitoring"))
	c.pipe(brokerBackend("removalLimit: {count: 1, per: 10m}, "+revoking+"grants: []"), line).want(2, "revokes", "revokes", "revokes", "would hold", "would hold")
	var plan struct {
		Objects []struct {
			Affects []struct{ Name, Effect string }
		}
	}
	c.pipe(offboarding, line+" -o json").want(2).decode(&plan)
	if got := fmt.Sprint(plan.Objects); got != "[{[{far denies} {far revokes}]}]" {
		t.Errorf("the JSON has %s", got)
	}
	expired := strings.Replace(tagged, "{tags", "{mode: Suspend, expiresAt: '"+time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)+"', tags", 1)
	c.pipe(expired, line).want(2, `~`, `"$NS.tagged"`, "warning: Expired").without("nothing is checked")
	c.pipe(strings.Replace(expired, "tagged", "new", 1), line).want(0, "warning: Expired").without("create")
	c.pipe(expired, "validate -f -").want(0, "warning", "Expired")
	unchanged()

	c.apply(offboarding)
	c.operator.Restart()
	c.Eventually(func() error {
		if message := c.WaitReason(c.user(c.other, "far"), "Denied").Message; !strings.Contains(message, "is revoked at") {
			return fmt.Errorf("its status says %q", message)
		}
		return nil
	})
	c.pipe(brokerBackend(revoking+granting("$NS, $OTHER", "monitoring")), line).want(2, "allows User $OTHER/far", "spares User $OTHER/far")
	c.pipe(strings.Replace(offboarding, "30m", "2h", 1), line).want(2, "revokes User $OTHER/far: its access is revoked at 2").without("denies")
}

func TestAChangedLabelShowsWhatItDoesToLiveObjects(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s := newShell(t, h, "$NS", h.Namespace(), "$OWN", h.Namespace(), "$BROKER", h.Stack.RabbitMQ.URL)
	namespace := func(labels string) string {
		return "apiVersion: v1\nkind: Namespace\nmetadata: {name: $NS, labels: {" + labels + "}}\n---\n"
	}
	const line = "plan --operator-namespace $OWN --cluster-name c -f -"
	s.apply(brokerBackend("grants: [{namespaceSelector: {matchLabels: {tenant: a}}, users: {names: ['*']}}]") + object("User", "orders, namespace: $NS", "{}"))
	s.pipe(namespace("tenant: a"), line).want(2, "Namespace $NS (<stdin>:1)", `metadata.labels.tenant: unset -> "a"`, "allows User $NS/orders")
	s.pipe(namespace("colour: red"), line).want(0).without("Namespace")

	_, err := h.Kubectl("label", "namespace", s.fill.Replace("$NS"), "tenant=a")
	h.Must(err)
	s.pipe(namespace(""), line).want(0).without("denies")
	_, err = h.Kubectl("label", "namespace", s.fill.Replace("$NS"), "tenant-")
	h.Must(err)
	s.apply(namespace("tenant: a"))
	s.pipe(namespace(""), line).want(2, `"a" -> unset`, "denies User $NS/orders")
}

func TestValidateWarnsOfLimitsThatDoNotHold(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t), "$OWN", "credkeel-system", "$BROKER", "http://127.0.0.1:1")
	defeated := brokerBackend("grants: [{namespaces: [shop], maxLifetime: 8h, users: {names: [a]}}, {namespaces: ['*'], users: {names: ['*']}}]")
	local := object("Backend", "own, namespace: shop", "{rabbitmq: {url: '$BROKER', secretRef: {name: a}}, onDenied: {action: Revoke}}")
	s.pipe(defeated+local, "validate -f -").want(0, "<stdin>:1: warning", "grants[1] defeats the maxLifetime of grants[0]", "<stdin>:6: warning", "onDenied has no effect", "0 errors, 2 warnings")
}

func TestPruneOfTheOtherKinds(t *testing.T) {
	c := startTenants(t)
	vault := c.Proxy(c.Stack.Vault.URL)
	secrets := strings.NewReplacer("apiVersion: credkeel.io", "apiVersion: secrets.credkeel.io").Replace
	c.apply(brokerBackend("grants: [{namespaces: ['*'], vhosts: {names: ['*']}}]") +
		object("Backend", "aws, namespace: $OWN", "{aws: {region: us-east-1, endpoint: '$IAM', secretRef: {name: logins}}, qps: 0, defaultFor: [Group], grants: [{namespaces: ['*'], iamUsers: {names: ['*'], accessKeys: true}}]}") +
		secret("vault, namespace: $OWN", "{token: '"+c.Stack.Vault.Token+"'}") +
		object("Backend", "vault, namespace: $OWN", "{vault: {url: '"+vault.URL+"', auth: {token: {secretRef: {name: vault}}}}, defaultFor: [SecretDefinition], grants: [{namespaces: ['*'], secrets: {writePaths: ['**']}}]}") +
		object("Vhost", "gone, namespace: $NS", "{deletionPolicy: Delete}") + object("IAMUser", "robot, namespace: $NS", "{accessKey: {}}") +
		secret("source, namespace: $NS, annotations: {credkeel.io/exportable: 'true'}", "{a: planted-value}") +
		secrets(object("SecretPush", "push, namespace: $NS", "{secretRef: {name: source}, path: secret/data/$NS/pushed, deletionPolicy: Delete}")+
			object("SecretFanout", "pull, namespace: $OWN", "{namespaces: [$NS], secret: {generate: {a: {type: Password}}}}")))
	for _, object := range []client.Object{
		&brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(c.ns, "gone")}, &iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(c.ns, "robot")},
		&secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(c.ns, "push")}, &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(c.operator.Namespace, "pull")},
	} {
		c.WaitReady(object)
	}
	unchanged := c.freeze()
	written := len(vault.Requests(harness.Writes))
	c.pipe("", planAsOperator+"--prune -n $NS -f -").want(2,
		"SecretPush $NS/push (pruned)", "~ delete", "IAMUser $NS/robot (pruned)", "access key", `Kubernetes collects Secret "robot-access-key"`,
		"Vhost $NS/gone (pruned)", `"$NS.gone"`, "note: it goes on", "is deleted once", "0 errors").without("planted")
	c.pipe("", planAsOperator+"--prune -n $OWN -f -").want(2, "SecretFanout $OWN/pull (pruned)", "~", "$NS", "0 errors")
	if unchanged(); len(vault.Requests(harness.Writes)) > written {
		t.Errorf("plan wrote to Vault: %v", vault.Requests(harness.Writes)[written:])
	}
}
