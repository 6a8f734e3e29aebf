package user

import (
	"fmt"

	"github.com/credkeel/credkeel/providers/broker"
)

// warnOfVHost tells of a secret.vhost that the access does not let the user into.
func warnOfVHost(pass *pass, access broker.Access) {
	shape := pass.Object.Spec.Secret
	if shape == nil || shape.VHost == "" {
		return
	}
	if _, permitted := access.Permissions[string(shape.VHost)]; !permitted {
		pass.Warn("NoPermission", fmt.Sprintf(
			"spec.secret.vhost is %q, where the user has no permission, so the Secret's uri cannot connect; correct it, or add the vhost to spec.permissions", shape.VHost))
	}
}

// warnOfLimits tells of what the schema allows and some brokers refuse. The operator hears that from the broker itself.
func warnOfLimits(pass *pass) {
	spec := pass.Object.Spec
	if len(plainTags(spec.Tags)) >= broker.MaxTags {
		pass.Warn("BrokerLimit", fmt.Sprintf(
			"RabbitMQ 4.2.7, 4.3.1 and later allow %d tags, and the ownership tag is one of them; keep spec.tags to %d", broker.MaxTags, broker.MaxTags-1))
	}
	check := func(field string, i int, patterns ...string) {
		for _, pattern := range patterns {
			if len(pattern) > broker.MaxPatternBytes {
				pass.Warn("BrokerLimit", fmt.Sprintf(
					"spec.%s[%d] has a pattern of %d bytes, and RabbitMQ 4.2.8, 4.3.2 and later allow %d; shorten it", field, i, len(pattern), broker.MaxPatternBytes))
			}
		}
	}
	for i, p := range spec.Permissions {
		check("permissions", i, p.Configure, p.Write, p.Read)
	}
	for i, p := range spec.TopicPermissions {
		check("topicPermissions", i, p.Write, p.Read)
	}
}
