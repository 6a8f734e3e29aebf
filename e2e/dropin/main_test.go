// Package dropin_test takes over what the three original operators leave behind, under their own API groups.
package dropin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fixture is a tenant's namespace and an AWS account.
type fixture struct {
	*harness.Harness

	t      *testing.T
	tenant string
	iam    *strictiam.Server
}

func begin(t *testing.T) fixture {
	t.Parallel()
	return on(t, harness.New(t))
}

func on(t *testing.T, h *harness.Harness) fixture {
	originals.Install(h)
	return fixture{Harness: h, t: t, tenant: h.Namespace(), iam: strictiam.Start(t)}
}

func (f fixture) start(kinds string, opts ...harness.Option) *harness.Operator {
	f.t.Helper()
	return f.Operator(harness.Flags("--drop-in="+kinds, "--refresh-interval=1s"), harness.Watch(f.tenant), harness.Options(opts...))
}

func (f fixture) user(name string, broker rabbitmq.ClusterReference) *rabbitmq.User {
	return &rabbitmq.User{ObjectMeta: harness.Meta(f.tenant, name), Spec: rabbitmq.UserSpec{RabbitmqClusterReference: broker}}
}

func (f fixture) group(name string) *ack.Group {
	return &ack.Group{ObjectMeta: harness.Meta(f.tenant, name), Spec: ack.GroupSpec{Name: name}}
}

func (f fixture) definition(name, path, key string) *secretsmanager.SecretDefinition {
	return &secretsmanager.SecretDefinition{ObjectMeta: harness.Meta(f.tenant, name), Spec: secretsmanager.SecretDefinitionSpec{
		Name: name, KeysMap: map[string]secretsmanager.DataSource{"value": {Path: path, Key: key}},
	}}
}

// expect waits for the Ready condition to have a reason, and a message that holds part.
func (f fixture) expect(object client.Object, reason, part string) {
	f.t.Helper()
	f.Eventually(func() error {
		if err := f.Get(object); err != nil {
			return err
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		f.Must(err)
		var view struct {
			Status rabbitmq.UserStatus `json:"status"`
		}
		f.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &view))
		for _, c := range view.Status.Conditions {
			if c.Type == "Ready" && c.Reason == reason && strings.Contains(c.Message, part) {
				return nil
			}
		}
		return fmt.Errorf("%s has %+v, want %s with %q", object.GetName(), view.Status.Conditions, reason, part)
	})
}

func (f fixture) synced(objects ...client.Object) {
	f.t.Helper()
	for _, object := range objects {
		f.expect(object, "Synced", "")
	}
}

// secrets returns the identity and the data of every Secret of the tenant's.
func (f fixture) secrets() map[string]map[string][]byte {
	var list corev1.SecretList
	f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.tenant)))
	all := map[string]map[string][]byte{}
	for _, secret := range list.Items {
		all[secret.Name+" "+string(secret.UID)] = secret.Data
	}
	return all
}

func (f fixture) waitValue(name, want string) {
	f.t.Helper()
	f.Eventually(func() error {
		data, err := f.Secret(f.tenant, name)
		if err == nil && data["value"] != want {
			return fmt.Errorf("Secret %s holds %q, want %q", name, data, want)
		}
		return err
	})
}

func (f fixture) held(name string) strictiam.Group {
	f.t.Helper()
	group, ok := f.iam.Group(name)
	if !ok {
		f.t.Fatalf("IAM has no group %s", name)
	}
	return group
}

func (f fixture) onBroker(username string) bool {
	f.t.Helper()
	_, err := f.Broker().GetUser(username)
	if err != nil && !strings.Contains(err.Error(), "404") {
		f.t.Fatal(err)
	}
	return err == nil
}

func same[T any](f fixture, what string, want, got T) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
