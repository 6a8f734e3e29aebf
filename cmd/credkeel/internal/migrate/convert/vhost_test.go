package convert

import (
	"strings"
	"testing"
)

func TestVhosts(t *testing.T) {
	const ref = ", rabbitmqClusterReference: {name: mq, namespace: messaging}"
	vhost := func(name, spec string) string { return manifestOf("rabbitmq.com/v1beta1", "Vhost", name, spec+ref) }
	policy := func(name, spec string) string {
		return manifestOf("rabbitmq.com/v1beta1", "Policy", name, "name: ttl, pattern: ^a, definition: {message-ttl: 1e3}"+spec+ref)
	}
	shop, ttl := vhost("main", "name: shop"), policy("ttl", ", vhost: shop")
	checkAll(t, map[string]conversion{
		"a Policy is folded in":              {in: shop + ttl, want: `"policies":[{"name":"ttl","pattern":"^a","definition":{"message-ttl":1000}}]`},
		"without one they are not managed":   {in: shop, want: `"adopt":true`, not: "policies"},
		"it is retained whatever it said":    {in: vhost("main", "name: shop, deletionPolicy: delete"), want: `"name":"shop"`, not: `"deletionPolicy"`},
		"a negative limit is none":           {in: vhost("main", "name: shop, limits: {connections: -1, queues: 0}"), want: `"limits":{"queues":0}`},
		"a Policy of another vhost is not":   {in: shop + policy("ttl", ", vhost: other"), want: `"name":"shop"`, not: "policies"},
		"nor one of another broker":          {in: shop + strings.Replace(ttl, "name: mq", "name: other", 1), want: `"name":"shop"`, not: "policies"},
		"a Policy alone stays":               {in: policy("ttl", ""), want: `no Vhost declares vhost "/"`},
		"it stays with its Vhost":            {in: ttl + vhost("main", "name: shop, tracing: true"), want: "Vhost shop/main stays"},
		"one of another namespace keeps it":  {in: shop + strings.Replace(ttl, "namespace: shop", "namespace: ops", 1), want: "Policy ops/ttl is for this vhost too"},
		"two Policies of one name":           {in: shop + ttl + policy("again", ", vhost: shop"), want: `another is also policy "ttl"`},
		"two Vhosts of one name":             {in: shop + vhost("again", "name: shop"), want: "Vhost shop/again is the same vhost"},
		"the default vhost stays":            {in: vhost("main", "name: /"), want: "the broker's own"},
		"a field that is not known is named": {in: vhost("main", "name: shop, colour: red"), want: "spec.colour cannot be carried over"},
	})
}
