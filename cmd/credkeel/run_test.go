package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// parse reads a command line, in which NAME=value sets the environment.
func parse(t *testing.T, words ...string) (controllers.Options, error) {
	t.Helper()
	for _, name := range []string{"VAULT_ADDR", "VAULT_CACERT", "VAULT_ROLE_ID", "VAULT_SECRET_ID", "AZURE_KV_NAME", "RABBITMQ_USERNAME", "RABBITMQ_PASSWORD", "POD_NAMESPACE"} {
		t.Setenv(name, "")
	}
	var args []string
	for _, word := range words {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(name, "-") {
			args = append(args, word)
		} else {
			t.Setenv(name, value)
		}
	}
	var flags runFlags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.register(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags.complete()
}

func TestControllers(t *testing.T) {
	for value, want := range map[string][]corev1alpha1.Kind{
		"*":                         {"Group", "SecretDefinition", "User"},
		"-group,*":                  {"SecretDefinition", "User"},
		`"User" , SecretDefinition`: {"SecretDefinition", "User"},
		"user,user,":                {"User"},
	} {
		options, err := parse(t, "--controllers="+value)
		if diff := cmp.Diff(want, options.Kinds); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", value, err, diff)
		}
	}
}

func TestAKindIsLeftOutByItsName(t *testing.T) {
	options, err := parse(t, "--controllers=secretdefinition", "--controllers=-SecretPush")
	if err != nil || !slices.Equal(options.Without, []string{"SecretPush"}) || !slices.Equal(options.Kinds, []corev1alpha1.Kind{"SecretDefinition"}) {
		t.Errorf("got %v without %v, %v", options.Kinds, options.Without, err)
	}
}

func TestBadCommandLinesAreRefusedByName(t *testing.T) {
	for want, words := range map[string][]string{
		`"users" is not a reconciler`:               {"--controllers=users"},
		"is run by the reconciler secretdefinition": {"--controllers=secretpush"},
		"leaves no reconciler":                      {"--controllers=-secretpush"},
		`"-membership" is not a reconciler`:         {"--controllers=*,-membership"},
		"as in *,-group":                            {"--controllers=-group"},
		"names no namespace":                        {`--watch-namespaces=" , "`},
		"holds every namespace":                     {"--watch-namespaces=a", "--exclude-namespaces=A"},
		`"team-*" is not a namespace name`:          {"--exclude-namespaces=team-*"},
		"--refresh-interval is 500ms":               {"--refresh-interval=500ms"},
		`--cluster-name: "a:b"`:                     {"--cluster-name=a:b"},
		"--allowed-backend-hosts names no host":     {"--allowed-backend-hosts="},
		"VAULT_ROLE_ID and VAULT_SECRET_ID":         {"VAULT_ADDR=http://127.0.0.1:1"},
		"needs --vault.kubernetes-role":             {"--vault.url=http://127.0.0.1:1", "--vault.auth-method=Kubernetes"},
		"starts with http:// or https://":           {"--vault.url=localhost:8200"},
		"needs RABBITMQ_PASSWORD":                   {"--rabbitmq.url=http://127.0.0.1:1", "RABBITMQ_USERNAME=a"},
		"--rabbitmq.url must hold no credentials":   {"--rabbitmq.url=http://a:hunter2@127.0.0.1:1"},
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := parse(t, words...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFlagBackendExistsOnlyWhenAskedFor(t *testing.T) {
	options, err := parse(t, "--controllers=user,group", "AWS_REGION=eu-west-1", "VAULT_ADDR=not a URL")
	if err != nil || len(options.FlagBackends) != 0 {
		t.Errorf("got %v, %v; want no backend from AWS_REGION or for a reconciler that is off", options.FlagBackends, err)
	}
}

func TestLogsNeverReachTheLevelOfRequestBodies(t *testing.T) {
	options, err := parse(t, "--zap-log-level=10")
	if err != nil || options.Log.V(8).Enabled() || !options.Log.V(7).Enabled() {
		t.Errorf("got %v and level 8 enabled=%t, want the log capped at 7", err, options.Log.V(8).Enabled())
	}
}

func TestAListHoldsExactlyTheNamesWrittenInIt(t *testing.T) {
	noise := rapid.StringOfN(rapid.RuneFrom([]rune(`, "'`+"\t\r\n\u00a0")), 1, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching(`[a-z][a-z0-9-]{0,4}`), 0, 4).Draw(t, "names")
		parts := []string{noise.Draw(t, "noise")}
		for _, name := range names {
			parts = append(parts, rapid.SampledFrom([]string{name, strings.ToUpper(name)}).Draw(t, "spelling"), noise.Draw(t, "noise"))
		}
		written := strings.Join(parts, "")
		var got list
		if err := got.Set(written); err != nil || got == nil || !slices.Equal(got, names) {
			t.Fatalf("%q gives %#v, %v; want %q", written, got, err, names)
		}
	})
}
