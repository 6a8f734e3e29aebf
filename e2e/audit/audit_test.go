package audit

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/shop"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const administratorAccess = "arn:aws:iam::aws:policy/AdministratorAccess"

func TestAuditFindsWhatNoObjectExplainsAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	for _, user := range []string{"carol", "dave"} {
		w.Account.DeleteUser(user)
	}
	boundary := w.Account.AddPolicy("boundary")
	aws := w.grant(w.AWSBackend(), fmt.Sprintf(`[{namespaces: [shop], iamUsers: {names: ["shop.*"], permissionsBoundary: %[1]q, accessKeys: true},
		iamRoles: {names: ["shop.*"], permissionsBoundary: %[1]q}}, {namespaces: [shop], groups: {names: ["shop.devs"], members: [alice]}}]`, boundary))
	w.Must(unstructured.SetNestedField(aws.Object, "arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A", "spec", "aws", "oidcProviderARN"))
	w.Put(aws)
	w.Put(w.grant(w.BrokerBackend(), `[{namespaces: [shop], vhosts: {names: ["shop.*"]}}, {namespaces: [nobody], users: {names: ["*"]}}]`))
	w.Put(w.grant(w.VaultBackend(), `[{namespaces: [shop], secrets: {writePaths: ["secret/data/shop/{namespace}/**"]}}]`))
	w.Must(w.Vault().Sys().PutPolicy(w.Name, w.Expand(`
		path "secret/+/shop/*" { capabilities = ["create", "read", "update", "patch", "delete", "list"] }
		path "shop/*" { capabilities = ["read", "update"] }`)))
	source := w.SecretNamed("source")
	source.Annotations, source.StringData = map[string]string{"credkeel.io/exportable": "true"}, map[string]string{"key": "pushed-value"}
	w.Create(source)
	operator := w.operator()

	rotating := w.Object("User", "app", `{rotation: {overlap: 1h}}`)
	w.ready(rotating, w.Object("Vhost", "main", `{}`), w.Object("Group", "devs", `{users: [alice], membershipPolicy: Additive}`),
		w.Object("IAMUser", "ci", `{}`), w.Object("SecretPush", "live", `{secretRef: {name: source}, path: secret/data/shop/shop/live}`))
	w.Annotate(rotating, "credkeel.io/rotate-at", "now")
	w.Eventually(func() error { _, err := w.Broker().GetUser(w.Expand("shop.app~alt")); return err })

	stripped := []*unstructured.Unstructured{
		w.Object("User", "stripped", `{}`), w.Object("Vhost", "stripped", `{}`), w.Object("Group", "stripped", `{users: [alice]}`),
		w.Object("Membership", "stripped", `{user: bob, groups: [shop.devs]}`), w.Object("IAMRole", "stripped", `{serviceAccounts: [app]}`),
		w.Object("SecretDefinition", "stripped", `{dynamic: {path: shop/rabbitmq/creds/app}}`),
	}
	retained := []*unstructured.Unstructured{
		w.Object("User", "retained", `{deletionPolicy: Retain}`),
		w.Object("User", "expiring", `{deletionPolicy: Retain, expiresAt: "2099-01-01T00:00:00Z"}`),
		w.Object("IAMUser", "retained", `{deletionPolicy: Retain, accessKey: {}}`),
		w.Object("SecretPush", "retained", `{secretRef: {name: source}, path: secret/data/shop/shop/retained}`),
	}
	w.ready(slices.Concat(stripped, retained)...)
	issued, err := w.Secret(w.Name, "stripped")
	w.Must(err)
	for _, object := range retained {
		w.Delete(object)
		w.WaitGone(object)
	}
	operator.Stop()
	w.strip(stripped...)

	w.CallBroker(http.MethodPut, "users/shop.ops", `{"password": "by-hand", "tags": "administrator"}`)
	w.CallBroker(http.MethodPut, "users/shop.theirs", `{"password": "by-hand", "tags": "credkeel:west:0123456789abcdef0123456789abcdef"}`)
	w.WriteVault("secret/data/shop/shop/unmarked", shop.Fields{"data": shop.Fields{"a": "b"}})
	power := w.Account.AddPolicy("power")
	w.Account.AddPolicyVersion(power, `{"Statement": [{"Effect": "Allow", "Action": "iam:*", "Resource": "*"}]}`)
	w.Account.PutUser(strictiam.Principal{Name: "administrator", Policies: []string{administratorAccess}})
	w.Account.PutUser(strictiam.Principal{Name: "Erin", LoginProfile: true})
	w.Account.PutRole(strictiam.Principal{Name: "root", InlinePolicies: map[string]string{"all": `{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}`}})
	w.Account.PutGroup(strictiam.Group{Name: "admins", Members: []string{"Erin"}, Policies: []string{power, "arn:aws:iam::aws:policy/ReadOnlyAccess"}})
	key := w.Account.AddAccessKey("Erin")
	w.Account.Backdate("Erin", 100*24*time.Hour)
	w.Account.ShortPages(2)

	cluster := w.KubernetesProxy()
	w.kubeconfig = w.KubeconfigThrough(cluster)
	proxies := []*harness.Proxy{cluster, w.BrokerProxy, w.IAMProxy, w.VaultProxy}
	for _, proxy := range proxies {
		proxy.Reset()
	}
	want := []string{
		"orphaned broker-user shop.stripped User/shop/stripped", "orphaned vhost shop.stripped Vhost/shop/stripped",
		"orphaned broker-user shop.expiring User/shop/expiring",
		"orphaned iam-group shop.stripped Group/shop/stripped", "orphaned iam-member shop.stripped/alice Group/shop/stripped",
		"orphaned iam-member shop.devs/bob Membership/shop/stripped", "orphaned iam-role shop.stripped IAMRole/shop/stripped",
		"orphaned iam-user shop.retained IAMUser/shop/retained", "orphaned lease shop/stripped SecretDefinition/shop/stripped",
		"orphaned-push pushed-secret secret/data/shop/shop/retained SecretPush/shop/retained",
		"orphaned-secret secret shop/retained-user-credentials User/shop/retained", "orphaned-secret secret shop/retained-access-key IAMUser/shop/retained",
		"orphaned-secret secret shop/expiring-user-credentials User/shop/expiring",
		"unmanaged broker-user shop.retained", "unmanaged broker-user shop.ops", "unmanaged vhost shop", "unmanaged vhost shop-2",
		"unmanaged broker-user " + strings.ReplaceAll(issued["username"], w.Name, "shop"),
		"unmanaged iam-user alice", "unmanaged iam-user bob", "unmanaged iam-user Erin", "unmanaged iam-group admins", "unmanaged iam-member admins/Erin",
		"other-cluster broker-user shop.theirs cluster/west",
		"administrator broker-user shop.ops", "administrator iam-group admins", "administrator iam-user Erin", "administrator iam-role root",
		"old-credential iam-key Erin/" + key.ID, "unknown-age iam-user Erin",
		// The broker's grant to nobody and the IAM grant that an earlier one shadows; then Vault's for reads.
		"unused-grant grant grants[2] namespaces/nobody", "unused-grant grant grants[2] namespaces/shop", "unused-grant grant grants[0] namespaces/shop",
	}
	found := w.audit("-o", "json").says(2, "its access ends at 2099-01-01T00:00:00Z", "policy power through group admins").finds(want...)
	password, err := w.Secret(w.Name, "app-user-credentials")
	w.Must(err)
	for _, value := range []string{"pushed-value", password["password"], key.Secret} {
		if strings.Contains(found.stdout+found.stderr, value) {
			t.Error("the output holds a secret value")
		}
	}
	for _, proxy := range proxies {
		if writes := proxy.Requests(harness.Writes, harness.Not(harness.Path("/login"))); len(writes) > 0 || proxy.Count() == 0 {
			t.Errorf("%d requests, with the writes %v", proxy.Count(), writes)
		}
	}

	others := "orphaned,orphaned-push,orphaned-secret,unmanaged,other-cluster,administrator,unknown-age,unused-grant"
	w.audit("-o", "json", "--max-age", "1ms", "--backend", "broker", "--skip", others).says(2).
		finds("old-credential broker-user shop.app User/shop/app", "old-credential broker-user shop.app~alt User/shop/app")
}

