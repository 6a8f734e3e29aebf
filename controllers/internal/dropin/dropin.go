// Package dropin serves the kinds of the three operators that Credkeel replaces. Each is viewed
// as Credkeel's own kind and run through the same reconciler, so grants, ownership and the
// built-in denials hold unchanged. Only what the original does differently is here.
//
// An object keeps the original's finalizer, which that operator honours after a switch back.
package dropin

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// AddToScheme registers the three kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(ack.AddToScheme(scheme), rabbitmq.AddToScheme(scheme), secretsmanager.AddToScheme(scheme))
}

func ready(status *corev1alpha1.SyncStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionReady)
}

// rule is a limit that the schema of Credkeel's own kind sets, and on which grants rely. The
// original's schema lacks it, and so do the objects that it admitted.
type rule struct {
	field, want        string
	maxItems, maxBytes int
	pattern            *regexp.Regexp
}

func (r rule) check(values ...string) error {
	if len(values) > r.maxItems {
		return invalid("%s has %d entries; keep it to %d", r.field, len(values), r.maxItems)
	}
	for _, value := range values {
		if len(value) > r.maxBytes || !r.pattern.MatchString(value) {
			return invalid("%s has %.80q; write %s, of at most %d characters", r.field, value, r.want, r.maxBytes)
		}
	}
	return nil
}

const iamNameText = "letters, digits and _+=,.@-"

var (
	objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)
	iamName    = regexp.MustCompile(`^[\w+=,.@-]+$`)
)

func checkObjectName(field, name string) error {
	return rule{field, "a name in lower-case letters, digits, - and .", 1, 253, objectName}.check(name)
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
