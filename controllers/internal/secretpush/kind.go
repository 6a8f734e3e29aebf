// Package secretpush keeps secrets in a store equal to Secrets.
package secretpush

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretpushes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretpushes/status,verbs=update

// Setup runs the loop for SecretPush.
func Setup(_ *loop.Env, _, _ string) error { return nil }

// Access describes a SecretPush to `credkeel status` and `doctor`.
func Access(client.Object) ([]grant.Right, []corev1alpha1.Workload) { return nil, nil }
