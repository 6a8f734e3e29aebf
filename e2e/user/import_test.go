package user

import (
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func importing(secret *corev1.Secret, in vhost) spec {
	return spec{ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: secret.Name}, Permissions: all(in)}
}

func TestImportedCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("the Secret may come later, is watched and is never written", func(w *world) {
		secret, name := w.secretNamed(harness.Name("late")), harness.Name("imported")
		u := w.create(importing(secret, v))
		w.refused(u, corev1alpha1.ReasonNotFound, secret.Name)
		secret.StringData = map[string]string{"username": name, "password": "first"}
		w.Create(secret)
		w.WaitReady(u)
		w.logsIn(name, "first", v)
		w.equal("status.credentials", secret.Name, u.Status.Credentials.Name)
		w.noSecret(w.generated(u))

		w.setKey(secret, "password", "second")
		version := secret.ResourceVersion
		w.logsIn(name, "second", v)
		w.shutOut(name, "first")
		w.remove(u)
		w.gone(name)
		w.Must(w.Get(secret))
		w.equal("the Secret's version", version, secret.ResourceVersion)
	})

	w.run("losing the Secret removes nothing", func(w *world) {
		name := harness.Name("imported")
		secret := w.createSecret(map[string]string{"username": name, "password": "kept"})
		u := w.ready(importing(secret, v))
		w.Delete(secret)
		w.refused(u, corev1alpha1.ReasonNotFound, secret.Name)
		w.logsIn(name, "kept", v)
		w.remove(u)
		w.gone(name)
	})

	w.run("a hash wins over the password, and an empty one means none", func(w *world) {
		name := harness.Name("hashed")
		secret := w.createSecret(map[string]string{
			"username": name, "password": "ignored", "passwordHash": rabbithole.Base64EncodedSaltedPasswordHashSHA512("long"),
		})
		u := w.ready(importing(secret, v))
		w.logsIn(name, "long", v)
		w.shutOut(name, "ignored")
		w.setKey(secret, "passwordHash", rabbithole.Base64EncodedSaltedPasswordHashSHA256("short"))
		w.logsIn(name, "short", v)

		w.setKey(secret, "passwordHash", "")
		w.Reconcile(u)
		w.WaitReady(u)
		info, err := w.Broker().GetUser(name)
		w.Must(err)
		w.equal("the stored hash", "", info.PasswordHash)
		w.Reconcile(u)
		w.equal("writes of the user", 3, w.proxy.Count(harness.Writes, harness.Path("/users/"+name)))
	})

	w.run("only a username gets a generated password", func(w *world) {
		name := harness.Name("named")
		secret := w.createSecret(map[string]string{"username": name})
		u := w.ready(importing(secret, v))
		w.equal("status.credentials", w.generated(u).Name, u.Status.Credentials.Name)
		w.logsIn(name, w.password(u), v)
		w.equal("the imported Secret", map[string]string{"username": name}, w.data(secret))

		w.setKey(secret, "password", "own")
		w.logsIn(name, "own", v)
		w.WaitGone(w.generated(u))
	})

	w.run("spec.secret asks for a binding as well", func(w *world) {
		secret := w.createSecret(map[string]string{"password": "own"})
		s := importing(secret, v)
		s.Secret = &brokerv1alpha1.GeneratedSecret{}
		u := w.ready(s)
		w.equal("status", []string{secret.Name, w.generated(u).Name}, []string{u.Status.Credentials.Name, u.Status.Binding.Name})
		w.equal("the binding's password", "own", w.data(w.generated(u))["password"])

		w.edit(u, func(s *spec) { s.Secret.Name = secret.Name })
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "never written")
	})

	w.run("a final newline is named, and neither used nor trimmed", func(w *world) {
		name := harness.Name("echoed")
		secret := w.createSecret(map[string]string{"username": name + "\n", "password": "echoed\n"})
		u := w.create(importing(secret, v))
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "the username in", secret.Name, "newline")
		w.setKey(secret, "username", name)
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "the password in", secret.Name, "newline")
		w.equal("calls", 0, w.proxy.Count(harness.Path(name)))
		w.setKey(secret, "password", "echoed")
		w.WaitReady(u)
	})

	w.run("a username that disagrees with the spec is invalid", func(w *world) {
		name := harness.Name("imported")
		secret := w.createSecret(map[string]string{"username": name, "password": "p"})
		s := importing(secret, v)
		s.Username = name + "-other"
		u := w.create(s)
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "spec.username", secret.Name)
		w.gone(name, s.Username)
	})
}
