// Package broker is the contract between the kinds User and Vhost and a message broker.
package broker

import (
	"context"
	"time"

	"github.com/credkeel/credkeel/providers"
)

// Provider reads and writes a broker's users.
//
// The account that it logs in with is out of bounds: naming it in a Ref or a Change
// is providers.ErrDenied, and no search by tag finds it.
type Provider interface {
	providers.Provider[Ref, State]
	providers.Applier[Change]
}

// VHostFinder is a Provider that can say beforehand whether a Change's virtual host exists.
type VHostFinder interface {
	HasVHost(ctx context.Context, name string) (bool, error)
}

// Ref selects users by name and by tag.
type Ref struct {
	// Names selects the users of these names, in their exact letter case.
	Names []string
	// Tags selects the users that carry any of these tags. A broker cannot be asked for
	// them, so they are looked for in the last listing of all users and among the users
	// written since. Whatever is found is then read like a user in Names.
	Tags []string
	// IfSeen selects users by name, but only those that the listing for Tags held or that have
	// been written since. A name that is not in use thus costs no call.
	IfSeen []string
	// Relist takes a new listing for Tags, to find users that someone else tagged since the last.
	Relist bool
	// RelistAfter has Relist make do with a listing that is not older than this.
	RelistAfter time.Duration
	// MaxAge is how old the answer may be. Zero reads each user live. Any other value is
	// answered from a snapshot of the whole broker, which all callers share.
	MaxAge time.Duration
}

// State is what a Ref selects.
type State struct {
	// Users holds the selected users that exist, by name. They may be shared with other
	// callers, and must not be changed.
	Users map[string]User
	// AsOf is when the oldest part of the answer was read.
	AsOf time.Time
}

// User is an account on a broker.
type User struct {
	Password Password
	Tags     []string
	Access
}

// Access is what a user may do.
type Access struct {
	// Permissions holds the rights in each virtual host. Without an entry there are none.
	Permissions map[string]Permission
	// Topics narrows Write and Read on topic exchanges. Without an entry nothing is narrowed.
	Topics map[Exchange]Permission
	// Limits holds the limits that are set.
	Limits map[Limit]int
}

// Permission holds PCRE patterns: of queue and exchange names in a virtual host, or of
// routing keys on a topic exchange, where Configure is not used.
type Permission struct {
	Configure, Write, Read string
}

// Exchange names an exchange.
type Exchange struct {
	VHost, Name string
}

// Limit names something that a user or a virtual host can hold only so many of.
type Limit string

// The limits.
const (
	MaxConnections Limit = "max-connections"
	MaxChannels    Limit = "max-channels"
	MaxQueues      Limit = "max-queues"
)
