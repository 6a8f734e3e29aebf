package secret

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

var owner = Owner{Kind: schema.GroupVersionKind{Group: "g", Version: "v", Kind: "User"}, Namespace: "shop", Name: "orders", UID: "1"}

func plainWant() Want { return Want{Name: "s", Data: map[string][]byte{"a": []byte("1")}} }

// written returns the Secret after o has made have into want.
func written(t interface{ Fatalf(string, ...any) }, o Owner, have *corev1.Secret, want Want) *corev1.Secret {
	w, err := o.Diff(have, want)
	if err != nil {
		t.Fatalf("Diff: %v", err)
	}
	if w == nil {
		return have
	}
	return w.Result()
}

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		why  string
		edit func(*corev1.Secret, *Want)
		want string // the write, or the reason of the refusal
	}{
		{"nothing changed", func(*corev1.Secret, *Want) {}, ""},
		{"others' metadata is theirs", func(s *corev1.Secret, _ *Want) { s.Labels["x"], s.Annotations["x"] = "y", "y" }, ""},
		{"keys are named, values are not", func(s *corev1.Secret, _ *Want) { s.Data = map[string][]byte{"b": nil} }, `update Secret "s" (add key a; remove key b)`},
		{"added, changed and removed keys are told apart", func(s *corev1.Secret, w *Want) {
			s.Data["gone"], w.Data = nil, map[string][]byte{"a": []byte("2"), "b": nil, "c": nil}
		}, `update Secret "s" (add keys b, c; change key a; remove key gone)`},
		{"labels and annotations are named", func(s *corev1.Secret, w *Want) {
			s.Annotations["note"], s.Annotations[managedAnnotationsAnnotation], w.Labels = "x", "note", map[string]string{"team": "shop"}
		}, `update Secret "s" (set label team; remove annotation note)`},
		{"Credkeel's own are, if nothing else changes", func(_ *corev1.Secret, w *Want) { w.Notes = map[string]string{"credkeel.io/x": "1"} }, `update Secret "s" (set annotation credkeel.io/x)`},
		{"Retain", func(_ *corev1.Secret, w *Want) { w.Policy = "Retain" }, `update Secret "s" (remove the owner reference)`},
		{"immutable", func(_ *corev1.Secret, w *Want) { w.Immutable = true }, `update Secret "s" (make it immutable)`},
		{"a type cannot be updated", func(_ *corev1.Secret, w *Want) { w.Type = "other" }, `replace Secret "s" (set type other)`},
		{"nor can immutable content", func(s *corev1.Secret, w *Want) { s.Immutable, w.Immutable, s.Data = new(true), true, nil }, `replace Secret "s" (add key a)`},
		{"a finalizer would stop a replacement halfway", func(s *corev1.Secret, w *Want) { s.Finalizers, w.Type = []string{"x"}, "other" }, "Conflict"},
		{"a restore changes the UID", func(s *corev1.Secret, _ *Want) { s.OwnerReferences[0].UID = "0" }, `update Secret "s" (set the owner reference)`},
		{"the owner reference is proof too", func(s *corev1.Secret, _ *Want) { s.Annotations = nil }, `update Secret "s" (set annotations credkeel.io/owner, credkeel.io/written-as)`},
		{"a stranger's Secret", func(s *corev1.Secret, _ *Want) { s.Annotations, s.OwnerReferences = nil, nil }, "Conflict"},
		{"another object's", func(s *corev1.Secret, _ *Want) { s.Annotations[corev1alpha1.OwnerAnnotation] = "User/other" }, "Conflict"},
		{"somebody's copy", func(s *corev1.Secret, w *Want) { s.Name, w.Name = "backup", "backup" }, "Conflict"},
		{"one that is offered", func(s *corev1.Secret, _ *Want) {
			s.Annotations, s.OwnerReferences = map[string]string{corev1alpha1.AdoptAnnotation: "true"}, nil
		}, `adopt Secret "s" (metadata)`},
		{"a spec cannot forge ownership", func(_ *corev1.Secret, w *Want) {
			w.Annotations = map[string]string{corev1alpha1.OwnerAnnotation: "User/other"}
		}, ""},
		{"a ServiceAccount token", func(_ *corev1.Secret, w *Want) { w.Type = corev1.SecretTypeServiceAccountToken }, "Denied"},
	} {
		t.Run(c.why, func(t *testing.T) {
			have, want := written(t, owner, nil, plainWant()), plainWant()
			c.edit(have, &want)
			got := ""
			if w, err := owner.Diff(have, want); err != nil {
				got = failure.Reason(err)
			} else if w != nil {
				got = w.String()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOfTwoClaimantsTheFirstKeepsAnAdoptedSecret(t *testing.T) {
	offered := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s", Annotations: map[string]string{corev1alpha1.AdoptAnnotation: "true"}}}
	adopted := written(t, owner, offered, plainWant())
	if len(adopted.OwnerReferences) != 0 {
		t.Errorf("an adopted Secret would be collected by default: %v", adopted.OwnerReferences)
	}
	second := owner
	second.Name, second.UID = "second", "2"
	if _, err := second.Diff(adopted, plainWant()); err == nil || failure.Reason(err) != corev1alpha1.ReasonConflict {
		t.Errorf("the second claimant got %v, want a Conflict", err)
	}
}

func TestAnyHistoryOfWantsEndsAtTheLastOne(t *testing.T) {
	metadata := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "x.io/c"}), rapid.SampledFrom([]string{"", "1"}))
	rapid.Check(t, func(t *rapid.T) {
		secret := written(t, owner, nil, plainWant())
		secret.Labels["theirs"] = "kept"
		for range 3 {
			want := Want{
				Name: "s", Labels: metadata.Draw(t, "labels"), Annotations: metadata.Draw(t, "annotations"),
				Data:      rapid.MapOf(rapid.SampledFrom([]string{"a", "b"}), rapid.SliceOfN(rapid.Byte(), 0, 1)).Draw(t, "data"),
				Immutable: rapid.Bool().Draw(t, "immutable"),
				Policy:    rapid.SampledFrom([]corev1alpha1.DeletionPolicy{"", "Delete", "Retain"}).Draw(t, "policy"),
			}
			secret = written(t, owner, secret, want)

			labels := map[string]string{"theirs": "kept"}
			maps.Copy(labels, want.Labels)
			if diff := cmp.Diff(labels, secret.Labels); diff != "" {
				t.Fatalf("labels (-want +got):\n%s", diff)
			}
			if collected := len(secret.OwnerReferences) == 1; collected == (want.Policy == "Retain") {
				t.Fatalf("policy %q left owner references %v", want.Policy, secret.OwnerReferences)
			}
			if again, err := owner.Diff(secret, want); again != nil || err != nil {
				t.Fatalf("a second diff gives %v, %v", again, err)
			}
		}
	})
}
