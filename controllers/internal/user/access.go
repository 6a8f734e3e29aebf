package user

import (
	"cmp"
	"maps"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

const (
	everything = ".*"
	// nothing is a pattern that never matches. The empty pattern would let the empty routing key through.
	nothing = "(?!)"
)

var (
	unrestricted = broker.Permission{Write: everything, Read: everything}
	blocked      = broker.Permission{Write: nothing, Read: nothing}
	noAccess     = broker.Permission{Configure: nothing, Write: nothing, Read: nothing}
)

// accessChanges returns the writes that turn have into want. After each of them the user may
// do only what have or want allows.
func accessChanges(user string, have, want broker.Access) []broker.Change {
	var first, permissions, last []broker.Change
	for _, limit := range keysOf(have.Limits, want.Limits, cmp.Compare) {
		old, had := have.Limits[limit]
		if value, wanted := want.Limits[limit]; !wanted {
			last = append(last, broker.Change{Op: broker.ClearLimit, User: user, Limit: limit})
		} else if !had || old != value {
			first = append(first, broker.Change{Op: broker.SetLimit, User: user, Limit: limit, Value: value})
		}
	}
	for _, exchange := range keysOf(have.Topics, want.Topics, compareExchanges) {
		before, after := topicChanges(user, exchange, have, want)
		first, last = append(first, before...), append(last, after...)
	}
	for _, vhost := range keysOf(have.Permissions, want.Permissions, cmp.Compare) {
		old, had := have.Permissions[vhost]
		if permission, wanted := want.Permissions[vhost]; !wanted {
			permissions = append(permissions, broker.Change{Op: broker.ClearPermission, User: user, VHost: vhost})
		} else if !had || old != permission {
			permissions = append(permissions, broker.Change{Op: broker.SetPermission, User: user, VHost: vhost, Permission: permission})
		}
	}
	return slices.Concat(first, permissions, last)
}

// topicChanges returns the writes for one exchange that go before and after its vhost's permission.
func topicChanges(user string, exchange broker.Exchange, have, want broker.Access) (before, after []broker.Change) {
	old, had := have.Topics[exchange]
	restriction, wanted := want.Topics[exchange]
	set := []broker.Change{setTopic(user, exchange, restriction)}
	oldRights, newRights := rightsIn(have, exchange.VHost), rightsIn(want, exchange.VHost)
	switch {
	case !wanted:
		return nil, []broker.Change{{Op: broker.ClearTopic, User: user, VHost: exchange.VHost, Exchange: exchange.Name}}
	case had && old == restriction:
		return nil, nil
	case !had, coversKeys(old, restriction):
		return set, nil
	case coversKeys(restriction, old):
		return nil, set
	case coversRights(newRights, oldRights):
		return set, nil
	case coversRights(oldRights, newRights):
		return nil, set
	default:
		// Either order would pair new rights with old keys, or old rights with new keys.
		return []broker.Change{setTopic(user, exchange, blocked)}, set
	}
}

func setTopic(user string, exchange broker.Exchange, keys broker.Permission) broker.Change {
	return broker.Change{Op: broker.SetTopic, User: user, VHost: exchange.VHost, Exchange: exchange.Name, Permission: keys}
}

// shrinks reports whether a user may be unable to do after what it could do before. Patterns are
// PCRE and cannot be compared in general, so any edit that is not plainly wider counts.
func shrinks(before, after broker.User) bool {
	for vhost, rights := range before.Permissions {
		if _, kept := after.Permissions[vhost]; !kept || !coversRights(rightsIn(after.Access, vhost), rights) {
			return true
		}
	}
	for exchange, keys := range after.Topics {
		if _, connected := before.Permissions[exchange.VHost]; connected && !coversKeys(keys, usableKeys(before.Access, exchange)) {
			return true
		}
	}
	return slices.ContainsFunc(ownertag.Plain(before.Tags), func(tag string) bool { return !slices.Contains(after.Tags, tag) })
}

func rightsIn(access broker.Access, vhost string) broker.Permission {
	if rights, ok := access.Permissions[vhost]; ok {
		return rights
	}
	return noAccess
}

// usableKeys returns the routing keys that the user may use on an exchange.
func usableKeys(access broker.Access, exchange broker.Exchange) broker.Permission {
	if rights := rightsIn(access, exchange.VHost); closedTo(rights.Write, exchange.Name) && closedTo(rights.Read, exchange.Name) {
		return blocked
	}
	if keys, restricted := access.Topics[exchange]; restricted {
		return keys
	}
	return unrestricted
}

// coversRights reports whether wide certainly allows all that narrow does.
func coversRights(wide, narrow broker.Permission) bool {
	right := func(wide, narrow string) bool {
		wideClosed, wideOpen := splitPattern(wide)
		narrowClosed, narrowOpen := splitPattern(narrow)
		closesMore := slices.ContainsFunc(wideClosed, func(name string) bool { return !slices.Contains(narrowClosed, name) })
		return allowsNoName(narrow) || !closesMore && covers(wideOpen, narrowOpen)
	}
	return right(wide.Configure, narrow.Configure) && right(wide.Write, narrow.Write) && right(wide.Read, narrow.Read)
}

// allowsNoName counts in the patterns for the empty name, which no queue or exchange has.
func allowsNoName(pattern string) bool { return pattern == "" || pattern == "^$" || pattern == nothing }

func coversKeys(wide, narrow broker.Permission) bool {
	return covers(wide.Write, narrow.Write) && covers(wide.Read, narrow.Read)
}

func covers(wide, narrow string) bool {
	return wide == narrow || narrow == nothing || wide == everything || wide == "^"+everything
}

// changed returns the user as a change leaves it.
func changed(user broker.User, change broker.Change) broker.User {
	exchange := broker.Exchange{VHost: change.VHost, Name: change.Exchange}
	user.Access = overlay(user.Access, broker.Access{})
	switch change.Op {
	case broker.PutUser:
		user.Password, user.Tags = change.Password, change.Tags
	case broker.SetPermission:
		user.Permissions[change.VHost] = change.Permission
	case broker.ClearPermission:
		delete(user.Permissions, change.VHost)
	case broker.SetTopic:
		user.Topics[exchange] = change.Permission
	case broker.ClearTopic:
		delete(user.Topics, exchange)
	case broker.SetLimit:
		user.Limits[change.Limit] = change.Value
	case broker.ClearLimit:
		delete(user.Limits, change.Limit)
	}
	return user
}

// overlay returns a copy of base, with no nil map, in which the entries of top are set.
func overlay(base, top broker.Access) broker.Access {
	return broker.Access{
		Permissions: merged(base.Permissions, top.Permissions),
		Topics:      merged(base.Topics, top.Topics),
		Limits:      merged(base.Limits, top.Limits),
	}
}

func merged[K comparable, V any](base, top map[K]V) map[K]V {
	all := make(map[K]V, len(base)+len(top))
	maps.Copy(all, base)
	maps.Copy(all, top)
	return all
}

// keysOf returns the keys of both maps, in order.
func keysOf[K comparable, V any](a, b map[K]V, compare func(K, K) int) []K {
	return slices.SortedFunc(maps.Keys(merged(a, b)), compare)
}

func compareExchanges(a, b broker.Exchange) int {
	return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name))
}

// vhostsOf returns every vhost that has an entry, in order.
func vhostsOf(access broker.Access) []string {
	vhosts := slices.Collect(maps.Keys(access.Permissions))
	for exchange := range access.Topics {
		vhosts = append(vhosts, exchange.VHost)
	}
	return sortedSet(vhosts)
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
