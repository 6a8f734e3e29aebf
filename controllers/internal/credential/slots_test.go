package credential

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

func keySecret() Secret {
	return Secret{
		Owner: secret.Owner{Name: "uploader"}, Want: secret.Want{Name: "key"}, IDKey: "KEY_ID", ValueKey: "SECRET_KEY",
		Random: func(value string) bool { return value != "typed" },
	}
}

var errRefused = errors.New("refused")

// keys is a backend that draws its own access keys, together with the Secret and its workloads.
type keys struct {
	stored  *corev1.Secret
	rollout string
	refuses string
	log     []string
}

func (k *keys) call(name string) error {
	if k.log = append(k.log, name); name == k.refuses {
		return failure.New("Denied", "%w", errRefused)
	}
	return nil
}

func (k *keys) Prepare(context.Context) (Credential, error) {
	return Credential{"c", "secret c"}, k.call("prepare")
}
func (k *keys) Retire(_ context.Context, id string) error { return k.call("retire " + id) }
func (k *keys) Lock(_ context.Context, id string) error   { return k.call("lock " + id) }

func (k *keys) Get(context.Context, string) (*corev1.Secret, error) { return k.stored.DeepCopy(), nil }

func (k *keys) Apply(_ context.Context, write *secret.Write) error { return k.store("note", write) }

func (k *keys) Write(_ context.Context, write *secret.Write, _ *corev1.Secret, _ bool) error {
	return k.store("switch", write)
}

func (k *keys) store(name string, write *secret.Write) error {
	err := k.call(name)
	if err == nil {
		k.stored = write.Result()
	}
	return err
}

func (k *keys) Unfinished(context.Context, *corev1.Secret) (string, error) { return k.rollout, nil }

func TestRotator(t *testing.T) {
	// Key b is in service, the overlap of key a is over, and a rotation is asked for.
	all := []string{"retire a", "note", "prepare", "switch"}
	for name, tc := range map[string]struct {
		keys
		edit func(*corev1.Secret)

		calls               []string
		inService, previous string
		err                 error
	}{
		"the old key goes before the new one comes": {calls: all, inService: "c", previous: "b"},
		"a rollout keeps the old key":               {keys: keys{rollout: "the rollout"}, inService: "b", previous: "a"},
		"a key that stays blocks its slot":          {keys: keys{refuses: "retire a"}, calls: all[:1], inService: "b", previous: "a", err: errRefused},
		"so does one that is still on record":       {keys: keys{refuses: "note"}, calls: all[:2], inService: "b", previous: "a", err: errRefused},
		"a key that does not work is not published": {keys: keys{refuses: "prepare"}, calls: all[:3], inService: "b", err: errRefused},
		"nothing counts before the switch":          {keys: keys{refuses: "switch"}, calls: all, inService: "b", err: errRefused},
		"someone else's edit is not overwritten": {
			edit:  func(s *corev1.Secret) { s.Data["SECRET_KEY"] = []byte("typed") },
			calls: all[:1], inService: "b", previous: "a", err: failure.ErrRaced,
		},
		"an immutable Secret is not replaced": {
			edit: func(s *corev1.Secret) { s.Immutable = new(true) }, calls: all[:3], inService: "b", err: failure.ErrRaced,
		},
	} {
		t.Run(name, func(t *testing.T) {
			k, woken := &tc.keys, false
			r := Rotator{
				Secret: keySecret(), Schedule: Schedule{Request: "1"}, Slots: k, Secrets: k, Workloads: k, WakeAt: func(time.Time) { woken = true },
				InService: Credential{"b", "secret b"}, Rotation: Rotation{Previous: "a", OverlapEnds: at(0)},
			}
			write, _ := r.Secret.Diff(nil, r.InService, r.Rotation)
			if k.stored = write.Result(); tc.edit != nil {
				tc.edit(k.stored)
			}
			var plan loop.Plan
			plan.Add(r.RetireStep("key a", k.stored))
			plan.Add(r.RotateStep("a new key"))
			if _, err := plan.Apply(t.Context()); !errors.Is(err, tc.err) {
				t.Errorf("error = %v, want %v", err, tc.err)
			}

			stored, rotated := ReadRotation(k.stored), tc.inService == "c"
			want := []any{tc.calls, tc.inService, tc.inService, tc.previous, tc.previous, k.rollout, rotated, rotated || k.rollout != ""}
			got := []any{k.log, r.InService.ID, string(k.stored.Data["KEY_ID"]), r.Rotation.Previous, stored.Previous, r.WaitingFor, stored.Request == "1", woken}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("calls, in service and stored, previous and stored, waiting for, request met, woken (-want +got):\n%s", diff)
			}
		})
	}
}

func TestLockStep(t *testing.T) {
	k := &keys{}
	step := LockStep(k, "b", `key "b"`)
	if err := step.Do(t.Context()); err != nil || step.Text != `lock key "b"` || !cmp.Equal(k.log, []string{"lock b"}) {
		t.Errorf("%s: error %v, calls %q", step.Text, err, k.log)
	}
}
