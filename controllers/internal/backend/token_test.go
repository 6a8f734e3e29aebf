package backend

import (
	"errors"
	"fmt"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
)

func TestATokensFailureKeepsItsMeaningThroughAnSDK(t *testing.T) {
	through := func(err error) error { return providers.Unanswered(fmt.Errorf("operation failed: %w", err)) }
	if err := through(missingAccount("shop", "app")); !Gone(err) || failure.Reason(err) != corev1alpha1.ReasonBackendRejected {
		t.Errorf("a missing ServiceAccount became %s: %v", failure.Reason(err), err)
	}
	if err := through(kubernetesFailed("down")); !errors.Is(err, providers.ErrUnavailable) || failure.Reason(err) != corev1alpha1.ReasonKubernetesUnavailable {
		t.Errorf("an outage of Kubernetes became %s: %v", failure.Reason(err), err)
	}
}
