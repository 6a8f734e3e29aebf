package aws

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type keysMap = map[string]secretsv1alpha1.KeySource

func from(path, key, version string) secretsv1alpha1.KeySource {
	return secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path, Version: version}, Key: key}
}

// tenant is a namespace that is granted its own part of both stores, through a recording proxy.
type tenant struct {
	stores
	ns      string
	backend *corev1alpha1.Backend
	proxy   *harness.Proxy
}

func (t tenant) define(keys keysMap, dataFrom ...secretsv1alpha1.DataSource) *secretsv1alpha1.SecretDefinition {
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(t.ns, harness.Name("secret"))}
	definition.Spec.BackendRef = &corev1alpha1.BackendRef{Name: t.backend.Name}
	definition.Spec.KeysMap, definition.Spec.DataFrom = keys, dataFrom
	t.h.Create(definition)
	return definition
}

func (t tenant) holds(definition *secretsv1alpha1.SecretDefinition, want map[string]string) error {
	got, err := t.h.Secret(t.ns, definition.Name)
	if diff := cmp.Diff(want, got); err == nil && diff != "" {
		return errors.New("the Secret differs (-want +got):\n" + diff)
	}
	return err
}

func TestSecretDefinitions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	op := h.Operator(harness.Controllers("secretdefinition"), harness.Watch(ns), harness.Flags("--refresh-interval=1s"))
	run := func(name string, test func(*testing.T, *harness.Harness, tenant)) {
		moto, proxy := h.Stack.AWS, h.Proxy(h.Stack.AWS.URL) // The operator goes on calling it after the subtest.
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := h.For(t)
			backend := createBackend(h, op.Namespace, corev1alpha1.AWS{Endpoint: corev1alpha1.URL(proxy.URL)}, keys(moto.AccessKeyID, moto.SecretAccessKey),
				corev1alpha1.Grant{Namespaces: []string{ns}, Secrets: &corev1alpha1.SecretsGrant{
					// The last two would cover ARNs and references, if any grant could.
					Paths: []string{"{namespace}/**", "ssm:/{namespace}/**", "arn*/**", "ssm:/aws/**"},
				}})
			test(t, h, tenant{stores: storesOf(h), ns: ns, backend: backend, proxy: proxy})
		})
	}

	run("strings, JSON, binary values and versions", func(_ *testing.T, h *harness.Harness, tenant tenant) {
		const binary = "\x00\xff\xfe\n"
		first := tenant.createText(ns+"/db", `{"password": "old", "port": 5432}`)
		tenant.putVersion(ns+"/db", `{"password": "new", "port": 5432}`)
		tenant.createText("/"+ns+"/token", " plain text\n")
		tenant.create(secretsmanager.CreateSecretInput{Name: new(ns + "/keystore"), SecretBinary: []byte(binary)})
		tenant.putParameter("/"+ns+"/host", "db-1")
		tenant.putParameter("/"+ns+"/host", "db-2")
		tenant.putParameter("/"+ns+"/flags", `{"debug": true}`)
		pending := from(ns+"/db", "password", "AWSPENDING")
		pending.Optional = true

		definition := tenant.define(keysMap{
			"password": from(ns+"/db", "password", ""),
			"previous": from(ns+"/db", "password", "AWSPREVIOUS"),
			"pinned":   from(ns+"/db", "password", *first.VersionId),
			"pending":  pending,
			"token":    from("/"+ns+"//token/", "", ""),
			"keystore": from(ns+"/keystore", "", ""),
			"host":     from("SSM:"+ns+"/host", "", ""),
			"oldHost":  from("ssm:/"+ns+"/host", "", "1"),
			"debug":    from("ssm:/"+ns+"/flags", "debug", ""),
		}, secretsv1alpha1.DataSource{Source: secretsv1alpha1.Source{Path: ns + "/db"}, Prefix: "DB_"})
		h.WaitReady(definition)
		h.Must(tenant.holds(definition, map[string]string{
			"password": "new", "previous": "old", "pinned": "old", "token": " plain text\n", "keystore": binary,
			"host": "db-2", "oldHost": "db-1", "debug": "true", "DB_password": "new", "DB_port": "5432",
		}))
	})

	run("changes arrive, and a deletion keeps the last content", func(t *testing.T, h *harness.Harness, tenant tenant) {
		name := ns + "/rotated"
		tenant.createText(name, "one")
		tenant.putParameter("/"+name, "one")
		definition := tenant.define(keysMap{"secret": from(name, "", ""), "parameter": from("ssm:/"+name, "", "")})
		h.WaitReady(definition)

		tenant.putVersion(name, "two")
		tenant.putParameter("/"+name, "two")
		want := map[string]string{"secret": "two", "parameter": "two"}
		h.Eventually(func() error { return tenant.holds(definition, want) })

		_, err := tenant.secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: &name})
		h.Must(err)
		wantReason(t, h, corev1alpha1.ReasonNotFound, "scheduled for deletion", definition)
		h.Must(tenant.holds(definition, want))
	})

	run("no spelling gets past the grant", func(t *testing.T, h *harness.Harness, tenant tenant) {
		other := harness.Name("billing") + "/db"
		arn := *tenant.createText(other, "theirs").ARN
		tenant.putParameter("/"+other, "theirs")
		tenant.createText(strings.ToUpper(ns)+"/db", "theirs")
		const invalid, denied = corev1alpha1.ReasonInvalidSpec, corev1alpha1.ReasonDenied

		for path, reason := range map[string]string{
			other:                                 denied,
			"ssm:/" + other:                       denied,
			strings.ToUpper(ns) + "/db":           denied,
			"ssm:/" + strings.ToUpper(ns) + "/db": denied,
			arn:                                   invalid,
			arn[:len(arn)-len("-AbCdEf")]:         invalid,
			"ssm:arn:aws:ssm:us-east-1:123456789012:parameter/" + other: invalid,
			fmt.Sprintf("ssm:/%s/db:1", ns):                             invalid,
			fmt.Sprintf("ssm:/%s/db:stable", ns):                        invalid,
			"ssm:/aws/reference/secretsmanager/" + other:                denied,
			"ssm:aws//Reference/secretsmanager/" + other:                denied,
		} {
			definition := tenant.define(keysMap{"stolen": from(path, "", "")})
			h.WaitReason(definition, reason)
			if _, err := h.Secret(ns, definition.Name); !apierrors.IsNotFound(err) {
				t.Errorf("looking for the Secret of %q gave %v", path, err)
			}
		}
		h.WaitReady(tenant.backend)
		if sent := tenant.proxy.Requests(harness.Not(harness.Action("GetCallerIdentity"))); len(sent) > 0 {
			t.Errorf("refused definitions sent %v", sent)
		}
	})
}
