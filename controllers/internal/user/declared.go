package user

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/broker"
)

// declaredAccess returns the access in a spec. A nil map is a list that the spec does not manage.
func declaredAccess(spec brokerv1alpha1.UserSpec) broker.Access {
	var access broker.Access
	if spec.Permissions != nil {
		access.Permissions = map[string]broker.Permission{}
		for _, p := range spec.Permissions {
			access.Permissions[string(p.VHost)] = broker.Permission{Configure: p.Configure, Write: p.Write, Read: p.Read}
		}
	}
	if spec.TopicPermissions != nil {
		access.Topics = map[broker.Exchange]broker.Permission{}
		for _, t := range spec.TopicPermissions {
			exchange := broker.Exchange{VHost: string(t.VHost), Name: string(t.Exchange)}
			access.Topics[exchange] = broker.Permission{Write: t.Write, Read: t.Read}
		}
	}
	if spec.Limits != nil {
		access.Limits = map[broker.Limit]int{}
		if n := spec.Limits.Connections; n != nil {
			access.Limits[broker.MaxConnections] = int(*n)
		}
		if n := spec.Limits.Channels; n != nil {
			access.Limits[broker.MaxChannels] = int(*n)
		}
	}
	return access
}

// wantedAccess returns the declared lists, and for each other list the entries of base that
// Credkeel did not put there.
func wantedAccess(base, declared, managed broker.Access) broker.Access {
	want := without(base, managed)
	if declared.Permissions != nil {
		want.Permissions = declared.Permissions
	}
	if declared.Topics != nil {
		want.Topics = declared.Topics
	}
	if declared.Limits != nil {
		want.Limits = declared.Limits
	}
	return want
}

// without returns the entries of access whose keys are not in other.
func without(access, other broker.Access) broker.Access {
	return broker.Access{
		Permissions: withoutKeys(access.Permissions, other.Permissions),
		Topics:      withoutKeys(access.Topics, other.Topics),
		Limits:      withoutKeys(access.Limits, other.Limits),
	}
}

func withoutKeys[K comparable, V any](entries, other map[K]V) map[K]V {
	kept := maps.Clone(entries)
	for key := range other {
		delete(kept, key)
	}
	return kept
}

// managedAccess reads the record in status as an Access of which only the keys count.
func managedAccess(record brokerv1alpha1.ManagedEntries) broker.Access {
	access := overlay(broker.Access{}, broker.Access{})
	for _, vhost := range record.Permissions {
		access.Permissions[vhost] = broker.Permission{}
	}
	for _, e := range record.TopicPermissions {
		access.Topics[broker.Exchange{VHost: e.VHost, Name: e.Exchange}] = broker.Permission{}
	}
	for _, limit := range record.Limits {
		access.Limits[broker.Limit(limit)] = 0
	}
	return access
}

// recordedAccess returns the permissions that the record of access says were given. Only the keys count.
func recordedAccess(holdings tenure.Holdings) broker.Access {
	access := broker.Access{Permissions: map[string]broker.Permission{}}
	for _, h := range holdings {
		request := ptr.Deref(h.Request.User, grant.User{})
		for _, vhost := range request.VHosts {
			if !slices.Contains(request.TopicsOnly, vhost) {
				access.Permissions[vhost] = broker.Permission{}
			}
		}
	}
	return access
}

// managedRecord is the inverse of managedAccess.
func managedRecord(access broker.Access) brokerv1alpha1.ManagedEntries {
	record := brokerv1alpha1.ManagedEntries{Permissions: keysOf(access.Permissions, nil, cmp.Compare)}
	for _, e := range keysOf(access.Topics, nil, compareExchanges) {
		record.TopicPermissions = append(record.TopicPermissions, brokerv1alpha1.Exchange{VHost: e.VHost, Exchange: e.Name})
	}
	for _, limit := range keysOf(access.Limits, nil, cmp.Compare) {
		record.Limits = append(record.Limits, string(limit))
	}
	return record
}
