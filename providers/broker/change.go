package broker

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/credkeel/credkeel/providers"
)

// Change is one write to one user. Op says which of the other fields count.
type Change struct {
	Op   Op
	User string

	Password   Password
	Tags       []string
	VHost      string
	Exchange   string
	Permission Permission
	Limit      Limit
	Value      int
}

// What recent brokers allow. Older ones have no such limits, so only the broker enforces them.
const (
	MaxTags         = 32
	MaxPatternBytes = 1024
)

// ErrNoExchange is the providers.ErrNotFound of a broker that takes SetTopic only for an exchange that exists.
var ErrNoExchange = providers.Errorf(providers.ErrNotFound, "the exchange does not exist, and this broker restricts only those that do")

// Op is a kind of write. Those that remove something succeed if it is already gone. A
// missing virtual host is providers.ErrNotFound, and a bad pattern providers.ErrInvalid.
type Op int

// The kinds of write.
const (
	// PutUser creates a user, or replaces its Password and Tags and keeps its access.
	PutUser Op = iota + 1
	// DeleteUser removes a user with its access, and ends its connections.
	DeleteUser
	// SetPermission sets the Permission in VHost.
	SetPermission
	// ClearPermission removes all rights in VHost.
	ClearPermission
	// SetTopic confines the user to Permission on Exchange in VHost.
	SetTopic
	// ClearTopic lifts the restriction on Exchange in VHost, which widens access.
	ClearTopic
	// SetLimit sets Limit to Value.
	SetLimit
	// ClearLimit lifts Limit.
	ClearLimit
	// CloseConnections ends the user's connections, which outlive all other changes but DeleteUser.
	CloseConnections
)

// String describes the change, without the password.
func (c Change) String() string {
	switch c.Op {
	case PutUser:
		return fmt.Sprintf("set the password and tags of user %q", c.User)
	case DeleteUser:
		return fmt.Sprintf("delete user %q", c.User)
	case SetPermission:
		return fmt.Sprintf("set permissions in vhost %q", c.VHost)
	case ClearPermission:
		return fmt.Sprintf("remove permissions in vhost %q", c.VHost)
	case SetTopic:
		return fmt.Sprintf("set topic permissions on exchange %q in vhost %q", c.Exchange, c.VHost)
	case ClearTopic:
		return fmt.Sprintf("remove topic permissions on exchange %q in vhost %q", c.Exchange, c.VHost)
	case SetLimit:
		return fmt.Sprintf("set limit %s to %d", c.Limit, c.Value)
	case ClearLimit:
		return fmt.Sprintf("remove limit %s", c.Limit)
	case CloseConnections:
		return fmt.Sprintf("close the connections of user %q", c.User)
	default:
		return fmt.Sprintf("unknown change %d", c.Op)
	}
}

const maxNameBytes = 255

// CheckUsername returns providers.ErrInvalid for a name that a broker would refuse or
// misread. The message continues a sentence about the name, and does not quote it.
func CheckUsername(name string) error {
	var problem string
	switch {
	case name == "":
		problem = "is empty"
	case len(name) > maxNameBytes:
		problem = fmt.Sprintf("is longer than %d bytes", maxNameBytes)
	case !utf8.ValidString(name):
		problem = "is not UTF-8 text"
	case strings.ContainsFunc(name, unicode.IsControl):
		problem = "holds a control character"
	case name == ".", name == "..", name == "bulk-delete", name == "without-permissions":
		problem = "is a word that the management API reserves"
	default:
		return nil
	}
	return providers.Errorf(providers.ErrInvalid, "%s", problem)
}
