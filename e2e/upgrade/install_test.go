package upgrade_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

// installation is one Helm release, its operator, and the tenant that it serves.
type installation struct {
	*shop.Shop

	t          *testing.T
	values     string
	kubernetes *harness.Proxy
	operator   *harness.Operator
	// objects holds the Backends first.
	objects []*unstructured.Unstructured
}

func newInstallation(t *testing.T, h *harness.Harness, values string) *installation {
	tenant := shop.New(t, h)
	return &installation{Shop: tenant, t: t, values: tenant.Expand(values), kubernetes: h.KubernetesProxy()}
}

// applyChart installs the chart of a source tree, or upgrades to it: CRDs, RBAC and Deployment.
func (in *installation) applyChart(tree string) {
	in.t.Helper()
	home := in.t.TempDir()
	helm := exec.CommandContext(in.Context(), in.Tool("helm"), "upgrade", "--install", "credkeel", filepath.Join(tree, chart), "--namespace="+in.Home, "--values=-")
	helm.Env, helm.Stdin = []string{"HOME=" + home, "KUBECONFIG=" + in.Stack.Kubernetes.Kubeconfig}, strings.NewReader(in.values)
	if out, err := helm.CombinedOutput(); err != nil {
		in.t.Fatalf("helm upgrade: %v\n%s", err, out)
	}
}

// run replaces the operator by a binary with the installed Deployment's arguments and ServiceAccount.
func (in *installation) run(binary string) {
	in.t.Helper()
	if in.operator != nil {
		in.operator.Stop()
	}
	deployment := &appsv1.Deployment{ObjectMeta: harness.Meta(in.Home, "credkeel")}
	in.Must(in.Get(deployment))
	pod := deployment.Spec.Template.Spec
	in.operator = in.Operator(harness.Binary(binary), harness.Args(pod.Containers[0].Args...), harness.Env("POD_NAMESPACE="+in.Home),
		harness.InNamespace(in.Home), harness.As(in.Token(in.Home, pod.ServiceAccountName)), harness.Through(in.kubernetes))
}

func (in *installation) add(objects ...*unstructured.Unstructured) {
	in.t.Helper()
	for _, object := range objects {
		in.Put(object)
	}
	in.objects = append(in.objects, objects...)
}

func (in *installation) declare(kind, name, spec string) *unstructured.Unstructured {
	in.t.Helper()
	object := in.Object(kind, name, spec)
	in.add(object)
	return object
}

// settle waits until the running process has reconciled every object, and all are Synced.
func (in *installation) settle() {
	in.t.Helper()
	in.Settle(in.operator, in.objects...)
	in.Eventually(in.synced)
}

func (in *installation) synced() error {
	for _, object := range in.objects {
		if ready := in.Ready(object); ready.Reason != corev1alpha1.ReasonSynced {
			return fmt.Errorf("%s %s is %s: %s", object.GetKind(), object.GetName(), ready.Reason, ready.Message)
		}
	}
	return nil
}

// deleteAll deletes the tenant's objects.
func (in *installation) deleteAll() {
	in.t.Helper()
	var backends, deleted []*unstructured.Unstructured
	for _, object := range in.objects {
		if object.GetKind() == "Backend" {
			backends = append(backends, object)
		} else {
			in.Delete(object)
			deleted = append(deleted, object)
		}
	}
	for _, object := range deleted {
		in.WaitGone(object)
	}
	in.objects = backends
}

// harmlessInVault matches the requests that Vault takes by PUT or POST although they leave what
// was issued as it is. Each process has a login of its own.
var harmlessInVault = regexp.MustCompile(`^/v1/(auth/[^/]+/login|auth/token/(lookup|renew)-self|sys/leases/lookup)$`)

// writes lists the requests since forgetRequests that may have changed a backend or a Secret.
func (in *installation) writes() []string {
	// A dynamic secret is issued by a read.
	vaultWrites := func(r harness.Request) bool {
		return harness.Writes(r) && !harmlessInVault.MatchString(r.Path) || strings.HasPrefix(r.Path, in.Expand("/v1/shop/rabbitmq/creds/"))
	}
	var all []string
	for target, requests := range map[string][]harness.Request{
		"RabbitMQ": in.BrokerProxy.Requests(harness.Writes),
		"IAM":      in.IAMProxy.Requests(harness.Writes),
		"Vault":    in.VaultProxy.Requests(vaultWrites),
		"Secret":   in.kubernetes.Requests(harness.Writes, func(r harness.Request) bool { return secretPath.MatchString(r.Path) }),
	} {
		for _, request := range requests {
			all = append(all, target+": "+request.String())
		}
	}
	slices.Sort(all)
	return all
}

var secretPath = regexp.MustCompile(`^/api/v1/namespaces/[^/]+/secrets`)

func (in *installation) forgetRequests() {
	for _, proxy := range []*harness.Proxy{in.BrokerProxy, in.IAMProxy, in.VaultProxy, in.kubernetes} {
		proxy.Reset()
	}
}

// checkOnlyRead fails if the operator has written to a backend or a Secret, or has left one unread.
func (in *installation) checkOnlyRead(when string) {
	in.t.Helper()
	if writes := in.writes(); len(writes) > 0 {
		in.t.Errorf("%s, the operator wrote:\n%s", when, strings.Join(writes, "\n"))
	}
	for name, reads := range map[string]int{
		"RabbitMQ": in.BrokerProxy.Count(harness.Path("/api/users")),
		"IAM":      in.IAMProxy.Count(harness.Action("GetGroup")),
		"Vault":    in.VaultProxy.Count(harness.Path("/v1/secret/data/")),
		"a Secret": in.kubernetes.Count(harness.Path(in.Expand("/namespaces/shop/secrets/"))),
	} {
		if reads == 0 {
			in.t.Errorf("%s, the proxy saw no read of %s", when, name)
		}
	}
}

func (in *installation) checkNothingForbidden() {
	in.t.Helper()
	for _, request := range in.kubernetes.Requests(func(r harness.Request) bool { return r.Status == http.StatusForbidden }) {
		in.t.Errorf("forbidden: %s", request)
	}
}
