package broker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/credkeel/credkeel/providers"
)

// VHosts is a Provider that also reads and writes virtual hosts. The writes are safe to repeat,
// those that remove something succeed if it is gone, and no later read is answered from a
// snapshot that lacks one. A policy that the broker refuses is providers.ErrInvalid.
type VHosts interface {
	// ObserveVHost returns nil if there is none of that name. A maxAge of zero reads it live. Any
	// other is answered from a snapshot of the whole broker, which all callers share.
	ObserveVHost(ctx context.Context, name string, maxAge time.Duration) (found *VHost, asOf time.Time, err error)
	// Usage reads what deleting a virtual host would destroy. It may be up to UsageLag old.
	Usage(ctx context.Context, vhost string) (Usage, error)

	// PutVHost creates a virtual host or replaces its settings. One that times out may still create it.
	PutVHost(ctx context.Context, vhost string, settings VHostSettings) error
	// DeleteVHost destroys its queues, messages, policies and permissions too.
	DeleteVHost(ctx context.Context, vhost string) error
	SetVHostLimit(ctx context.Context, vhost string, limit Limit, value int) error
	ClearVHostLimit(ctx context.Context, vhost string, limit Limit) error
	PutPolicy(ctx context.Context, vhost, name string, policy Policy) error
	DeletePolicy(ctx context.Context, vhost, name string) error
}

// ErrProtected is the providers.ErrDenied of a virtual host that is protected from deletion.
var ErrProtected = providers.Errorf(providers.ErrDenied,
	"the broker protects the vhost from deletion; lift that with rabbitmqctl disable_vhost_protection_from_deletion")

// VHost is a virtual host. It may be shared with other callers, and must not be changed.
type VHost struct {
	VHostSettings
	// Protected is set if the broker refuses to delete it.
	Protected bool
	// Limits holds the limits that are set, none of which is negative.
	Limits map[Limit]int
	// Policies holds its policies by name, without the operator policies.
	Policies map[string]Policy
}

// VHostSettings is what one write replaces.
type VHostSettings struct {
	Description string
	Tags        []string
	// DefaultQueueType is empty in a write for the node's own. A read then reports that.
	DefaultQueueType string
}

// Policy is equal to another that means the same.
type Policy struct {
	Pattern    string
	ApplyTo    string
	Priority   int
	Definition Definition
}

// Definition is a policy's settings as a JSON object, in the one spelling that ParseDefinition gives.
type Definition string

// ParseDefinition sorts the keys and spells each number one way, so that 1e3 and 1000.0 are 1000.
func ParseDefinition(text []byte) (Definition, error) {
	var settings map[string]any
	if err := kjson.Unmarshal(text, &settings); err != nil || len(settings) == 0 {
		return "", providers.Errorf(providers.ErrInvalid, "the definition is not an object with at least one key")
	}
	spelled, err := json.Marshal(settings)
	return Definition(spelled), err
}

// Keys returns the names of the settings, in order.
func (d Definition) Keys() []string {
	var settings map[string]json.RawMessage
	_ = json.Unmarshal([]byte(d), &settings) // ParseDefinition has made it.
	return slices.Sorted(maps.Keys(settings))
}

// UsageLag is three times the interval at which a broker collects its statistics by default.
const UsageLag = 15 * time.Second

// Usage is what a virtual host holds.
type Usage struct {
	Connections int
	// NotEmpty names the queues that hold messages, or whose count the broker cannot give.
	NotEmpty []string
}
