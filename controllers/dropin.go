package controllers

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/cluster"
)

// dropsIn reports whether a kind is served under its original API group.
func (o *Options) dropsIn(kind corev1alpha1.Kind) bool { return slices.Contains(o.DropIn, kind) }

// nameCluster keeps no name for secrets-manager's drop-in alone, which needs none, and whose
// RBAC has no ConfigMaps.
func nameCluster(ctx context.Context, api client.Client, o *Options) (string, error) {
	if len(o.Kinds) == 1 && o.dropsIn(corev1alpha1.KindSecretDefinition) {
		return o.ClusterName, nil
	}
	return cluster.Name(ctx, api, o.Namespace, o.ClusterName)
}

// dropInFor returns dropIn for a kind that drops in, and otherwise nil.
func dropInFor[E any](o *Options, kind corev1alpha1.Kind, dropIn *E) *E {
	if o.dropsIn(kind) {
		return dropIn
	}
	return nil
}
