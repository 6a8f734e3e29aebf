package vhost

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

type (
	limits   = map[broker.Limit]int
	policies = map[string]broker.Policy
)

var (
	owner = ownertag.Owner{Cluster: "blue", Predecessor: "green", Namespace: "shop", Name: "main"}
	mine  = owner.Tag(false)
	short = broker.Policy{Pattern: "^a", ApplyTo: "all", Definition: `{"max-length":1000}`}
)

func tagOf(cluster, name string) string {
	return ownertag.Owner{Cluster: cluster, Namespace: "shop", Name: name}.Tag(false)
}

func vhostWith(l limits, p policies, tags ...string) *broker.VHost {
	return &broker.VHost{VHostSettings: broker.VHostSettings{Tags: tags, DefaultQueueType: "classic"}, Limits: l, Policies: p}
}

// targetOf returns what is read for an object, given as YAML, under a Backend with these grants. Without any, all is allowed.
func targetOf(t interface{ Fatal(...any) }, object, grants string, have *broker.VHost) target {
	p := &pass{Object: &brokerv1alpha1.Vhost{}, Mode: corev1alpha1.ModeEnforce, Backend: &backend.Binding{Grants: grant.All()}}
	shared := &corev1alpha1.Backend{}
	for into, text := range map[any]string{p.Object: object, &shared.Spec.Grants: grants} {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	if grants != "" {
		p.Backend.Grants = grant.For(shared, "shop", nil)
	}
	return target{pass: p, name: "shop", owner: owner}.with(have)
}

func planSync(at target) (loop.Plan, error) {
	t, err := newTask(at)
	if err == nil {
		err = t.Authorize(at.pass.Backend.Grants)
	}
	if err != nil {
		return loop.Plan{}, err
	}
	return t.Plan(time.Time{})
}

func wantPlan(t *testing.T, plan loop.Plan, err error, changes []string, failing string) {
	t.Helper()
	if diff := cmp.Diff(changes, plan.Changes()); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
	if err == nil {
		err = plan.Unmet
	}
	if (err == nil) != (failing == "") || err != nil && !strings.Contains(failure.Reason(err)+": "+err.Error(), failing) {
		t.Errorf("got %v, want %q", err, failing)
	}
}

func TestPlan(t *testing.T) {
	const (
		capped   = `[{namespaces: [shop], vhosts: {names: ["{namespace}"], maxLimits: {connections: 5}, adopt: true}}]`
		declared = `policies: [{name: a, pattern: "^a", definition: {max-length: 1e3}}]`
	)
	federated := policies{"f": {ApplyTo: "all", Definition: `{"federation-upstream":"x"}`}}
	for why, c := range map[string]struct {
		object, grants string
		have           *broker.VHost
		changes        []string
		failing        string
	}{
		"the limits come before the policies": {
			object:  `spec: {limits: {queues: 0}, ` + declared + `}`,
			changes: []string{`create vhost "shop"`, "set limit max-queues to 0", `set policy "a"`},
		},
		"a policy is compared by meaning":        {object: `spec: {` + declared + `}`, have: vhostWith(nil, policies{"a": short}, mine)},
		"the node's queue type is no difference": {have: vhostWith(nil, nil, mine)},
		"what is absent is not managed":          {have: vhostWith(limits{broker.MaxQueues: 1}, policies{"a": short}, mine)},
		"empty means none": {
			object: `spec: {limits: {}, policies: []}`, have: vhostWith(limits{broker.MaxQueues: 0}, policies{"a": short}, mine),
			changes: []string{"remove limit max-queues", `delete policy "a"`},
		},
		"dropping a list withdraws only what Credkeel set": {
			object:  `status: {managed: {defaultQueueType: true, limits: [max-queues], policies: [a]}}`,
			have:    vhostWith(limits{broker.MaxQueues: 1, broker.MaxConnections: 1}, policies{"a": short, "b": short}, mine),
			changes: []string{`set the default queue type of vhost "shop"`, "remove limit max-queues", `delete policy "a"`},
		},
		"a policy is deleted after its successor is set": {
			object: `spec: {` + declared + `}`, have: vhostWith(nil, policies{"0": short}, mine), changes: []string{`set policy "a"`, `delete policy "0"`},
		},
		"tags are always managed":  {have: vhostWith(nil, nil, "theirs", mine), changes: []string{`set the tags of vhost "shop"`}},
		"their order is no matter": {object: `spec: {tags: [b, a, b]}`, have: vhostWith(nil, nil, mine, "a", "b")},

		"a cap applies without limits":  {grants: capped, have: vhostWith(nil, nil, mine), changes: []string{"set limit max-connections to 5"}},
		"empty limits do not lift it":   {object: `spec: {limits: {}}`, grants: capped, have: vhostWith(limits{broker.MaxConnections: 5}, nil, mine)},
		"a lower limit wins":            {object: `spec: {limits: {connections: 0}}`, grants: capped, have: vhostWith(nil, nil, mine), changes: []string{"set limit max-connections to 0"}},
		"a higher one is denied":        {object: `spec: {limits: {connections: 6}}`, grants: capped, failing: "Denied: a limit of 6 connections (the most is 5)"},
		"a users grant gives no vhost":  {grants: `[{namespaces: [shop], users: {vhosts: ["*"]}}]`, failing: "grants no vhosts"},
		"federation must be in a grant": {object: `spec: {policies: [{name: f, pattern: "", definition: {federation-upstream: x}}]}`, grants: capped, failing: `policy key "federation-upstream"`},
		"the first grant that covers it has the cap": {
			grants:  `[{namespaces: [shop], vhosts: {names: [other]}}, {namespaces: [shop], vhosts: {names: ["*"], maxLimits: {queues: 2}}}, {namespaces: [shop], vhosts: {names: ["*"]}}]`,
			changes: []string{`create vhost "shop"`, "set limit max-queues to 2"},
		},

		"an untagged vhost is someone's": {have: vhostWith(nil, nil), failing: "Conflict: vhost \"shop\" exists"},
		"status proves nothing":          {object: `status: {name: shop, adopted: true}`, have: vhostWith(nil, nil), failing: "Conflict"},
		"it can be adopted":              {object: `spec: {adopt: true}`, have: vhostWith(nil, nil), changes: []string{`adopt vhost "shop"`}},
		"adoption names what else it changes": {
			object: `spec: {adopt: true, description: x}`, have: vhostWith(nil, nil, "theirs"), changes: []string{`adopt vhost "shop" and set its description and tags`},
		},
		"another object's cannot":       {object: `spec: {adopt: true}`, have: vhostWith(nil, nil, tagOf("blue", "other")), failing: "belongs to another Vhost"},
		"nor another cluster's":         {object: `spec: {adopt: true}`, have: vhostWith(nil, nil, tagOf("red", "main")), failing: `cluster "red"`},
		"the predecessor's is retagged": {have: vhostWith(nil, nil, tagOf("green", "main")), changes: []string{`take over vhost "shop"`}},
		"what it keeps must be granted": {object: `spec: {adopt: true}`, grants: capped, have: vhostWith(nil, federated), failing: "Denied: counting the policies"},
		"what it loses need not be": {
			object: `spec: {adopt: true, policies: []}`, grants: capped, have: vhostWith(limits{broker.MaxConnections: 5}, federated),
			changes: []string{`adopt vhost "shop"`, `delete policy "f"`},
		},
		"one that was left closed is opened": {
			have:    vhostWith(limits{broker.MaxConnections: 0}, nil, mine, closedPrefix+"7"),
			changes: []string{`open vhost "shop" to connections again`, `set the tags of vhost "shop"`},
		},
		"a long definition is refused": {
			object: `spec: {policies: [{name: a, pattern: "", definition: {overflow: ` + strings.Repeat("x", maxDefinitionBytes) + `}}]}`, failing: "longer than 4 KiB",
		},
	} {
		t.Run(why, func(t *testing.T) {
			plan, err := planSync(targetOf(t, c.object, c.grants, c.have))
			wantPlan(t, plan, err, c.changes, c.failing)
		})
	}
}

func TestTeardownPlan(t *testing.T) {
	const (
		deleted = `spec: {deletionPolicy: Delete}`
		forced  = `{metadata: {annotations: {credkeel.io/delete-messages: "true"}}, `
		release = `release vhost "shop"`
		reopen  = `open vhost "shop" to connections again`
		closing = `close vhost "shop" to new connections`
		remove  = `delete vhost "shop"`
	)
	open, shut := vhostWith(nil, nil, mine), vhostWith(limits{broker.MaxConnections: 0}, nil, mine, closedPrefix)
	protected := vhostWith(nil, nil, mine)
	protected.Protected = true
	empty, full := broker.Usage{}, broker.Usage{NotEmpty: []string{"orders"}}
	for why, c := range map[string]struct {
		object   string
		have     *broker.VHost
		usage    broker.Usage
		quietFor time.Duration
		changes  []string
		failing  string
	}{
		"it is retained by default":          {have: open, changes: []string{release}},
		"the annotation alone deletes none":  {object: forced + `spec: {}}`, have: open, changes: []string{release}},
		"a closed one is opened first":       {have: shut, changes: []string{reopen, release}},
		"one that is gone needs nothing":     {object: deleted},
		"an untagged one is left":            {object: forced + deleted + `}`, have: vhostWith(nil, nil)},
		"so is the predecessor's":            {object: forced + deleted + `}`, have: vhostWith(nil, nil, tagOf("green", "main"))},
		"messages keep it":                   {object: deleted, have: open, usage: full, failing: `Conflict: vhost "shop" holds messages, in queue "orders"`},
		"connections keep it":                {object: deleted, have: open, usage: broker.Usage{Connections: 1}, failing: "has connections"},
		"the annotation destroys them":       {object: forced + deleted + `}`, have: open, usage: full, changes: []string{remove}},
		"but not a protected vhost":          {object: forced + deleted + `}`, have: protected, failing: "protects the vhost"},
		"one reading of zero only closes it": {object: deleted, have: open, changes: []string{closing}, failing: "is closed"},
		"a closed one waits for the counts":  {object: deleted, have: shut, usage: empty, quietFor: broker.UsageLag - 1, failing: "is closed"},
		"and then goes":                      {object: deleted, have: shut, usage: empty, quietFor: broker.UsageLag, changes: []string{remove}},
		"a late message opens it again":      {object: deleted, have: shut, usage: full, quietFor: time.Hour, changes: []string{reopen}, failing: "holds messages"},
		"the tag alone has not closed it": {
			object: deleted, have: vhostWith(nil, nil, mine, closedPrefix), quietFor: time.Hour, changes: []string{closing}, failing: "is closed",
		},
	} {
		t.Run(why, func(t *testing.T) {
			plan, err := teardown{target: targetOf(t, c.object, "", c.have), usage: c.usage, quietFor: c.quietFor}.Plan(time.Time{})
			wantPlan(t, plan, err, c.changes, c.failing)
		})
	}
}

// model applies writes to one vhost as the broker does.
type model struct {
	broker.VHosts
	vhost *broker.VHost
}

func (m model) PutVHost(_ context.Context, _ string, settings broker.VHostSettings) error {
	if m.vhost.VHostSettings = settings; settings.DefaultQueueType == "" {
		m.vhost.DefaultQueueType = "classic"
	}
	return nil
}

func (m model) SetVHostLimit(_ context.Context, _ string, limit broker.Limit, value int) error {
	m.vhost.Limits[limit] = value
	return nil
}

func (m model) ClearVHostLimit(_ context.Context, _ string, limit broker.Limit) error {
	delete(m.vhost.Limits, limit)
	return nil
}

func (m model) PutPolicy(_ context.Context, _, name string, policy broker.Policy) error {
	m.vhost.Policies[name] = policy
	return nil
}

func (m model) DeletePolicy(_ context.Context, _, name string) error {
	delete(m.vhost.Policies, name)
	return nil
}

// read returns a target that sees a copy of the vhost, and writes to the vhost.
func (m model) read(at target) target {
	seen := *m.vhost
	seen.Limits, seen.Policies = maps.Clone(seen.Limits), maps.Clone(seen.Policies)
	at.broker = m
	return at.with(&seen)
}

func drawModel(t *rapid.T) model {
	names := rapid.SampledFrom([]broker.Limit{broker.MaxConnections, broker.MaxQueues})
	return model{vhost: vhostWith(rapid.MapOf(names, rapid.IntRange(0, 2)).Draw(t, "limits"),
		rapid.MapOf(rapid.SampledFrom([]string{"a", "b"}), rapid.Just(short)).Draw(t, "policies"), mine)}
}

func TestEveryPlanEndsInNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, status := drawModel(t), brokerv1alpha1.VhostStatus{}
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "field") }
		for range 4 {
			object := "spec: {" + pick("", "description: x, ") + pick("", "tags: [b, a], ") + pick("", "defaultQueueType: classic, ", "defaultQueueType: quorum, ") +
				pick("", "limits: {}, ", "limits: {queues: 0}, ", "limits: {connections: 1}, ") +
				pick("", "policies: [], ", "policies: [{name: a, pattern: b, priority: 1, definition: {expires: 5}}], ") + "}"
			at := targetOf(t, object, pick("", `[{namespaces: [shop], vhosts: {names: [shop], maxLimits: {connections: 2}}}]`), nil)
			at.pass.Object.Status = status
			for round := range 2 {
				plan, err := planSync(m.read(at))
				if err != nil || round == 1 && len(plan.Steps) > 0 {
					t.Fatalf("round %d for %s: %q, %v", round, object, plan.Changes(), err)
				}
				if _, err := plan.Apply(t.Context()); err != nil {
					t.Fatal(err)
				}
				plan.Report()
			}
			status = at.pass.Object.Status
		}
	})
}

func TestAVhostOpensAsItWasWhereverAKillFell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		at := targetOf(t, `spec: {deletionPolicy: Delete}`, "", nil)
		before := m.read(at).have
		usages := rapid.SliceOf(rapid.SampledFrom([]broker.Usage{{}, {Connections: 1}})).Draw(t, "usages")
		for i, usage := range slices.Concat(usages, []broker.Usage{{Connections: 1}}) {
			plan, _ := teardown{target: m.read(at), usage: usage}.Plan(time.Time{})
			if i < len(usages) {
				plan.Steps = plan.Steps[:rapid.IntRange(0, len(plan.Steps)).Draw(t, "steps before the kill")]
			}
			_, _ = plan.Apply(t.Context()) // Every one of these plans is unmet.
		}
		if diff := cmp.Diff(before, *m.vhost, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("-before +after:\n%s", diff)
		}
	})
}
