package install

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// failing answers every read with one error.
type failing struct {
	client.Reader
	err error
}

func (f failing) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return f.err
}

func isBackendVariable(pair string) bool {
	prefix, _, _ := strings.Cut(pair, "_")
	return slices.Contains([]string{"AWS", "AZURE", "VAULT", "RABBITMQ"}, prefix)
}

// setShell makes NAME=value pairs the only backend variables, until the test ends.
func setShell(t *testing.T, pairs string) {
	for _, name := range slices.Concat(addresses, awsRoutes, awsLogin, azureLogin, otherLogins, os.Environ(), []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"}) {
		if name, _, _ = strings.Cut(name, "="); isBackendVariable(name) {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func TestEachLoginKeepsItsOwnSettings(t *testing.T) {
	const noFiles = " AWS_CONFIG_FILE=" + os.DevNull + " AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), "settings", errors.New("no"))
	for why, c := range map[string]struct {
		own                         bool
		shell, deployed, args, want string
		// envFrom is the answer for a ConfigMap that the Deployment takes variables from.
		envFrom error
		note    string
	}{
		"the user's endpoint stays where the Deployment has none": {
			own: true, shell: "AWS_ENDPOINT_URL=mine AWS_PROFILE=mine", deployed: "AWS_ACCESS_KEY_ID=theirs", want: "AWS_ENDPOINT_URL=mine AWS_PROFILE=mine",
		},
		"the user's settings win": {
			own: true, shell: "AWS_ENDPOINT_URL=mine VAULT_ADDR=mine VAULT_NAMESPACE=mine AZURE_KV_NAME=mine AZURE_AUTHORITY_HOST=mine",
			deployed: "AWS_ENDPOINT_URL=theirs AWS_ENDPOINT_URL_STS=theirs VAULT_ADDR=theirs AZURE_KV_NAME=theirs AZURE_AUTHORITY_HOST=theirs",
			want:     "AWS_ENDPOINT_URL=mine VAULT_ADDR=mine VAULT_NAMESPACE=mine AZURE_KV_NAME=mine AZURE_AUTHORITY_HOST=mine", note: "this shell's VAULT_ADDR",
		},
		"also over an address in a flag": {own: true, shell: "VAULT_ADDR=mine", args: "--vault.url=theirs", want: "VAULT_ADDR=mine"},
		"an address that the user lacks is the Deployment's": {
			own: true, shell: "VAULT_TOKEN=mine", deployed: "VAULT_ADDR=theirs VAULT_NAMESPACE=theirs VAULT_TOKEN=theirs VAULT_ROLE_ID=theirs",
			want: "VAULT_ADDR=theirs VAULT_NAMESPACE=theirs VAULT_TOKEN=mine",
		},
		"the shell gives the operator no backend": {own: true, shell: "VAULT_ADDR=mine AZURE_KV_NAME=mine", args: "--azure-kv.name theirs", want: "AZURE_KV_NAME=mine"},
		"the operator's keys follow no setting of the shell": {
			shell:    "AWS_ENDPOINT_URL_STS=mine AWS_DEFAULT_PROFILE=mine AWS_CONFIG_FILE=mine AWS_SESSION_TOKEN=mine VAULT_TOKEN=mine AWS_EC2_METADATA_DISABLED=true",
			deployed: "AWS_ENDPOINT_URL_IAM=theirs AWS_USE_FIPS_ENDPOINT=true AWS_ACCESS_KEY_ID=theirs",
			want:     "AWS_ENDPOINT_URL_IAM=theirs AWS_USE_FIPS_ENDPOINT=true AWS_ACCESS_KEY_ID=theirs AWS_EC2_METADATA_DISABLED=true" + noFiles,
		},
		"no file or program is taken over": {
			deployed: "AWS_CONFIG_FILE=theirs AWS_CA_BUNDLE=theirs VAULT_CACERT=theirs AZURE_FEDERATED_TOKEN_FILE=theirs AWS_CONTAINER_CREDENTIALS_FULL_URI=theirs", want: noFiles,
		},
		"an endpoint that cannot be read is not an absent one": {
			deployed: "AWS_ACCESS_KEY_ID=theirs AWS_SECRET_ACCESS_KEY=theirs", envFrom: forbidden, want: noFiles, note: "which endpoint it is for",
		},
		"but a missing ConfigMap holds none": {
			deployed: "AWS_SECRET_ACCESS_KEY=theirs", envFrom: apierrors.NewNotFound(corev1.Resource("configmaps"), "settings"), want: "AWS_SECRET_ACCESS_KEY=theirs" + noFiles,
		},
		"a client secret goes to no other authority than its own": {
			deployed: "AZURE_CLIENT_SECRET=theirs AZURE_AUTHORITY_HOST=theirs", want: noFiles, note: "set AZURE_AUTHORITY_HOST",
		},
		"and is used where the two agree": {
			shell: "AZURE_AUTHORITY_HOST=theirs", deployed: "AZURE_CLIENT_SECRET=theirs AZURE_AUTHORITY_HOST=theirs", want: "AZURE_CLIENT_SECRET=theirs AZURE_AUTHORITY_HOST=theirs" + noFiles,
		},
	} {
		t.Run(why, func(t *testing.T) {
			setShell(t, c.shell)
			operator := &Operator{Deployment: &appsv1.Deployment{}, container: corev1.Container{Args: strings.Fields(c.args)}}
			for pair := range strings.FieldsSeq(c.deployed) {
				name, value, _ := strings.Cut(pair, "=")
				operator.container.Env = append(operator.container.Env, corev1.EnvVar{Name: name, Value: value})
			}
			if c.envFrom != nil {
				operator.container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
			}

			notes, err := operator.Impersonate(t.Context(), failing{err: c.envFrom}, c.own)
			if err != nil || !strings.Contains(strings.Join(notes, "\n"), c.note) {
				t.Errorf("got the notes %q and error %v, want a note with %q", notes, err, c.note)
			}
			got := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !isBackendVariable(pair) })
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(strings.FieldsSeq(c.want))) {
				t.Errorf("the environment is %q, want %q", got, c.want)
			}
		})
	}
}

func TestWhichFlagsAreCopied(t *testing.T) {
	for _, c := range []struct {
		flag, shell       string
		operators, theOwn bool
	}{
		{"watch-namespaces", "", true, true},
		{"rabbitmq.ca-file", "", false, false},
		{"service-account-token-file", "", false, false},
		{"vault.unheard-of", "", false, false},
		{"vault.url", "", true, true},
		{"vault.url", "VAULT_ADDR=mine", true, false},
		{"azure-kv.name", "AZURE_KV_NAME=mine", true, false},
		{"azure-kv.tenant-id", "AZURE_CLIENT_ID=mine", true, true},
		{"azure-kv.tenant-id", "AZURE_TENANT_ID=mine", true, false},
		{"azure-kv.client-id", "AZURE_CLIENT_SECRET=mine", true, true},
		{"azure-kv.client-id", "AZURE_CLIENT_ID=mine", true, false},
		{"azure-kv.client-secret", "AZURE_CLIENT_ID=mine", true, false},
		{"azure-kv.managed-client-id", "AZURE_CLIENT_SECRET=mine", true, false},
	} {
		setShell(t, c.shell)
		if operators, own := Copies(c.flag, false), Copies(c.flag, true); operators != c.operators || own != c.theOwn {
			t.Errorf("with %q, --%s is copied for the operator's login: %t, and for the user's: %t", c.shell, c.flag, operators, own)
		}
	}
}
