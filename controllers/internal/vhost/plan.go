package vhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// planner builds one plan. It keeps the steps that the report looks at, which are nil where none was needed.
type planner struct {
	task
	plan    loop.Plan
	ownedBy ownertag.Verdict
	adopted bool
	chosen  grant.Chosen
	// limits holds those that the spec or the grant names.
	limits map[broker.Limit]int

	settingsStep *loop.Step
	limitSteps   map[string]*loop.Step
	policySteps  map[string]*loop.Step
}

func (t task) Plan(time.Time) (loop.Plan, error) {
	p := &planner{task: t, limitSteps: map[string]*loop.Step{}, policySteps: map[string]*loop.Step{}}
	p.ownedBy, p.adopted = t.owner.Judge(t.have.Tags)
	p.adopted = p.adopted || p.adopting()
	if err := cmp.Or(p.checkOwner(), p.chooseGrant()); err != nil {
		return loop.Plan{}, err
	}
	p.reopen(&p.plan)
	p.addSettings()
	p.addLimits()
	p.addPolicies()
	p.plan.Report = p.report
	return p.plan, nil
}

func (p *planner) adopting() bool { return p.exists && p.ownedBy == ownertag.Nobody }

// checkOwner refuses a vhost that is not this object's to change.
func (p *planner) checkOwner() error {
	switch {
	case p.ownedBy == ownertag.OtherObject:
		return failure.New(corev1alpha1.ReasonConflict, "vhost %q belongs to another Vhost; choose another name", p.name)
	case p.ownedBy == ownertag.OtherCluster:
		return failure.New(corev1alpha1.ReasonConflict, "vhost %q belongs to this Vhost's namesake in cluster %s; choose another name, or move it here with --take-over-from",
			p.name, p.fromBroker(p.owner.OtherCluster(p.have.Tags)))
	case p.adopting() && !p.pass.Object.Spec.Adopt:
		return failure.New(corev1alpha1.ReasonConflict, "vhost %q exists and has no ownership tag; choose another name, or set spec.adopt to take it over", p.name)
	default:
		return nil
	}
}

// chooseGrant also holds against the grant the policies that an adopted vhost would keep.
func (p *planner) chooseGrant() (err error) {
	policies, spec := p.policies, &p.pass.Object.Spec
	if p.adopting() && spec.Policies == nil {
		policies = p.have.Policies
	}
	// Authorize has allowed all else.
	if p.chosen, err = p.pass.Backend.Grants.ChooseVHost(p.request(policies)); err != nil {
		return fmt.Errorf("counting the policies that vhost %q already has, %w", p.name, err)
	}
	p.limits = map[broker.Limit]int{}
	if p.chosen.Grant != nil {
		copyLimits(p.limits, p.chosen.VHosts.MaxLimits)
	}
	copyLimits(p.limits, spec.Limits)
	return nil
}

func copyLimits(into map[broker.Limit]int, from *corev1alpha1.VHostLimits) {
	if from != nil && from.Connections != nil {
		into[broker.MaxConnections] = int(*from.Connections)
	}
	if from != nil && from.Queues != nil {
		into[broker.MaxQueues] = int(*from.Queues)
	}
}

// addSettings creates the vhost with its ownership tag in one write, so that no kill leaves it without.
func (p *planner) addSettings() {
	spec := &p.pass.Object.Spec
	want := broker.VHostSettings{Description: spec.Description, Tags: append(ownertag.Plain(spec.Tags), p.owner.Tag(p.adopted)), DefaultQueueType: spec.DefaultQueueType}
	// A write that names no type resets it, which is only for one that Credkeel had set.
	if !p.pass.Object.Status.Managed.DefaultQueueType {
		want.DefaultQueueType = cmp.Or(want.DefaultQueueType, p.have.DefaultQueueType)
	}
	var differing []string
	if want.Description != p.have.Description {
		differing = append(differing, "description")
	}
	if !slices.Equal(ownertag.Plain(want.Tags), ownertag.Plain(p.have.Tags)) || p.closed != nil {
		differing = append(differing, "tags")
	}
	if want.DefaultQueueType != p.have.DefaultQueueType {
		differing = append(differing, "default queue type")
	}
	changes := strings.Join(differing, " and ")
	switch {
	case !p.exists:
		p.settingsStep = p.plan.Add(p.put("create", want))
	case p.ownedBy != ownertag.ThisObject:
		verb := "take over"
		if p.adopting() {
			verb = "adopt"
		}
		if p.settingsStep = p.plan.Add(p.put(verb, want)); changes != "" {
			p.settingsStep.Text += " and set its " + changes
		}
	case changes != "":
		p.settingsStep = p.plan.Add(p.put("set the "+changes+" of", want))
	}
}

