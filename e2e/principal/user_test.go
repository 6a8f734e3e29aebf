package principal

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestUsers(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)

	w.run("a lifetime", func(w *world) {
		u, name := w.readyUser(`{path: teams, tags: {Team: a b}, policies: [` + readOnly + `], inlinePolicies: {own: $DOCUMENT}, accessKey: {}}`)
		made := []string{"CreateUser", "AttachUserPolicy", "PutUserPolicy", "CreateAccessKey"}
		have, key := w.inIAM(name), w.published(u)
		w.equal("user", []any{"/teams/", "a b", w.boundary, []string{readOnly}, true}, []any{have.Path, have.Tags["Team"], have.Boundary, have.Policies, key.Active})
		w.equal("status", []string{have.ARN, "grants[0]", w.boundary, key.ID}, []string{u.Status.ARN, u.Status.Grant, u.Status.PermissionsBoundary, u.Status.AccessKey.ID})
		w.Reconcile(u)
		w.equal("writes, with an idle check", strings.Join(made, " "), strings.Join(w.writes(name), " "))
		w.NoLeak(w.op, u, key.Secret)

		w.iam.EditUser(name, func(p *strictiam.Principal) { p.Boundary, p.Policies, p.Tags["extra"] = "", []string{admin}, "x" })
		w.Reconcile(u)
		w.equal("repairs", "PutUserPermissionsBoundary UntagUser DetachUserPolicy AttachUserPolicy", strings.Join(w.writes(name)[len(made):], " "))

		w.iam.EditUser(name, func(p *strictiam.Principal) { p.Policies = append(p.Policies, admin) })
		w.respec(u, `{}`)
		w.WaitReady(u)
		w.WaitGone(w.secretOf(u))
		have = w.inIAM(name)
		w.equal("what an empty spec leaves", []any{"/", 1, []string{admin}, 0, 0, have.ARN}, []any{have.Path, len(have.Tags), have.Policies, len(have.InlinePolicies), len(have.Keys), u.Status.ARN})

		w.respec(u, `{accessKey: {}, inlinePolicies: {own: $DOCUMENT}}`)
		w.WaitReady(u)
		w.iam.PutGroup(strictiam.Group{Name: harness.Name("staff"), Members: []string{name}})
		w.remove(u)
		w.WaitGone(w.secretOf(u))
		w.equal("id after deletion", "", w.inIAM(name).ID)
	})

	w.run("what Credkeel did not make blocks a deletion", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}}`)
		foreign := w.iam.AddAccessKey(name)
		w.iam.EditUser(name, func(p *strictiam.Principal) { p.LoginProfile = true })
		w.Delete(u)
		w.refused(u, corev1alpha1.ReasonConflict, foreign.ID+`" and a login profile`)
		w.equal("keys", []string{foreign.ID}, w.keysOf(name))
		w.iam.DeleteAccessKey(foreign.ID)
		w.iam.EditUser(name, func(p *strictiam.Principal) { p.LoginProfile = false })
		w.annotate(u, corev1alpha1.ReconcileAtAnnotation, "now")
		w.WaitGone(u)
		w.equal("id", "", w.inIAM(name).ID)
	})

	w.run("a retained user is adopted again with its key", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, deletionPolicy: Retain}`)
		key := w.published(u)
		w.remove(u)
		w.equal("tags", 0, len(w.inIAM(name).Tags))
		again := &iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(w.ns, u.Name), Spec: iamv1alpha1.IAMUserSpec{AccessKey: &iamv1alpha1.AccessKey{}}}
		w.Create(again)
		w.refused(again, corev1alpha1.ReasonConflict, "set spec.adopt")
		w.respec(again, `{accessKey: {}, adopt: true}`)
		w.WaitReady(again)
		w.equal("key, keys and adopted", []any{key, []string{key.ID}, true}, []any{w.published(u), w.keysOf(name), again.Status.Adopted})
	})

	w.run("what an adopted user holds must fit", func(w *world) {
		u, name := w.user(`{adopt: true, policies: []}`)
		w.iam.PutUser(strictiam.Principal{Name: strings.ToUpper(name), Policies: []string{admin}, LoginProfile: true})
		w.Create(u)
		w.refused(u, corev1alpha1.ReasonDenied, `AdministratorAccess", having a login profile`)
		w.equal("writes", []string{}, w.writes(name))
		w.iam.EditUser(name, func(p *strictiam.Principal) { p.Policies, p.LoginProfile = nil, false })
		w.Reconcile(u)
		w.WaitReady(u)
		w.remove(u)
		w.equal("boundary of the released user", w.boundary, w.inIAM(name).Boundary)
	})

	w.run("a name has one owner, in any letter case", func(w *world) {
		_, name := w.readyUser(`{}`)
		second, _ := w.user(`{adopt: true, name: ` + strings.ToUpper(name) + `}`)
		w.Create(second)
		w.refused(second, corev1alpha1.ReasonConflict, "belongs to another object")
		w.remove(second)
		w.equal("writes", []string{"CreateUser"}, w.writes(name))
	})

	w.run("the operator's own user is refused", func(w *world) {
		u, _ := w.user(`{adopt: true, name: Administrator, accessKey: {}}`)
		w.Create(u)
		w.refused(u, corev1alpha1.ReasonConflict, "logs in as")
		w.equal("writes", []string{}, w.writes("administrator"))
	})

	w.run("the schema refuses", func(w *world) {
		for spec, text := range map[string]string{
			`{tags: {"CredKeel:owner": x}}`: "reserved", `{tags: {"a,b": x}}`: "a tag's key", `{rotation: {}}`: "need accessKey",
		} {
			u, _ := w.user(spec)
			if err := w.Client.Create(w.Context(), u, client.DryRunAll); err == nil || !strings.Contains(err.Error(), text) {
				w.t.Errorf("%s: error = %v, want %q", spec, err, text)
			}
		}
	})

	w.run("a Group and a Membership are woken", func(w *world) {
		u, name := w.user(`{}`)
		group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(w.ns, "listed"), Spec: iamv1alpha1.GroupSpec{Users: []string{strings.ToUpper(name)}}}
		joined := &iamv1alpha1.Group{ObjectMeta: harness.Meta(w.ns, "joined")}
		member := &iamv1alpha1.Membership{ObjectMeta: harness.Meta(w.ns, "member"), Spec: iamv1alpha1.MembershipSpec{User: name, Groups: []string{w.ns + ".joined"}}}
		// A refusal is not tried again for minutes, so only being woken gets them further.
		allow := w.iam.Before(func(call strictiam.Call) *strictiam.Fault {
			if call.Action == "AddUserToGroup" {
				return &strictiam.Fault{Status: 403, Code: "AccessDenied"}
			}
			return nil
		})
		w.Create(group, joined)
		w.WaitReady(joined)
		w.Create(member)
		w.WaitReason(group, corev1alpha1.ReasonBackendRejected)
		w.WaitReason(member, corev1alpha1.ReasonBackendRejected)
		allow()
		w.Create(u)
		w.WaitReady(group)
		w.WaitReady(member)
		w.equal("groups", []string{w.ns + ".joined", w.ns + ".listed"}, w.inIAM(name).Groups)
	})
}

