package cli

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	vaultapi "github.com/hashicorp/vault/api"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// throughProxy makes the shell reach Kubernetes through a proxy.
func (s *shell) throughProxy() *harness.Proxy {
	proxy, cluster := s.KubernetesProxy(), s.Stack.Kubernetes
	cluster.URL, cluster.CAPEM = proxy.URL, proxy.CAPEM()
	path := filepath.Join(s.dir, "kubeconfig")
	s.Must(cluster.WriteKubeconfig(path, cluster.Token))
	s.env = append(s.env, "KUBECONFIG="+path)
	return proxy
}

func onlyReads(t *testing.T, write harness.Match, proxies ...*harness.Proxy) {
	t.Helper()
	for _, proxy := range proxies {
		if writes := proxy.Requests(write); len(writes) > 0 || proxy.Count() == 0 {
			t.Errorf("of %d requests to %s, these were writes: %v", proxy.Count(), proxy.URL, writes)
		}
	}
}

func newVHost(t *testing.T, h *harness.Harness, name string) {
	reply, err := h.Broker().PutVhost(name, rabbithole.VhostSettings{})
	h.Must(err)
	h.Must(reply.Body.Close())
	t.Cleanup(func() {
		if reply, err := h.Broker().DeleteVhost(name); err == nil {
			reply.Body.Close()
		}
	})
}

func TestPlanShowsWhatTheOperatorThenDoesAndWritesNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, iam := h.Namespace(), strictiam.Start(t)
	iam.AddUsers("alice", "bob", "carol")
	newVHost(t, h, ns)
	operator := h.Operator(harness.Watch(ns), h.WithRabbitMQ(), h.WithVault(), h.WithAWS(iam.URL))
	broker, vault := h.Proxy(h.Stack.RabbitMQ.URL), h.Proxy(h.Stack.Vault.URL)
	s := newShell(t, h, "$NS", ns, "$OWN", operator.Namespace, "$PATH", h.PutKV(ns+"/db", map[string]any{"password": "planted-value"}))
	// The shell's own Vault settings must play no part.
	s.env = append(s.env, "VAULT_TOKEN=the-shells-own")
	kubernetes := s.throughProxy()
	s.apply(secret("logins, namespace: $OWN", "{vault: '"+h.Stack.Vault.Token+"', broker: '"+h.Stack.RabbitMQ.Password+"'}") + deployment(
		"--watch-namespaces=$NS, --rabbitmq.url, '"+broker.URL+"', --vault.auth-method=token, --aws.region=us-east-1, --aws.qps=0",
		"{name: VAULT_ADDR, value: '"+vault.URL+"'}, {name: VAULT_TOKEN, valueFrom: {secretKeyRef: {name: logins, key: vault}}},"+
			"{name: RABBITMQ_USERNAME, value: "+h.Stack.RabbitMQ.Username+"}, {name: RABBITMQ_PASSWORD, valueFrom: {secretKeyRef: {name: logins, key: broker}}},"+
			"{name: AWS_ENDPOINT_URL, value: '"+iam.URL+"'}, {name: AWS_ACCESS_KEY_ID, value: "+h.Stack.AWS.AccessKeyID+"}, {name: AWS_SECRET_ACCESS_KEY, value: '"+h.Stack.AWS.SecretAccessKey+"'}"))

	const line = "plan -n $NS --operator-namespace $OWN -f -"
	manifests := object("User", "orders", "{importCredentialsSecret: {name: database}, permissions: [{vhost: $NS, read: '.*'}]}") +
		object("Membership", "carol", "{user: carol, groups: [$NS.devs]}") + object("Group", "devs", "{users: [alice, bob]}") +
		object("SecretDefinition", "database", "{keysMap: {password: {path: $PATH, key: password}}}")
	var plan struct {
		Objects []struct{ Changes []string }
	}
	s.pipe(manifests, line).want(2, `User $NS/orders (<stdin>:1)`, `create user "$NS.orders"`, `"carol"`, "create group", `"alice"`, `create Secret "database"`, "0 errors").without("planted-value", "\x1b")
	s.pipe(manifests, line+" -o json").want(2).decode(&plan)
	if writes := iam.Writes(); len(writes) > 0 || len(iam.Calls()) == 0 {
		t.Errorf("IAM got %d calls, and these writes: %v", len(iam.Calls()), writes)
	}

	h.Must(h.Apply(s.fill.Replace(manifests), "-n", ns))
	user := &brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, "orders")}
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(ns, "devs")}
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(ns, "database")}
	h.WaitReady(&iamv1alpha1.Membership{ObjectMeta: harness.Meta(ns, "carol")})
	for i, applied := range map[int]client.Object{0: user, 2: group, 3: definition} {
		h.WaitReady(applied)
		if did, planned := h.WaitEvent(applied, "Applied").Message, strings.Join(plan.Objects[i].Changes, "; "); did != planned {
			t.Errorf("the operator did %q, and the plan said %q", did, planned)
		}
	}
	s.pipe(manifests, line).want(0, "Plan: 0 changes for 0 objects, 4 unchanged, 0 errors.")

	operator.Stop()
	iam.ResetCalls()
	h.PutKV(ns+"/db", map[string]any{"password": "planted-later"})
	edited := strings.NewReplacer("alice, bob", "alice", "[{vhost: $NS, read: '.*'}]", "[]").Replace(manifests)
	s.pipe(edited, line).want(2, `set the password of user "$NS.orders"`, `remove member "bob"`, `update Secret "database"`).without("planted", `"carol"`)
	s.pipe(object("Group", "devs", "{mode: Observe, users: []}")+object("User", "orders", "{mode: Suspend}"), line).
		want(0, "Enforce would:", `remove member "alice"`, "mode Suspend")
	s.pipe(object("Group", "rival", "{name: $NS.devs}")+object("User", "far, namespace: default", "{}")+object("User", "typo", "{tag: []}"), line).
		want(1, "<stdin>:14: error", "! Conflict", "does not watch namespace default", "3 errors")

	undo := vault.Fail(http.StatusServiceUnavailable, "")
	s.pipe(manifests, line).want(1, "SecretDefinition $NS/database", "! BackendUnavailable")
	undo()
	onlyReads(t, harness.Writes, kubernetes, broker, vault)
	if writes := iam.Writes(); len(writes) > 0 {
		t.Errorf("IAM got these writes: %v", writes)
	}
	if slices.ContainsFunc(vault.Requests(), func(r harness.Request) bool { return r.Header.Get("X-Vault-Token") == "the-shells-own" }) {
		t.Error("the shell's token went to an address that was read from the cluster")
	}
}

