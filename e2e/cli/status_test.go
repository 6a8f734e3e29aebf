package cli

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestStatus(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, iam := h.Namespace(), strictiam.Start(t)
	iam.AddUsers("alice", "bob")
	iam.PutGroup(strictiam.Group{Name: "readers", Path: "/"})
	newVHost(t, h, ns)
	operator := h.Operator(harness.Watch(ns), h.WithRabbitMQ(), h.WithVault(), h.WithAWS(iam.URL))
	s := newShell(t, h, "$NS", ns)
	s.apply(object("User", "orders, namespace: $NS", "{tags: [monitoring], permissions: [{vhost: $NS, write: '^orders\\.', read: '.*'}]}") +
		object("Group", "devs, namespace: $NS", "{users: [alice, bob], policies: ['arn:aws:iam::aws:policy/ReadOnlyAccess']}") +
		object("Membership", "alice, namespace: $NS", "{user: Alice, groups: [readers]}") +
		object("SecretDefinition", "missing, namespace: $NS", "{dataFrom: [{path: secret/data/$NS/missing}]}") +
		object("Backend", "local, namespace: $NS", "{vault: {url: '"+h.Stack.Vault.URL+"', auth: {token: {secretRef: {name: absent}}}}}"))
	h.WaitReady(&brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, "orders")})
	h.WaitReady(&iamv1alpha1.Group{ObjectMeta: harness.Meta(ns, "devs")})
	h.WaitReady(&iamv1alpha1.Membership{ObjectMeta: harness.Meta(ns, "alice")})
	h.WaitReason(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(ns, "missing")}, corev1alpha1.ReasonNotFound)
	h.WaitReason(&corev1alpha1.Backend{ObjectMeta: harness.Meta(ns, "local")}, corev1alpha1.ReasonBackendUnavailable)
	operator.Stop()
	s.apply(object("User", "odd, namespace: $NS", `{username: "=1+1", permissions: [{vhost: "@a\u202e", read: "\e[2J,\"\n"}]}`) +
		object("SecretDefinition", "leased, namespace: $NS", "{dynamic: {path: database/creds/a}}"))

	s.run("status -n $NS").want(0, "NAMESPACE KIND NAME BACKEND READY REASON MESSAGE",
		"Backend local vault False BackendUnavailable", "create it in namespace $NS", "SecretDefinition missing flags/vault False NotFound",
		"User odd - Unknown Pending", "User orders flags/rabbitmq True Synced", "3 ready, 2 failing, 2 pending").without("\x1b")
	s.run("status -n $NS --access").want(0, `User/orders flags/rabbitmq Synced $NS.orders vhost $NS configure='' write='^orders\.' read='.*'`,
		"$NS.devs policy arn:aws:iam::aws:policy/ReadOnlyAccess", "readers member Alice", "leased dynamic database/creds/a", "NotFound missing secret secret/data/$NS/missing").without("\x1b", "\u202e")
	s.run("status -n $NS --member ALICE").want(0, "$NS.devs flags/aws $NS Group/devs Synced", "readers flags/aws $NS Membership/alice Synced")
	for _, view := range []string{"", "--access", "-o json", "-o csv"} {
		s.run("status -n $NS --strict "+view).want(1, "orders")
	}
	s.run("status -n $NS --member nobody").want(0, `No Group or Membership claims "nobody".`)

	var review struct{ Items []map[string]string }
	asJSON := s.run("status -n $NS --access -o json").want(0)
	asJSON.without("\x1b", "\u202e")
	asJSON.decode(&review)
	if !slices.ContainsFunc(review.Items, func(item map[string]string) bool { return item["subject"] == "=1+1" && item["resource"] == "@a\u202e" }) {
		t.Error("JSON does not hold the names as they are")
	}
	records, err := csv.NewReader(strings.NewReader(s.run("status -n $NS --access -o csv").want(0, `'=1+1,vhost,'@a\u202e`).stdout)).ReadAll()
	if err != nil || len(records) != len(review.Items)+1 {
		t.Errorf("the CSV has %d records for %d items: %v", len(records), len(review.Items), err)
	}

	// A tenant sees the namespace of its context, and the kinds that it may list.
	token := h.Token(ns, "tenant")
	s.apply("kind: Role\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: t, namespace: $NS}\nrules: [{apiGroups: [broker.credkeel.io], resources: [users], verbs: [list]}]\n---\n" +
		"kind: RoleBinding\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: t, namespace: $NS}\nroleRef: {kind: Role, name: t}\nsubjects: [{kind: ServiceAccount, name: tenant}]\n")
	kubeconfig := h.Kubeconfig(token)
	_, err = h.Kubectl("config", "set-context", "--current", "--namespace="+ns, "--kubeconfig="+kubeconfig)
	h.Must(err)
	var tenant result
	h.Eventually(func() error { return s.succeeds(&tenant, "status --kubeconfig "+kubeconfig) })
	tenant.want(0, "this shows only $NS", "you may not list Backends", "User orders").without("devs")
	s.run("status -A --kubeconfig "+kubeconfig).want(1, "forbidden")
}

func TestStatusInAnOverlap(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	h.Operator(harness.Watch(ns), harness.Controllers("user"), h.WithRabbitMQ())
	s, user := newShell(t, h, "$NS", ns), &brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, "orders")}
	s.apply(object("User", "orders, namespace: $NS", "{rotation: {overlap: 1h}, permissions: [{vhost: /, read: '.*'}]}"))
	h.WaitReady(user)
	h.Update(user, func() { user.Annotations[brokerv1alpha1.RotateAtAnnotation] = "1" })
	h.Reconcile(user)

	s.run("status -n $NS --access --strict").want(0, "$NS.orders~alt login", "$NS.orders~alt vhost /",
		"$NS.orders login - the previous user of a rotation, until "+user.Status.Rotation.OverlapEnds.UTC().Format(time.RFC3339), "$NS.orders vhost /")
}
