package secretdefinition

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAnswersThatCannotBeUsed(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"a refused lease is revoked":       refusedLease,
		"or else recorded":                 refusedLeaseRecorded,
		"a refused certificate is revoked": refusedCertificate,
		"a lost one is counted":            lostAnswer,
		"a failure of the engine is not":   engineFailure,
		"a late lease is used":             lateLease,
		"a late certificate is used":       lateCertificate,
		"a deletion waits for a late one":  lateLeaseOfDeleted,
	})
}

func (e *issuing) issues(r harness.Request) bool { return r.Path == "/v1/"+e.path }

// spoil lets Vault issue, and changes the data of its answer.
func (e *issuing) spoil(edit func(data fields)) {
	e.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		var body fields
		if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
			panic(http.ErrAbortHandler)
		}
		edit(body["data"].(fields))
		_ = json.NewEncoder(w).Encode(body)
	}, e.issues)
}

func tooManyFields(data fields) {
	for i := range 33 {
		data[fmt.Sprint("field", i)] = "value"
	}
}

// delay lets Vault issue, and holds its answer until release.
func (e *issuing) delay() (release func()) {
	e.Update(e.backend, func() { e.backend.Spec.Timeout = &metav1.Duration{Duration: 2 * time.Second} })
	e.WaitReady(e.backend)
	released := make(chan struct{})
	e.proxy.After(func(harness.Request) {
		select {
		case <-released:
		case <-e.t.Context().Done():
		}
	}, e.issues)
	return func() { close(released) }
}

// exhaust retries until the limit on issues is reached.
func (e *issuing) exhaust(d *definition, cause string) {
	e.t.Helper()
	for range 11 {
		e.Reconcile(d)
	}
	e.waitFailure(d, corev1alpha1.ReasonQuotaExceeded, "too often", cause)
	e.checkIssued(10)
}

func (e *issuing) checkLeases(want int) {
	e.t.Helper()
	list, err := e.Vault().Logical().List("sys/leases/lookup/" + e.path)
	var got []any
	if e.Must(err); list != nil {
		got = list.Data["keys"].([]any)
	}
	if len(got) != want {
		e.t.Errorf("Vault has the leases %v, want %d", got, want)
	}
}

func refusedLease(f *fixture) {
	for cause, edit := range map[string]func(fields){
		"32 fields": tooManyFields,
		"128 KiB":   func(data fields) { data["long"] = strings.Repeat("x", 129<<10) },
	} {
		e := f.brokerEngine("1h", "2h", nil)
		e.spoil(edit)
		d := e.define("dynamic: {path: %s}", e.path)
		f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, cause, "has been revoked")
		f.waitAudited(d, "the answer was of no use")
		f.waitAudited(d, "revoke a lease")
		e.exhaust(d, cause)
		e.checkLeases(0)
	}
}

func refusedLeaseRecorded(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	e.spoil(tooManyFields)
	undo := e.proxy.Fail(http.StatusForbidden, `{"errors": ["permission denied"]}`, harness.Path("sys/leases/revoke"))
	d := e.define("dynamic: {path: %s}", e.path)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "32 fields", "stays on record")
	e.exhaust(d, "32 fields")
	e.checkLeases(10)
	undo()
	f.Delete(d)
	f.WaitGone(d)
	e.checkLeases(0)
}

func refusedCertificate(f *fixture) {
	e, _ := f.pkiEngine("1h")
	e.allowRevoking()
	e.spoil(func(data fields) { delete(data, "private_key") })
	e.exhaust(e.define("certificate: {path: %s, commonName: shop.example.com}", e.path), "not one that Vault gives")
	var issued []texts
	for _, request := range e.proxy.Requests(e.issues) {
		var answer struct{ Data struct{ Certificate string } }
		f.Must(json.Unmarshal(request.Response, &answer))
		issued = append(issued, texts{"tls.crt": answer.Data.Certificate})
	}
	e.checkRevoked(issued...)
}

func lostAnswer(f *fixture) {
	for cause, lose := range map[string]func(http.ResponseWriter){
		"connection": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"HTTP 504":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusGatewayTimeout) },
	} {
		e := f.brokerEngine("1h", "2h", nil)
		e.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			lose(w)
		}, e.issues)
		e.exhaust(e.define("dynamic: {path: %s}", e.path), cause)
	}
}

func engineFailure(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	undo := e.proxy.Fail(http.StatusInternalServerError, `{"errors": ["the broker is down"]}`, e.issues)
	d := e.define("dynamic: {path: %s}", e.path)
	for range 11 {
		f.Reconcile(d)
	}
	undo()
	f.Reconcile(d)
	f.Must(f.logIn(f.data(d)))
}

// late defines a spec whose first answer is overdue.
func (e *issuing) late(spec string) (d *definition, release func()) {
	e.t.Helper()
	release = e.delay()
	d = e.define(spec, e.path)
	e.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "did not answer in time")
	e.Reconcile(d)
	e.Reconcile(d)
	return d, release
}

func lateLease(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, release := e.late("dynamic: {path: %s}")
	release()
	f.WaitReady(d)
	f.Must(f.logIn(f.data(d)))
	f.waitAudited(d, "issue credentials", "longer than the timeout", `"cause":"edit"`)
	e.checkIssued(1)
	f.Delete(d)
	f.WaitGone(d)
	e.checkLeases(0)
}

func lateCertificate(f *fixture) {
	e, root := f.pkiEngine("1h")
	d, release := e.late("certificate: {path: %s, commonName: shop.example.com}")
	release()
	f.WaitReady(d)
	f.verified(f.data(d), root)
	e.checkIssued(1)
}

func lateLeaseOfDeleted(f *fixture) {
	e := f.brokerEngine("1h", "2h", nil)
	d, release := e.late("dynamic: {path: %s}")
	f.Delete(d)
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "the deletion is waiting")
	e.checkLeases(1)
	release()
	f.WaitGone(d)
	e.checkLeases(0)
}
