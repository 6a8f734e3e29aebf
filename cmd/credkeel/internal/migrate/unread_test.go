package migrate

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

var errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))

func TestOnlyARefusalNarrowsTheListOfLogins(t *testing.T) {
	version := schema.GroupVersion{Group: "secrets.hashicorp.com", Version: "v1beta1"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{version})
	mapper.Add(version.WithKind("VaultAuth"), meta.RESTScopeNamespace)
	outage := apierrors.NewServiceUnavailable("later")
	for answer, want := range map[error]error{errForbidden: nil, outage: outage} {
		c := &cluster{api: fake.NewClientBuilder().WithRESTMapper(mapper).WithInterceptorFuncs(interceptor.Funcs{
			List: func(_ context.Context, _ client.WithWatch, _ client.ObjectList, inNamespace ...client.ListOption) error {
				if len(inNamespace) > 0 {
					return nil
				}
				return answer
			},
		}).Build()}
		c.Namespace = "shop"
		if _, err := c.list(t.Context(), convert.Select("vaultstaticsecret")); !errors.Is(err, want) {
			t.Errorf("listing all namespaces gives %v: got %v, want %v", answer, err, want)
		}
	}
}

func TestExportSaysWhichBackendsItCouldNotRead(t *testing.T) {
	var report strings.Builder
	c := &cluster{api: fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return errForbidden
		},
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return errForbidden
		},
	}).Build()}
	c.OperatorNamespace, c.Report = "ops", terminal.New(&report)
	_, _, err := c.placeStore(t.Context(), &convert.Item{Result: convert.Result{Object: &corev1alpha1.Backend{}}})
	if err := errors.Join(err, (&needs{cluster: c}).add(t.Context(), &brokerv1alpha1.User{})); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"you may not read", "you may not list the Backends in namespace ops"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &report)
		}
	}
}
