package bench

import (
	"fmt"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const region = "us-east-1"

// kind makes the loads of one kind.
type kind struct {
	name string
	list client.ObjectList
	// connect gives a site its backend.
	connect func(*site)
	// draft returns an object, and makes what that reads.
	draft func(s *site, name string) (corev1alpha1.Object, error)
}

func definitionsAndUsers() []kind {
	return []kind{
		{"SecretDefinition", &secretsv1alpha1.SecretDefinitionList{}, (*site).onVault, (*site).definition},
		{"User", &brokerv1alpha1.UserList{}, (*site).onBroker, (*site).user},
	}
}

// BenchmarkKinds compares the operator with a plain client that makes the same requests, once before
// and once after it. Each run has a Backend of its own.
func BenchmarkKinds(b *testing.B) {
	n := sized(1000)
	for _, k := range append(definitionsAndUsers(), []kind{
		{"Vhost", &brokerv1alpha1.VhostList{}, (*site).onBroker, (*site).vhost},
		{"IAMUser", &iamv1alpha1.IAMUserList{}, (*site).onIAM, (*site).iamUser},
		{"IAMRole", &iamv1alpha1.IAMRoleList{}, (*site).onIAM, (*site).iamRole},
		{"SecretPush", &secretsv1alpha1.SecretPushList{}, (*site).onVault, (*site).push},
		{"SecretFanout", &secretsv1alpha1.SecretFanoutList{}, (*site).onVault, (*site).fanout},
	}...) {
		b.Run(k.name, func(b *testing.B) {
			var recorded script
			var plain, took time.Duration
			b.Run("Record", func(b *testing.B) {
				recorded = newSite(b, k).record()
				b.ReportMetric(float64(len(recorded.requests)), "requests/object")
				b.Log(recorded.requests)
			})
			replay := func(b *testing.B) {
				once := newSite(b, k).replay(recorded, n)()
				plain += once / 2
				b.ReportMetric(once.Seconds(), "s")
			}
			if len(recorded.requests) == 0 {
				b.Fatal("every run of a kind needs its Record")
			}
			b.Run("PlainBefore", replay)
			b.Run("Operator", func(b *testing.B) { took = newSite(b, k).operate(n) })
			b.Run("PlainAfter", func(b *testing.B) {
				replay(b)
				b.ReportMetric(took.Seconds()/plain.Seconds(), "times-plain")
			})
		})
	}
}

// site is a tenant's namespace, the operator's, and a shared Backend behind a slow proxy.
type site struct {
	*rig
	kind
	home    string
	backend *harness.Proxy
	// account is set on IAM, and secrets on Vault.
	account string
	secrets *vault.Logical
}

func newSite(b *testing.B, k kind) *site {
	h := harness.New(b)
	s := &site{rig: &rig{Harness: h, b: b, namespace: h.Namespace()}, kind: k, home: h.Namespace()}
	if crowd == "" {
		crowd = s.crowdedNamespace(sized(unrelatedSecrets))
	}
	k.connect(s)
	s.unpack()
	b.ReportMetric(0, "ns/op")
	return s
}

// operate returns the time until n objects are Ready. After a restart, it then counts the writes of two rounds of drift checks.
func (s *site) operate(n int) time.Duration {
	_, all := s.fill(n)
	took := s.untilReady([]load{all}, func() { s.operator = s.launch() })
	s.b.ReportMetric(took.Seconds(), "s")
	s.b.ReportMetric(s.cpu(), "s-cpu")
	s.b.ReportMetric(float64(s.backend.Count())/float64(n), "calls/object")
	s.b.ReportMetric(s.apiWrites()/float64(n), "writes/object")
	s.reportMemory()

	api := s.KubernetesProxy()
	s.operator.Stop()
	s.backend.Reset()
	s.operator.Restart(harness.Through(api), harness.Flags("--refresh-interval=10s"))
	s.waitForReconciles(float64(2 * n))
	s.operator.Stop()
	dryRun := func(r harness.Request) bool { return r.Query.Has("dryRun") }
	idle := append(api.Requests(harness.Writes, harness.Not(dryRun)), s.backend.Requests(harness.Writes)...)
	if s.b.ReportMetric(float64(len(idle)), "idle-writes"); len(idle) > 0 {
		s.b.Errorf("%d writes while every object was Ready, first %s", len(idle), idle[0])
	}
	return took
}

func (s *site) launch(options ...harness.Option) *harness.Operator {
	return s.Launch(harness.Watch(s.namespace, crowd), harness.InNamespace(s.home), s.profiled(), harness.Options(options...))
}

// names returns what tells an object's requests from another's. Each is of a fixed length.
func (s *site) names(object client.Object) []string {
	return []string{s.namespace, s.home, s.account, object.GetName(), string(object.GetUID())}
}

func (s *site) create(i int) (corev1alpha1.Object, error) {
	object, err := s.draft(s, fmt.Sprintf("object-%06d", i))
	if err != nil {
		return nil, err
	}
	return object, s.Client.Create(s.Context(), object)
}

func (s *site) add(i int) corev1alpha1.Object {
	object, err := s.create(i)
	s.Must(err)
	return object
}

func (s *site) fill(n int) ([]corev1alpha1.Object, load) {
	objects := make([]corev1alpha1.Object, n)
	s.each(n, func(i int) (err error) {
		objects[i], err = s.create(i)
		return err
	})
	return objects, load{s.list, objects[0].GetNamespace(), n}
}

// declare creates the default Backend, whose spec is YAML, and its Secret "login".
func (s *site) declare(login map[string]string, spec string, args ...any) {
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(s.home, "shared")}
	s.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, spec, args...), &backend.Spec))
	backend.Spec.QPS, backend.Spec.Grants[0].Namespaces = new(int32(0)), []string{s.namespace}
	s.Create(&corev1.Secret{ObjectMeta: harness.Meta(s.home, "login"), StringData: login}, backend)
}

