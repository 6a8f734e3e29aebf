// Package cluster keeps the name that tells this installation apart from others on the same broker or store.
package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update,namespace=credkeel-system

const (
	configMapName = "credkeel-cluster"
	nameKey       = "name"
)

// CheckName refuses a name that cannot be part of an ownership tag.
func CheckName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a cluster name: use at most 63 lower-case letters, digits and '-'", name)
	}
	return nil
}

// Name returns the name kept in the operator's namespace, generating it the first time. A
// given name replaces the kept one, so that dropping the flag later disowns nothing.
func Name(ctx context.Context, api client.Client, namespace, given string) (string, error) {
	var name string
	err := retry.OnError(retry.DefaultRetry, failure.Raced, func() error {
		kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: configMapName}}
		if err := api.Get(ctx, client.ObjectKeyFromObject(kept), kept); client.IgnoreNotFound(err) != nil {
			return err
		}
		if name = kept.Data[nameKey]; name != "" && (given == "" || given == name) {
			return CheckName(name)
		}
		if name = given; name == "" {
			name = strings.ToLower(rand.Text()[:12])
		}
		kept.Data = map[string]string{nameKey: name}
		if kept.ResourceVersion == "" {
			return api.Create(ctx, kept)
		}
		return api.Update(ctx, kept)
	})
	switch {
	case apierrors.IsNotFound(err):
		return "", fmt.Errorf("the operator's namespace %q does not exist; create it, or name another with --namespace", namespace)
	case apierrors.IsForbidden(err):
		return "", fmt.Errorf("the operator's namespace %q does not exist or lacks the operator's RoleBinding; check --namespace: %w", namespace, err)
	case err != nil:
		return "", fmt.Errorf("keeping the cluster's name in ConfigMap %s/%s: %w", namespace, configMapName, err)
	}
	return name, nil
}

// Kept returns the name that the operator in a namespace goes by, and writes nothing.
func Kept(ctx context.Context, api client.Reader, namespace string) (string, error) {
	kept := &corev1.ConfigMap{}
	if err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: configMapName}, kept); err != nil {
		return "", fmt.Errorf("what Credkeel marks in a backend is owned by cluster name, and ConfigMap %s/%s does not give it (%w); set --operator-namespace or --cluster-name", namespace, configMapName, err)
	}
	return kept.Data[nameKey], CheckName(kept.Data[nameKey])
}
