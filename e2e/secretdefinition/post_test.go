package secretdefinition

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestPost(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"parameters": postedParameters,
		"grants":     postGrants,
		"guards":     postGuards,
	})
}

// kubernetesEngine mounts Vault's Kubernetes engine, which issues only on a POST, on the real API server.
func (f *fixture) kubernetesEngine() *issuing {
	mount, cluster, account := f.mount("kubernetes", nil), f.Stack.Kubernetes, harness.Name("app")
	f.Create(&corev1.ServiceAccount{ObjectMeta: harness.Meta(f.ns, account)})
	f.write(mount+"/config", fields{"kubernetes_host": cluster.URL, "kubernetes_ca_cert": cluster.CAPEM, "service_account_jwt": cluster.Token, "disable_local_ca_jwt": true})
	f.write(mount+"/roles/app", fields{"allowed_kubernetes_namespaces": f.ns, "service_account_name": account})
	path := mount + "/creds/app"
	granted := corev1alpha1.SecretsGrant{PostPaths: []string{path}, Parameters: []string{"kubernetes_namespace", "audiences", "ttl"}}
	return f.issuing(path, granted, nil, fmt.Sprintf(`
		path "%[1]s" { capabilities = ["update"] }
		path "sys/leases/revoke/%[1]s/*" { capabilities = ["update"] }`, path))
}

// checkAudience fails unless the API server accepts the Secret's token for that audience.
func (f *fixture) checkAudience(data texts, audience string) {
	f.t.Helper()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: data["service_account_token"], Audiences: []string{audience}}}
	f.Must(f.Client.Create(f.Context(), review))
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, audience) {
		f.t.Errorf("the token is not good for %q: %+v", audience, review.Status)
	}
}

func postedParameters(f *fixture) {
	const odd = `a&name=b?"c"/../d`
	e := f.kubernetesEngine()
	spec := fmt.Sprintf("dynamic: {path: %s, method: POST, parameters: {kubernetes_namespace: %s, ttl: 30m, audiences: first}}", e.path, f.ns)
	d := e.define("%s", spec)
	f.WaitReady(d)
	first := f.data(d)
	f.checkAudience(first, "first")
	if s := d.Status; s.ExpiresAt.Sub(s.RenewAt.Time).Round(time.Minute) != 10*time.Minute || len(d.Finalizers) != 1 {
		f.t.Errorf("want a lease of 30 minutes and a finalizer, got %+v, %q", s, d.Finalizers)
	}
	f.Reconcile(d)
	e.checkPreview("plan", d.Name, spec, "")
	e.checkPreview("plan", d.Name, strings.Replace(spec, "30m", "40m", 1), "the request or the Backend changed")
	e.checkPreview("validate", d.Name, spec, "")
	e.checkIssued(1)

	f.Update(d, func() { (*d.Spec.Dynamic.Parameters)["audiences"] = odd })
	f.checkAudience(f.waitOther(d, "service_account_token", first["service_account_token"]), odd)
	for _, sent := range e.proxy.Requests(e.issues) {
		if sent.Method != http.MethodPost || len(sent.Query) > 0 {
			f.t.Errorf("want a POST with the parameters in its body, got %s?%v", sent, sent.Query)
		}
	}
	e.checkIssued(2)
	e.checkLeases(2)

	f.Delete(d)
	f.WaitGone(d)
	e.checkLeases(0)
}

func posting(path, parameters string) string {
	return fmt.Sprintf("dynamic: {path: %s, method: POST, parameters: {%s}}", path, parameters)
}

func postGrants(f *fixture) {
	const wide = "cluster_role_binding: 'true'"
	e, all := f.kubernetesEngine(), []string{"**"}
	f.waitFailure(f.define("%s", posting(e.path, "")), corev1alpha1.ReasonDenied, "flags", "POST to")
	d := e.define("%s", posting(e.path, wide))
	f.waitFailure(d, corev1alpha1.ReasonDenied, `parameter "cluster_role_binding"`)
	e.checkPreview("validate", "new", posting(e.path, wide), `parameter "cluster_role_binding"`)
	e.checkPreview("validate", "new", fmt.Sprintf("dynamic: {path: %s, parameters: {ttl: 1h}}", e.path), "POST")

	e.grantOnly(corev1alpha1.SecretsGrant{DynamicPaths: all, UnleasedPaths: all, Parameters: all})
	f.waitFailure(d, corev1alpha1.ReasonDenied, "POST to")
	f.waitFailure(e.define("dynamic: {path: %s}", e.path), corev1alpha1.ReasonInvalidSpec, "set dynamic.method: POST")
	e.checkIssued(0)
}

func postGuards(f *fixture) {
	e, all := f.kubernetesEngine(), []string{"**"}
	e.grantOnly(corev1alpha1.SecretsGrant{PostPaths: all, Parameters: all})
	mount := strings.TrimSuffix(e.path, "/creds/app")
	f.waitFailure(e.define("%s", posting(e.path, "name: other")), corev1alpha1.ReasonInvalidSpec, "only the path chooses the role")
	for _, name := range []string{"config", "roles/app", "roles/creds/app", "creds/app/more", "creds"} {
		f.waitFailure(e.define("%s", posting(mount+"/"+name, "")), corev1alpha1.ReasonDenied, "known to issue", "creds/<role>")
	}
	f.waitFailure(e.define("%s", posting("secret/data/creds/app", "")), corev1alpha1.ReasonDenied, "KV mount")
	if sent := e.proxy.Requests(harness.Path("/v1/" + mount)); len(sent) > 0 {
		f.t.Errorf("requests reached the engine: %v", sent)
	}

	f.waitFailure(e.define("%s", posting(e.path, "kubernetes_namespace: other")), corev1alpha1.ReasonInvalidSpec, "dynamic.parameters")
	f.waitFailure(e.define("%s", posting(mount+"/creds/other", "")), corev1alpha1.ReasonBackendRejected, "update on it")
}
