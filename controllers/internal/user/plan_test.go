package user

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// synced returns the observation of a User whose broker user "u" and Secret are as declared.
func synced() *observation {
	user := &brokerv1alpha1.User{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "1", Annotations: map[string]string{}},
		Spec:       brokerv1alpha1.UserSpec{Username: "u", Permissions: []brokerv1alpha1.Permission{{VHost: "v", Read: ".*"}}},
		Status:     brokerv1alpha1.UserStatus{Username: "u", Managed: brokerv1alpha1.ManagedEntries{Permissions: []string{"v"}}},
	}
	o := &observation{address: &url.URL{Scheme: "amqp", Host: "mq:5672"}, users: users{}}
	o.user, o.owner, o.secrets.generates = user, testOwner(), true
	o.pass = &pass{
		Object: user, Mode: corev1alpha1.ModeEnforce, Backend: &backend.Binding{Grants: grant.All()},
		Owner: secret.Owner{Kind: schema.GroupVersionKind{Kind: "User"}, Namespace: "shop", Name: "orders", UID: "1"},
	}
	o.hasUser("u", "hunter2")
	o.hasSecret("u", credential.Rotation{})
	return o
}

func (o *observation) hasUser(name, password string) {
	o.users[name] = broker.User{Password: broker.HashPassword(password), Tags: []string{o.owner.Tag(false)}, Access: declaredAccess(o.user.Spec)}
}

func (o *observation) hasSecret(username string, r credential.Rotation) {
	write, _ := o.generatedSecret(o.address, "").Diff(nil, credential.Credential{ID: username, Value: "hunter2"}, r)
	o.secrets.generated = write.Result()
}

func (o *observation) ownedSecret(name string, pairs ...string) *corev1.Secret {
	write, _ := o.pass.Owner.Diff(nil, secret.Want{Name: name, Data: secretOf(pairs...).Data})
	return write.Result()
}

// rotatedAgo has "u~alt" in service, and "u" as the previous user, with the default overlap of an hour.
func (o *observation) rotatedAgo(ago time.Duration) {
	o.user.Status.Username = "u~alt"
	o.hasUser("u~alt", "hunter2")
	o.hasUser("u", "previous")
	o.hasSecret("u~alt", credential.Rotation{Last: noon.Add(-ago), Previous: "u", OverlapEnds: noon.Add(time.Hour - ago)})
	o.secrets.previous = o.ownedSecret("orders-user-previous", "username", "u", "passwordHash", o.users["u"].Password.Hash)
}

func (o *observation) imports() {
	o.user.Spec.ImportCredentialsSecret = &corev1alpha1.SecretRef{Name: "s"}
	o.secrets = secrets{imported: secretOf("password", "hunter2")}
}

func (o *observation) askRotation() { o.user.Annotations[brokerv1alpha1.RotateAtAnnotation] = "1" }

func (o *observation) askRevocation() {
	o.user.Annotations[brokerv1alpha1.RevokeAtAnnotation] = "1"
	o.mustRevoke, o.lockable = true, o.users
}

// planOf completes the observation as Sync does, and plans twice to show that the first changed nothing.
func planOf(t *testing.T, o *observation) (loop.Plan, error) {
	t.Helper()
	var err error
	if o.credentials, err = resolveCredentials(o.user, o.secrets); err != nil {
		t.Fatal(err)
	}
	o.declared, o.restarter = declaredAccess(o.user.Spec), restart.New(nil, o.pass, o.user.Spec.Restart)
	user, generated := o.user.DeepCopy(), o.secrets.generated.DeepCopy()
	first, _ := o.Plan(noon)
	plan, err := o.Plan(noon)
	if diff := cmp.Diff([]any{textsOf(first), user, generated}, []any{textsOf(plan), o.user, o.secrets.generated}); diff != "" {
		t.Errorf("planning changed the plan, the User or its Secret:\n%s", diff)
	}
	return plan, err
}