func TestFlagsAllowNeitherKind(t *testing.T) {
	w := newWorld(t)
	w.Operator(harness.Controllers("group"), harness.Watch(w.ns), w.WithAWS(w.iam.URL))
	u, _ := w.user(`{}`)
	role, _ := w.role(`{serviceAccounts: [a]}`)
	w.Create(u, role)
	w.refused(u, corev1alpha1.ReasonDenied, "allows no iamUsers")
	w.refused(role, corev1alpha1.ReasonDenied, "allows no iamRoles")
	w.equal("writes", 0, len(w.iam.Writes()))
}

func TestStaleReadsLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.iam.StaleReads(2 * time.Second)
	w.start(w.iam.URL)
	w.run("a key that the list lacks is kept", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, rotation: {overlap: 0s}}`)
		first := w.published(u)
		w.annotate(u, rotateAt, "1")
		w.replaced(u, first)
		w.Reconcile(u)
		w.equal("keys made", 2, len(slices.DeleteFunc(w.writes(name), func(action string) bool { return action != "CreateAccessKey" })))
	})
	w.run("a user that is deleted at once goes", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, policies: [` + readOnly + `]}`)
		w.remove(u)
		w.equal("id", "", w.inIAM(name).ID)
	})
}

func TestDriftChecksRepairFromTheSnapshot(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL, harness.Flags("--refresh-interval=1s"))
	u, name := w.readyUser(`{accessKey: {}}`)
	role, roleName := w.readyRole(`{serviceAccounts: [a], maxSessionDuration: 2h}`)
	key, before := w.published(u), w.roleInIAM(roleName)

	// For some seconds after a write, the checks read the principal itself.
	w.iam.ResetCalls()
	w.Eventually(func() error {
		if w.equal("writes while idle", 0, len(w.iam.Writes())); len(w.iam.Calls("ListUserPolicies", "ListRolePolicies")) > 0 {
			w.iam.ResetCalls()
		}
		return differ("four snapshots in a row, and no list of policies", true, len(w.iam.Calls("GetAccountAuthorizationDetails")) >= 4)
	})

	w.iam.EditUser(name, func(p *strictiam.Principal) { p.Boundary = admin })
	w.iam.DeleteAccessKey(key.ID)
	w.iam.EditRole(roleName, func(p *strictiam.Principal) { p.MaxSessionDuration = 12 * time.Hour })
	w.replaced(u, key)
	w.equal("boundary", w.boundary, w.inIAM(name).Boundary)
	w.Eventually(func() error { return differ("role", before, w.roleInIAM(roleName)) })
	w.WaitReady(role)
}
