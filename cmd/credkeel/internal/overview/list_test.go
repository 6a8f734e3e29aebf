package overview

import (
	"context"
	"errors"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

func TestAForbiddenDropInKindIsNotTakenForAbsent(t *testing.T) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1alpha1.AddToScheme, brokerv1alpha1.AddToScheme, iamv1alpha1.AddToScheme, secretsv1alpha1.AddToScheme,
		ack.AddToScheme, rabbitmq.AddToScheme, secretsmanager.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	list := func(otherKinds error) ([]string, error) {
		_, notes, err := List(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(interceptor.Funcs{
			List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
				if _, ok := list.(*rabbitmq.UserList); ok {
					return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
				}
				return otherKinds
			},
		}).Build(), "")
		return notes, err
	}
	if notes, err := list(nil); err != nil || !slices.Equal(notes, []string{"you may not list Users of rabbitmq.com, so they are left out"}) {
		t.Errorf("beside Credkeel's own kinds: got %q and %v, want a note", notes, err)
	}
	if _, err := list(&meta.NoKindMatchError{}); !apierrors.IsForbidden(err) {
		t.Errorf("as the only kind installed: got %v, want the refusal", err)
	}
}
