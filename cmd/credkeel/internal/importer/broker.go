package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/broker"
)

func (r *run) readBroker(ctx context.Context) error {
	lister, ok := r.backend.Client.(broker.Lister)
	if !ok {
		return errors.New("it is not a broker that can be listed")
	}
	vhosts, err := lister.ListVHosts(ctx)
	if err != nil {
		return err
	}
	for _, name := range r.list(vhostKind, slices.Collect(maps.Keys(vhosts))) {
		if t := r.consider(vhostKind, name, vhosts[name].Tags); t != nil {
			t.draftVhost(vhosts[name])
		}
	}
	users, err := lister.ListUsers(ctx)
	if err != nil {
		return err
	}
	for _, name := range r.list(userKind, slices.Collect(maps.Keys(users))) {
		if t := r.consider(userKind, name, users[name].Tags); t != nil && name == lister.Login() {
			t.left = ownLogin
		} else if t != nil {
			t.draftUser(users[name], r.names[userKind][name]+"-user-password")
		}
	}
	return nil
}

func (t *thing) draftVhost(have broker.VHost) {
	if t.name == "/" {
		if t.left = "it is the broker's own, and no Vhost can have it"; len(have.Policies)+len(have.Limits) > 0 {
			t.left, t.skipped = "", t.left+", so its policies and limits are not imported"
		}
		return
	}
	spec := brokerv1alpha1.VhostSpec{
		Name: brokerv1alpha1.Name(t.name), Adopt: true, Description: have.Description, Tags: sortedSet(have.Tags), Policies: []brokerv1alpha1.Policy{},
	}
	if slices.Contains([]string{"classic", "quorum", "stream"}, have.DefaultQueueType) {
		spec.DefaultQueueType = have.DefaultQueueType
	}
	if limits, fit := t.limits(have.Limits); fit {
		spec.Limits = &corev1alpha1.VHostLimits{Connections: limits[broker.MaxConnections], Queues: limits[broker.MaxQueues]}
	}
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(have.Policies)) {
		policy := have.Policies[name]
		spec.Policies = append(spec.Policies, brokerv1alpha1.Policy{
			Name: brokerv1alpha1.Name(name), Pattern: policy.Pattern, ApplyTo: policy.ApplyTo, Priority: int32(policy.Priority),
			Definition: runtime.RawExtension{Raw: []byte(policy.Definition)},
		})
		keys = append(keys, policy.Definition.Keys()...)
	}
	t.object = &brokerv1alpha1.Vhost{Spec: spec}
	t.grant.VHosts = &corev1alpha1.VHostsGrant{Names: []string{t.name}, PolicyKeys: sortedSet(keys), Adopt: true}
}

// draftUser leaves the password with the broker until someone creates the Secret of that name.
func (t *thing) draftUser(have broker.User, secret string) {
	spec := brokerv1alpha1.UserSpec{
		Username: t.name, Adopt: true, Tags: sortedSet(have.Tags), ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: secret},
		Permissions: []brokerv1alpha1.Permission{}, TopicPermissions: []brokerv1alpha1.TopicPermission{},
	}
	if limits, fit := t.limits(have.Limits); fit {
		spec.Limits = &brokerv1alpha1.Limits{Connections: limits[broker.MaxConnections], Channels: limits[broker.MaxChannels]}
	}
	vhosts := slices.Sorted(maps.Keys(have.Permissions))
	for _, vhost := range vhosts {
		p := have.Permissions[vhost]
		spec.Permissions = append(spec.Permissions, brokerv1alpha1.Permission{VHost: brokerv1alpha1.Name(vhost), Configure: p.Configure, Write: p.Write, Read: p.Read})
	}
	byName := func(a, b broker.Exchange) int {
		return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name))
	}
	for _, exchange := range slices.SortedFunc(maps.Keys(have.Topics), byName) {
		p := have.Topics[exchange]
		spec.TopicPermissions = append(spec.TopicPermissions, brokerv1alpha1.TopicPermission{
			VHost: brokerv1alpha1.Name(exchange.VHost), Exchange: brokerv1alpha1.Name(exchange.Name), Write: p.Write, Read: p.Read,
		})
		vhosts = append(vhosts, exchange.VHost)
	}
	if slices.Contains(have.Tags, "administrator") {
		t.notes = append(t.notes, "it is an administrator, so whoever can edit its User controls the broker")
	}
	user := &brokerv1alpha1.User{Spec: spec}
	user.Annotations = map[string]string{brokerv1alpha1.KeepPasswordAnnotation: "true"}
	t.object = user
	t.grant.Users = &corev1alpha1.UsersGrant{Names: []string{t.name}, VHosts: sortedSet(vhosts), Tags: spec.Tags, Adopt: true}
}

// limits returns the limits as a spec has them, unless one does not fit there.
func (t *thing) limits(have map[broker.Limit]int) (limits map[broker.Limit]*int32, fit bool) {
	limits = map[broker.Limit]*int32{}
	for _, limit := range slices.Sorted(maps.Keys(have)) {
		if have[limit] < 0 || have[limit] > math.MaxInt32 {
			t.notes = append(t.notes, fmt.Sprintf("its limits stay unmanaged, since a spec cannot hold %s %d", limit, have[limit]))
			return nil, false
		}
		limits[limit] = new(int32(have[limit]))
	}
	return limits, true
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
