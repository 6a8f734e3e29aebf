package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

func TestDropIn(t *testing.T) {
	options, err := parse(t, "--drop-in=User")
	if diff := cmp.Diff([]corev1alpha1.Kind{"User"}, options.Kinds); err != nil || diff != "" {
		t.Errorf("alone, it chooses the reconcilers: %v\n%s", err, diff)
	}
	if options, err = parse(t, "--drop-in=user", "--controllers=*"); err != nil || len(options.Kinds) != 3 || len(options.DropIn) != 1 {
		t.Errorf("beside --controllers: %v of %v, %v", options.DropIn, options.Kinds, err)
	}
	for want, words := range map[string][]string{
		`--drop-in: "users"`:                           {"--drop-in=users"},
		"names user, which --controllers switches off": {"--drop-in=user", "--controllers=group"},
	} {
		if _, err := parse(t, words...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", words, err, want)
		}
	}
}

func TestWhichCommandLinesAreSecretsManagers(t *testing.T) {
	t.Setenv("VAULT_ADDR", "https://127.0.0.1:8200")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for line, want := range map[string]bool{
		"": false, "--help": false, "-h": false, "run --vault.url=x": false, "--namespace=shop run": false, "rnu": false,
		"-backend vault": true, "--enable-leader-election": true, "-version": true,
		"-watch-namespaces status": true, "-vault.kubernetes-role run": true, "-n shop status": false, "--kubeconfig x status": false,
	} {
		if got := meantForSecretsManager(newRootCommand(), strings.Fields(line)); got != want {
			t.Errorf("%q: got %v, want %v", line, got, want)
		}
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	if !meantForSecretsManager(newRootCommand(), nil) {
		t.Error("in a pod, the environment alone is not enough")
	}
}

func parseAsSecretsManager(t *testing.T, args ...string) (controllers.Options, error) {
	t.Helper()
	for _, variable := range secretsManagerVariables {
		t.Setenv(variable, "")
	}
	t.Setenv("POD_NAMESPACE", "")
	t.Setenv("VAULT_CACERT", "")
	flags := newSecretsManagerFlags()
	if err := flags.set.Parse(args); err != nil {
		return controllers.Options{}, err
	}
	return flags.complete()
}

func TestSecretsManagersFlags(t *testing.T) {
	mounted := t.TempDir()
	if err := os.WriteFile(filepath.Join(mounted, "namespace"), []byte("secrets"), 0o600); err != nil {
		t.Fatal(err)
	}
	o, err := parseAsSecretsManager(t, "-vault.auth-method", "kubernetes", "-vault.kubernetes-role=reader", "-watch-namespaces=",
		"-metrics-addr=127.0.0.1:9", "-controller-name=Second_One", "-reconcile-period=100ms", "-service-account-token-file="+filepath.Join(mounted, "token"))
	if err != nil {
		t.Fatal(err)
	}
	only, vault := []corev1alpha1.Kind{"SecretDefinition"}, o.FlagBackends["SecretDefinition"].Spec.Vault
	if diff := cmp.Diff(
		[]any{only, only, []string(nil), "127.0.0.1:9", "0", "second-one", time.Second, "secrets", "reader"},
		[]any{o.Kinds, o.DropIn, o.WatchNamespaces, o.MetricsBindAddress, o.HealthProbeBindAddress, o.LeaderElectionID, o.RefreshInterval, o.Namespace, vault.Auth.Kubernetes.Role},
	); diff != "" {
		t.Error(diff)
	}
	for line, want := range map[string]string{
		"-backend=consul":        "must be vault or azure-kv",
		"-backend=azure-kv":      "needs -azure-kv.name",
		"-backend=vault":         "VAULT_ROLE_ID",
		"-enable-debug-log true": "-name=true",
		"-controllers=user":      "not defined",
	} {
		if _, err := parseAsSecretsManager(t, strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
