package secretdefinition

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestAccessTokens(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"replaced before they end": accessTokenReplaced,
		"requests and deletion":    accessTokenOnRequest,
		"grants":                   accessTokenGrants,
		"an answer with no end":    accessTokenWithoutEnd,
	})
}

// gcpEngine mounts the real engine, so that Vault names its type. It is given no credentials and no
// roleset, and so calls nobody: the proxy answers in its place, with the fields that its source gives.
func (f *fixture) gcpEngine(endpoint string, life time.Duration) *issuing {
	path := f.mount("gcp", nil) + "/" + endpoint
	e := f.issuing(path, corev1alpha1.SecretsGrant{UnleasedPaths: []string{path}}, nil, fmt.Sprintf(`path %q { capabilities = ["read", "update"] }`, path))
	e.answerWith(func() fields {
		return fields{"token": planted + rand.Text(), "token_ttl": int(life.Seconds()), "expires_at_seconds": time.Now().Add(life).Unix()}
	})
	return e
}

func (e *issuing) answerWith(data func() fields) {
	e.proxy.Handle(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(fields{"lease_id": "", "lease_duration": 0, "renewable": false, "mount_type": "gcp", "data": data()})
	}, e.issues)
}

func accessTokenReplaced(f *fixture) {
	e := f.gcpEngine("roleset/app/token", 12*time.Second)
	d := e.define("dynamic: {path: %s}", e.path)
	first := f.waitOther(d, "token", "")
	second := f.waitOther(d, "token", first["token"])
	e.checkReplaced(7 * time.Second)
	// Two tokens' ends are as far apart as their issues were.
	end := func(data texts) int64 {
		seconds, err := strconv.ParseInt(data["expires_at_seconds"], 10, 64)
		f.Must(err)
		return seconds
	}
	if apart := end(second) - end(first); apart >= 12 {
		f.t.Errorf("the second token came %d s after the first, which had ended", apart)
	}
}

func accessTokenOnRequest(f *fixture) {
	e := f.gcpEngine("static-account/app/token", time.Hour)
	spec := fmt.Sprintf("dynamic: {path: %s}", e.path)
	d := e.define("%s", spec)
	f.WaitReady(d)
	if s := d.Status; s.ExpiresAt.Sub(s.RenewAt.Time).Round(time.Minute) != 20*time.Minute || s.LeasedUntil != nil || len(d.Finalizers) > 0 {
		f.t.Errorf("want it due 20 minutes before its end, with no lease or finalizer; got %+v, %q", s, d.Finalizers)
	}
	e.checkPreview("plan", d.Name, spec, "")
	e.checkPreview("plan", "new", spec, "issue credentials")
	e.checkIssued(1)

	first := f.data(d)
	second := f.request(d, rotateAt)
	third := f.request(d, revokeAt)
	if first["token"] == second["token"] || second["token"] == third["token"] {
		f.t.Error("a request did not replace the token")
	}
	f.waitWarning(d, "NotRevoked", "a token cannot be revoked", "works until")
	f.checkUnseen(d, third["token"])
	e.checkIssued(3)

	e.proxy.Drop()
	f.Delete(d)
	f.WaitGone(d)
}

// Only the mount's type tells that token/<role> has no lease: other engines have one there.
func accessTokenGrants(f *fixture) {
	e, all := f.gcpEngine("token/app", time.Hour), []string{"**"}
	e.grantOnly(corev1alpha1.SecretsGrant{DynamicPaths: all, PostPaths: all})
	read, posted := e.define("dynamic: {path: %s}", e.path), e.define("dynamic: {path: %s, method: POST}", e.path)
	f.waitFailure(read, corev1alpha1.ReasonDenied, "unleased path")
	f.waitFailure(posted, corev1alpha1.ReasonDenied, "unleased path")
	e.checkIssued(0)

	e.grantOnly(corev1alpha1.SecretsGrant{UnleasedPaths: all})
	f.WaitReady(read)
	f.waitFailure(posted, corev1alpha1.ReasonDenied, "POST to")
	e.grantOnly(corev1alpha1.SecretsGrant{UnleasedPaths: all, PostPaths: all})
	f.WaitReady(posted)
	e.checkIssued(2)
}

func accessTokenWithoutEnd(f *fixture) {
	e := f.gcpEngine("impersonated-account/app/token", time.Hour)
	e.answerWith(func() fields { return fields{"token": planted} })
	d := e.define("dynamic: {path: %s}", e.path)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "states no end")
	f.checkAbsent(d.Name)
}

func TestTokensOutlastARestart(t *testing.T) {
	f := alone(t)
	e, r := f.gcpEngine("roleset/app/token", time.Hour), f.ecr(12*time.Hour)
	token := e.define("dynamic: {path: %s}\ntemplate: {includeInputs: false, data: {header: 'Bearer {{ .token }}'}}", e.path)
	pull := r.define("registryToken: {type: ECR}")
	f.WaitReady(token)
	f.WaitReady(pull)
	fan := r.fanOut()
	tokenSecret, pullSecret, copied := f.secret(token.Name), f.secret(pull.Name), f.secret(fan.Name)

	f.operator.Restart()
	f.Reconcile(token)
	f.Reconcile(pull)
	f.Reconcile(fan)
	e.checkIssued(1)
	r.checkTokens(2)
	f.checkUntouched(copied)
	f.checkUntouched(tokenSecret)
	f.checkUntouched(pullSecret)
}
