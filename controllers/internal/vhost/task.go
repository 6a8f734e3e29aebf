package vhost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

const (
	maxNameBytes       = 255
	maxDefinitionBytes = 4 << 10
)

// task is one sync of one Vhost. Observe returns a copy with the target read, which is the observation.
type task struct {
	target
	// policies holds those that the spec declares.
	policies map[string]broker.Policy
}

func newTask(at target) (task, error) {
	t := task{target: at, policies: map[string]broker.Policy{}}
	switch {
	case len(t.name) > maxNameBytes:
		return t, failure.New(corev1alpha1.ReasonInvalidSpec, "the vhost's name is longer than %d bytes; set a shorter spec.name", maxNameBytes)
	case t.name == "/":
		return t, failure.New(corev1alpha1.ReasonConflict, "vhost \"/\" is the broker's own, and no Vhost can have it; choose another name")
	}
	for _, p := range t.pass.Object.Spec.Policies {
		definition, err := broker.ParseDefinition(p.Definition.Raw)
		if err != nil {
			return t, fmt.Errorf("policy %q: %w", p.Name, err)
		}
		if len(definition) > maxDefinitionBytes {
			return t, failure.New(corev1alpha1.ReasonInvalidSpec, "policy %q: the definition is longer than %d KiB as JSON; shorten it", p.Name, maxDefinitionBytes>>10)
		}
		t.policies[string(p.Name)] = broker.Policy{Pattern: p.Pattern, ApplyTo: cmp.Or(p.ApplyTo, "all"), Priority: int(p.Priority), Definition: definition}
	}
	return t, nil
}

func (t task) Authorize(grants grant.Set) error {
	_, err := grants.ChooseVHost(t.request(t.policies))
	return err
}

// request asks for the spec, with these policies.
func (t task) request(policies map[string]broker.Policy) grant.VHost {
	spec := &t.pass.Object.Spec
	var keys []string
	for _, policy := range policies {
		keys = append(keys, policy.Definition.Keys()...)
	}
	slices.Sort(keys)
	return grant.VHost{Name: t.name, Limits: ptr.Deref(spec.Limits, corev1alpha1.VHostLimits{}), PolicyKeys: slices.Compact(keys), Adopt: spec.Adopt}
}

func (t task) Observe(ctx context.Context, provider broker.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	t.target, asOf, err = t.read(ctx, provider, read)
	return t, asOf, err
}
