package identity

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/oidc"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
)

const (
	rejected           = corev1alpha1.ReasonBackendRejected
	clientIDAnnotation = "azure.workload.identity/client-id"
)

// tenants are three namespaces, each with the secret <namespace>--db and an identity that reaches
// only that. The cloud trusts the ServiceAccount "app" of shop and billing for theirs, and not stray's.
type tenants struct {
	*fixture

	shop, billing, stray string
	issuer               *oidc.Issuer
}

func newTenants(t *testing.T) *tenants {
	f := newFixture(t)
	keys, err := f.Kubectl("get", "--raw=/openid/v1/jwks")
	f.Must(err)
	issuer, err := oidc.New(f.Stack.Kubernetes.URL, keys)
	f.Must(err)
	return &tenants{fixture: f, shop: f.Namespace(), billing: f.Namespace(), stray: f.Namespace(), issuer: issuer}
}

func (f *tenants) all() []string { return []string{f.shop, f.billing, f.stray} }

func (f *tenants) trusted(namespace string) string {
	if namespace == f.stray {
		return "system:serviceaccount:" + namespace + ":other"
	}
	return "system:serviceaccount:" + namespace + ":app"
}

func (f *tenants) clientID(namespace string) string {
	return fmt.Sprintf("33333333-3333-3333-3333-%012d", slices.Index(f.all(), namespace))
}

func (f *tenants) account(namespace string) {
	account := &corev1.ServiceAccount{ObjectMeta: harness.Meta(namespace, "app")}
	account.Annotations = map[string]string{clientIDAnnotation: f.clientID(namespace)}
	f.Create(account)
}

func content(namespace string) string { return `{"value": "planted-` + namespace + `"}` }

// keptApart is what every cloud must do. The operator has credentials that could read everything.
func (f *tenants) keptApart(op *harness.Operator, spec corev1alpha1.BackendSpec, logins func() int) *corev1alpha1.Backend {
	backend := f.backend(f.own, spec)
	f.waitRefusal(backend, corev1alpha1.ReasonSynced, "each namespace logs in for itself")
	if failed, _ := op.Metric("credkeel_backend_errors_total"); logins() != 0 || failed != 0 {
		f.t.Errorf("the health check made %d logins and counted %v errors", logins(), failed)
	}

	late := f.define(f.billing, f.billing+"--db", backend)
	f.waitRefusal(late, rejected, "ServiceAccount "+f.billing+"/app", "does not exist")
	f.account(f.shop)
	first := f.define(f.shop, f.shop+"--db", backend)
	f.waitValue(first, "planted-"+f.shop)
	f.waitValue(f.define(f.shop, f.shop+"--db", backend), "planted-"+f.shop)
	f.account(f.billing)
	f.Reconcile(late)
	f.waitValue(late, "planted-"+f.billing)
	f.waitRefusal(f.define(f.billing, f.shop+"--db", backend), rejected, "denie")
	if logins() != 2 {
		f.t.Errorf("got %d logins, want one for each of two tenants", logins())
	}

	source := &corev1.Secret{ObjectMeta: harness.Meta(f.shop, "out"), StringData: map[string]string{"value": "planted-pushed"}}
	source.Annotations = map[string]string{"credkeel.io/exportable": "true"}
	f.Create(source)
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(f.shop, "out")}
	push.Spec.BackendRef, push.Spec.SecretRef.Name, push.Spec.Path = f.ref(backend), "out", f.shop+"--out"
	f.Create(push)
	f.WaitReady(push)
	f.waitValue(f.define(f.shop, f.shop+"--out", backend), "planted-pushed")

	local := f.backend(f.shop, spec)
	f.waitRefusal(f.define(f.shop, f.shop+"--db", local), corev1alpha1.ReasonDenied, "is local")

	f.account(f.stray)
	refused := f.define(f.stray, f.stray+"--db", backend)
	f.waitRefusal(refused, rejected, "system:serviceaccount:"+f.stray+":app")
	f.WaitReady(backend)
	f.Reconcile(first)
	f.WaitReady(first)
	// Every JWT starts with eyJhbGci.
	f.NoLeak(op, refused, "planted", "eyJhbGci")
	return backend
}

