package iamuser

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/iam"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// account answers the two questions that are asked about single keys.
type account struct {
	iam.Principals
	used, accepted string
}

func (a account) AccessKeyLastUsed(_ context.Context, id string) (time.Time, error) {
	if id == a.used {
		return noon, nil
	}
	return time.Time{}, nil
}

func (a account) TryAccessKey(_ context.Context, id, _ string) (bool, error) {
	return id == a.accepted, nil
}

func key(id string) credential.Credential {
	return credential.Credential{ID: id, Value: "secret of " + id}
}

// settled is a user whose key A is in its Secret.
func settled() *task {
	user := &iamv1alpha1.IAMUser{Spec: iamv1alpha1.IAMUserSpec{AccessKey: &iamv1alpha1.AccessKey{}}}
	user.Name, user.Annotations = "app", map[string]string{}
	t := &task{pass: &pass{Object: user, Owner: secret.Owner{Kind: iamv1alpha1.GroupVersion.WithKind("IAMUser"), Name: "app"}}}
	t.restarter, t.AccessKey = restart.New(nil, t.pass, nil), true
	t.Target = principal.Target{Principal: iam.Principal{Kind: iam.User, Name: "app"}, Spec: &user.Spec.PrincipalSpec, Backend: &backend.Binding{Grants: grant.All()}, IAM: account{}}
	t.Have = iam.PrincipalState{ID: "id", Path: "/", Tags: t.OwnerTag(false), AsOf: noon}
	t.Record.Keys = principal.Keys{Made: map[string]string{}, InService: "A"}
	t.made("A")
	t.holds(key("A"), credential.Rotation{})
	return t
}

func (t *task) made(id string) {
	t.Record.Keys.Made[id] = seal(key(id))
	t.has(id, -time.Hour)
}

func (t *task) has(id string, created time.Duration) {
	t.Have.AccessKeys = append(t.Have.AccessKeys, iam.AccessKey{ID: id, Active: true, Created: noon.Add(created)})
}

func (t *task) holds(c credential.Credential, r credential.Rotation) {
	write, _ := credential.Secret{Owner: t.pass.Owner, IDKey: idKey, ValueKey: secretKey, Want: secret.Want{Name: "app-access-key"}}.Diff(nil, c, r)
	t.secrets.named = write.Result()
}

func (t *task) overlaps(left time.Duration) {
	t.made("P")
	t.holds(key("A"), credential.Rotation{Previous: "P", OverlapEnds: noon.Add(left)})
}

func (t *task) intends() {
	t.Record.Keys.Intents = []principal.Intent{{At: noon.Add(-time.Minute), Before: []string{"A"}}}
}

// ended deactivates every key, and records that the end of access did so to these.
func (t *task) ended(ids ...string) {
	t.Record.Ended = principal.Ended{At: noon.Add(-time.Hour), Keys: ids}
	for i := range t.Have.AccessKeys {
		t.Have.AccessKeys[i].Active = false
	}
}

func (t *task) ask(annotation string) { t.pass.Object.Annotations[annotation] = "1" }

