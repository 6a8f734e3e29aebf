package iamuser

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/providers/iam"
)

// denyAll also stops a console password, which cannot be deactivated, and the sessions that STS issued for a key.
const denyAll = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"*","Resource":"*"}]}`

// ending ends a user's access. Observe returns a copy with the target read.
type ending struct{ principal.Ending }

func (e ending) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	err := e.Ending.Observe(ctx, provider, read)
	return e, e.Have.AsOf, err
}

func (e ending) Plan(now time.Time) (loop.Plan, error) {
	k := keys{Target: e.Target}
	ids := k.active()
	// The list may lack a young key, or not show yet that one has been reactivated.
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(e.Record.Keys.Made)), k.foreign()) {
		if listed, active := k.listed(id); !e.IsEnded() && (!listed || active) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return e.Ending.Plan(now, k.closing(ids)), nil
}

// active returns the keys that the read shows to be active, whoever made them.
func (k keys) active() (ids []string) {
	for _, key := range k.Have.AccessKeys {
		if key.Active {
			ids = append(ids, key.ID)
		}
	}
	return ids
}

func (k keys) closing(ids []string) principal.Closing {
	closing := principal.Closing{Keys: ids, Denial: func(time.Time) string { return denyAll }}
	for _, id := range ids {
		closing.Steps = append(closing.Steps, k.Step(iam.SetAccessKeyActive{ID: id}, "deactivate %s", describe(id)))
	}
	return closing
}

// reactivate returns the steps that give back the keys that the end of access took: those that
// Credkeel did not make, and of its own the ones to keep.
func (k keys) reactivate(keep ...string) (steps []loop.Step) {
	for _, id := range k.Record.Ended.Keys {
		if slices.Contains(keep, id) || slices.Contains(k.foreign(), id) {
			steps = append(steps, k.Step(iam.SetAccessKeyActive{ID: id, Active: true}, "reactivate %s", describe(id)))
		}
	}
	return steps
}