// textsOf puts bookkeeping in brackets, and any cause in front.
func textsOf(plan loop.Plan) (texts []string) {
	for _, step := range plan.Steps {
		switch {
		case step.Quiet:
			texts = append(texts, "["+step.Text+"]")
		case step.Cause != "":
			texts = append(texts, step.Cause+": "+step.Text)
		default:
			texts = append(texts, step.Text)
		}
	}
	return texts
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	return failure.Reason(err)
}

const (
	noteChanges    = "[note the coming changes in status]"
	noteClosed     = "[note the access of the connections]"
	noteInService  = "[note the user in service in status]"
	noteRevocation = "[note the revocation]"
	setPermissions = `set permissions in vhost "v"`
	newPassword    = `update Secret "orders-user-credentials" (change keys password, uri)`
)

func TestPlan(t *testing.T) {
	hourly := func(since time.Duration) func(*observation) {
		return func(o *observation) {
			o.user.Spec.Rotation = &brokerv1alpha1.Rotation{Interval: &metav1.Duration{Duration: time.Hour}}
			o.hasSecret("u", credential.Rotation{Since: noon.Add(-since)})
		}
	}
	denied := failure.New(corev1alpha1.ReasonDenied, "no grant")

	for name, tc := range map[string]struct {
		given                   func(*observation)
		steps                   []string
		refused, unmet, warning string
		wakeIn                  time.Duration
	}{
		"nothing to do": {given: func(*observation) {}},
		"a new password is in its Secret before the broker gets it": {
			given: func(o *observation) {
				o.users, o.secrets.generated, o.user.Status = nil, nil, brokerv1alpha1.UserStatus{}
			},
			steps: []string{noteChanges, `create Secret "orders-user-credentials"`, `create user "u"`, setPermissions},
		},
		"a wiped broker is filled again": {
			given: func(o *observation) { o.users = nil },
			steps: []string{`create user "u"`, setPermissions},
		},
		"shrinking closes the connections": {
			given: func(o *observation) { o.user.Spec.Permissions[0].Read = "^a" },
			steps: []string{noteChanges, setPermissions, `close the connections of user "u"`, noteClosed},
		},
		"also after a kill that followed the change": {
			given: func(o *observation) { o.user.Status.PendingDisconnect = "other access" },
			steps: []string{noteChanges, `close the connections of user "u"`, noteClosed},
		},

		"a user without a tag is not taken": {
			given: func(o *observation) { o.users["u"] = broker.User{} }, refused: corev1alpha1.ReasonConflict,
		},
		"adoption": {
			given: func(o *observation) {
				o.imports()
				o.user.Spec.Adopt, o.users["u"] = true, broker.User{Password: broker.HashPassword("hunter2")}
			},
			steps: []string{`adopt user "u"`, setPermissions},
		},

		"a rename completes the new user before the Secret names it and the old one goes": {
			given: func(o *observation) { o.user.Spec.Username = "w" },
			steps: []string{
				`Applied: create user "w"`, "Applied: " + setPermissions,
				`Applied: update Secret "orders-user-credentials" (change keys uri, username)`, noteInService, `Applied: delete user "u"`,
			},
		},

		"before the interval ends": {given: hourly(time.Minute), wakeIn: 59 * time.Minute},
		"when it has ended":        {given: hourly(time.Hour), steps: []string{`Rotated: rotate to user "u~alt"`}},
		"on request":               {given: (*observation).askRotation, steps: []string{`Rotated: rotate to user "u~alt"`}},
		"a rotation adopts nobody": {
			given: func(o *observation) { o.askRotation(); o.users["u~alt"] = broker.User{} }, unmet: corev1alpha1.ReasonConflict,
		},
		"an import is not rotated": {given: func(o *observation) { o.imports(); o.askRotation() }, unmet: corev1alpha1.ReasonInvalidSpec},
		"nor an immutable Secret": {
			given: func(o *observation) { o.askRotation(); o.secrets.generated.Immutable = new(true) }, unmet: corev1alpha1.ReasonInvalidSpec,
		},
		"a request waits for the overlap": {
			given: func(o *observation) { o.rotatedAgo(time.Minute); o.askRotation() }, wakeIn: 59 * time.Minute,
		},
		"the previous user is repaired meanwhile": {
			given: func(o *observation) { o.rotatedAgo(time.Minute); delete(o.users, "u") },
			steps: []string{`create user "u"`, setPermissions}, wakeIn: 59 * time.Minute,
		},
		"the end of the overlap": {given: func(o *observation) { o.rotatedAgo(time.Hour) }, steps: []string{`Applied: retire user "u"`}},
		"makes room for the next rotation": {
			given: func(o *observation) { o.rotatedAgo(time.Hour); o.askRotation() },
			steps: []string{`Applied: retire user "u"`, `Rotated: rotate to user "u"`},
		},

		"a revocation": {
			given: (*observation).askRevocation,
			steps: []string{
				noteChanges, `Revoked: create Secret "orders-user-revocation"`, "Revoked: " + newPassword,
				`Revoked: set the password of user "u"`, `Revoked: close the connections of user "u"`, noteClosed, noteRevocation,
			},
		},
		"ends an overlap before it counts as done": {
			given: func(o *observation) { o.rotatedAgo(time.Minute); o.askRevocation() },
			steps: []string{
				noteChanges, `Revoked: create Secret "orders-user-revocation"`, "Revoked: " + newPassword,
				`Revoked: set the password of user "u~alt"`, `Revoked: close the connections of user "u~alt"`, noteClosed,
				noteInService, `Revoked: delete user "u"`, `Revoked: delete Secret "orders-user-previous"`, noteRevocation,
			},
		},
		"locks an imported password": {
			given: func(o *observation) { o.imports(); o.askRevocation() },
			steps: []string{
				noteChanges, `Revoked: create Secret "orders-user-revocation"`,
				`Revoked: lock user "u"`, `Revoked: close the connections of user "u"`, noteClosed, noteRevocation,
			},
			unmet: corev1alpha1.ReasonDenied,
		},
		"a restored password is replaced, and has no connections to close": {
			given: func(o *observation) {
				o.hasUser("u", "newer")
				o.secrets.revoked = o.ownedSecret("orders-user-revocation", revokedRequestKey, "", revokedHashKey, broker.HashPassword("hunter2").Hash)
			},
			steps: []string{"Revoked: " + newPassword, `Revoked: set the password of user "u"`}, warning: "RevokedPasswordReturned",
		},

		"an obstacle to a revocation locks both users": {
			given: func(o *observation) { o.rotatedAgo(time.Minute); o.askRevocation(); o.obstacle = denied },
			steps: []string{`Locked: lock user "u"`, `Locked: lock user "u~alt"`, "Locked: close the connections"}, unmet: corev1alpha1.ReasonDenied,
		},
		"so does one that only the plan finds": {
			given: func(o *observation) {
				o.askRevocation()
				o.user.Spec.Username, o.users = "w", merged(o.users, users{"w": {}})
			},
			steps: []string{`Locked: lock user "u"`, "Locked: close the connections"}, unmet: corev1alpha1.ReasonConflict,
		},
		"a kill after the lock leaves the close": {
			given: func(o *observation) {
				o.askRevocation()
				o.obstacle, o.users["u"], o.user.Status.PendingDisconnect = denied, broker.User{}, closeAfterLock
			},
			steps: []string{"Locked: close the connections"}, unmet: corev1alpha1.ReasonDenied,
		},
		"and a retry writes nothing": {
			given: func(o *observation) { o.askRevocation(); o.obstacle, o.users["u"] = denied, broker.User{} }, unmet: corev1alpha1.ReasonDenied,
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			tc.given(o)
			plan, err := planOf(t, o)
			var warnings []string
			for _, w := range plan.Warnings {
				warnings = append(warnings, w.Reason)
			}
			var wakeIn time.Duration
			if !plan.WakeAt.IsZero() {
				wakeIn = plan.WakeAt.Sub(noon)
			}
			want := []any{tc.steps, tc.refused, tc.unmet, tc.warning, tc.wakeIn}
			if diff := cmp.Diff(want, []any{textsOf(plan), reasonOf(err), reasonOf(plan.Unmet), strings.Join(warnings, ", "), wakeIn}); diff != "" {
				t.Errorf("steps, error, unmet, warning, wake (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatARefusedSecretHoldsUp(t *testing.T) {
	for name, tc := range map[string]struct {
		given   func(*observation)
		leftOut []string
	}{
		"the old user of a rename stays": {
			func(o *observation) { o.user.Spec.Username = "w" }, []string{noteInService, `Applied: delete user "u"`},
		},
		"an overlap goes on": {
			func(o *observation) { o.rotatedAgo(time.Hour); o.askRotation() }, []string{`Applied: retire user "u"`, `Rotated: rotate to user "u"`},
		},
		"a revocation is not done while the old user logs in": {
			func(o *observation) { o.imports(); o.askRevocation(); o.user.Spec.Username = "w" },
			[]string{noteInService, `Revoked: delete user "u"`, noteRevocation},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			tc.given(o)
			o.secrets.generates, o.user.Spec.Secret = true, &brokerv1alpha1.GeneratedSecret{Labels: map[string]string{"not a label": ""}}
			plan, _ := planOf(t, o)
			refusal := failure.New(corev1alpha1.ReasonInvalidSpec, "refused")
			for _, step := range plan.Steps {
				step.Do = func(context.Context) error {
					if strings.Contains(step.Text, "orders-user-credentials") {
						return refusal
					}
					return nil
				}
			}
			if _, err := plan.Apply(t.Context()); !errors.Is(err, refusal) {
				t.Fatalf("error = %v, want the refusal", err)
			}
			var leftOut loop.Plan
			for _, step := range plan.Steps {
				if !step.Done() && step.Err() == nil {
					leftOut.Steps = append(leftOut.Steps, step)
				}
			}
			if diff := cmp.Diff(tc.leftOut, textsOf(leftOut)); diff != "" {
				t.Errorf("steps left out (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTeardownPlan(t *testing.T) {
	const retain = `retain Secret "orders-user-credentials"`
	adopted := func(o *observation) { o.users["u"] = broker.User{Tags: []string{o.owner.Tag(true)}} }
	for name, tc := range map[string]struct {
		policy corev1alpha1.DeletionPolicy
		given  func(*observation)
		steps  []string
	}{
		"Kubernetes collects the Secret": {"", func(*observation) {}, []string{`delete user "u"`}},
		"both users of an overlap go":    {"", func(o *observation) { o.rotatedAgo(0) }, []string{`delete user "u~alt"`, `delete user "u"`}},
		"an adopted user is retained":    {"", adopted, []string{retain, `release user "u"`}},
		"unless the policy is Delete": {
			corev1alpha1.DeletionPolicyDelete, func(o *observation) { adopted(o); o.secrets.generated.OwnerReferences = nil },
			[]string{`delete user "u"`, `delete Secret "orders-user-credentials"`},
		},
		"Retain keeps both users of an overlap": {
			corev1alpha1.DeletionPolicyRetain, func(o *observation) { o.rotatedAgo(0) }, []string{retain, `release user "u"`, `release user "u~alt"`},
		},
		"but not that of a rotation which never switched": {
			corev1alpha1.DeletionPolicyRetain, func(o *observation) { o.hasUser("u~alt", "unpublished") }, []string{retain, `delete user "u~alt"`, `release user "u"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := synced()
			tc.given(o)
			o.user.Spec.DeletionPolicy = tc.policy
			plan, err := teardown{pass: o.pass, owner: o.owner, secrets: []*corev1.Secret{o.secrets.generated}, users: o.users}.Plan(noon)
			if diff := cmp.Diff(tc.steps, textsOf(plan)); diff != "" || err != nil {
				t.Errorf("error %v; steps (-want +got):\n%s", err, diff)
			}
		})
	}
}
