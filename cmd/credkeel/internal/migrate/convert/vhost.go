package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/providers/broker"
)

type vhostSpec struct {
	Name             string                    `json:"name"`
	Tracing          bool                      `json:"tracing"`
	Tags             []string                  `json:"tags"`
	DefaultQueueType string                    `json:"defaultQueueType"`
	DeletionPolicy   string                    `json:"deletionPolicy"`
	Limits           *corev1alpha1.VHostLimits `json:"limits"`
	Broker           rabbitmq.ClusterReference `json:"rabbitmqClusterReference"`
}

type policySpec struct {
	Name       string                    `json:"name"`
	VHost      string                    `json:"vhost"`
	Pattern    string                    `json:"pattern"`
	ApplyTo    string                    `json:"applyTo"`
	Priority   int32                     `json:"priority"`
	Definition json.RawMessage           `json:"definition"`
	Broker     rabbitmq.ClusterReference `json:"rabbitmqClusterReference"`
}

// brokerVHost is a vhost on a broker, whichever namespace names it.
type brokerVHost struct{ place, broker, name string }

func brokerVHostOf(item *Item, ref rabbitmq.ClusterReference, name string) brokerVHost {
	ref.Namespace = cmp.Or(ref.Namespace, item.Meta.Namespace)
	key := brokerVHost{place: item.Place, broker: brokerOf(&Item{}, ref), name: name}
	if ref.Namespace == "" {
		key.place += "/" + item.Directory // Two directories may be applied to two namespaces.
	}
	return key
}

// vhosts converts each Vhost together with its Policies, or not at all: the list in Credkeel's
// Vhost is exhaustive, so it would delete the policy of one that stayed behind.
func (c *converter) vhosts() {
	group := rabbitmq.GroupVersion.Group
	declaring, keys := map[brokerVHost][]*Item{}, map[*Item]brokerVHost{}
	for _, vhost := range c.all(group, "Vhost") {
		var spec vhostSpec
		_ = json.Unmarshal(vhost.JSON, &struct{ Spec *vhostSpec }{&spec}) // vhost reports it
		keys[vhost] = brokerVHostOf(vhost, spec.Broker, spec.Name)
		declaring[keys[vhost]] = append(declaring[keys[vhost]], vhost)
	}
	parts := map[*Item][]*Item{}
	for _, policy := range c.all(group, "Policy") {
		var spec policySpec
		_ = json.Unmarshal(policy.JSON, &struct{ Spec *policySpec }{&spec}) // foldPolicy reports it
		key := brokerVHostOf(policy, spec.Broker, cmp.Or(spec.VHost, "/"))
		if owners := declaring[key]; len(owners) > 0 {
			parts[owners[0]] = append(parts[owners[0]], policy)
		} else {
			policy.Problem = fmt.Errorf("no Vhost declares vhost %q on its broker; declare one, or keep it with the topology operator", key.name)
		}
	}

	c.each(group, "Vhost", func(item *Item) (client.Object, error) {
		if at := slices.IndexFunc(declaring[keys[item]], func(other *Item) bool { return other != item }); at >= 0 {
			return nil, fmt.Errorf("%s is the same vhost, which only one Vhost can own; give one deletionPolicy retain, and delete it", declaring[keys[item]][at])
		}
		return vhost(item, parts[item])
	})
	for vhost, policies := range parts {
		foldInto(vhost, policies)
	}
}

func vhost(item *Item, policies []*Item) (client.Object, error) {
	var old vhostSpec
	switch err := item.decode(&old); {
	case err != nil:
		return nil, err
	case old.Name == "":
		return nil, errors.New("spec.name is missing")
	case old.Name == "/":
		return nil, errors.New(`vhost "/" is the broker's own, and no Vhost can have it`)
	case old.Tracing:
		return nil, errors.New("spec.tracing cannot be carried over; remove it, and use rabbitmqctl trace_on")
	}
	if old.DeletionPolicy != "retain" {
		item.note("deleting it will keep the vhost and its messages; set deletionPolicy: Delete to have them go")
	}
	if limits := old.Limits; limits != nil {
		limits.Connections, limits.Queues = unlessNegative(limits.Connections), unlessNegative(limits.Queues)
	}
	made := &brokerv1alpha1.Vhost{TypeMeta: typeMeta(brokerv1alpha1.GroupVersion, "Vhost"), ObjectMeta: item.meta(), Spec: brokerv1alpha1.VhostSpec{
		RabbitmqClusterReference: (&rabbitmq.User{Spec: rabbitmq.UserSpec{RabbitmqClusterReference: old.Broker}}).Convert().RabbitmqClusterReference,
		Name:                     brokerv1alpha1.Name(old.Name), Tags: old.Tags, DefaultQueueType: old.DefaultQueueType, Limits: old.Limits, Adopt: true,
	}}
	for _, policy := range policies {
		if policy.Meta.Namespace != item.Meta.Namespace {
			return nil, fmt.Errorf("%s is for this vhost too, and cannot be folded into an object of another namespace; move it", policy)
		}
		if err := foldPolicy(&made.Spec, policy); err != nil {
			return nil, fmt.Errorf("%s cannot be folded in: %w", policy, err)
		}
	}
	if len(policies) > 0 {
		item.note("a policy that its list leaves out is deleted")
	}
	return made, nil
}

// unlessNegative returns nil for the broker's other way to say that there is no limit.
func unlessNegative(limit *int32) *int32 {
	if limit != nil && *limit < 0 {
		return nil
	}
	return limit
}

func foldPolicy(into *brokerv1alpha1.VhostSpec, item *Item) error {
	var old policySpec
	if err := item.decode(&old); err != nil {
		return err
	}
	definition, err := broker.ParseDefinition(old.Definition)
	if err != nil {
		return err
	}
	name := brokerv1alpha1.Name(old.Name)
	if slices.ContainsFunc(into.Policies, func(p brokerv1alpha1.Policy) bool { return p.Name == name }) {
		return fmt.Errorf("another is also policy %q; rename one", name)
	}
	into.Policies = append(into.Policies, brokerv1alpha1.Policy{
		Name: name, Pattern: old.Pattern, ApplyTo: old.ApplyTo, Priority: old.Priority, Definition: runtime.RawExtension{Raw: []byte(definition)},
	})
	return nil
}

// foldInto has the parts share the fate of the item that they belong to.
func foldInto(whole *Item, parts []*Item) {
	for _, part := range parts {
		if whole.Object == nil {
			part.Problem = fmt.Errorf("%s stays", whole)
		} else {
			part.Into = whole
		}
	}
}
