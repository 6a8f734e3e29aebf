// Package vhost keeps RabbitMQ virtual hosts, with their limits and policies, equal to Vhost objects.
//
// Read kind.go (the wiring), task.go (the spec, the grant and the read) and plan.go (the steps and
// status). A deleted Vhost takes teardown.go, which closes the vhost to new connections as in closed.go.
package vhost

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/broker"
)

// +kubebuilder:rbac:groups=broker.credkeel.io,resources=vhosts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=broker.credkeel.io,resources=vhosts/status,verbs=update

type pass = loop.Pass[*brokerv1alpha1.Vhost]

// Setup adds the loop for Vhosts. It takes over those of the cluster named takeOverFrom, if any.
func Setup(env *loop.Env, clusterName, takeOverFrom string) error {
	_, err := loop.Add(env, loop.Config[*brokerv1alpha1.Vhost]{
		New:              func() *brokerv1alpha1.Vhost { return &brokerv1alpha1.Vhost{} },
		ServedAs:         corev1alpha1.KindUser,
		Where:            scope.Tenants | scope.Optional,
		RetainsByDefault: true,
		StaysWithSystem:  true,
		ActsOnLiveReads:  true,
	}, kind{cluster: clusterName, predecessor: takeOverFrom, quietSince: &sync.Map{}}, nil)
	return err
}

type kind struct {
	cluster, predecessor string
	// quietSince holds, by UID, when a deleted object's vhost was first seen closed and unused.
	quietSince *sync.Map
}

func (k kind) Sync(_ context.Context, p *pass) (loop.Task[broker.Provider], error) {
	t, err := newTask(k.target(p))
	if err == nil {
		p.Claim(t.thing().String())
	}
	return t, err
}

func (k kind) Teardown(_ context.Context, p *pass) (loop.Observer[broker.Provider], error) {
	return teardown{target: k.target(p), memory: k.quietSince}, nil
}

func (k kind) Abandon(_ context.Context, p *pass) error {
	k.quietSince.Delete(p.Object.UID)
	return nil
}

func (kind) NeedsFinalizer(*pass) bool { return true }

func (k kind) target(p *pass) target {
	owner := ownertag.Owner{Cluster: k.cluster, Predecessor: k.predecessor, Namespace: p.Object.Namespace, Name: p.Object.Name}
	return target{pass: p, name: nameOf(p.Object), owner: owner}
}

func nameOf(object *brokerv1alpha1.Vhost) string {
	return cmp.Or(string(object.Spec.Name), object.Namespace+"."+object.Name)
}

// Access describes a Vhost to `credkeel status` and `doctor`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	vhost := object.(*brokerv1alpha1.Vhost)
	name := nameOf(vhost)
	rights := []grant.Right{{Subject: name, Access: "owned vhost", Resource: name}}
	for _, policy := range vhost.Spec.Policies {
		definition, _ := broker.ParseDefinition(policy.Definition.Raw) // The object's status tells of one that is wrong.
		rights = append(rights, grant.Right{Subject: name, Access: "vhost policy", Resource: string(policy.Name),
			Detail: fmt.Sprintf("pattern='%s' sets %s", policy.Pattern, strings.Join(definition.Keys(), ", "))})
	}
	return rights, nil
}
