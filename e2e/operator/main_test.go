// Package operator_test checks what holds for the process as a whole and for all
// three reconcilers alike.
package operator_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// reconcilers lists the names that --controllers takes.
func reconcilers() []string { return []string{"user", "group", "secretdefinition"} }

// backends gives an operator the flag backends of the named reconcilers.
func backends(h *harness.Harness, names ...string) harness.Option {
	all := map[string]harness.Option{"user": h.WithRabbitMQ(), "group": h.WithAWS(), "secretdefinition": h.WithVault()}
	var chosen []harness.Option
	for _, name := range names {
		chosen = append(chosen, all[name])
	}
	return harness.Options(chosen...)
}

// subject is an object for one reconciler, with a check of its effect.
type subject struct {
	object  client.Object
	created string // the resourceVersion at creation
	// inEffect returns nil once the backend, or the Secret, matches the object.
	inEffect func() error
}

// tenant is a namespace's subjects, by reconciler.
type tenant map[string]*subject

// declare creates an object in namespace for each named reconciler, or for all.
func declare(h *harness.Harness, namespace string, names ...string) tenant {
	if len(names) == 0 {
		names = reconcilers()
	}
	makers := map[string]func(*harness.Harness, string) *subject{"user": newUser, "group": newGroup, "secretdefinition": newDefinition}
	subjects := tenant{}
	for _, name := range names {
		s := makers[name](h, namespace)
		h.Create(s.object)
		s.created = s.object.GetResourceVersion()
		subjects[name] = s
	}
	return subjects
}

func newUser(h *harness.Harness, namespace string) *subject {
	user := &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, harness.Name("user"))}
	user.Spec.Permissions = []brokerv1alpha1.Permission{{VHost: "/", Read: ".*"}}
	var login map[string]string // Kept, to ask the broker even after the Secret is gone.
	return &subject{object: user, inEffect: func() (err error) {
		if login == nil {
			if login, err = h.Secret(namespace, user.Name+"-user-credentials"); err != nil {
				return err
			}
		}
		return h.Login(login["username"], login["password"], "/")
	}}
}

func newGroup(h *harness.Harness, namespace string) *subject {
	name, member := harness.Name("group"), harness.Name("member")
	_, err := h.IAM().CreateUser(h.Context(), &iam.CreateUserInput{UserName: &member})
	h.Must(err)
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(namespace, name), Spec: iamv1alpha1.GroupSpec{Name: name, Users: []string{member}}}
	return &subject{object: group, inEffect: func() error {
		found, err := h.IAM().GetGroup(h.Context(), &iam.GetGroupInput{GroupName: &name})
		if err == nil && (len(found.Users) != 1 || *found.Users[0].UserName != member) {
			err = fmt.Errorf("group %s has %d members, want only %s", name, len(found.Users), member)
		}
		return err
	}}
}

func newDefinition(h *harness.Harness, namespace string) *subject {
	name, value := harness.Name("definition"), harness.Name("value")
	source := secretsv1alpha1.KeySource{Key: "key"}
	source.Path = h.PutKV(name, map[string]any{"key": value})
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, name)}
	definition.Spec.KeysMap = map[string]secretsv1alpha1.KeySource{"key": source}
	return &subject{object: definition, inEffect: func() error {
		data, err := h.Secret(namespace, name)
		if err == nil && data["key"] != value {
			err = fmt.Errorf("secret %s holds %q, want %q", name, data["key"], value)
		}
		return err
	}}
}

// waitSynced waits until every object is Ready, and checks that it has taken effect.
func (n tenant) waitSynced(t *testing.T, h *harness.Harness) {
	t.Helper()
	for name, s := range n {
		h.WaitReady(s.object)
		if err := s.inEffect(); err != nil {
			t.Errorf("the %s is Ready but not in effect: %v", name, err)
		}
	}
}

// requireUntouched checks that no object was written to or acted upon. Callers
// first let the operator finish other work and stop, so that it had its chance.
func (n tenant) requireUntouched(t *testing.T, h *harness.Harness) {
	t.Helper()
	for name, s := range n {
		h.Must(h.Get(s.object))
		if s.object.GetResourceVersion() != s.created {
			t.Errorf("the %s in %s was written to: %+v", name, s.object.GetNamespace(), s.object)
		}
		if s.inEffect() == nil {
			t.Errorf("the %s in %s took effect", name, s.object.GetNamespace())
		}
	}
}

// remove deletes every object and checks that its effect goes with it.
func (n tenant) remove(t *testing.T, h *harness.Harness) {
	t.Helper()
	for _, s := range n {
		h.Delete(s.object)
	}
	for name, s := range n {
		h.WaitGone(s.object)
		h.Eventually(func() error {
			if s.inEffect() == nil {
				return fmt.Errorf("the deleted %s is still in effect", name)
			}
			return nil
		})
	}
}
