// Package secretfanout keeps one Secret in many namespaces.
package secretfanout

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretfanouts/status,verbs=update

// Setup runs the loop for SecretFanout.
func Setup(_ *loop.Env) error { return nil }

// Access describes a SecretFanout to `credkeel status` and `doctor`.
func Access(client.Object) ([]grant.Right, []corev1alpha1.Workload) { return nil, nil }
