// Package upgrade_test holds this checkout to the promises of every release.
package upgrade_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/e2e/internal/compat"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/released"
)

func TestMain(m *testing.M) { harness.Main(m) }

// harmless lists, by the name of the test that reports them and in its order, the differences
// that break nothing although no check can tell, such as a pattern that matches more. Each
// needs a comment that says why.
var harmless = map[string][]string{
	"TestCRDs/0.1.0": {
		// Each of these two has more to choose from.
		"backends.credkeel.io/v1alpha1 .spec.vault.auth: has the new or changed rule " +
			"[has(self.appRole), has(self.token), has(self.kubernetes), has(self.jwt), has(self.cert), has(self.aws), has(self.gcp)].exists_one(x, x)",
		"backends.credkeel.io/v1alpha1 .spec: has the new or changed rule " +
			"[has(self.vault), has(self.rabbitmq), has(self.aws), has(self.azureKeyVault), has(self.gcp), has(self.kubernetes)].exists_one(x, x)",
		// The release requires data.
		"secretdefinitions.secrets.credkeel.io/v1alpha1 .spec.template: has the new or changed rule has(self.data) || has(self.from)",
		// It has two more alternatives.
		"secretdefinitions.secrets.credkeel.io/v1alpha1 .spec: has the new or changed rule " +
			"(has(self.keysMap) && size(self.keysMap) > 0) || (has(self.dataFrom) && size(self.dataFrom) > 0) || has(self.template) || " +
			"has(self.dynamic) || has(self.certificate) || (has(self.generate) && size(self.generate) > 0) || has(self.registryToken)",
	},
}

// judge fails a test unless a comparison found just the harmless differences.
func judge(t *testing.T) func([]string, error) {
	return func(breaks []string, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(harmless[t.Name()], breaks); diff != "" {
			t.Errorf("what worked with the release would break; see docs/releasing.md (-harmless +found):\n%s", diff)
		}
	}
}

func TestGoAPI(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		judge(t)(compat.GoAPI(t.Context(), release.Tree(t), harness.New(t).Root))
	})
}

func TestCRDs(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		const crds = "config/crd"
		judge(t)(compat.CRDs(filepath.Join(release.Tree(t), crds), filepath.Join(harness.New(t).Root, crds)))
	})
}

const chart = "config/helm/credkeel"

func TestChartValues(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		judge(t)(compat.Chart(filepath.Join(release.Tree(t), chart), filepath.Join(harness.New(t).Root, chart)))
	})
}

func TestFlags(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		judge(t)(compat.Flags(compat.HelpOf(t.Context(), release.Binary(t)), compat.HelpOf(t.Context(), harness.New(t).Binary)))
	})
}

// Each line is parsed in full, and then only prints the help or the version.
func TestFlagsThatNoHelpLists(t *testing.T) {
	t.Parallel()
	binary := harness.New(t).Binary
	for _, line := range []string{
		"validate -R --recursive --help",
		"plan -R --recursive --help",
		// The command line of secrets-manager.
		`-backend=vault -controller-name=a -enable-debug-log -enable-leader-election -metrics-addr=0 -reconcile-period=5s
		-watch-namespaces=a -exclude-namespaces=b -config.backend-timeout=5s
		-vault.url=a -vault.auth-method=approle -vault.role-id=a -vault.secret-id=a -vault.approle-path=a -vault.kubernetes-path=a
		-vault.kubernetes-role=a -vault.engine=kv2 -vault.max-token-ttl=1 -vault.token-polling-period=1s -vault.renew-ttl-increment=1
		-azure-kv.name=a -azure-kv.tenant-id=a -azure-kv.client-id=a -azure-kv.client-secret=a -azure-kv.managed-client-id=a
		-azure-kv.managed-resource-id=a -version`,
	} {
		cmd := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
		cmd.Env = []string{}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("credkeel %s: %v\n%s", line, err, out)
		}
	}
}
