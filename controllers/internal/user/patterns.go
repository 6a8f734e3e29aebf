package user

import (
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/user/pcre"
)

// checkPatterns tells a preview of a pattern that the broker is certain to refuse. The operator
// leaves that to the broker, so that the User's other permissions are still applied and withdrawn.
func checkPatterns(pass *pass) error {
	if !pass.Preview {
		return nil
	}
	type pattern struct{ field, text string }
	var patterns []pattern
	for i, p := range pass.Object.Spec.Permissions {
		entry := fmt.Sprintf("permissions[%d].", i)
		patterns = append(patterns, pattern{entry + "configure", p.Configure}, pattern{entry + "write", p.Write}, pattern{entry + "read", p.Read})
	}
	for i, p := range pass.Object.Spec.TopicPermissions {
		entry := fmt.Sprintf("topicPermissions[%d].", i)
		patterns = append(patterns, pattern{entry + "write", p.Write}, pattern{entry + "read", p.Read})
	}
	for _, p := range patterns {
		if mistake := pcre.Mistake(p.text); mistake != "" {
			return failure.New(corev1alpha1.ReasonInvalidSpec, "%s: %.64q is not a valid PCRE regular expression: %s", p.field, p.text, mistake)
		}
	}
	return nil
}