func TestPlan(t *testing.T) {
	const (
		issue, rotate   = `issue an access key into Secret "app-access-key"`, "rotate to a new access key"
		deleteA, update = `delete access key "A"`, `update Secret "app-access-key"`
	)
	rotateAt, revokeAt := brokerv1alpha1.RotateAtAnnotation, brokerv1alpha1.RevokeAtAnnotation
	for name, tc := range map[string]struct {
		edit  func(*task)
		steps []string
		unmet string
	}{
		"nothing to do":                     {edit: func(*task) {}},
		"a rotation":                        {edit: func(t *task) { t.ask(rotateAt) }, steps: []string{rotate}},
		"it waits for the overlap":          {edit: func(t *task) { t.ask(rotateAt); t.overlaps(time.Second) }},
		"and then frees the slot":           {edit: func(t *task) { t.ask(rotateAt); t.overlaps(0) }, steps: []string{`retire access key "P"`, rotate}},
		"a foreign key is left":             {edit: func(t *task) { t.has("F", 0) }},
		"and blocks a rotation":             {edit: func(t *task) { t.has("F", 0); t.ask(rotateAt) }, unmet: "never deletes F"},
		"as does an immutable Secret":       {edit: func(t *task) { t.secrets.named.Immutable = new(true); t.ask(rotateAt) }, unmet: "immutable"},
		"a key that reached no Secret goes": {edit: func(t *task) { t.made("B") }, steps: []string{`delete access key "B"`}},

		"so does one that an intent accounts for": {edit: func(t *task) { t.intends(); t.has("O", -time.Minute) }, steps: []string{`delete access key "O"`}},
		"but not one made well after the intent":  {edit: func(t *task) { t.intends(); t.has("F", -30*time.Second) }},
		"nor one that was there before":           {edit: func(t *task) { t.intends(); t.has("F", -time.Minute); t.Record.Keys.Intents[0].Before[0] = "F" }},
		"nor one that has been used":              {edit: func(t *task) { t.intends(); t.has("F", -time.Minute); t.IAM = account{used: "F"} }},
		"nor either of two": {edit: func(t *task) {
			t.intends()
			t.Have.AccessKeys, t.Record.Keys.Made = nil, nil
			t.has("F", -time.Minute)
			t.has("G", -time.Minute)
		}, unmet: "never deletes F or G"},

		"a lost Secret's key outlasts the issue": {edit: func(t *task) { t.secrets.named = nil }, steps: []string{issue}},
		"the older of two makes room":            {edit: func(t *task) { t.overlaps(time.Hour); t.secrets.named = nil }, steps: []string{`delete access key "P"`, issue}},
		"beside a foreign key, its own does":     {edit: func(t *task) { t.has("F", 0); t.secrets.named = nil }, steps: []string{deleteA, issue}},
		"an edited secret half":                  {edit: func(t *task) { t.secrets.named.Data[secretKey] = []byte("typed") }, steps: []string{issue}},
		"a foreign key put into the Secret":      {edit: func(t *task) { t.has("F", 0); t.holds(key("F"), credential.Rotation{}) }, steps: []string{deleteA, issue}},
		"a foreign key named as the previous": {
			edit: func(t *task) { t.has("F", 0); t.holds(key("A"), credential.Rotation{Previous: "F", OverlapEnds: noon}) }, steps: []string{update},
		},
		"a key that was deactivated is replaced": {edit: func(t *task) { t.Have.AccessKeys[0].Active = false }, steps: []string{deleteA, issue}},
		"so is one that was deleted":             {edit: func(t *task) { t.Have.AccessKeys = nil }, steps: []string{deleteA, issue}},
		"but not one that the list lacks yet":    {edit: func(t *task) { t.Have.AccessKeys, t.IAM = nil, account{accepted: "A"} }},
		"a deleted key that is still listed":     {edit: func(t *task) { t.has("D", 0); t.Record.Keys.Deleted = []string{"D"}; t.ask(rotateAt) }, steps: []string{rotate}},
		"nor one so young that a server still refuses it": {edit: func(t *task) {
			t.Have.AccessKeys, t.Record.Keys.LastMade = nil, noon.Add(-time.Second)
			t.overlaps(time.Hour)
		}},

		"the keys that an end took come back": {
			edit: func(t *task) { t.has("F", 0); t.ended("A", "F") }, steps: []string{`reactivate access key "A"`, `reactivate access key "F"`},
		},
		"but none that was inactive before it": {edit: func(t *task) { t.has("F", 0); t.ended() }, steps: []string{deleteA, issue}},
		"nor one that the spec has dropped":    {edit: func(t *task) { t.ended("A"); t.AccessKey = false }, steps: []string{deleteA}},
		"nor one that was revoked meanwhile":   {edit: func(t *task) { t.ended("A"); t.ask(revokeAt) }, steps: []string{`revoke access key "A"`, deleteA, issue}},
		"a read may not show a reactivation yet": {edit: func(t *task) {
			t.ended()
			t.Record.Ended, t.Record.Restored = principal.Ended{}, principal.Ended{At: noon.Add(-time.Second), Keys: []string{"A"}}
		}},

		"a renamed Secret keeps the key": {
			edit: func(t *task) {
				t.pass.Object.Spec.AccessKey.SecretName, t.secrets = "other", secrets{stale: []*corev1.Secret{t.secrets.named}}
			},
			steps: []string{`create Secret "other"`, `delete Secret "app-access-key"`},
		},
		"dropping accessKey": {
			edit:  func(t *task) { t.AccessKey, t.secrets = false, secrets{stale: []*corev1.Secret{t.secrets.named}} },
			steps: []string{deleteA, `delete Secret "app-access-key"`},
		},
		"a revocation cuts the overlap short": {
			edit:  func(t *task) { t.overlaps(time.Hour); t.ask(revokeAt) },
			steps: []string{`revoke access key "A"`, `revoke access key "P"`, deleteA, `delete access key "P"`, issue},
		},
		"it is carried out once": {edit: func(t *task) { t.ask(revokeAt); t.Record.Keys.Revocation = "1" }},
		"and needs no grant": {
			edit:  func(t *task) { t.has("F", 0); t.ask(revokeAt); t.obstacle = errors.New("denied") },
			steps: []string{`revoke access key "A"`, deleteA}, unmet: "denied; until then",
		},
	} {
		t.Run(name, func(t *testing.T) {
			seen := settled()
			tc.edit(seen)
			if err := seen.judgeKeys(t.Context()); err != nil {
				t.Fatal(err)
			}
			plan, err := seen.Plan(noon)
			if err != nil {
				t.Fatal(err)
			}
			steps := slices.Clone(plan.Changes())
			for i := range steps {
				steps[i], _, _ = strings.Cut(steps[i], " (")
			}
			if diff := cmp.Diff(tc.steps, steps); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
			if (plan.Unmet == nil) != (tc.unmet == "") || plan.Unmet != nil && !strings.Contains(plan.Unmet.Error(), tc.unmet) {
				t.Errorf("unmet = %v, want %q", plan.Unmet, tc.unmet)
			}
		})
	}
}

func TestEnd(t *testing.T) {
	const offA, offF, deny = `deactivate access key "A"`, `deactivate access key "F"`, `deny everything to IAM user "app"`
	for name, tc := range map[string]struct {
		edit  func(*task)
		steps []string
	}{
		"every key, whoever made it":   {func(t *task) { t.has("F", 0) }, []string{offA, offF, deny}},
		"also one that the list lacks": {func(t *task) { t.Have.AccessKeys = nil }, []string{offA, deny}},
		"but none that is inactive":    {func(t *task) { t.Have.AccessKeys[0].Active = false }, []string{deny}},
		"and one that is made later":   {func(t *task) { t.ended("A"); t.has("F", 0) }, []string{offF, deny}},
	} {
		seen := settled()
		tc.edit(seen)
		plan, err := ending{principal.Ending{Target: seen.Target}}.Plan(noon)
		if diff := cmp.Diff(tc.steps, plan.Changes()); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}