func TestPlanThroughBackendObjects(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, azure, aws := h.Namespace(), fakeazure.Start(t), h.Proxy(h.Stack.AWS.URL)
	azure.Put("db", "planted-value")
	_, err := secretsmanager.NewFromConfig(h.Stack.AWS.Config()).CreateSecret(h.Context(), &secretsmanager.CreateSecretInput{Name: &ns, SecretString: new("planted-value")})
	h.Must(err)
	vault := h.Proxy(h.Stack.Vault.URL)
	s := newShell(t, h, "$NS", ns, "$OWN", h.Namespace(), "$AWS", aws.URL, "$VAULT", vault.URL)
	s.env = slices.Concat(s.env, azure.Env(), []string{"AWS_ACCESS_KEY_ID=" + h.Stack.AWS.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + h.Stack.AWS.SecretAccessKey})
	kubernetes := s.throughProxy()
	backend := func(name, spec, path string) string {
		return object("Backend", name+", namespace: $OWN", "{"+spec+", grants: [{namespaces: [$NS], secrets: {paths: ['"+path+"']}}]}")
	}
	reads := func(backend, path string) string {
		return object("SecretDefinition", backend+", namespace: $NS", "{backendRef: {name: "+backend+"}, keysMap: {a: {path: "+path+"}}}")
	}
	const ambient, line = "aws: {region: us-east-1, endpoint: '$AWS'}", "plan --operator-namespace $OWN --watch-namespaces $NS -f -"
	s.apply(backend("aws", ambient, "$NS") + backend("vault", "vault: {url: '$VAULT', auth: {kubernetes: {role: r}}}", "**") +
		secret("azure, namespace: $OWN", "{AZURE_CLIENT_SECRET: "+fakeazure.ClientSecret+"}") +
		backend("azure", "azureKeyVault: {url: '"+azure.URL+"', tenantID: "+fakeazure.TenantID+", clientID: "+fakeazure.ClientID+", secretRef: {name: azure}}", "db"))

	s.pipe(reads("aws", "$NS")+reads("vault", "secret/data/a"), line).
		want(1, "no Deployment", "cannot have the operator's identity", "--own-identity", "cannot have the operator's identity", "--service-account-token-file")
	s.pipe(backend("aws", "aws: {region: us-east-1, endpoint: '$VAULT'}", "$NS"), line).want(1, "would replace a Backend of this name", "--trust-backends")
	s.pipe(backend("new", ambient, "$NS")+reads("new", "$NS"), line+" --own-identity").want(1, "not in the cluster yet", "--trust-backends", "BackendNotFound")
	if aws.Count()+vault.Count() > 0 {
		t.Errorf("a refused login still made requests: %v %v", aws.Requests(), vault.Requests())
	}

	s.pipe(reads("aws", "$NS")+reads("azure", "db"), line+" --own-identity").want(2, `create Secret "aws"`, `create Secret "azure"`).without("planted")
	s.pipe(backend("aws", ambient, "other")+reads("aws", "$NS"), line).want(1, "update the Backend", "! Denied")
	s.pipe(backend("new", ambient, "$NS")+reads("new", "$NS"), line+" --own-identity --trust-backends").want(2, "create the Backend", `create Secret "new"`)
	s.pipe(object("User", "a, namespace: $NS", "{}"), line).want(1, "set --operator-namespace or --cluster-name")

	if methods := slices.Compact(azure.Methods()); !slices.Equal(methods, []string{http.MethodGet}) {
		t.Errorf("the key vault got %v, want only reads", methods)
	}
	onlyReads(t, harness.Writes, kubernetes)
	onlyReads(t, func(r harness.Request) bool {
		return !strings.Contains(r.Header.Get("X-Amz-Target"), ".Get") && harness.Writes(r)
	}, aws)
}

func TestPlanIssuesNoCertificate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, vault := h.Namespace(), h.Proxy(h.Stack.Vault.URL)
	h.Must(h.Vault().Sys().Mount(ns, &vaultapi.MountInput{Type: "pki"}))
	s := newShell(t, h, "$NS", ns, "$OWN", h.Namespace())
	s.env = append(s.env, "VAULT_ADDR="+vault.URL, "VAULT_TOKEN="+h.Stack.Vault.Token)
	kubernetes := s.throughProxy()
	s.pipe(object("SecretDefinition", "tls", "{certificate: {path: $NS/issue/app, commonName: a.example.com}}"),
		"plan -n $NS --operator-namespace $OWN --watch-namespaces $NS --vault.auth-method token -f -").want(2, "~ issue")
	onlyReads(t, harness.Writes, kubernetes, vault)
}