func TestAPartialReadIsNeverClean(t *testing.T) {
	w := newWorld(t)
	w.Put(w.AWSBackend())
	accept := w.file(`
- {check: unmanaged, type: iam-user, name: "*", reason: people come from the directory}
- {check: unused-grant, backend: "*/aws", owner: namespaces/shop}
- {check: administrator, name: gone}`)
	w.audit().says(2, "unmanaged", "alice", "4 users", "5 findings.")
	w.audit("--accept", accept).says(0, "0 findings, and 5 accepted.", "entry 3 of", "accepts no finding")

	undo := w.Account.Deny("ListAccessKeys")
	w.audit("--accept", accept).says(1, "Not read:", "reading keys", "incomplete")
	w.audit("--accept", accept, "-o", "csv").says(1, "\nunread,")
	w.audit("--accept", accept, "--skip", "old-credential,unknown-age").says(0)
	undo()

	undo = w.Account.Deny("GetAccountAuthorizationDetails")
	w.audit("-o", "json", "--skip", "unused-grant").says(1, w.Home+"/aws").finds()
	undo()

	w.Put(w.Object("Backend", "paused", fmt.Sprintf(`{mode: Suspend, rabbitmq: {url: %q, secretRef: {name: aws}}}`, w.BrokerProxy.URL)))
	w.audit("--accept", accept).says(1, "is suspended")
	w.audit("--accept", accept, "--backend", "aws").says(0)
	if n := w.BrokerProxy.Count(); n > 0 {
		t.Errorf("a suspended Backend got %d requests", n)
	}

	w.audit("--backend", "asw").says(1, `"asw" is not among`, w.Home+"/aws")
	w.audit("--skip", "orphans").says(1, `"orphans" is no check`)
	w.audit("--max-age", "90").says(1, "such as 90d")
}

