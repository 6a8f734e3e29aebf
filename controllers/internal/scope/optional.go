package scope

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// parallelZones is how many zones open, or take on an optional kind, at once.
	parallelZones = 16
	// pausePerRefusal keeps the requests for a kind that many namespaces refuse to ten a second.
	pausePerRefusal = 100 * time.Millisecond
)

// LeaveOut keeps an optional kind from being watched, whoever asks. It is called before Watch.
func (s *Scope) LeaveOut(kind schema.GroupVersionKind) { s.leftOut = append(s.leftOut, kind) }

func (s *Scope) optionalKinds() (kinds []schema.GroupVersionKind) {
	for _, w := range s.watches {
		if w.optional() && !slices.Contains(kinds, w.kind) {
			kinds = append(kinds, w.kind)
		}
	}
	return kinds
}

// superviseOptional adds a kind to each open zone as soon as it can be read there. It logs once
// for each thing that it waits for, however many namespaces do. It calls tried after each attempt.
func (s *Scope) superviseOptional(ctx context.Context, kind schema.GroupVersionKind, tried func()) {
	defer tried()
	log := s.log.WithValues("kind", kind.Kind)
	const noCRD, noRights = "A kind waits for its CRD; other kinds carry on", "A kind waits until the operator may read it; other kinds carry on"
	reported := ""
	for {
		var refusals []error
		_, err := s.api.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err == nil {
			refusals = s.addEverywhere(ctx, kind)
		}
		switch {
		case ctx.Err() != nil:
			return
		case meta.IsNoMatchError(err) && reported != noCRD:
			reported = noCRD
			log.Info(noCRD)
		case len(refusals) > 0 && reported != noRights:
			reported = noRights
			log.Info(noRights, "namespaces", len(refusals), "cause", refusals[0].Error())
		case err == nil && len(refusals) == 0 && reported != "":
			reported = ""
			log.Info("A kind that waited is being watched")
		}
		tried()
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(retryInterval, time.Duration(len(refusals))*pausePerRefusal)):
		}
	}
}

// addEverywhere returns an error for each zone that still lacks the kind.
func (s *Scope) addEverywhere(ctx context.Context, kind schema.GroupVersionKind) (refusals []error) {
	var (
		mu      sync.Mutex
		workers errgroup.Group
	)
	workers.SetLimit(parallelZones)
	for _, z := range append(slices.Collect(maps.Values(s.tenants)), s.operator) {
		if !z.lacks(kind) {
			continue
		}
		workers.Go(func() error {
			if err := z.addOptional(ctx, kind); err != nil {
				mu.Lock()
				defer mu.Unlock()
				refusals = append(refusals, err)
			}
			return nil
		})
	}
	_ = workers.Wait() // The errors are in refusals.
	return refusals
}

// lacks reports whether the zone is open, and has yet to take on the kind.
func (z *zone) lacks(kind schema.GroupVersionKind) bool {
	c := z.current()
	return c != nil && c.stores[kind] == nil && len(z.watchesOf(kind)) > 0
}

func (z *zone) watchesOf(kind schema.GroupVersionKind) []watch {
	return slices.DeleteFunc(z.watches(), func(w watch) bool { return w.kind != kind })
}

func (z *zone) addOptional(ctx context.Context, kind schema.GroupVersionKind) error {
	z.changing.Lock()
	defer z.changing.Unlock()
	if !z.lacks(kind) {
		return nil
	}
	return z.add(ctx, z.watchesOf(kind))
}
