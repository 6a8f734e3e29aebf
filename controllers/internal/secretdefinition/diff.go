package secretdefinition

import (
	"bytes"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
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
func diff(owner secret.Owner, r *request, seen observed) (loop.OldPlan, error) {
	data, err := r.content(seen.store)
	if err != nil {
		return loop.OldPlan{}, err
	}
	if held := seen.target; held != nil && !sameData(held.Data, data) && r.yieldsWithEmptyRows(seen.store, held.Data) {
		data = held.Data
	}
	return writeData(owner, r, seen, data)
}

// yieldsWithEmptyRows reports whether empty rows are all that is wrong with a Secret's data, as
// they can be under a prefix or in a template's loop. That is not worth a write and a restart.
func (r *request) yieldsWithEmptyRows(found states, held map[string][]byte) bool {
	if len(r.imports) == 0 {
		return false
	}
	keeping := *r
	keeping.keepEmptyRows = true
	data, err := keeping.content(found)
	return err == nil && sameData(held, data)
}

func sameData(a, b map[string][]byte) bool { return maps.EqualFunc(a, b, bytes.Equal) }

// writeData returns the writes that give the Secret this data.
// A Secret under an earlier name goes only once the new one has been written.
func writeData(owner secret.Owner, r *request, seen observed, data map[string][]byte) (plan loop.OldPlan, err error) {
	if err := r.checkIncludes(seen.store, lostKeys(seen, data)); err != nil {
		return loop.OldPlan{}, err
	}
	if doubt := typed.Doubt(r.secret.Type, data); doubt != "" {
		r.warn(reasonUnusableValue, doubt)
	}
	want := r.secret
	want.Data = data
	write, err := owner.Diff(seen.target, want)
	if err != nil {
		return loop.OldPlan{}, err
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

// lostKeys returns the keys that the Secret has, under its name or else an earlier one, and data lacks.
func lostKeys(seen observed, data map[string][]byte) (lost []string) {
	held := seen.owned
	if seen.target != nil {
		held = []*corev1.Secret{seen.target}
	}
	for _, s := range held {
		for key := range s.Data {
			if _, kept := data[key]; !kept {
				lost = append(lost, key)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}
