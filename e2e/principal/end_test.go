package principal

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const denial = "credkeel-access-ended"

type principal interface {
	corev1alpha1.Object
	Principal() (*iamv1alpha1.PrincipalSpec, *iamv1alpha1.PrincipalStatus)
}

func (w *world) expireIn(object principal, d time.Duration) {
	w.t.Helper()
	w.Update(object, func() {
		spec, _ := object.Principal()
		spec.ExpiresAt = new(metav1.NewTime(time.Now().Add(d)))
	})
}

func (w *world) expire(object principal) {
	w.t.Helper()
	w.expireIn(object, -time.Second)
	w.WaitReason(object, corev1alpha1.ReasonExpired)
}

func (w *world) giveBack(object principal) {
	w.t.Helper()
	w.expireIn(object, 48*time.Hour)
	w.WaitReady(object)
}

func (w *world) editBackend(edit func(*corev1alpha1.BackendSpec)) {
	w.t.Helper()
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "aws")}
	w.Update(backend, func() { edit(&backend.Spec) })
	w.WaitReady(backend)
}

// idle checks that a pass writes nothing to a user or a role.
func (w *world) idle(object principal, name string) {
	w.t.Helper()
	before := w.writes(name)
	w.Reconcile(object)
	w.equal("writes of an idle check", []string{}, w.writes(name)[len(before):])
}

func (w *world) audited(step, id, cause string) {
	w.t.Helper()
	w.Eventually(func() error { return w.op.Logged(`"logger":"audit"`, step, id, `"cause":"`+cause+`"`) })
}

func inlineNames(p strictiam.Principal) []string { return slices.Sorted(maps.Keys(p.InlinePolicies)) }

func TestAccessEndsAndComesBack(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)

	w.run("a user's keys, whoever made them, and its password", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, inlinePolicies: {own: $DOCUMENT}}`)
		own, foreign := w.published(u), w.iam.AddAccessKey(name)
		w.iam.EditUser(name, func(p *strictiam.Principal) { p.LoginProfile = true })
		before := w.inIAM(name)

		w.expire(u)
		w.equal("keys that work", []bool{false, false}, []bool{w.works(own), w.works(foreign)})
		w.equal("the denial", `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"*","Resource":"*"}]}`, w.inIAM(name).InlinePolicies[denial])
		w.equal("the key in status", true, u.Status.AccessKey == nil)
		w.idle(u, name)

		w.giveBack(u)
		w.equal("the user", before, w.inIAM(name))
		w.equal("the Secret's key", own, w.published(u))
		w.idle(u, name)
	})

	w.run("a key that was inactive or revoked stays so", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}}`)
		own, foreign := w.published(u), w.iam.AddAccessKey(name)
		w.iam.DeactivateAccessKey(foreign.ID)
		w.expire(u)
		w.annotate(u, revokeAt, "leak")
		w.giveBack(u)
		w.replaced(u, own, foreign.ID)
		w.audited("deactivate access key", own.ID, "expiry")
		w.audited("delete access key", own.ID, "revocation")
		for _, call := range w.iam.Calls("UpdateAccessKey") {
			if call.Params.Get("UserName") == name && call.Params.Get("Status") == "Active" {
				w.t.Errorf("key %s was reactivated", call.Params.Get("AccessKeyId"))
			}
		}
	})

	w.run("a rotation after an end is audited as one", func(w *world) {
		u, _ := w.readyUser(`{accessKey: {}, rotation: {overlap: 0s}}`)
		old := w.published(u)
		w.expire(u)
		w.annotate(u, rotateAt, "1")
		w.giveBack(u)
		w.replaced(u, old)
		w.audited("rotate to", u.Name, "rotation")
		w.audited("retire access key", old.ID, "rotation")
	})

	w.run("inline policies that fill the quota do not keep the denial out", func(w *world) {
		full := strings.Replace(document, "a+b", strings.Repeat("x", 2030-len(document)), 1)
		u, name := w.readyUser(`{inlinePolicies: {own: '` + full + `'}}`)
		w.expire(u)
		w.equal("inline policies", []string{denial}, inlineNames(w.inIAM(name)))
		w.giveBack(u)
		w.equal("inline policies", map[string]string{"own": full}, w.inIAM(name).InlinePolicies)
	})

	w.run("a role's trust and its sessions", func(w *world) {
		r, name := w.readyRole(`{serviceAccounts: [a], policies: [` + readOnly + `], inlinePolicies: {}}`)
		trusted := w.trusted(name)
		w.expire(r)
		w.equal("trusted", 0, len(w.trusted(name)))
		found := regexp.MustCompile(`"Deny","Action":"\*".*"DateLessThan":\{"aws:TokenIssueTime":"(.*?)"`).FindStringSubmatch(w.roleInIAM(name).InlinePolicies[denial])
		if found == nil {
			w.t.Fatalf("no policy denies the sessions: %v", w.roleInIAM(name).InlinePolicies)
		}
		if until, err := time.Parse(time.RFC3339, found[1]); err != nil || until.Before(time.Now()) {
			w.t.Errorf("only sessions from before %s are denied: %v", found[1], err)
		}
		w.idle(r, name)

		w.iam.EditRole(name, func(p *strictiam.Principal) { p.TrustPolicy, p.InlinePolicies = trustsAnAccount, nil })
		w.Reconcile(r)
		w.Eventually(func() error {
			return differ("trusted and denied after a repair", []any{0, []string{denial}}, []any{len(w.trusted(name)), inlineNames(w.roleInIAM(name))})
		})

		ended := len(w.writes(name))
		w.Update(r, func() { r.Spec.Policies = []string{} })
		w.giveBack(r)
		w.equal("writes", "DetachRolePolicy DeleteRolePolicy UpdateAssumeRolePolicy", strings.Join(w.writes(name)[ended:], " "))
		w.equal("trusted", trusted, w.trusted(name))

		w.expire(r)
		w.remove(r)
		w.equal("id", "", w.roleInIAM(name).ID)
	})

	w.run("a retained user still expires", func(w *world) {
		u, name := w.readyUser(`{accessKey: {}, deletionPolicy: Retain}`)
		key := w.published(u)
		w.expireIn(u, 8*time.Second)
		w.WaitReady(u)
		w.remove(u)
		w.Eventually(func() error {
			return differ("works, and inline policies", []any{false, []string{denial}}, []any{w.works(key), inlineNames(w.inIAM(name))})
		})
	})
}

