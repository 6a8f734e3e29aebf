package grant

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// VHost is everything that one Vhost asks for.
type VHost struct {
	Name       string
	Limits     corev1alpha1.VHostLimits
	PolicyKeys []string
	Adopt      bool
}

// ChooseVHost returns the first grant that covers the whole request, or else a Denied error.
func (s Set) ChooseVHost(request VHost) (Chosen, error) {
	reaching := slices.DeleteFunc(slices.Clone(request.PolicyKeys), staysInVHost)
	return s.asking(Request{}).Choose("vhosts", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		granted := grant.VHosts
		if granted == nil {
			return nil, false
		}
		highest := ptr.Deref(granted.MaxLimits, corev1alpha1.VHostLimits{})
		over.Require("vhost", s.Names(granted.Names), request.Name)
		over.requireAtMost("connections", request.Limits.Connections, highest.Connections)
		over.requireAtMost("queues", request.Limits.Queues, highest.Queues)
		over.Require("policy key", s.keywords(granted.PolicyKeys), reaching...)
		over.RequireFlag("adoption", request.Adopt, granted.Adopt)
		return over, true
	})
}

func (e *Excess) requireAtMost(what string, wanted, highest *int32) {
	if wanted != nil && highest != nil && *wanted > *highest {
		e.Add(fmt.Sprintf("a limit of %d %s (the most is %d)", *wanted, what, *highest))
	}
}

// staysInVHost reports whether a policy's key neither reaches another broker or vhost, nor
// chooses the nodes that do the work. A key that is not known might.
func staysInVHost(key string) bool {
	switch key {
	case "alternate-exchange", "dead-letter-exchange", "dead-letter-routing-key", "dead-letter-strategy",
		"max-length", "max-length-bytes", "overflow", "message-ttl", "expires", "delivery-limit", "consumer-timeout",
		"queue-mode", "queue-version", "max-in-memory-length", "max-in-memory-bytes",
		"max-age", "stream-max-segment-size-bytes", "stream-filter-size-bytes":
		return true
	default:
		return false
	}
}
