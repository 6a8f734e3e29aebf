package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/controllers"
)

// A checker judges results as the command validate does.
type checker struct {
	server            *admission.Server
	operatorNamespace string
}

// admit returns an object with its schema's defaults.
func (c checker) admit(ctx context.Context, object client.Object) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	admitted, refusals := c.server.Admit(ctx, text, "default", nil)
	if len(refusals) > 0 {
		return nil, fmt.Errorf("the API server would refuse the result: %s", refusals[0])
	}
	return admitted, nil
}

// review fails for a spec that the operator would call invalid. The Backend may be nil.
func (c checker) review(ctx context.Context, object, backend client.Object) error {
	var admitted []*unstructured.Unstructured
	for _, each := range []client.Object{object, backend} {
		if each == nil {
			continue
		}
		withDefaults, err := c.admit(ctx, each)
		if err != nil {
			return err
		}
		admitted = append(admitted, withDefaults)
	}
	outcomes, err := controllers.Review(ctx, controllers.Options{
		Kinds: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}, Namespace: c.operatorNamespace, RefreshInterval: time.Minute, Concurrency: 1,
	}, admitted)
	if err == nil && outcomes[0].Reason == corev1alpha1.ReasonInvalidSpec {
		return fmt.Errorf("the operator would refuse the result: %w", outcomes[0].Err)
	}
	return err
}
