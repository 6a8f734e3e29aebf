package originals

import (
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// Vhost creates a synced Vhost of the topology operator, of one name in Kubernetes and on the
// broker, with the tag prod, quorum queues and a limit of 20 connections.
func Vhost(h *harness.Harness, namespace string, broker rabbitmq.ClusterReference) *unstructured.Unstructured {
	kind, name := rabbitmq.GroupVersion.WithKind("Vhost"), harness.Name("vhost")
	InstallKind(h, "vhosts", kind)
	mustCall(h)(h.Broker().PutVhost(name, rabbithole.VhostSettings{Tags: []string{"prod"}, DefaultQueueType: "quorum"})) //nolint:bodyclose // mustCall closes it.
	mustCall(h)(h.Broker().PutVhostLimits(name, rabbithole.VhostLimitsValues{"max-connections": 20}))                    //nolint:bodyclose // mustCall closes it.
	made := object(kind, namespace, name, map[string]any{"spec": map[string]any{
		"name": name, "tags": []any{"prod"}, "defaultQueueType": "quorum", "limits": map[string]any{"connections": 20},
		"deletionPolicy": "delete", "rabbitmqClusterReference": broker,
	}})
	made.SetFinalizers([]string{"deletion.finalizers.vhosts.rabbitmq.com"})
	h.Create(made)
	return made
}

// VhostPolicy creates a synced Policy of the topology operator, for every queue and exchange of a Vhost.
func VhostPolicy(h *harness.Harness, vhost *unstructured.Unstructured, broker rabbitmq.ClusterReference, definition rabbithole.PolicyDefinition) *unstructured.Unstructured {
	kind, name := rabbitmq.GroupVersion.WithKind("Policy"), harness.Name("policy")
	InstallKind(h, "policies", kind)
	mustCall(h)(h.Broker().PutPolicy(vhost.GetName(), name, rabbithole.Policy{Pattern: ".*", ApplyTo: "all", Definition: definition})) //nolint:bodyclose // mustCall closes it.
	made := object(kind, vhost.GetNamespace(), name, map[string]any{"spec": map[string]any{
		"name": name, "vhost": vhost.GetName(), "pattern": ".*", "applyTo": "all", "priority": 0, "definition": definition, "rabbitmqClusterReference": broker,
	}})
	made.SetFinalizers([]string{"deletion.finalizers.policies.rabbitmq.com"})
	h.Create(made)
	return made
}
