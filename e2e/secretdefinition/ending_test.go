package secretdefinition

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAccessEnds(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"a lease, and it comes back":     leaseExpires,
		"generated values are kept":      generatedExpires,
		"whatever holds the Secret":      heldSecretExpires,
		"only its own keys":              keysExpire,
		"content that was adopted":       adoptedExpires,
		"a certificate, with Vault down": certificateExpiresInOutage,
		"without its object":             leftLeaseIsRevoked,
	})
}

const farAhead = "expiresAt: 2999-01-01T00:00:00Z\n"

func (f *fixture) expireIn(d *definition, left time.Duration) {
	f.t.Helper()
	f.Update(d, func() { d.Spec.ExpiresAt = &metav1.Time{Time: time.Now().Add(left)} })
}

func (f *fixture) expire(d *definition) {
	f.t.Helper()
	f.expireIn(d, -time.Second)
	f.WaitReason(d, corev1alpha1.ReasonExpired)
}

func (f *fixture) waitAbsent(name string) {
	f.t.Helper()
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, name)})
}

// revokeWhenDenied has the Backend revoke at once.
func (e *issuing) revokeWhenDenied() {
	e.t.Helper()
	e.Update(e.backend, func() {
		e.backend.Spec.OnDenied = &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: &metav1.Duration{}}
	})
	e.WaitReady(e.backend)
}

func leaseExpires(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, first := e.leased("")
	second := f.request(d, rotateAt)
	_, neighbour := e.leased("")

	f.expireIn(d, 2*time.Second)
	f.WaitReason(d, corev1alpha1.ReasonExpired)
	f.checkAbsent(d.Name)
	f.Must(errors.Join(f.refused(first), f.refused(second), f.logIn(neighbour)))
	f.waitAudited(d, "revoke a lease", `"cause":"expiry"`)
	if d.Status.KeyCount != 0 || d.Status.RenewAt != nil || d.Status.LeasedUntil != nil {
		f.t.Errorf("status still tells of credentials: %+v", d.Status)
	}
	e.proxy.Reset()
	f.Reconcile(d)
	if got := e.proxy.Requests(harness.Path("sys/leases")); len(got) > 0 {
		f.t.Errorf("access that has ended caused %v", got)
	}
	e.checkIssued(0)

	f.expireIn(d, time.Hour)
	f.WaitReady(d)
	f.Must(f.logIn(f.data(d)))
	e.checkLeases(2)
}

func generatedExpires(f *fixture) {
	d, before := f.drawn(`template: {data: {hash: "{{ bcrypt .password }}"}}`)
	keeper := f.secret(keeperOf(d))
	f.expire(d)
	f.checkAbsent(d.Name)
	f.checkUntouched(keeper)

	f.Update(d, func() { d.Spec.ExpiresAt = nil })
	f.waitData(d.Name, before)
}

func heldSecretExpires(f *fixture) {
	d, path := f.synced(farAhead + "deletionPolicy: Retain\nimmutable: true\nrefreshPolicy: Once")
	renamed := harness.Name("renamed")
	f.Update(d, func() { d.Spec.Name = renamed })
	f.WaitReady(d)
	for _, name := range []string{d.Name, renamed} {
		secret := f.secret(name)
		f.Update(secret, func() { secret.Finalizers = []string{"example.com/hold"} })
	}
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeSuspend })
	f.WaitReason(d, corev1alpha1.ReasonSuspended)
	f.Delete(f.secret(d.Name))

	f.expire(d)
	f.checkAbsent(d.Name)
	f.checkAbsent(renamed)

	f.overwrite(path, fields{"password": "newer"})
	f.Update(d, func() { d.Spec.Mode, d.Spec.ExpiresAt = corev1alpha1.ModeEnforce, nil })
	f.waitData(renamed, texts{"password": "newer"})
}

func keysExpire(f *fixture) {
	secret := f.open()
	others, err := f.Secret(f.ns, secret.Name)
	f.Must(err)
	d, _ := f.sharer(secret, "mine", "")
	neighbour, _ := f.sharer(secret, "next", "")
	f.WaitReady(d)
	f.WaitReady(neighbour)

	f.expire(d)
	others["next"] = "next"
	f.waitData(secret.Name, others)
	f.expireIn(d, time.Hour)
	others["mine"] = "mine"
	f.waitData(secret.Name, others)
}

func adoptedExpires(f *fixture) {
	adopt := func(more string) (*definition, *corev1.Secret) {
		secret := f.foreign()
		f.Update(secret, func() { secret.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"} })
		d, _ := f.synced(farAhead + "name: " + secret.Name + "\n" + more)
		return d, f.secret(secret.Name)
	}
	d, overwritten := adopt("")
	f.expire(d)
	f.checkAbsent(overwritten.Name)

	d, unread := adopt("refreshPolicy: Once")
	f.expire(d)
	f.checkUntouched(unread)
	f.waitWarning(d, "NotRevoked", unread.Name, "adopted")
}

// Such a role keeps no copy, so Vault has to be shown the certificate after its Secret has gone.
func certificateExpiresInOutage(f *fixture) {
	e, _ := f.pkiEngine("1h")
	f.write(e.pkiMount()+"/roles/app", fields{"allow_any_name": true, "key_type": "ec", "ttl": "1h", "no_store": true})
	e.allowRevoking()
	d, data := e.certified()

	undo := e.proxy.Drop()
	f.expireIn(d, -time.Second)
	f.waitAbsent(d.Name)
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "revoke certificate")
	e.checkRevoked()
	undo()
	f.WaitReason(d, corev1alpha1.ReasonExpired)
	e.checkRevoked(data)
}

func leftLeaseIsRevoked(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	e.revokeWhenDenied()
	d, login := e.leased("deletionPolicy: Retain")
	f.checkOutlives(d, d.Name)
	f.Must(f.logIn(login))

	f.Update(e.backend, func() { e.backend.Spec.Grants = nil })
	f.waitAbsent(d.Name)
	f.Eventually(func() error { return f.refused(login) })
}

// A certificate's definition has no finalizer, and its record is otherwise swept up at the next start.
func TestACertificateIsRevokedAfterItsNamespaceHasGone(t *testing.T) {
	f := alone(t)
	e, _ := f.pkiEngine("1h")
	e.allowRevoking()
	unbound, _ := f.pkiEngine("1h")
	e.revokeWhenDenied()
	d, data := e.certified()
	swept, _ := unbound.certified()

	f.operator.Kill()
	f.Delete(d)
	f.Delete(swept)
	f.operator.Restart()
	f.Eventually(func() error {
		if f.record(swept) != nil {
			return errors.New("the record of access that never ends is still there")
		}
		return nil
	})
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.ns}}
	f.Delete(namespace)
	f.WaitGone(namespace)
	e.checkRevoked()

	f.Update(e.backend, func() { e.backend.Spec.Grants = nil })
	f.Eventually(func() error {
		if list, err := e.Vault().Logical().List(e.pkiMount() + "/certs/revoked"); list == nil {
			return errors.Join(err, errors.New("nothing has been revoked"))
		}
		return nil
	})
	e.checkRevoked(data)
	// The check for leaks needs a namespace to look at.
	f.ns = f.operator.Namespace
}