func TestNamespacesOutOfSightMakeNoOrphans(t *testing.T) {
	w := newWorld(t)
	w.Put(w.BrokerBackend())
	operator := w.operator()
	w.ready(w.Object("User", "app", `{}`))
	operator.Stop()
	args := []string{"-o", "json", "--skip", "unmanaged,unused-grant"}
	w.audit(append(args, "--watch-namespaces", w.Namespace())...).finds()

	w.kubeconfig = w.Kubeconfig(w.Token(w.Home, "auditor"))
	allow := func(namespace string) {
		w.Must(w.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: auditor, namespace: %[1]s}
rules:
- {apiGroups: [credkeel.io, broker.credkeel.io, iam.credkeel.io, secrets.credkeel.io], resources: ["*"], verbs: [list]}
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: auditor, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: auditor}
subjects: [{kind: ServiceAccount, name: auditor, namespace: %[2]s}]`, namespace, w.Home)))
		w.Eventually(func() error {
			_, err := w.Kubectl("auth", "can-i", "list", "secrets", "-n", namespace, "--as", "system:serviceaccount:"+w.Home+":auditor")
			return err
		})
	}
	allow(w.Home)
	w.audit("-o", "json", "--skip", "unmanaged").says(1, "you may not list this kind in namespace shop", "may be in a namespace where", "unused-grant is not made").finds()
	allow(w.Name)
	if r := w.audit("-o", "json", "--skip", "unmanaged").finds(); r.code == 1 {
		t.Error("Roles in the watched namespaces do not suffice")
	}
}

func TestAnotherOperatorsKindsExplainWhatTheyOwn(t *testing.T) {
	w := newWorld(t)
	originals.Install(w.Harness)
	w.Put(w.AWSBackend())
	w.BrokerBackend()
	dropIn := "--drop-in=user,group"
	operator := w.operator(dropIn)
	w.Create(&corev1.Secret{ObjectMeta: harness.Meta(w.Name, "login"), StringData: map[string]string{"username": w.Expand("shop.app"), "password": "imported"}})
	user := w.Object("drop-in User", "app", `{rabbitmqClusterReference: {connectionSecret: {name: broker}}, importCredentialsSecret: {name: login}}`)
	group := w.Object("drop-in Group", "devs", `{name: shop.devs, users: [alice]}`)
	w.Put(user)
	w.Put(group)
	w.Settle(operator, user, group)
	operator.Stop()

	args := []string{dropIn, "-o", "json", "--accept", w.file(`[{check: unmanaged, type: iam-user}, {check: unmanaged, type: vhost}]`)}
	w.audit(args...).says(2, "shop/Secret:broker").finds("unknown-age broker-user shop.app User/shop/app")
	w.strip(group)
	w.audit(append(args, "--shared-only")...).says(2).
		finds("orphaned iam-group shop.devs Group/shop/devs", "orphaned iam-member shop.devs/alice Group/shop/devs", "unused-grant grant grants[0] namespaces/shop")
}

func TestAllNamespacesAndGrantsByLabel(t *testing.T) {
	w := newWorld(t)
	w.everywhere = true
	w.Put(w.grant(w.AWSBackend(), `[{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}, groups: {names: [labelled]}}]`))
	w.Put(w.Object("Group", "labelled", `{name: labelled}`))
	// The other kinds are switched off, and the Secrets skipped, since other tests have theirs in this cluster.
	w.audit("-o", "json", "--controllers=group", "--shared-only", "--skip", "unmanaged,orphaned-secret").says(2).finds("unused-grant grant grants[0] namespaces/shop")
}

func TestOneSystemIsReadOnceAndATenantsBackendHidesNothing(t *testing.T) {
	w := newWorld(t)
	w.Put(w.BrokerBackend())
	w.Put(w.Object("Backend", "second", fmt.Sprintf(`{rabbitmq: {url: %q, secretRef: {name: broker}}}`, w.BrokerProxy.URL+"/")))
	w.CallBroker(http.MethodPut, "users/shop.own", `{"password": "by-hand", "tags": "administrator"}`)
	w.CallBroker(http.MethodPut, "users/=shop%1B%5B2J", `{"password": "by-hand", "tags": ""}`)
	w.Create(&corev1.Secret{ObjectMeta: harness.Meta(w.Name, "own"), StringData: map[string]string{"username": w.Expand("shop.own"), "password": "by-hand"}})
	local := w.Object("Backend", "local", fmt.Sprintf(`{rabbitmq: {url: %q, secretRef: {name: own}}}`, w.BrokerProxy.URL))
	local.SetNamespace(w.Name)
	w.Put(local)

	w.BrokerProxy.Reset()
	table := w.audit().says(2, w.Home+"/broker and "+w.Home+"/second and shop/local", "Credkeel logs in as "+w.Stack.RabbitMQ.Username+".", `=shop\x1b[2J`)
	if n := w.BrokerProxy.Count(harness.Path("/api/users")); n != 1 || strings.Contains(table.stdout, "\x1b") {
		t.Errorf("the users were listed %d times, or the table holds an escape", n)
	}
	rows, err := csv.NewReader(strings.NewReader(w.audit("-o", "csv").stdout)).ReadAll()
	w.Must(err)
	for _, want := range [][2]string{{"unmanaged", `'=shop\x1b[2J`}, {"administrator", "shop.own"}} {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[0] == want[0] && row[3] == w.Expand(want[1]) }) {
			t.Errorf("no row has %q", want)
		}
	}

	w.CallBroker(http.MethodDelete, "users/shop.own", "")
	w.CallBroker(http.MethodDelete, "users/=shop%1B%5B2J", "")
	w.audit("--skip", "unmanaged").says(1, "Not read: shop/local")
	w.audit("--shared-only").says(2)
}

