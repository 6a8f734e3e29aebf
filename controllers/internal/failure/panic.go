package failure

import (
	"fmt"
	"runtime/debug"

	"github.com/go-logr/logr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Contain is deferred to turn a panic into an error, so that one bad object or reply cannot
// end the process. The cause may quote a reply, so only the log gets it.
func Contain(log logr.Logger, err *error) {
	if cause := recover(); cause != nil {
		*err = New(corev1alpha1.ReasonInternalError, "the operator hit an internal error; its log has the details")
		log.Error(fmt.Errorf("%v", cause), "Recovered from a panic", "stack", string(debug.Stack()))
	}
}