func TestEachTenantLogsInToAWSAsItself(t *testing.T) {
	f, aws := newTenants(t), strictstores.Start(t)
	for _, namespace := range f.all() {
		aws.AddRole("tenant-"+namespace, strictstores.Role{Issuer: f.issuer, Subject: f.trusted(namespace), Audience: "sts.amazonaws.com", Prefix: namespace})
		_, err := secretsmanager.NewFromConfig(aws.Config()).CreateSecret(f.Context(), &secretsmanager.CreateSecretInput{Name: new(namespace + "--db"), SecretString: new(content(namespace))})
		f.Must(err)
	}
	op := f.operator([]string{"AWS_ACCESS_KEY_ID=administrator", "AWS_SECRET_ACCESS_KEY=key"}, f.all()...)
	spec := func(edit func(*corev1alpha1.AWS)) corev1alpha1.BackendSpec {
		spec := &corev1alpha1.AWS{
			Region: "us-east-1", Endpoint: corev1alpha1.URL(aws.URL), AccountID: strictstores.Account,
			ServiceAccountName: "app", RoleARN: "arn:aws:iam::" + strictstores.Account + ":role/tenant-{namespace}",
		}
		edit(spec)
		return corev1alpha1.BackendSpec{AWS: spec, QPS: new(int32(100))}
	}
	backend := f.keptApart(op, spec(func(*corev1alpha1.AWS) {}), func() int { return len(aws.Sessions()) })
	want := []string{"tenant-" + f.shop + "/" + f.shop + "@credkeel", "tenant-" + f.billing + "/" + f.billing + "@credkeel"}
	slices.Sort(want)
	if diff := cmp.Diff(want, aws.Sessions()); diff != "" {
		t.Error(diff)
	}

	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(f.shop, "devs")}
	group.Spec.BackendRef = f.ref(backend)
	f.Create(group)
	f.waitRefusal(group, corev1alpha1.ReasonInvalidSpec, "serves secrets alone")

	calls := len(aws.Calls())
	for _, tc := range []struct {
		edit         func(*corev1alpha1.AWS)
		reason, want string
	}{
		{func(a *corev1alpha1.AWS) { a.AccountID = "444455556666" }, rejected, "not to the Backend's accountID"},
		{func(a *corev1alpha1.AWS) { a.Audience = "other" }, rejected, "OIDC provider for this cluster, with the audience other"},
		{func(a *corev1alpha1.AWS) { a.Audience = f.Stack.Kubernetes.URL }, corev1alpha1.ReasonDenied, "the API server accepts tokens"},
		{func(a *corev1alpha1.AWS) { a.ServiceAccountName = "" }, corev1alpha1.ReasonInvalidSpec, "needs serviceAccountName"},
	} {
		f.waitRefusal(f.define(f.shop, f.shop+"--db", f.backend(f.own, spec(tc.edit))), tc.reason, tc.want)
	}
	if later := aws.Calls()[calls:]; len(later) > 0 {
		t.Errorf("after a refused login the store got %q", later)
	}

	other := f.Proxy(aws.URL)
	other.Fail(http.StatusNotFound, "no such page")
	f.WaitReason(f.backend(f.own, spec(func(a *corev1alpha1.AWS) { a.Endpoint = corev1alpha1.URL(other.URL) })), corev1alpha1.ReasonBackendUnavailable)
}

func TestEachTenantLogsInToAzureAsItself(t *testing.T) {
	f, azure := newTenants(t), fakeazure.Start(t)
	for _, namespace := range f.all() {
		azure.Federate(f.clientID(namespace), fakeazure.Federated{Issuer: f.issuer, Subject: f.trusted(namespace), Audience: "api://AzureADTokenExchange", Prefix: namespace})
		azure.Put(namespace+"--db", content(namespace))
	}
	op := f.operator(slices.Concat(azure.Env(), azure.WorkloadEnv()), f.all()...)
	spec := func(url, clientID string) corev1alpha1.BackendSpec {
		return corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{
			URL: corev1alpha1.URL(url), TenantID: fakeazure.TenantID, ClientID: clientID, ServiceAccountName: "app",
		}}
	}
	f.keptApart(op, spec(azure.URL, ""), func() int { return len(azure.Logins()) })

	account := &corev1.ServiceAccount{ObjectMeta: harness.Meta(f.billing, "app")}
	for annotation, want := range map[string]string{
		f.clientID(f.shop): "Microsoft Entra refused the login",
		fakeazure.ClientID: "Microsoft Entra refused the login",
		"my-identity":      "is not a client id",
		"":                 "has no annotation " + clientIDAnnotation,
	} {
		f.Update(account, func() { account.Annotations[clientIDAnnotation] = annotation })
		f.waitRefusal(f.define(f.billing, f.shop+"--db", f.backend(f.own, spec(azure.URL, ""))), rejected, want, f.billing+"/app")
	}
	// The Backend's clientID wins over an annotation, and needs none.
	fixed := f.backend(f.own, spec(azure.URL, f.clientID(f.billing)))
	f.waitValue(f.define(f.billing, f.billing+"--db", fixed), "planted-"+f.billing)
	f.waitRefusal(f.define(f.shop, f.shop+"--db", fixed), rejected, "Microsoft Entra refused the login")

	f.WaitReason(f.backend(f.own, spec(azure.URL+"/elsewhere", "")), corev1alpha1.ReasonBackendUnavailable)
}