func TestAKillAfterEachWriteOfAnEndAndItsUndoing(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	u, name := w.readyUser(`{accessKey: {}}`)
	w.iam.AddAccessKey(name)
	before := w.inIAM(name)

	var countdown atomic.Int32
	w.iam.After(func(call strictiam.Call) *strictiam.Fault {
		if call.IsWrite() && countdown.Add(-1) == 0 {
			w.op.Kill()
		}
		return nil
	})
	killed := func(write int32, expiry time.Duration) {
		countdown.Store(write)
		w.expireIn(u, expiry)
		w.Eventually(func() error { return differ("running", false, w.op.Running()) })
		w.op.Restart()
	}
	for write := int32(1); write <= 3; write++ {
		killed(write, -time.Second)
		w.WaitReason(u, corev1alpha1.ReasonExpired)
		have := w.inIAM(name)
		w.equal(fmt.Sprint("keys and policies after a kill at write ", write), []any{false, false, []string{denial}},
			[]any{have.Keys[0].Active, have.Keys[1].Active, inlineNames(have)})
		killed(write, 48*time.Hour)
		w.WaitReady(u)
		w.equal(fmt.Sprint("the user after a kill at write ", write), before, w.inIAM(name))
	}
}

func TestStaleReadsNeitherSpareAKeyNorReplaceIt(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	u, name := w.readyUser(`{accessKey: {}}`)
	key := w.published(u)
	w.expire(u)
	w.iam.StaleReads(8 * time.Second)
	w.giveBack(u)
	w.Reconcile(u)
	w.equal("the key", []any{key, []string{key.ID}}, []any{w.published(u), w.keysOf(name)})
	w.expire(u)
	w.equal("works, and inline policies", []any{false, []string{denial}}, []any{w.works(key), inlineNames(w.inIAM(name))})
}

func TestRevocationAndMustCleanUp(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	w.editBackend(func(spec *corev1alpha1.BackendSpec) {
		spec.OnDenied = &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: &metav1.Duration{}}
		spec.Grants[0].MustCleanUp = true
	})
	u, _ := w.readyUser(`{name: $NS.renamed, accessKey: {}, deletionPolicy: Retain}`)
	user := w.ns + ".renamed"
	blocked, blockedName := w.readyUser(`{accessKey: {}, deletionPolicy: Retain}`)
	r, role := w.readyRole(`{serviceAccounts: [a], deletionPolicy: Retain}`)
	key, foreign := w.published(u), w.iam.AddAccessKey(blockedName)

	w.editBackend(func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Namespaces = []string{"nobody"} })
	w.WaitReason(u, corev1alpha1.ReasonRevoked)
	w.WaitReason(blocked, corev1alpha1.ReasonRevoked)
	w.WaitReason(r, corev1alpha1.ReasonRevoked)
	w.equal("works, and trusted", []any{false, 0}, []any{w.works(key), len(w.trusted(role))})
	w.editBackend(func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Namespaces = []string{"*"} })
	for _, object := range []principal{u, blocked, r} {
		w.WaitReady(object)
	}
	w.equal("the Secret's key, the other key, and trusted", []any{key, true, 2}, []any{w.published(u), w.works(foreign), len(w.trusted(role))})

	t.Log("without their finalizers, they are deleted all the same, or shut out where IAM refuses that")
	w.op.Stop()
	for _, object := range []principal{u, blocked, r} {
		w.Update(object, func() { object.SetFinalizers(nil) })
		w.remove(object)
	}
	w.op.Restart()
	w.Eventually(func() error {
		return differ("ids, and the blocked user", []any{"", "", false, []string{foreign.ID}, []string{denial}},
			[]any{w.inIAM(user).ID, w.roleInIAM(role).ID, w.works(foreign), w.keysOf(blockedName), inlineNames(w.inIAM(blockedName))})
	})
}
