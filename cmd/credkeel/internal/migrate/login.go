package migrate

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// copiedAnnotation is on a login Secret that was copied to its Backend's namespace, and names the original.
const copiedAnnotation = "credkeel.io/copied-from"

// supplyLogins gives the stores' Backends the keys that they log in with. A store's objects may
// not need it, so a failure is only reported: their trials show whether it matters.
func (c *cluster) supplyLogins(ctx context.Context, handovers []*handover) {
	var supplied []*corev1alpha1.Backend
	seen := map[*convert.Item]bool{nil: true}
	for _, h := range handovers {
		store := h.item.Store
		if seen[store] {
			continue
		}
		seen[store] = true
		// Applying the Backend is what says that somebody has reviewed where the login goes.
		want, live := store.Object.(*corev1alpha1.Backend), &corev1alpha1.Backend{}
		if c.api.Get(ctx, client.ObjectKeyFromObject(want), live) != nil || !sameLogin(want.Spec, live.Spec) {
			continue
		}
		for _, key := range store.Login {
			target := client.ObjectKey{Namespace: live.Namespace, Name: key.Secret.Name}
			switch added, err := c.supply(ctx, target, key); {
			case err != nil:
				c.Report.Line(terminal.Yellow, fmt.Sprintf("%s: note: the key %s was not added to Secret %s: %v", store, key.Key, target, err))
			case added:
				c.Report.Line(terminal.Plain, fmt.Sprintf("%s: added the key %s to Secret %s", store, key.Key, target))
				supplied = append(supplied, live)
			}
		}
	}
	c.awaitLogins(ctx, supplied)
}

func sameLogin(want, live corev1alpha1.BackendSpec) bool {
	within := equality.Semantic.DeepDerivative
	return within(want.Vault, live.Vault) && within(want.AWS, live.AWS) && within(want.AzureKeyVault, live.AzureKeyVault) &&
		within(want.GCP, live.GCP) && within(want.Kubernetes, live.Kubernetes)
}

// supply adds a key to the target, unless it has one of that name.
func (c *cluster) supply(ctx context.Context, target client.ObjectKey, key convert.LoginKey) (added bool, err error) {
	err = retry.RetryOnConflict(patience(), func() error {
		secret := &corev1.Secret{}
		missing := c.api.Get(ctx, target, secret)
		if _, has := secret.Data[key.Key]; has || client.IgnoreNotFound(missing) != nil {
			return missing
		}
		value, err := c.loginValue(ctx, key)
		switch {
		case err != nil:
			return err
		case missing != nil && target == key.Secret:
			return missing
		case missing != nil:
			err = c.api.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name, Annotations: map[string]string{copiedAnnotation: key.Secret.String()}},
				Data:       map[string][]byte{key.Key: value},
			})
		case target != key.Secret && secret.Annotations[copiedAnnotation] != key.Secret.String():
			return fmt.Errorf("it exists, and is no copy of %s; add the key yourself, or rename one", key.Secret)
		default:
			patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
			if secret.Data == nil {
				secret.Data = map[string][]byte{}
			}
			secret.Data[key.Key] = value
			err = c.api.Patch(ctx, secret, patch)
		}
		added = err == nil
		return err
	})
	return added, err
}

func (c *cluster) loginValue(ctx context.Context, key convert.LoginKey) ([]byte, error) {
	if key.FromKey == "" {
		return []byte(key.Value), nil
	}
	var from corev1.Secret
	if err := c.api.Get(ctx, key.From, &from); err != nil {
		return nil, err
	}
	value, ok := from.Data[key.FromKey]
	if !ok {
		return nil, fmt.Errorf("its value should be under %q in Secret %s, which has no such key", key.FromKey, key.From)
	}
	return value, nil
}

// awaitLogins gives the operator time to see the new keys. The trials report a Backend that still fails.
func (c *cluster) awaitLogins(ctx context.Context, backends []*corev1alpha1.Backend) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	for _, backend := range backends {
		_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			var live corev1alpha1.Backend
			err := c.api.Get(ctx, client.ObjectKeyFromObject(backend), &live)
			ready := meta.FindStatusCondition(live.Status.Conditions, corev1alpha1.ConditionReady)
			return ready != nil && !passing(ready.Reason), err
		})
	}
}
