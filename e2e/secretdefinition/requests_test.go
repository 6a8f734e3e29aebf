package secretdefinition

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	rotateAt = secretsv1alpha1.RotateAtAnnotation
	revokeAt = secretsv1alpha1.RevokeAtAnnotation
)

func TestRequests(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"a lease is rotated and revoked":       leaseOnRequest,
		"a certificate is rotated and revoked": certificateOnRequest,
		"the policy forbids revoking":          revocationForbidden,
		"the engine cannot revoke":             revocationFailing,
		"nothing can be issued":                revocationWithoutIssue,
		"the role stores nothing":              unstoredCertificate,
		"the broker has lost the user":         lostUser,
		"a plain definition is warned":         requestsWithoutEffect,
	})
}

// ask gives an annotation a new value.
func (f *fixture) ask(d *definition, annotation string) {
	f.t.Helper()
	value := harness.Name("now")
	f.Update(d, func() { metav1.SetMetaDataAnnotation(&d.ObjectMeta, annotation, value) })
}

// waitAnswered waits as the manual does, and returns the Secret's data.
func (f *fixture) waitAnswered(d *definition, annotation string) texts {
	f.t.Helper()
	f.Eventually(func() error {
		f.Must(f.Get(d))
		done := map[string]*secretsv1alpha1.Answered{rotateAt: d.Status.Rotation, revokeAt: d.Status.Revocation}[annotation]
		if done == nil || done.Request != d.Annotations[annotation] {
			return fmt.Errorf("%s is not carried out: %+v", annotation, d.Status)
		}
		return nil
	})
	return f.data(d)
}

func (f *fixture) request(d *definition, annotation string) texts {
	f.t.Helper()
	f.ask(d, annotation)
	return f.waitAnswered(d, annotation)
}

// putBack gives the Secret earlier data, as a restore or a sync tool would.
func (f *fixture) putBack(d *definition, data texts) {
	f.t.Helper()
	secret := f.secret(d.Name)
	f.Update(secret, func() { secret.StringData = data })
}

