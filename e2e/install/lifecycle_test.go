package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func backend(name string) *corev1alpha1.Backend {
	return &corev1alpha1.Backend{ObjectMeta: harness.Meta(own, name)}
}

// waitForCRDs tries again, since kubectl gives up on a CRD that has no conditions yet.
func (f fixture) waitForCRDs() {
	f.t.Helper()
	f.Eventually(func() error {
		_, err := f.Kubectl("wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}

// firstInstall installs the chart where the CRDs are missing, with --wait as the manual says. No node
// or controller would end that wait, so it asks for no pod and reports the Deployment available itself.
func (f fixture) firstInstall(flags ...string) {
	f.t.Helper()
	installed := make(chan error, 1)
	go func() {
		args := []string{"install", "credkeel", chart, "--create-namespace", "--wait", "--timeout=1m", "--set=replicas=0"}
		_, err := f.helm(f.Stack.Kubernetes.Kubeconfig, append(args, flags...)...)
		installed <- err
	}()
	const available = `{"status": {"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"},
		{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`
	f.Eventually(func() error {
		deployment := &appsv1.Deployment{ObjectMeta: harness.Meta(own, "credkeel")}
		return f.Client.Status().Patch(f.Context(), deployment, client.RawPatch(types.MergePatchType, []byte(available)))
	})
	f.Must(<-installed)
}

func TestHelmClusterWideFromInstallToUninstall(t *testing.T) {
	f := begin(t).emptyCluster()
	helm := func(args ...string) {
		t.Helper()
		_, err := f.helm(f.Stack.Kubernetes.Kubeconfig, args...)
		f.Must(err)
	}
	specs := f.backendSpecs("namespaceSelector: {matchLabels: {tenant: retail}}")
	values := "--values=" + f.file(fmt.Sprintf("backends: {vault: %s, broker: %s, aws: %s}", specs["vault"], specs["broker"], specs["aws"]))
	spare := "--values=" + f.file(`backends: {spare: {vault: {url: "`+f.Stack.Vault.URL+`", auth: {jwt: {role: r, serviceAccountName: reader}}}, grants: [{namespaces: [shop], secrets: {paths: ["**"]}}]}}`)

	helm("install", "credkeel", chart, "--create-namespace", values, spare, "--dry-run=server")
	f.firstInstall(values, spare)
	f.createLogins()
	f.kubectl("create", "namespace", "shop")
	f.kubectl("label", "namespace", "shop", "tenant=retail")
	leader := f.startPod()
	tenant := f.createTenant()
	before, vault := tenant.holdings(), backend("vault")
	f.WaitReady(vault)
	installed := vault.UID
	for _, object := range append(tenant.objects(), vault) {
		f.expectHealth("Ready", object, "Healthy", status.CurrentStatus)
	}

	f.sub("tokens are for the named ServiceAccount alone", func(f fixture) {
		for name, want := range map[string]bool{"reader": true, "default": false} {
			if got := f.may("system:serviceaccount:"+own+":credkeel", "create", "", "serviceaccounts/token", name); got != want {
				f.t.Errorf("a token for %s is allowed: %t, want %t", name, got, want)
			}
		}
	})
	f.sub("built-in roles cover the kinds", checkAggregation)
	f.sub("a standby takes over", func(f fixture) {
		f.startPod()
		leader.Stop()
		f.Reconcile(tenant.definition)
	})

	// The first upgrade adopts the Backends that a hook made, and must see what has left the values.
	ungranted, _, _ := strings.Cut(specs["broker"], ", grants:")
	helm("upgrade", "credkeel", f.chartWithShortName("newname"), "--set=controllers.group.enabled=false",
		"--values="+f.file(fmt.Sprintf("backends: {vault: %s, broker: %s}, aws: %s}", specs["vault"], ungranted, specs["aws"])))
	if names := f.kubectl("get", "crd", "users.broker.credkeel.io", "--output=jsonpath={.spec.names.shortNames}"); !strings.Contains(names, "newname") {
		t.Errorf("after the upgrade, the CRD's short names are %s", names)
	}
	broker := backend("broker")
	f.Must(f.Get(broker))
	if err := f.Get(backend("spare")); !apierrors.IsNotFound(err) || len(broker.Spec.Grants) > 0 {
		t.Errorf("the dropped Backend gives %v and the dropped grants are %v; want both gone", err, broker.Spec.Grants)
	}
	upgraded := f.startPod()
	f.WaitReason(tenant.user, corev1alpha1.ReasonDenied)
	upgraded.Stop()
	tenant.stillHas(before)

	helm("upgrade", "credkeel", chart, values)
	if f.Must(f.Get(vault)); vault.UID != installed {
		t.Error("an upgrade replaced the Backend")
	}
	helm("rollback", "credkeel", "1")
	f.Must(f.Get(backend("spare")))
	helm("upgrade", "credkeel", chart, values)
	helm("uninstall", "credkeel")
	if left := f.kubectl("get", "deployments,backends,roles,clusterroles", "--namespace="+own, "--selector=app.kubernetes.io/name=credkeel", "--output=name"); left != "" {
		t.Errorf("the uninstall left %s", left)
	}
	tenant.stillHas(before)

	helm("install", "credkeel", chart, values)
	f.startPod()
	for _, object := range tenant.objects() {
		f.Reconcile(object)
		f.WaitReady(object)
	}
	tenant.stillHas(before)
	tenant.delete()
	f.nothingWasForbidden()
}

// chartWithShortName is a later version of the chart, whose User CRD differs.
func (f fixture) chartWithShortName(name string) string {
	dir := f.t.TempDir()
	f.Must(os.CopyFS(dir, os.DirFS(filepath.Join(f.Root, chart))))
	crd := f.glob(dir + "/files/crds/user/*.yaml")[0]
	f.Must(os.WriteFile(crd, []byte(strings.Replace(f.read(crd), "shortNames:\n", "shortNames:\n    - "+name+"\n", 1)), 0o600))
	return dir
}

func (f fixture) may(user, verb, group, resource, name string) bool {
	resource, subresource, _ := strings.Cut(resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: "shop", Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name,
		},
	}}
	f.Create(review)
	return review.Status.Allowed
}

func checkAggregation(f fixture) {
	kinds := map[string]string{
		"backends": "credkeel.io", "users": "broker.credkeel.io", "secretdefinitions": "secrets.credkeel.io",
		"groups": "iam.credkeel.io", "memberships": "iam.credkeel.io",
	}
	for _, role := range []string{"view", "edit", "admin"} {
		f.kubectl("create", "rolebinding", role, "--namespace=shop", "--clusterrole="+role, "--user="+role)
		f.Eventually(func() error {
			for kind, group := range kinds {
				writes := role != "view" && kind != "backends"
				want := []bool{true, writes, writes, false, false}
				got := []bool{
					f.may(role, "list", group, kind, ""), f.may(role, "create", group, kind, ""), f.may(role, "patch", group, kind, "x"),
					f.may(role, "update", group, kind+"/status", "x"), f.may(role, "patch", group, kind+"/status", "x"),
				}
				if !slices.Equal(got, want) {
					return fmt.Errorf("%s may list, create, patch, update status, patch status of %s: %v, want %v", role, kind, got, want)
				}
			}
			return nil
		})
	}
}

func TestHelmScopedByANamespaceAdministrator(t *testing.T) {
	f := begin(t).emptyCluster()
	f.kubectl("apply", "--server-side", "--kustomize=config/crd")
	f.waitForCRDs()
	for _, namespace := range []string{own, "shop"} {
		f.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", namespace)})
		f.kubectl("create", "rolebinding", "owner", "--namespace="+namespace, "--clusterrole=cluster-admin", "--serviceaccount="+own+":owner")
	}
	owner := f.Kubeconfig(f.Token(own, "owner"))
	helm := func(args ...string) {
		t.Helper()
		_, err := f.helm(owner, args...)
		f.Must(err)
	}
	f.createLogins()
	values := "--values=" + f.file(fmt.Sprintf(`
crds: {enabled: false}
watchNamespaces: [shop]
vault: {url: %q, authMethod: token, existingSecret: logins}
rabbitmq: {url: %q, existingSecret: logins}
aws: {region: %s, existingSecret: logins}
extraEnv: [{name: AWS_ENDPOINT_URL, value: %q}]
`, f.Stack.Vault.URL, f.Stack.RabbitMQ.URL, f.Stack.AWS.Region, f.Stack.AWS.URL))

	helm("install", "credkeel", chart, values)
	operator := f.startPod()
	tenant := f.createTenant()
	before := tenant.holdings()
	operator.Stop()

	helm("upgrade", "credkeel", chart, values, "--values="+f.file("backends: {vault: "+f.backendSpecs("namespaces: [shop]")["vault"]+"}"))
	operator = f.startPod()
	f.Reconcile(tenant.definition)
	if f.WaitReady(tenant.definition); tenant.definition.Status.Backend.Scope != corev1alpha1.ScopeShared {
		t.Errorf("the SecretDefinition uses %+v, want the new shared Backend", tenant.definition.Status.Backend)
	}
	f.createTenant().delete()
	operator.Stop()

	helm("uninstall", "credkeel")
	tenant.stillHas(before)
	f.nothingWasForbidden()

	// As docs/guides/upgrade.md says to hand the CRDs over to a release.
	helm("install", "credkeel", chart, values)
	_, err := f.helm(f.Stack.Kubernetes.Kubeconfig, "upgrade", "credkeel", chart, values, "--set=crds.enabled=true", "--take-ownership", "--force-conflicts")
	f.Must(err)
	tenant.stillHas(before)
}

func TestOverlaysFromInstallToRemoval(t *testing.T) {
	f := begin(t).emptyCluster()
	f.kubectl("create", "namespace", "shop")
	f.Must(f.Apply(f.kustomize("config/overlays/dev").text, "--server-side"))
	f.waitForCRDs()
	f.createLogins()
	for name, spec := range f.backendSpecs("namespaces: [shop]") {
		f.Must(f.Apply(fmt.Sprintf("apiVersion: credkeel.io/v1alpha1\nkind: Backend\nmetadata: {name: %s, namespace: %s}\nspec: %s", name, own, spec)))
	}
	operator := f.startPod()
	tenant := f.createTenant()
	before := tenant.holdings()
	operator.Stop()

	f.kubectl("delete", "role,rolebinding", "credkeel", "--namespace=shop")
	f.Must(f.Apply(f.kustomize("config/overlays/prod").text, "--server-side"))
	operator = f.startPod()
	f.createTenant().delete()
	operator.Stop()

	// As docs/guides/upgrade.md says to uninstall.
	f.kubectl("delete", "--kustomize=config/manager")
	f.kubectl("delete", "--kustomize=config/rbac")
	tenant.stillHas(before)
	f.nothingWasForbidden()
}
