package scope

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestOnlyASecretsIdentityAndOwnerAreCached(t *testing.T) {
	want := metav1.ObjectMeta{Namespace: "shop", Name: "s", ResourceVersion: "7", Annotations: map[string]string{corev1alpha1.OwnerAnnotation: "User/a"}}
	secret := &metav1.PartialObjectMetadata{ObjectMeta: *want.DeepCopy()}
	secret.Annotations[corev1.LastAppliedConfigAnnotation] = `{"stringData":{"password":"hunter2"}}`
	secret.Labels, secret.ManagedFields = map[string]string{"a": "b"}, []metav1.ManagedFieldsEntry{{Manager: "kubectl"}}
	if diff := cmp.Diff(&metav1.PartialObjectMetadata{ObjectMeta: want}, objectOf(trim(secret))); diff != "" {
		t.Errorf("cached (-want +got):\n%s", diff)
	}
}