func TestMemberAsksEveryAccount(t *testing.T) {
	w := newWorld(t)
	w.audit("--member", "alice").says(1, "no account was asked")
	w.Put(w.AWSBackend())
	second := strictiam.Start(t)
	w.Put(w.Object("Backend", "second", fmt.Sprintf(`{qps: 0, aws: {region: eu-west-1, endpoint: %q, secretRef: {name: aws}}}`, second.URL)))
	w.audit("--member", "ALICE").says(0, `user "alice" is in no group`, `there is no user "ALICE"`)

	for _, group := range []string{"a", "b", "c"} {
		second.PutGroup(strictiam.Group{Name: group, Members: []string{"Alice"}})
	}
	second.ShortPages(1)
	w.audit("--member", " alice ", "-o", "json").says(2).finds("member iam-member a/Alice", "member iam-member b/Alice", "member iam-member c/Alice")
	w.audit("--member", "alcie").says(2, "no-such-user", "which is like Alice, alice")
	w.audit("--member", "zacharias", "--skip", "no-such-user").says(0)
	w.audit("--member", "arn:aws:iam::1:user/alice").says(1, "give the name alone")
	w.audit("--member", "").says(1, "is not the name")

	second.Deny("GetUser")
	w.audit("--member", "bob").says(1, `user "bob" is in no group`, "Not read: "+w.Home+"/second")
	if writes := append(w.Account.Writes(), second.Writes()...); len(writes) > 0 {
		t.Errorf("got the writes %v", writes)
	}
}

func TestALongRunTellsHowFarItIs(t *testing.T) {
	w := newWorld(t)
	w.Put(w.AWSBackend())
	release := w.IAMProxy.Hang(harness.Action("ListAccessKeys"))
	command := w.command("--skip", "unmanaged,unused-grant")
	stderr, err := command.StderrPipe()
	w.Must(err)
	w.Must(command.Start())
	told := false
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if !told && strings.Contains(lines.Text(), "reading the keys of "+w.Home+"/aws: ") {
			told = true
			release()
		}
	}
	if err := command.Wait(); err != nil || !told {
		t.Errorf("told of progress: %t; error: %v", told, err)
	}
}
