// Package tenancy tests Backends, grants and what keeps tenants apart.
package tenancy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type patterns = corev1alpha1.Patterns

// cluster is one operator with two tenants. Its refresh interval is so long that whatever
// happens in a test was woken, not polled.
type cluster struct {
	*harness.Harness
	t          *testing.T
	operator   *harness.Operator
	shop, bank string
}

func start(t *testing.T, options ...harness.Option) *cluster {
	t.Parallel()
	h := harness.New(t)
	c := &cluster{Harness: h, t: t, shop: h.Namespace(), bank: h.Namespace()}
	c.operator = h.Operator(harness.Watch(c.shop, c.bank), harness.Flags("--refresh-interval=1h"), harness.Options(options...))
	return c
}

func (c *cluster) secret(namespace, name string, data map[string]string) *corev1alpha1.SecretRef {
	c.Create(&corev1.Secret{ObjectMeta: harness.Meta(namespace, name), StringData: data})
	return &corev1alpha1.SecretRef{Name: name}
}

func (c *cluster) setKey(namespace, name, key, value string) {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name)}
	c.Update(secret, func() { secret.Data[key] = []byte(value) })
}

// vault, rabbitMQ and aws return a Backend that is yet to be created. Its Secret has the same name.
func (c *cluster) vault(namespace, name, url string) *corev1alpha1.Backend {
	login := c.secret(namespace, name, map[string]string{"token": c.Stack.Vault.Token})
	return &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, name), Spec: corev1alpha1.BackendSpec{
		Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(url), Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: *login}}},
	}}
}

func (c *cluster) rabbitMQ(namespace, name, url string) *corev1alpha1.Backend {
	login := c.secret(namespace, name, map[string]string{"username": c.Stack.RabbitMQ.Username, "password": c.Stack.RabbitMQ.Password})
	return &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, name), Spec: corev1alpha1.BackendSpec{
		RabbitMQ: &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(url), SecretRef: login},
	}}
}

func (c *cluster) aws(namespace, name, url string) *corev1alpha1.Backend {
	login := c.secret(namespace, name, map[string]string{"AWS_ACCESS_KEY_ID": c.Stack.AWS.AccessKeyID, "AWS_SECRET_ACCESS_KEY": c.Stack.AWS.SecretAccessKey})
	return &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, name), Spec: corev1alpha1.BackendSpec{
		QPS: new(int32(0)),
		AWS: &corev1alpha1.AWS{Region: c.Stack.AWS.Region, Endpoint: corev1alpha1.URL(url), SecretRef: login},
	}}
}

// share creates a Backend that grants every namespace what bears its name.
func (c *cluster) share(backend *corev1alpha1.Backend, defaultFor ...corev1alpha1.Kind) *corev1alpha1.Backend {
	backend.Spec.DefaultFor = defaultFor
	backend.Spec.Grants = []corev1alpha1.Grant{{
		Namespaces: patterns{"*"},
		Secrets:    &corev1alpha1.SecretsGrant{Paths: patterns{"secret/data/{namespace}/**"}},
		Users:      &corev1alpha1.UsersGrant{Names: patterns{"{namespace}.*"}, VHosts: patterns{"{namespace}"}, Tags: patterns{"monitoring"}},
		Groups:     &corev1alpha1.GroupsGrant{Names: patterns{"{namespace}.*"}, Members: patterns{"{namespace}.*"}},
	}}
	c.Create(backend)
	return backend
}

// stored puts a value in the namespace's own folder in Vault, and returns its path.
func (c *cluster) stored(namespace, value string) string {
	return c.PutKV(namespace+"/db", map[string]any{"password": value})
}

func definition(namespace, name, path string) *secretsv1alpha1.SecretDefinition {
	return &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, name), Spec: secretsv1alpha1.SecretDefinitionSpec{
		KeysMap: map[string]secretsv1alpha1.KeySource{"password": {Source: secretsv1alpha1.Source{Path: path}, Key: "password"}},
	}}
}

func user(namespace, name string) *brokerv1alpha1.User {
	return &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, name)}
}

func group(namespace, name string, members ...string) *iamv1alpha1.Group {
	return &iamv1alpha1.Group{ObjectMeta: harness.Meta(namespace, name), Spec: iamv1alpha1.GroupSpec{Name: namespace + "." + name, Users: members}}
}

// through points an object at a Backend.
func through[O corev1alpha1.Object](backend *corev1alpha1.Backend, object O) O {
	ref := &corev1alpha1.BackendRef{Name: backend.Name, Scope: corev1alpha1.ScopeShared}
	if backend.Namespace == object.GetNamespace() {
		ref.Scope = corev1alpha1.ScopeLocal
	}
	object.SyncSpec().BackendRef = ref
	return object
}

func (c *cluster) createReady(objects ...client.Object) {
	c.t.Helper()
	c.Create(objects...)
	for _, object := range objects {
		c.WaitReady(object)
	}
}

// wantFailure waits for the reason with a message that says part. Another message may come
// first, as when the operator sees a Backend before its Secret.
func (c *cluster) wantFailure(object client.Object, reason, part string) {
	c.t.Helper()
	c.Eventually(func() error {
		if message := c.WaitReason(object, reason).Message; !strings.Contains(message, part) {
			return fmt.Errorf("%s is %s with %q, want it to say %q", object.GetName(), reason, message, part)
		}
		return nil
	})
}

func (c *cluster) wantPassword(namespace, name, want string) {
	c.t.Helper()
	c.Eventually(func() error {
		if data, err := c.Secret(namespace, name); data["password"] != want {
			return fmt.Errorf("Secret %s holds %q (%w), want %q", name, data["password"], err, want)
		}
		return nil
	})
}

func (c *cluster) wantBrokerUser(name string, want bool) {
	c.t.Helper()
	if _, err := c.Broker().GetUser(name); (err == nil) != want {
		c.t.Errorf("broker user %s: got %v, want exists=%t", name, err, want)
	}
}

func (c *cluster) wantMembers(name string, want ...string) {
	c.t.Helper()
	found, err := c.IAM().GetGroup(c.Context(), &iam.GetGroupInput{GroupName: &name})
	c.Must(err)
	var got []string
	for _, member := range found.Users {
		got = append(got, *member.UserName)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("group %s has members %v, want %v", name, got, want)
	}
}
