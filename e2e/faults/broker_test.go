package faults

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	"k8s.io/apimachinery/pkg/runtime"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// This file has the broker's nodes and their faults, and what is particular to Vhosts.

// brokerSize is one but for a soak, since each node takes seconds to start.
func brokerSize() int {
	if *soak > 0 {
		return 3
	}
	return 1
}

// balance returns the address of something like a Service, which hands each request to the next
// node. Whatever the operator has written to one, it therefore reads from another.
func (w *world) balance() string {
	var turn atomic.Int64
	server := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			i := turn.Add(1) % int64(len(w.nodes))
			if i+1 == w.lostNode.Load() {
				i = turn.Add(1) % int64(len(w.nodes))
			}
			target, _ := url.Parse(w.nodes[i].URL)
			r.SetURL(target)
		},
	})
	w.t.Cleanup(server.Close)
	return server.URL
}

func (w *world) seedBroker() {
	w.await("the broker to be seeded", func() error {
		for _, vhost := range append(slices.Clone(vhosts), bystander) {
			if err := closed(w.Broker().PutVhost(vhost, rabbithole.VhostSettings{})); err != nil {
				return err
			}
		}
		return closed(w.Broker().PutUser(bystander, rabbithole.UserSettings{Password: bystander, Tags: rabbithole.UserTags{"management"}}))
	})
}

func (w *world) stopBroker(wipe bool) {
	if wipe {
		w.judgeSoFar()
	}
	w.churn()
	for _, broker := range w.nodes {
		w.Must(broker.Node.Kill(w.Context()))
	}
	// Otherwise the rival could take the bystander's name before the bystander is back.
	reconnect := w.toBroker.Drop()
	defer reconnect()
	before := w.toBroker.Count()
	w.churn()
	for _, broker := range w.nodes {
		if wipe {
			w.Must(broker.Node.Wipe())
		}
	}
	w.Must(w.nodes.Start(w.Context()))
	w.await("the operator to miss the broker", func() error { return atLeast(1, w.toBroker.Count()-before) })
	if wipe {
		w.seedBroker()
	}
}

// loseBrokerNode kills one node in mid-work. The balancer learns of it late, and the others must
// then serve a new User and a new Vhost before it is back.
func (w *world) loseBrokerNode() {
	i := w.random.IntN(len(w.nodes))
	unanswered := func(r harness.Request) bool { return r.Status == http.StatusBadGateway }
	before := w.toBroker.Count(unanswered)
	w.churn()
	w.Must(w.nodes[i].Node.Kill(w.Context()))
	w.churn()
	w.await("the operator to meet the lost node", func() error { return atLeast(2, w.toBroker.Count(unanswered)-before) })
	w.lostNode.Store(int64(i) + 1)

	newest := w.tenants[len(w.tenants)-1]
	newcomers := []corev1alpha1.Object{w.create(generatedUser, newest), w.create(ownVhost, newest)}
	w.awaitReason(corev1alpha1.ReasonSynced, newcomers...)
	for _, object := range newcomers {
		w.remove(object)
	}
	w.churn()
	w.Must(w.nodes[i].Node.Start(w.Context()))
	w.lostNode.Store(0)
}

func (w *world) drawVhost(v *vhost) {
	v.Spec.DeletionPolicy, v.Spec.Description = corev1alpha1.DeletionPolicyDelete, w.name("described")
	v.Spec.Limits = &corev1alpha1.VHostLimits{Connections: new(100 + w.random.Int32N(100))}
	v.Spec.Policies = []brokerv1alpha1.Policy{{Name: brokerv1alpha1.Name(w.name("policy")), Pattern: "^orders", Definition: runtime.RawExtension{Raw: []byte(`{"max-length":10}`)}}}
}

// vhostsAsDeclared compares every vhost, each as a list of facts.
func (w *world) vhostsAsDeclared() error {
	admin := w.Broker()
	all, noVhosts := admin.ListVhosts()
	limits, noLimits := admin.GetAllVhostLimits()
	policies, noPolicies := admin.ListPolicies()

	want, got := map[string][]string{bystander: nil}, map[string][]string{}
	for _, name := range vhosts {
		want[name] = nil
	}
	for _, o := range w.all(ownVhost) {
		spec := o.(*vhost).Spec
		want[defaultName(o)] = []string{spec.Description, "tag credkeel", fmt.Sprint("max-connections ", *spec.Limits.Connections), string(spec.Policies[0].Name)}
	}
	for _, v := range all {
		if got[v.Name] = nil; v.Description != "" {
			got[v.Name] = []string{v.Description}
		}
		for _, tag := range v.Tags {
			tag, _, _ = strings.Cut(tag, ":")
			got[v.Name] = append(got[v.Name], "tag "+tag)
		}
	}
	for _, l := range limits {
		for name, value := range l.Value {
			got[l.Vhost] = append(got[l.Vhost], fmt.Sprint(name, " ", value))
		}
	}
	for _, p := range policies {
		got[p.Vhost] = append(got[p.Vhost], p.Name)
	}
	delete(got, "/")
	return errors.Join(noVhosts, noLimits, noPolicies, differ("vhosts", want, got))
}