func (p *planner) addLimits() {
	for _, limit := range []broker.Limit{broker.MaxConnections, broker.MaxQueues} {
		have, had := p.have.Limits[limit]
		want, wanted := p.limits[limit]
		managed := wanted || p.pass.Object.Spec.Limits != nil || slices.Contains(p.pass.Object.Status.Managed.Limits, string(limit))
		if managed && (had != wanted || have != want) {
			p.limitSteps[string(limit)] = p.plan.Add(p.setLimit(limit, p.limits))
		}
	}
}

// addPolicies deletes last, and only if every other was taken: a queue is then never without the
// policy that was meant to replace its own, such as the one that keeps its dead letters.
func (p *planner) addPolicies() {
	for _, name := range slices.Sorted(maps.Keys(p.policies)) {
		if policy := p.policies[name]; p.have.Policies[name] != policy {
			p.policySteps[name] = p.plan.Add(loop.Step{Text: fmt.Sprintf("set policy %q", name), Independent: true, Do: func(ctx context.Context) error {
				return p.broker.PutPolicy(ctx, p.name, name, policy)
			}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.have.Policies)) {
		_, declared := p.policies[name]
		text := fmt.Sprintf("%q", name)
		if ours := slices.Contains(p.pass.Object.Status.Managed.Policies, name); declared || !ours && p.pass.Object.Spec.Policies == nil {
			continue
		} else if !ours {
			text = p.fromBroker(name)
		}
		p.policySteps[name] = p.plan.Add(loop.Step{Text: "delete policy " + text, SkipAfterFailure: true, Do: func(ctx context.Context) error {
			return p.broker.DeletePolicy(ctx, p.name, name)
		}})
	}
}

func (p *planner) report() {
	spec, status := &p.pass.Object.Spec, &p.pass.Object.Status
	status.Grant = p.chosen.Name
	if p.ownedBy != ownertag.ThisObject && !p.settingsStep.Done() {
		return
	}
	// The write that creates a vhost may be answered too late, and yet succeed.
	if ready := meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady); !p.exists || ready != nil && ready.Reason == corev1alpha1.ReasonBackendUnavailable {
		p.pass.Announce(p.thing())
	}
	status.Name, status.Adopted = p.name, p.adopted
	if p.pass.Mode != corev1alpha1.ModeEnforce {
		return
	}

	var limits []string
	for limit := range p.limits {
		limits = append(limits, string(limit))
	}
	status.Managed = brokerv1alpha1.ManagedVhost{
		DefaultQueueType: spec.DefaultQueueType != "" || status.Managed.DefaultQueueType && !p.settingsStep.Done(),
		Limits:           stillManaged(limits, status.Managed.Limits, p.limitSteps),
		Policies:         stillManaged(slices.Collect(maps.Keys(p.policies)), status.Managed.Policies, p.policySteps),
	}
	status.RefusedPolicies = slices.DeleteFunc(slices.Sorted(maps.Keys(p.policies)), func(name string) bool {
		return !errors.Is(p.policySteps[name].Err(), providers.ErrInvalid)
	})
}

// stillManaged returns what is wanted, and what was managed before and has yet to be withdrawn.
func stillManaged(wanted, before []string, steps map[string]*loop.Step) []string {
	waiting := slices.DeleteFunc(slices.Clone(before), func(name string) bool { return steps[name].Done() })
	return slices.Compact(slices.Sorted(slices.Values(append(wanted, waiting...))))
}
