package principal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const trustsAnAccount = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::444455556666:root"},"Action":"sts:AssumeRole"}]}`

func (w *world) role(spec string) (*iamv1alpha1.IAMRole, string) {
	w.t.Helper()
	r := &iamv1alpha1.IAMRole{ObjectMeta: harness.Meta(w.ns, harness.Name("r"))}
	w.decode(spec, &r.Spec)
	return r, w.ns + "." + r.Name
}

func (w *world) readyRole(spec string) (*iamv1alpha1.IAMRole, string) {
	w.t.Helper()
	r, name := w.role(spec)
	w.Create(r)
	w.WaitReady(r)
	return r, name
}

func (w *world) roleInIAM(name string) strictiam.Principal {
	found, _ := w.iam.Role(name)
	return found
}

// trusted returns, for each statement of a role that allows something, the accounts in its conditions.
func (w *world) trusted(name string) (accounts []string) {
	w.t.Helper()
	var policy struct {
		Statement []struct {
			Effect    string
			Condition struct{ StringEquals map[string]json.RawMessage }
		}
	}
	w.Must(json.Unmarshal([]byte(w.roleInIAM(name).TrustPolicy), &policy))
	for _, s := range policy.Statement {
		if equals := s.Condition.StringEquals; s.Effect == "Allow" {
			values := string(slices.Concat(equals["oidc.example/id/A:sub"], equals["aws:RequestTag/kubernetes-service-account"]))
			accounts = append(accounts, strings.Join(strings.FieldsFunc(values, func(r rune) bool { return strings.ContainsRune("[]\", \n", r) }), " "))
		}
	}
	return accounts
}

func TestRoles(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	subject := "system:serviceaccount:" + w.ns + ":"

	w.run("a lifetime", func(w *world) {
		r, name := w.readyRole(`{serviceAccounts: [b, a], maxSessionDuration: 90m, tags: {team: x}, policies: [` + readOnly + `], inlinePolicies: {own: $DOCUMENT}}`)
		both := []string{subject + "a " + subject + "b", "a b"}
		have := w.roleInIAM(name)
		w.equal("role", []any{w.boundary, 90 * time.Minute, have.ARN, both}, []any{have.Boundary, have.MaxSessionDuration, r.Status.ARN, w.trusted(name)})
		w.Reconcile(r)
		w.equal("writes, with an idle check", "CreateRole AttachRolePolicy PutRolePolicy", strings.Join(w.writes(name), " "))

		w.iam.EditRole(name, func(p *strictiam.Principal) { p.TrustPolicy, p.Boundary = trustsAnAccount, "" })
		w.Reconcile(r)
		w.equal("repairs", "PutRolePermissionsBoundary UpdateAssumeRolePolicy", strings.Join(w.writes(name)[3:], " "))
		w.equal("trusted", both, w.trusted(name))

		w.Update(r, func() { r.Spec.ServiceAccounts, r.Spec.MaxSessionDuration = nil, nil })
		w.WaitReady(r)
		w.equal("trusted, and session", []any{0, time.Hour}, []any{len(w.trusted(name)), w.roleInIAM(name).MaxSessionDuration})
		w.remove(r)
		w.equal("id", "", w.roleInIAM(name).ID)
	})

	w.run("an instance profile blocks a deletion, and the role trusts nobody meanwhile", func(w *world) {
		r, name := w.readyRole(`{serviceAccounts: [a]}`)
		w.iam.EditRole(name, func(p *strictiam.Principal) { p.InstanceProfiles = []string{"nodes"} })
		w.Delete(r)
		w.refused(r, corev1alpha1.ReasonConflict, `instance profile "nodes"`)
		w.equal("trusted", 0, len(w.trusted(name)))
	})

	w.run("an adopted role is bounded before it trusts", func(w *world) {
		r, name := w.role(`{adopt: true, serviceAccounts: [a]}`)
		w.iam.PutRole(strictiam.Principal{Name: name, TrustPolicy: trustsAnAccount, Boundary: admin, MaxSessionDuration: time.Hour})
		w.Create(r)
		w.WaitReady(r)
		w.equal("writes", "TagRole PutRolePermissionsBoundary UpdateAssumeRolePolicy", strings.Join(w.writes(name), " "))
		w.equal("trusted", []string{subject + "a", "a"}, w.trusted(name))
	})

	w.run("limits", func(w *world) {
		long, _ := w.role(`{maxSessionDuration: 3h}`)
		many, _ := w.role(`{}`)
		for i := range 40 {
			many.Spec.ServiceAccounts = append(many.Spec.ServiceAccounts, fmt.Sprint("account-", i))
		}
		w.Create(long, many)
		w.refused(long, corev1alpha1.ReasonDenied, "the most is 2h")
		w.refused(many, corev1alpha1.ReasonInvalidSpec, "divide them")
	})
}

func TestTheOperatorsOwnRoleIsRefused(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	r, name := w.role(`{adopt: true, serviceAccounts: [a]}`)
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "aws")}
	arn := w.iam.AddRole(name, strictiam.Trust{})
	w.Update(backend, func() { backend.Spec.AWS.RoleARN = arn })
	w.WaitReady(backend)
	w.Create(r)
	w.refused(r, corev1alpha1.ReasonConflict, "logs in as")
	w.equal("writes", []string{}, w.writes(name))
}
