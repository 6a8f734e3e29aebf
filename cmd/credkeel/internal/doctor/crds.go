package doctor

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/controllers"
)

func (p Patient) checkCRDs(ctx context.Context, r *Report) error {
	shipped, err := admission.New()
	if err != nil {
		return err
	}
	for _, kind := range p.kinds() {
		want, have := shipped.CRD(kind.GroupKind()), &apiextensionsv1.CustomResourceDefinition{}
		switch err := p.API.Get(ctx, client.ObjectKey{Name: want.Name}, have); {
		case apierrors.IsNotFound(err) && kind.Kind == "Backend" && len(p.Options.FlagBackends)+len(p.Options.DropIn) > 0:
			r.add(passed, "crd", want.Name, "not installed, so there are no shared Backends and no grants")
		case apierrors.IsNotFound(err) && kind.Optional:
			r.add(failed, "crd", want.Name, "not installed, so this kind waits and the others run; install it, or add -%s to --controllers", strings.ToLower(kind.Kind))
		case apierrors.IsNotFound(err):
			r.add(failed, "crd", want.Name, "not installed; install it, or switch its reconciler off with --controllers")
		case err != nil:
			r.add(unknown, "crd", want.Name, "%v", err)
		case !apihelpers.IsCRDConditionTrue(have, apiextensionsv1.Established):
			r.add(failed, "crd", want.Name, "not established; see kubectl describe crd %s", want.Name)
		case !serves(have, want):
			r.add(failed, "crd", want.Name, "its schema is not this release's; apply the CRDs of the operator's release, and use that release of this command")
		default:
			r.add(passed, "crd", want.Name, "installed and current")
		}
	}
	return nil
}

// kinds lists Backend and the kinds that are served, each under the name that it is served by.
func (p Patient) kinds() []controllers.Kind {
	kinds := []controllers.Kind{{GroupVersionKind: corev1alpha1.GroupVersion.WithKind("Backend")}}
	for _, reconciler := range p.Options.Kinds {
		for _, kind := range controllers.Kinds() {
			if kind.GroupVersionKind = p.Options.Served(kind); kind.Reconciler == reconciler && !kind.Empty() {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func serves(have, want *apiextensionsv1.CustomResourceDefinition) bool {
	for _, wanted := range want.Spec.Versions {
		if !slices.ContainsFunc(have.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return version.Name == wanted.Name && version.Served && equality.Semantic.DeepEqual(version.Schema, wanted.Schema)
		}) {
			return false
		}
	}
	return true
}
