package cli

import (
	"testing"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAUserCountsOnTheVhostBesideIt(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, broker := h.Namespace(), h.Stack.RabbitMQ
	operator := h.Operator(harness.Controllers("user"), harness.Watch(ns))
	s := newShell(t, h, "$OWN", operator.Namespace, "$NS", ns)
	backend := object("Backend", "broker, namespace: $OWN", "{defaultFor: [User], rabbitmq: {url: '"+broker.URL+"', secretRef: {name: login}},"+
		" grants: [{namespaces: [$NS], users: {names: ['*'], vhosts: [$NS]}, vhosts: {names: [$NS], maxLimits: {queues: 9}}}]}")
	s.apply(secret("login, namespace: $OWN", "{username: '"+broker.Username+"', password: '"+broker.Password+"'}") + backend)
	user := object("User", "orders, namespace: $NS", "{permissions: [{vhost: $NS, read: '.*'}]}")
	vhost := object("Vhost", "main, namespace: $NS", "{name: $NS, policies: [{name: short, pattern: '^a', definition: {max-length: 10}}]}")

	const plan = "plan --operator-namespace $OWN --watch-namespaces $NS -f -"
	s.pipe(user, plan).want(1, `vhost "$NS" does not exist; declare it as a Vhost`)
	s.pipe(user+vhost, plan).want(2, `set permissions in vhost "$NS"`, `create vhost "$NS"`, "set limit max-queues to 9", `set policy "short"`, "0 errors")

	const validate = "validate --operator-namespace $OWN -f -"
	s.pipe(backend+user+vhost, validate).want(0, "0 errors")
	s.pipe(backend+object("Vhost", "main, namespace: $NS", "{name: $NS, limits: {queues: 10}}"), validate).want(1, "the most is 9")
	s.pipe(backend+vhost+object("Vhost", "second, namespace: $NS", "{name: $NS}"), validate).want(1, `vhost "$NS" is also claimed`)

	s.apply(user + vhost)
	h.WaitReady(&brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(ns, "main")})
	h.WaitReady(&brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, "orders")})
	s.pipe(user+vhost, plan).want(0, "2 unchanged")
	s.run("status -n $NS --access").want(0, "owned vhost", "vhost policy short pattern='^a' sets max-length")
}
