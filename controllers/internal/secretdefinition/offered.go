package secretdefinition

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const reasonVoidOffer = "VoidOffer"

// offered is the operator's own cluster as one definition sees it, and is a store.Cluster.
type offered struct {
	*task
	secrets secret.Offered
}

// asReader returns the store as this definition may see it.
func (t *task) asReader(provider store.Provider) store.Provider {
	if own, ok := provider.(store.InCluster); ok {
		return own.Through(offered{t, secret.Offered{Session: t.pass.Secrets, OnFlaw: t.reportFlaw}})
	}
	return provider
}

// reportFlaw tells the Secret's own namespace, or the user of a preview, who has read it with rights of their own.
func (t *task) reportFlaw(source metav1.Object, flaw error) {
	if t.pass.Preview {
		t.pass.Warn(reasonVoidOffer, flaw.Error())
		return
	}
	about := metav1.ObjectMeta{Namespace: source.GetNamespace(), Name: source.GetName(), ResourceVersion: source.GetResourceVersion()}
	t.kind.env.Events.Record(&corev1.Secret{ObjectMeta: about}, corev1.EventTypeWarning, reasonVoidOffer, flaw.Error())
}

// refuseOwnSecret finds the one ring that shows in the spec alone.
func (t *task) refuseOwnSecret() error {
	b, own := t.pass.Backend, store.Ref{Path: t.pass.Object.Namespace + "/" + t.spec.Secret.Name}
	if b != nil && b.Spec.Kubernetes != nil && b.Spec.Kubernetes.URL == "" && slices.Contains(t.spec.Sources(), own) {
		return invalid("path %q is the Secret that this object writes; read another, or write under another name", own.Path)
	}
	return nil
}

func (o offered) Data(ctx context.Context, namespace, name string, live bool) (map[string][]byte, error) {
	source, err := o.secrets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, live)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, providers.Errorf(providers.ErrNotFound, "no Secret %s/%s is offered to namespace %s; correct the path, or have its owner annotate it %s=%[3]s",
			namespace, name, o.pass.Object.Namespace, secretsv1alpha1.ReadableByAnnotation)
	}
	if err := o.pass.Secrets.TakeFrom(o.pass.Owner, source); err != nil {
		return nil, err
	}
	return source.Data, nil
}

// Names leaves out the definition's own Secret.
func (o offered) Names(ctx context.Context, namespace string, selector labels.Selector, page string) ([]string, string, error) {
	names, next, err := o.secrets.Names(ctx, namespace, selector, page)
	return slices.DeleteFunc(names, func(name string) bool { return namespace == o.pass.Object.Namespace && name == o.spec.Secret.Name }), next, err
}
