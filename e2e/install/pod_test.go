package install_test

import (
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// startPod stands in for the kubelet. It has the API server admit the installed Deployment's pod,
// and runs the binary with that pod's arguments, environment and ServiceAccount.
func (f fixture) startPod() *harness.Operator {
	f.t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: harness.Meta(own, "credkeel")}
	f.Must(f.Get(deployment))
	pod := &corev1.Pod{ObjectMeta: harness.Meta(own, "credkeel"), Spec: deployment.Spec.Template.Spec}
	f.kubectl("label", "--overwrite", "namespace", own, "pod-security.kubernetes.io/enforce=restricted")
	f.Eventually(func() error { return f.Client.Create(f.Context(), pod.DeepCopy(), client.DryRunAll) })

	container := pod.Spec.Containers[0]
	var env []string
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			data, err := f.Secret(own, from.SecretKeyRef.Name)
			f.Must(err)
			variable.Value = data[from.SecretKeyRef.Key]
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			variable.Value = own
		default:
			f.t.Fatalf("%s comes from %v, which this test cannot supply", variable.Name, from)
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return f.Operator(harness.InNamespace(own), harness.Args(container.Args...), harness.Env(env...), harness.As(f.Token(own, pod.Spec.ServiceAccountName)))
}

// nothingWasForbidden reads the audit log of the operator's ServiceAccount.
func (f fixture) nothingWasForbidden() {
	f.t.Helper()
	requests := f.Audit(own, "credkeel")
	if len(requests) == 0 {
		f.t.Error("the audit log holds no request of the operator's")
	}
	for _, request := range requests {
		if request.ResponseStatus.Code == http.StatusForbidden {
			f.t.Errorf("forbidden: %s %s", request.Verb, request.RequestURI)
		}
	}
}

// createLogins gives the operator's namespace a Secret named logins, with the keys of every backend.
func (f fixture) createLogins() {
	f.t.Helper()
	s := f.Stack
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(own, "logins"), StringData: map[string]string{
		"token": s.Vault.Token, "username": s.RabbitMQ.Username, "password": s.RabbitMQ.Password,
		"AWS_ACCESS_KEY_ID": s.AWS.AccessKeyID, "AWS_SECRET_ACCESS_KEY": s.AWS.SecretAccessKey,
	}})
}

// backendSpecs returns, by name, a shared default for each kind. grantTo says whom it serves.
func (f fixture) backendSpecs(grantTo string) map[string]string {
	s, login := f.Stack, "secretRef: {name: logins}"
	return map[string]string{
		"vault": fmt.Sprintf(`{defaultFor: [SecretDefinition], vault: {url: %q, auth: {token: {%s}}}, grants: [{%s, secrets: {paths: ["secret/data/{namespace}/**"]}}]}`,
			s.Vault.URL, login, grantTo),
		"broker": fmt.Sprintf(`{defaultFor: [User], rabbitmq: {url: %q, %s}, grants: [{%s, users: {names: ["{namespace}.*"], vhosts: [/]}}]}`,
			s.RabbitMQ.URL, login, grantTo),
		"aws": fmt.Sprintf(`{defaultFor: [Group], qps: 0, aws: {region: %s, endpoint: %q, %s}, grants: [{%s, groups: {names: ["{namespace}.*"], members: ["*"]}}]}`,
			s.AWS.Region, s.AWS.URL, login, grantTo),
	}
}

// tenant is one object of every kind in namespace shop.
type tenant struct {
	f          fixture
	user       *brokerv1alpha1.User
	group      *iamv1alpha1.Group
	membership *iamv1alpha1.Membership
	definition *secretsv1alpha1.SecretDefinition
}

// createTenant creates the objects and waits until they are Ready.
func (f fixture) createTenant() tenant {
	f.t.Helper()
	name := harness.Name("app")
	meta := func() metav1.ObjectMeta { return harness.Meta("shop", name) }
	_, err := f.IAM().CreateUser(f.Context(), &iam.CreateUserInput{UserName: &name})
	f.Must(err)
	t := tenant{
		f:          f,
		user:       &brokerv1alpha1.User{ObjectMeta: meta(), Spec: brokerv1alpha1.UserSpec{Permissions: []brokerv1alpha1.Permission{{VHost: "/", Read: ".*"}}}},
		group:      &iamv1alpha1.Group{ObjectMeta: meta(), Spec: iamv1alpha1.GroupSpec{Name: "shop." + name}},
		membership: &iamv1alpha1.Membership{ObjectMeta: meta(), Spec: iamv1alpha1.MembershipSpec{User: name, Groups: []string{"shop." + name}}},
		definition: f.definition("shop", name, f.PutKV("shop/"+name, map[string]any{"key": "value"})),
	}
	for _, object := range t.objects() {
		f.Create(object)
		f.WaitReady(object)
	}
	return t
}

func (fixture) definition(namespace, name, path string) *secretsv1alpha1.SecretDefinition {
	return &secretsv1alpha1.SecretDefinition{
		ObjectMeta: harness.Meta(namespace, name),
		Spec:       secretsv1alpha1.SecretDefinitionSpec{DataFrom: []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: path}}}},
	}
}

func (t tenant) objects() []client.Object {
	return []client.Object{t.user, t.group, t.membership, t.definition}
}

// holdings is what a tenant has, in the cluster and in the backends.
type holdings struct {
	UIDs          []types.UID
	Login, Synced map[string]string
	GroupID       string
}

// holdings fails unless everything works.
func (t tenant) holdings() holdings {
	f := t.f
	f.t.Helper()
	var h holdings
	for _, object := range t.objects() {
		f.Must(f.Get(object))
		if object.GetDeletionTimestamp() != nil {
			f.t.Fatalf("%T is being deleted", object)
		}
		h.UIDs = append(h.UIDs, object.GetUID())
	}
	var err error
	h.Login, err = f.Secret("shop", t.user.Name+"-user-credentials")
	f.Must(err)
	f.Must(f.Login(h.Login["username"], h.Login["password"], "/"))
	h.Synced, err = f.Secret("shop", t.definition.Name)
	f.Must(err)
	group, err := f.IAM().GetGroup(f.Context(), &iam.GetGroupInput{GroupName: &t.group.Spec.Name})
	f.Must(err)
	if h.Synced["key"] != "value" || len(group.Users) != 1 {
		f.t.Fatalf("the Secret holds %v and the group has %d members, want key=value and 1", h.Synced, len(group.Users))
	}
	h.GroupID = *group.Group.GroupId
	return h
}

func (t tenant) stillHas(before holdings) {
	t.f.t.Helper()
	if diff := cmp.Diff(before, t.holdings()); diff != "" {
		t.f.t.Fatalf("the tenant's objects changed:\n%s", diff)
	}
}

// delete removes the objects, which takes rights that creating them did not.
func (t tenant) delete() {
	t.f.t.Helper()
	for _, object := range []client.Object{t.user, t.membership, t.group, t.definition} {
		t.f.Delete(object)
		t.f.WaitGone(object)
	}
}
