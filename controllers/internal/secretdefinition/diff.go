package secretdefinition

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// observed is what is there now.
type observed struct {
	store states
	// target is the Secret that the definition names, whoever owns it, or nil.
	target *corev1.Secret
	// owned holds the definition's Secrets, under that name and any earlier one.
	owned []*corev1.Secret
}

// diff returns the writes that make the Secret equal to the store.
func diff(owner secret.Owner, r *request, seen observed) (loop.Plan, error) {
	data, err := r.content(seen.store)
	if err != nil {
		return loop.Plan{}, err
	}
	return writeData(owner, r, seen, data)
}

// writeData returns the writes that give the Secret this data.
// A Secret under an earlier name goes only once the new one has been written.
func writeData(owner secret.Owner, r *request, seen observed, data map[string][]byte) (plan loop.Plan, err error) {
	want := r.secret
	want.Data = data
	write, err := owner.Diff(seen.target, want)
	if err != nil {
		return loop.Plan{}, err
	}
	if write != nil {
		plan.Add(write)
	}
	for _, former := range seen.owned {
		switch {
		case former.Name == want.Name, former.DeletionTimestamp != nil:
		case secret.Retained(former, want.Policy):
			plan.Add(owner.Release(former))
		default:
			plan.Add(secret.Delete(former))
		}
	}
	return plan, nil
}
