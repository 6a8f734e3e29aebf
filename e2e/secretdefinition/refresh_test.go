package secretdefinition

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// waitReads waits until path has been read more times.
func (f *fixture) waitReads(path string, more int) {
	f.t.Helper()
	want := f.reads(path) + more
	f.Eventually(func() error {
		if got := f.reads(path); got < want {
			return fmt.Errorf("%s was read %d times, want %d", path, got, want)
		}
		return nil
	})
}

func TestRefreshFollowsVaultAndOutlastsItsSeal(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateVault()
	api := h.KubernetesProxy()
	f := start(t, h, harness.Through(api), harness.Flags("--refresh-interval=1s"))
	d, path := f.synced("")
	f.WaitEvent(d, "Applied")

	// The operator reads live until its watches have caught up with its own writes.
	f.Eventually(func() error {
		api.Reset()
		f.waitReads(path, 3)
		if requests := api.Requests(harness.Path("/namespaces/" + f.ns + "/")); len(requests) > 0 {
			return fmt.Errorf("idle refreshes made requests to the API server: %v", requests)
		}
		return nil
	})

	// By the time of the second read, the first has been acted on.
	f.overwrite(path, fields{"password": "second"})
	f.waitReads(path, 2)
	before := f.secret(d.Name)
	if got := string(before.Data["password"]); got != "second" {
		t.Errorf("after one refresh the password is %q", got)
	}

	f.Must(f.Vault().Sys().Seal())
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "sealed")
	f.checkUntouched(before)

	_, err := f.Vault().Sys().Unseal(f.Stack.Vault.UnsealKey)
	f.Must(err)
	f.WaitReady(d)
	f.checkUntouched(before)

	// A failure that needs someone to act heals without being told, too.
	f.overwrite(path, fields{"password": strings.Repeat("x", 1<<19), "other": "x"})
	f.Update(d, func() { d.Spec.Template = &secretsv1alpha1.Template{Data: texts{"copy": "{{ .password }}!"}} })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "1 MiB")
	f.overwrite(path, fields{"password": "third"})
	f.waitData(d.Name, texts{"password": "third", "copy": "third!"})
}

func TestRefreshesShareOneRead(t *testing.T) {
	const interval = 2 * time.Second
	f := alone(t, harness.Flags("--refresh-interval="+interval.String()))
	path := f.put(fields{"data": "0"})
	started := time.Now()
	definitions := make([]*definition, 20)
	for i := range definitions {
		definitions[i] = f.define(`keysMap: {a: {path: %s}}`, path)
	}
	for _, value := range []string{"1", "2"} {
		f.overwrite(path, fields{"data": value})
		for _, d := range definitions {
			f.waitData(d.Name, texts{"a": value})
		}
	}
	// A refresh comes up to a fifth of an interval early. A slow machine only loosens this bound.
	if got, most := f.reads(path), 1+int(time.Since(started)/(interval*4/5)); got > most {
		t.Errorf("Vault was read %d times, want at most %d", got, most)
	}
}

func TestAFullQuotaIsReportedAndHeals(t *testing.T) {
	f := alone(t, harness.Flags("--refresh-interval=1s"))
	none := corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: harness.Meta(f.ns, "full"), Spec: corev1.ResourceQuotaSpec{Hard: none}}
	f.Create(quota)
	// The stack runs no quota controller to fill this in.
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	f.Must(f.Client.Status().Update(f.Context(), quota))
	f.Eventually(func() error {
		err := f.Client.Create(f.Context(), &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "probe")}, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "exceeded quota") {
			return errors.Join(errors.New("the quota is not in force"), err)
		}
		return nil
	})

	d := f.define(`keysMap: {a: {path: %s}}`, f.put(fields{"data": planted}))
	f.waitFailure(d, corev1alpha1.ReasonQuotaExceeded, quota.Name)
	f.Delete(quota)
	f.waitData(d.Name, texts{"a": planted})
}

func TestOwnRefreshInterval(t *testing.T) {
	f := alone(t)
	d, path := f.synced("refreshInterval: 5s")
	f.overwrite(path, fields{"password": "next"})
	f.waitData(d.Name, texts{"password": "next"})
}

func TestAThousandDefinitionsShareTenReads(t *testing.T) {
	t.Parallel()
	const definitions, paths = 1000, 10
	h := harness.New(t)
	api := h.KubernetesProxy()
	f := start(t, h, harness.Through(api), harness.Flags("--zap-log-level=info"))

	var (
		creations errgroup.Group
		last      *definition
	)
	creations.SetLimit(8)
	for range paths {
		path := f.put(fields{"user": "app", "password": planted})
		for range definitions / paths {
			d := f.draft(`keysMap: {user: {path: %s, key: user}, password: {path: %[1]s, key: password}}`, path)
			creations.Go(func() error { return f.Client.Create(f.Context(), d) })
			last = d
		}
	}
	f.Must(creations.Wait())
	// Polling for one is far cheaper than for all.
	f.WaitReady(last)
	f.Eventually(func() error {
		var list secretsv1alpha1.SecretDefinitionList
		f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.ns)))
		for _, d := range list.Items {
			if !meta.IsStatusConditionTrue(d.Status.Conditions, corev1alpha1.ConditionReady) {
				return fmt.Errorf("%s is not ready: %v", d.Name, d.Status.Conditions)
			}
		}
		return nil
	})

	if got := f.reads("secret/data/"); got != paths {
		t.Errorf("Vault was read %d times, want %d", got, paths)
	}
	for _, resource := range []string{"secrets", "secretdefinitions"} {
		if got := api.Count(harness.Writes, harness.Path("/namespaces/"+f.ns+"/"+resource)); got != definitions {
			t.Errorf("%d writes to %s, want one for each definition", got, resource)
		}
	}
	// The third is an event.
	if got := api.Count(harness.Writes, harness.Path("/namespaces/"+f.ns+"/")); got > 3*definitions {
		t.Errorf("%d writes in all, want at most three for each definition", got)
	}
}
