package dropin_test

import (
	"fmt"
	"maps"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// importer returns a User, not yet created, and the new Secret that it imports.
func (f fixture) importer(name, secretName string) (*rabbitmq.User, *corev1.Secret) {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.tenant, secretName), StringData: map[string]string{"username": harness.Name(name), "password": "first"}}
	f.Create(secret)
	user := f.user(name, originals.Broker(f.Harness, f.tenant))
	user.Spec.ImportCredentialsSecret = &rabbitmq.SecretRef{Name: secretName}
	return user, secret
}

// hasPassword waits until the broker lets the user in with it.
func (f fixture) hasPassword(username, password string) {
	f.t.Helper()
	vhost := originals.VHost(f.Harness)
	res, err := f.Broker().UpdatePermissionsIn(vhost, username, rabbithole.Permissions{})
	f.Must(err)
	f.Must(res.Body.Close())
	f.Eventually(func() error { return f.Login(username, password, vhost) })
}

func TestAnImportGetsNoCopy(t *testing.T) {
	f := begin(t)
	f.start("user")
	for name, secretName := range map[string]string{"plain": "mine", "own": "own-user-credentials"} {
		user, secret := f.importer(name, secretName)
		before := f.secrets()
		f.Create(user)
		f.synced(user)
		same(f, "the Secrets", before, f.secrets())
		same(f, "the Secret in status", secretName, user.Status.Credentials.Name)

		f.Update(secret, func() { secret.Data["password"] = []byte("second") })
		version := secret.ResourceVersion
		f.hasPassword(user.Status.Username, "second")
		f.Delete(user)
		f.WaitGone(user)
		f.Must(f.Get(secret))
		same(f, "the imported Secret's version", version, secret.ResourceVersion)
	}
}

func TestCopiesOfAnImport(t *testing.T) {
	for name, tc := range map[string]struct {
		annotations map[string]string
		password    string
		follows     bool
	}{
		"one that Credkeel wrote stays in step": {map[string]string{"credkeel.io/owner": "User/app"}, "older", true},
		"so does one that is up to date":        {nil, "first", true},
		"a stale one is left":                   {nil, "older", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := begin(t)
			user, secret := f.importer("app", "mine")
			f.Create(user)
			username := string(secret.Data["username"])
			want := map[string]string{"username": username, "password": tc.password}
			copied := &corev1.Secret{ObjectMeta: harness.Meta(f.tenant, "app-user-credentials"), StringData: maps.Clone(want)}
			copied.Annotations = tc.annotations
			copied.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(user, rabbitmq.GroupVersion.WithKind("User"))}
			f.Create(copied)
			op := f.start("user")
			f.synced(user)
			same(f, "the Secret in status", "mine", user.Status.Credentials.Name)

			f.Update(secret, func() { secret.Data["password"] = []byte("second") })
			f.hasPassword(username, "second")
			if tc.follows {
				want["password"] = "second"
			}
			f.Eventually(func() error {
				got, err := f.Secret(f.tenant, copied.Name)
				if err == nil && !maps.Equal(want, got) {
					return fmt.Errorf("the copy holds %q, want %q", got, want)
				}
				return err
			})

			op.Stop()
			f.Delete(copied)
			op.Restart()
			f.Eventually(func() error { return op.MetricIs(1, "credkeel_object_ready") })
			same(f, "a deleted copy stays gone", true, apierrors.IsNotFound(f.Get(copied)))
		})
	}
}

func TestAUserIsAdvisedOnlyOfFieldsThatItHas(t *testing.T) {
	f := begin(t)
	bare, secret := f.importer("bare", "bare-user-credentials")
	f.Update(secret, func() { delete(secret.Data, "password") })
	f.Create(bare)
	renamed, secret := f.importer("renamed", "mine")
	originals.User(f.Harness, renamed)
	f.Update(secret, func() { secret.Data["username"] = []byte("other") })

	f.start("user")
	f.expect(bare, "InvalidSpec", "add the key password")
	f.expect(renamed, "InvalidSpec", "the user to take over")
}

func TestARestoredSecretRevivesNoRevokedPassword(t *testing.T) {
	f := begin(t)
	user := f.user("app", originals.Broker(f.Harness, f.tenant))
	leaked := originals.User(f.Harness, user)
	f.start("user")
	f.synced(user)
	f.Update(user, func() { user.Annotations = map[string]string{"credkeel.io/revoke-at": "now"} })
	f.WaitEvent(user, "Revoked")

	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.tenant, "app-user-credentials")}
	f.Update(secret, func() { secret.Data["password"] = []byte(leaked) })
	f.WaitEvent(user, "RevokedPasswordReturned")
	f.Must(f.Get(secret))
	same(f, "the Secret holds the leaked password", false, string(secret.Data["password"]) == leaked)
	f.hasPassword(user.Status.Username, string(secret.Data["password"]))
}
