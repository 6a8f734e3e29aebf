package migrate_test

import (
	"errors"
	"net/http"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestAVhostKeepsItsMessagesAndConnections(t *testing.T) {
	f := newFixture(t)
	f.Operator(harness.Watch(f.ns))
	old := originals.Vhost(f.Harness, f.ns, f.broker)
	name, broker := old.GetName(), f.Broker()
	first := originals.VhostPolicy(f.Harness, old, f.broker, rabbithole.PolicyDefinition{"max-length": 1000})
	second := originals.VhostPolicy(f.Harness, old, f.broker, rabbithole.PolicyDefinition{"dead-letter-exchange": "<dead>"})
	r := newRelic(&brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(f.ns, name)}, func() any {
		info, infoErr := broker.GetVhost(name)
		limits, limitsErr := broker.GetVhostLimits(name)
		policies, err := broker.ListPoliciesIn(name)
		f.Must(errors.Join(infoErr, limitsErr, err))
		byName := map[string]rabbithole.Policy{}
		for _, policy := range policies {
			byName[policy.Name] = policy
		}
		return []any{info.DefaultQueueType, info.Tags[0], limits, byName}
	}, old, first, second)

	conn, err := f.Stack.RabbitMQ.Dial(broker.Username, broker.Password, name)
	f.Must(err)
	defer conn.Close()
	channel, err := conn.Channel()
	f.Must(err)
	_, err = channel.QueueDeclare("orders", true, false, false, false, nil)
	f.Must(errors.Join(err, channel.Publish("", "orders", true, false, amqp.Publishing{Body: []byte("kept")})))

	kinds := []string{"--kinds", "vhost"}
	reply, err := broker.PutPolicy(name, "by-hand", rabbithole.Policy{Pattern: "^x", ApplyTo: "all", Definition: rabbithole.PolicyDefinition{"expires": 9}})
	f.Must(errors.Join(err, reply.Body.Close()))
	f.migrate(2, apply(append(kinds, "--allow-changes")...), "delete policy", "no flag deletes")
	reply, err = broker.DeletePolicy(name, "by-hand")
	f.Must(errors.Join(err, reply.Body.Close()))
	f.wantUntouched(r)

	// The first Policy is gone when the run is cut short, and its policy must stay all the same.
	undo := f.throughProxy().Fail(http.StatusServiceUnavailable, "", realWrite, harness.Path("/apis/rabbitmq.com/"), harness.Path("/vhosts/"))
	f.migrate(2, apply(kinds...), "cannot be removed")
	undo()
	f.migrate(0, apply(kinds...), "will keep the vhost")
	f.wantHandedOver(r)

	message, found, err := channel.Get("orders", true)
	if err != nil || !found || string(message.Body) != "kept" {
		t.Errorf("on the connection from before, got %q, %v", message.Body, err)
	}
}
