package user

import (
	"fmt"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/user/pcre"
	"github.com/credkeel/credkeel/providers/broker"
)

// warnOfSpec tells of what works as it is written, but hardly as it was meant.
func warnOfSpec(pass *pass, declared broker.Access) {
	spec := pass.Object.Spec
	if declared.Permissions != nil {
		warnOfVHost(pass.Warn, pass.Object, declared)
	}
	if _, keeps := pass.Object.Annotations[brokerv1alpha1.KeepPasswordAnnotation]; keeps && spec.ImportCredentialsSecret == nil {
		pass.Warn("PasswordNotKept", fmt.Sprintf(
			"the annotation %s counts only with spec.importCredentialsSecret, so the password is a generated one; add that field, or remove the annotation",
			brokerv1alpha1.KeepPasswordAnnotation))
	}
	// The schema allows more than some brokers do. The operator hears that from the broker itself.
	if !pass.Preview {
		return
	}
	if len(ownertag.Plain(spec.Tags)) >= broker.MaxTags {
		pass.Warn("BrokerLimit", fmt.Sprintf(
			"RabbitMQ 4.2.7, 4.3.1 and later allow %d tags, and the ownership tag is one of them; keep spec.tags to %d", broker.MaxTags, broker.MaxTags-1))
	}
	for _, p := range patternsOf(spec) {
		if len(p.text) > broker.MaxPatternBytes {
			pass.Warn("BrokerLimit", fmt.Sprintf(
				"spec.%s has a pattern of %d bytes, and RabbitMQ 4.2.8, 4.3.2 and later allow %d; shorten it", p.entry, len(p.text), broker.MaxPatternBytes))
		}
	}
}

// warnOfVHost tells of a secret.vhost that the access does not let the user into.
func warnOfVHost(warn func(reason, message string), user *brokerv1alpha1.User, access broker.Access) {
	vhost := string(secretSpec(user).VHost)
	if _, permitted := access.Permissions[vhost]; vhost != "" && !permitted {
		warn("NoPermission", fmt.Sprintf(
			"spec.secret.vhost is %q, where the user has no permission, so the Secret's uri cannot connect; correct it, or add the vhost to spec.permissions", vhost))
	}
}

// checkPatterns tells a preview of a pattern that the broker is certain to refuse. The operator
// leaves that to the broker, so that the User's other permissions are still applied and withdrawn.
func checkPatterns(pass *pass) error {
	if !pass.Preview {
		return nil
	}
	for _, p := range patternsOf(pass.Object.Spec) {
		if mistake := pcre.Mistake(p.text); mistake != "" {
			return failure.New(corev1alpha1.ReasonInvalidSpec, "%s.%s: %.64q is not a valid PCRE regular expression: %s", p.entry, p.field, p.text, mistake)
		}
	}
	return nil
}

type specPattern struct{ entry, field, text string }

func patternsOf(spec brokerv1alpha1.UserSpec) (patterns []specPattern) {
	for i, p := range spec.Permissions {
		entry := fmt.Sprintf("permissions[%d]", i)
		patterns = append(patterns, specPattern{entry, "configure", p.Configure}, specPattern{entry, "write", p.Write}, specPattern{entry, "read", p.Read})
	}
	for i, p := range spec.TopicPermissions {
		entry := fmt.Sprintf("topicPermissions[%d]", i)
		patterns = append(patterns, specPattern{entry, "write", p.Write}, specPattern{entry, "read", p.Read})
	}
	return patterns
}