func (s *site) onBroker() {
	s.Harness = s.PrivateBroker()
	s.backend = slowProxy(s.Harness, s.Stack.RabbitMQ.URL)
	s.declare(map[string]string{"username": s.Stack.RabbitMQ.Username, "password": s.Stack.RabbitMQ.Password}, `
defaultFor: [User]
rabbitmq: {url: %q, secretRef: {name: login}}
grants: [{users: {names: ["{namespace}.*"]}, vhosts: {names: ["{namespace}.*"]}}]`, s.backend.URL)
}

func (s *site) onIAM() {
	account := s.strictIAM()
	s.backend, s.account = s.Proxy(account.URL, harness.KeepHost()), account.Account
	s.declare(map[string]string{"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": strictiam.SecretAccessKey}, `
defaultFor: [Group]
aws: {region: %s, endpoint: %q, secretRef: {name: login}, oidcProviderARN: "arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A"}
grants:
- iamUsers: {names: ["{namespace}.*"], inlinePolicies: true, permissionsBoundary: %[3]q, accessKeys: true}
  iamRoles: {names: ["{namespace}.*"], inlinePolicies: true, permissionsBoundary: %[3]q}`, region, s.backend.URL, account.AddPolicy("boundary"))
}

func (s *site) onVault() {
	s.backend, s.secrets = slowProxy(s.Harness, s.Stack.Vault.URL), s.Vault().Logical()
	s.declare(map[string]string{"token": s.Stack.Vault.Token}, `
defaultFor: [SecretDefinition]
vault: {url: %q, auth: {token: {secretRef: {name: login}}}}
grants: [{secrets: {paths: ["secret/data/{namespace}/*"], writePaths: ["secret/data/{namespace}/*"]}}]`, s.backend.URL)
}

// definition takes five keys from a path of its own.
func (s *site) definition(name string) (corev1alpha1.Object, error) {
	d := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(s.namespace, name)}
	d.Spec.KeysMap = map[string]secretsv1alpha1.KeySource{}
	for key := range fields {
		d.Spec.KeysMap[key] = secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: s.path(name)}, Key: key}
	}
	return d, s.store(name)
}

func (s *site) user(name string) (corev1alpha1.Object, error) {
	return &brokerv1alpha1.User{ObjectMeta: harness.Meta(s.namespace, name)}, nil
}

func (s *site) vhost(name string) (corev1alpha1.Object, error) {
	return &brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(s.namespace, name)}, nil
}

const listBuckets = `{"list": '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}]}'}`

func (s *site) iamUser(name string) (corev1alpha1.Object, error) {
	u := &iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(s.namespace, name)}
	return u, yaml.UnmarshalStrict([]byte("{accessKey: {}, inlinePolicies: "+listBuckets+"}"), &u.Spec)
}

func (s *site) iamRole(name string) (corev1alpha1.Object, error) {
	role := &iamv1alpha1.IAMRole{ObjectMeta: harness.Meta(s.namespace, name)}
	return role, yaml.UnmarshalStrict([]byte("{serviceAccounts: [app], inlinePolicies: "+listBuckets+"}"), &role.Spec)
}

func (s *site) path(name string) string { return "secret/data/" + s.namespace + "/" + name }

func (s *site) store(name string) error {
	_, err := s.secrets.Write(s.path(name), map[string]any{"data": fields})
	return err
}

// push takes a Secret of its own to a path of its own.
func (s *site) push(name string) (corev1alpha1.Object, error) {
	source := &corev1.Secret{ObjectMeta: harness.Meta(s.namespace, name+"-source"), StringData: map[string]string{"username": "app", "password": "secret"}}
	source.Annotations = map[string]string{"credkeel.io/exportable": "true"}
	if err := s.Client.Create(s.Context(), source); err != nil {
		return nil, err
	}
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(s.namespace, name)}
	return push, yaml.UnmarshalStrict(fmt.Appendf(nil, "{secretRef: {name: %s}, path: %s}", source.Name, s.path(name)), &push.Spec)
}

// fanout copies a path of its own to one namespace.
func (s *site) fanout(name string) (corev1alpha1.Object, error) {
	if err := s.store(name); err != nil {
		return nil, err
	}
	fanout := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(s.home, name)}
	return fanout, yaml.UnmarshalStrict(fmt.Appendf(nil, "{namespaces: [%s], secret: {dataFrom: [{path: %s}]}}", s.namespace, s.path(name)), &fanout.Spec)
}