func (f *fixture) waitWarning(d *definition, reason string, parts ...string) {
	f.t.Helper()
	f.Eventually(func() error {
		var seen []string
		for _, event := range f.Events(d) {
			lacks := func(part string) bool { return !strings.Contains(event.Message, part) }
			if event.Type == corev1.EventTypeWarning && event.Reason == reason && !slices.ContainsFunc(parts, lacks) {
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("no warning %s with %q among %q", reason, parts, seen)
	})
}

// waitChanges waits until the events that tell of an issue have exactly these reasons, in any order.
func (f *fixture) waitChanges(d *definition, want ...string) {
	f.t.Helper()
	f.Eventually(func() error {
		var got []string
		for _, event := range f.Events(d) {
			if event.Type == corev1.EventTypeNormal && strings.Contains(event.Message, "issue ") {
				got = append(got, slices.Repeat([]string{event.Reason}, int(max(event.Count, 1)))...)
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			return fmt.Errorf("events (-want +got):\n%s", diff)
		}
		return nil
	})
}

func (e *issuing) pkiMount() string { return path.Dir(path.Dir(e.path)) }

// allowRevoking adds the right that the manual names for revoking certificates.
func (e *issuing) allowRevoking() {
	e.t.Helper()
	policy, err := e.Vault().Sys().GetPolicy(e.backend.Name)
	e.Must(err)
	e.Must(e.Vault().Sys().PutPolicy(e.backend.Name, fmt.Sprintf("%s\npath %q { capabilities = [\"update\"] }", policy, e.pkiMount()+"/revoke")))
}

func (e *issuing) certified() (*definition, texts) {
	e.t.Helper()
	d := e.define("certificate: {path: %s, commonName: shop.example.com}", e.path)
	e.WaitReady(d)
	return d, e.data(d)
}

// checkRevoked fails unless Vault has revoked exactly the certificates of these Secrets.
func (e *issuing) checkRevoked(secrets ...texts) {
	e.t.Helper()
	var want, got []string
	for _, data := range secrets {
		want = append(want, store.SerialOf([]byte(data["tls.crt"])))
	}
	list, err := e.Vault().Logical().List(e.pkiMount() + "/certs/revoked")
	if e.Must(err); list != nil {
		for _, serial := range list.Data["keys"].([]any) {
			got = append(got, serial.(string))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		e.t.Errorf("revoked certificates (-want +got):\n%s", diff)
	}
}

func leaseOnRequest(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, first := e.leased("")
	_, neighbour := e.leased("")

	second := f.request(d, rotateAt)
	f.Must(f.logIn(first))
	f.Must(f.logIn(second))
	e.checkIssued(3)

	third := f.request(d, revokeAt)
	f.Must(f.refused(first))
	f.Must(f.refused(second))
	f.Must(f.logIn(third))
	f.Must(f.logIn(neighbour))

	secret, record := f.secret(d.Name), f.record(d)
	f.Reconcile(d)
	f.checkUntouched(secret)
	e.checkIssued(4)
	f.checkUnseen(d, third["password"])
	if strings.Contains(record.Data["record.json"], d.Annotations[revokeAt]) {
		f.t.Error("the record holds an annotation's value, which a tenant can make long")
	}

	f.putBack(d, second)
	f.Must(f.logIn(f.waitOther(d, "username", second["username"])))
	f.Must(f.refused(second))
	f.waitChanges(d, "Applied", "Rotated", "Revoked", "DriftRepaired")
}

func certificateOnRequest(f *fixture) {
	e, root := f.pkiEngine("1h")
	e.allowRevoking()
	d, first := e.certified()
	second := f.request(d, rotateAt)
	e.checkRevoked()

	// An old copy undoes neither request.
	f.putBack(d, first)
	third := f.waitOther(d, "tls.key", first["tls.key"])
	fourth := f.request(d, revokeAt)
	e.checkRevoked(first, second, third)
	f.verified(fourth, root)
	f.putBack(d, third)
	f.verified(f.waitOther(d, "tls.key", third["tls.key"]), root)

	f.Reconcile(d)
	e.checkRevoked(first, second, third)
	e.checkIssued(5)
	f.waitChanges(d, "Applied", "Rotated", "DriftRepaired", "Revoked", "DriftRepaired")
}

func revocationForbidden(f *fixture) {
	e, _ := f.pkiEngine("1h")
	d, first := e.certified()
	f.ask(d, revokeAt)
	f.waitFailure(d, corev1alpha1.ReasonBackendRejected, "a revocation is waiting", "Vault denies", e.pkiMount()+"/revoke", store.SerialOf([]byte(first["tls.crt"])))
	second := f.waitOther(d, "tls.key", first["tls.key"])
	if e.checkRevoked(); d.Status.Revocation != nil {
		f.t.Error("status says that the certificate was revoked")
	}

	e.allowRevoking()
	f.Reconcile(d)
	f.waitAnswered(d, revokeAt)
	f.WaitReady(d)
	e.checkRevoked(first)
	f.waitData(d.Name, second)
	e.checkIssued(2)
}

func revocationFailing(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, first := e.leased("")
	undo := e.proxy.Fail(http.StatusInternalServerError, `{"errors": ["no"]}`, harness.Path("sys/leases/revoke"))
	f.ask(d, revokeAt)
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "revoke a lease")
	f.Must(f.logIn(f.waitOther(d, "username", first["username"])))

	// Without the annotation, the revocation is given up.
	request := d.Annotations[revokeAt]
	f.Update(d, func() { delete(d.Annotations, revokeAt) })
	f.WaitReady(d)
	undo()
	f.Reconcile(d)
	f.Must(f.logIn(first))

	f.Update(d, func() { metav1.SetMetaDataAnnotation(&d.ObjectMeta, revokeAt, request) })
	f.Must(f.logIn(f.waitAnswered(d, revokeAt)))
	f.Must(f.refused(first))
	e.checkIssued(2)
}

func revocationWithoutIssue(f *fixture) {
	e, stored := f.brokerEngine("1h", "2h", nil), f.put(fields{"host": "here"})
	d, first := e.leased(fmt.Sprintf("keysMap: {host: {path: %s, key: host}}", stored))
	f.overwrite(stored, fields{"other": "key"})
	f.Reconcile(d)
	f.WaitReason(d, corev1alpha1.ReasonNotFound)
	f.ask(d, revokeAt)
	f.Eventually(func() error { return f.refused(first) })
	e.checkIssued(1)

	f.overwrite(stored, fields{"host": "here"})
	f.Reconcile(d)
	f.Must(f.logIn(f.waitAnswered(d, revokeAt)))
	f.waitChanges(d, "Applied", "Revoked")
}

func unstoredCertificate(f *fixture) {
	e, _ := f.pkiEngine("1h")
	e.allowRevoking()
	f.write(e.pkiMount()+"/roles/app", fields{"allow_any_name": true, "key_type": "ec", "ttl": "1h", "no_store": true})
	d, first := e.certified()
	f.request(d, revokeAt)
	e.checkRevoked(first)

	// Nobody has a copy of one that has left the Secret.
	f.request(d, rotateAt)
	f.ask(d, revokeAt)
	f.waitFailure(d, corev1alpha1.ReasonBackendRejected, "no_store")
}

// Vault knows nothing of a user that its engine made and the broker has lost, as in a wipe.
func lostUser(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, login := e.leased("")
	for _, remedy := range []string{rotateAt, revokeAt} {
		response, err := f.Broker().DeleteUser(login["username"])
		f.Must(err)
		f.Must(response.Body.Close())
		f.Reconcile(d)
		f.WaitReady(d)
		f.Must(f.refused(f.data(d)))

		login = f.request(d, remedy)
		f.Must(f.logIn(login))
	}
}

func requestsWithoutEffect(f *fixture) {
	d, _ := f.synced("")
	for _, annotation := range []string{rotateAt, revokeAt} {
		f.ask(d, annotation)
		f.waitWarning(d, "AnnotationIgnored", annotation, "no effect")
	}
	f.WaitReady(d)
}

// age strips a record of all that the first release did not write. The operator must not be running.
func (f *fixture) age(d *definition) {
	f.t.Helper()
	record := f.record(d)
	var old struct {
		Version   int                          `json:"version"`
		Namespace string                       `json:"namespace"`
		Name      string                       `json:"name"`
		Entries   []map[string]json.RawMessage `json:"entries"`
	}
	f.Must(json.Unmarshal([]byte(record.Data["record.json"]), &old))
	for _, entry := range old.Entries {
		delete(entry, "serial")
		delete(entry, "path")
	}
	text, err := json.Marshal(old)
	f.Must(err)
	f.Update(record, func() { record.Data["record.json"] = string(text) })
}

func TestRequestsAcrossAnUpgrade(t *testing.T) {
	f := alone(t)
	leases := f.brokerEngine("1h", "2h", nil)
	certificates, _ := f.pkiEngine("1h")
	certificates.allowRevoking()
	standing, login := leases.leased("")
	suspended, leaked := leases.leased("")
	f.Update(suspended, func() { suspended.Spec.Mode = corev1alpha1.ModeSuspend })
	f.WaitReason(suspended, corev1alpha1.ReasonSuspended)
	certified, earlier := certificates.certified()
	f.Delete(f.secret(certified.Name))
	held := f.waitOther(certified, "tls.key", earlier["tls.key"])

	rendered := func(bundle string) *definition {
		d := certificates.define("type: Opaque\ncertificate: {path: %s, commonName: shop.example.com}\ntemplate: {includeInputs: false, data: {bundle: %q}}", certificates.path, bundle)
		f.WaitReady(d)
		return d
	}
	bundled := rendered(`{{ index . "tls.crt" }}{{ index . "tls.key" }}`)
	bundle := texts{"tls.crt": f.data(bundled)["bundle"]}
	keyless := rendered(`{{ index . "tls.crt" }}`)

	f.operator.Stop()
	for _, d := range []*definition{standing, suspended, certified, bundled, keyless} {
		f.age(d)
	}
	f.ask(standing, rotateAt)
	f.ask(standing, revokeAt)
	secret, aged := f.secret(standing.Name), f.record(suspended)
	f.operator.Restart()

	// This one is asked before any pass has seen its record.
	f.ask(suspended, revokeAt)
	f.waitWarning(standing, "AnnotationIgnored", revokeAt, "new value")
	f.Reconcile(standing)
	f.Reconcile(certified)
	f.Eventually(func() error {
		if f.record(suspended).ResourceVersion == aged.ResourceVersion {
			return fmt.Errorf("the record of %s has not been taken over", suspended.Name)
		}
		return nil
	})
	f.operator.Kill()
	f.operator.Restart()
	f.Reconcile(standing)
	f.checkUntouched(secret)
	f.Must(f.logIn(login))
	leases.checkIssued(2)
	certificates.checkIssued(4)
	if standing.Status.Revocation != nil || standing.Status.Rotation != nil {
		t.Errorf("status claims a request that was ignored: %+v", standing.Status)
	}

	f.waitFailure(suspended, corev1alpha1.ReasonSuspended, "a revocation is waiting")
	f.Update(standing, func() { standing.Spec.Mode = corev1alpha1.ModeSuspend })
	if message := f.WaitReason(standing, corev1alpha1.ReasonSuspended).Message; strings.Contains(message, "revocation") {
		t.Errorf("a request that was ignored is said to wait: %s", message)
	}
	f.Update(standing, func() { standing.Spec.Mode = corev1alpha1.ModeEnforce })
	f.Update(suspended, func() { suspended.Spec.Mode = corev1alpha1.ModeEnforce })
	f.Must(f.logIn(f.waitAnswered(suspended, revokeAt)))
	f.Must(f.refused(leaked))
	f.request(standing, revokeAt)
	f.Must(f.refused(login))
	leases.checkIssued(4)

	// Only the certificate in the Secret could tell its serial number.
	f.request(certified, revokeAt)
	certificates.checkRevoked(held)
	f.waitWarning(certified, "NotRevoked", "serial number")

	// A template can hold any certificate, so it counts only together with its key.
	f.request(bundled, revokeAt)
	f.request(keyless, revokeAt)
	certificates.checkRevoked(held, bundle)
	f.waitWarning(keyless, "NotRevoked", "serial number")
}

func TestARevocationIsInterrupted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	api := h.KubernetesProxy()
	f := start(t, h, harness.Through(api))
	e := f.brokerEngine("1h", "2h", nil)
	d, login := e.leased("")

	for _, moment := range []struct {
		proxy *harness.Proxy
		path  string
	}{{api, "/configmaps"}, {e.proxy, "sys/leases/revoke"}, {api, f.ns + "/secrets"}} {
		issued := e.reads(e.path)
		undo := moment.proxy.After(func(harness.Request) { f.operator.Kill() }, harness.Writes, harness.Path(moment.path))
		f.ask(d, revokeAt)
		f.operator.Wait()
		undo()
		f.operator.Restart()
		fresh := f.waitAnswered(d, revokeAt)
		f.Must(f.refused(login))
		f.Must(f.logIn(fresh))
		e.checkIssued(issued + 1)
		login = fresh
	}

	// A restore gives the definition another UID, and no status.
	f.request(d, rotateAt)
	f.Update(d, func() { d.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	f.WaitReady(d)
	login, issued := f.data(d), e.reads(e.path)
	restored := &definition{ObjectMeta: harness.Meta(f.ns, d.Name), Spec: d.Spec}
	restored.Annotations = d.Annotations
	f.checkOutlives(d, d.Name)
	f.operator.Kill()
	f.Create(restored)
	f.operator.Restart()
	f.waitAnswered(restored, revokeAt)
	f.waitAnswered(restored, rotateAt)
	f.waitData(d.Name, login)
	f.Must(f.logIn(login))
	e.checkIssued(issued)
}
