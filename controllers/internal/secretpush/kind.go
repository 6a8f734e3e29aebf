// Package secretpush keeps secrets in a store equal to Secrets. Read the files in this order:
//
//	kind.go      the wiring
//	target.go    the secret that a push names, and how it is read
//	task.go      the grant, and what is observed
//	source.go    what may be taken from the Secret
//	mark.go      whose a secret is
//	content.go   how values are laid out in a store, and how they differ from what is there
//	plan.go      the plan and status
//	teardown.go  what becomes of a deleted push's secret
//
// cycle.go finds a push that would feed its own source, and upstream.go wakes one when other objects change that bear on it.
package secretpush

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/store"
)

// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretpushes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=secrets.credkeel.io,resources=secretpushes/status,verbs=update

const where = scope.Tenants | scope.Optional

type pass = loop.Pass[*secretsv1alpha1.SecretPush]

// Setup runs the loop for SecretPush. It takes over the secrets of the cluster named takeOverFrom, if any.
func Setup(env *loop.Env, clusterName, takeOverFrom string) error {
	k := &kind{env: env, cluster: clusterName, predecessor: takeOverFrom}
	l, err := loop.Add(env, loop.Config[*secretsv1alpha1.SecretPush]{
		New:              func() *secretsv1alpha1.SecretPush { return &secretsv1alpha1.SecretPush{} },
		ServedAs:         corev1alpha1.KindSecretDefinition,
		Where:            where,
		RetainsByDefault: true,
	}, k, nil)
	if err != nil {
		return err
	}
	k.upstream = newUpstream(l.Wake)
	return errors.Join(k.upstream.watch(env.Scope), env.Scope.Watch(&secretsv1alpha1.SecretPush{}, where, k.forgetIfGone))
}

type kind struct {
	env                  *loop.Env
	cluster, predecessor string
	upstream             *upstream
	// pushed holds, for each push, the version of its Secret that the store last matched. That tells
	// an edit of the Secret from drift in the store.
	pushed sync.Map
}

func (k *kind) forgetIfGone(before, after client.Object) {
	if after == nil {
		k.pushed.Delete(client.ObjectKeyFromObject(before))
		k.upstream.forget(client.ObjectKeyFromObject(before))
	}
}

func (k *kind) Sync(ctx context.Context, p *pass) (loop.Task[store.Provider], error) {
	spec := &p.Object.Spec
	target, err := k.target(p)
	if err != nil {
		return nil, err
	}
	if err := checkFields(spec.Fields); err != nil {
		return nil, err
	}
	if spec.Value != "" && p.Backend.Spec.Vault != nil {
		return nil, noWholeValue(spec.Value)
	}
	p.Claim(target.claim())

	t := &task{target: target, kind: k}
	hasWriter, err := k.refuseCycle(ctx, target)
	if err == nil {
		t.source, err = readSource(ctx, p)
	}
	// A preview cannot always see what a definition will put in the Secret.
	t.obstacle, t.awaited = err, p.Preview && hasWriter && errors.Is(err, errNoSecret)
	return t, nil
}

// Abandon has nothing to keep: a push owns nothing in Kubernetes.
func (*kind) Abandon(context.Context, *pass) error { return nil }

// NeedsFinalizer is true also for a secret that is retained, whose mark has to say so.
func (*kind) NeedsFinalizer(*pass) bool { return true }

// Access describes a SecretPush to `credkeel status` and `doctor`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	spec := &object.(*secretsv1alpha1.SecretPush).Spec
	keys := slices.Compact(slices.Sorted(maps.Values(spec.Fields)))
	if spec.Value != "" {
		keys = []string{spec.Value}
	}
	detail := "every key"
	if len(keys) > 0 {
		detail = fmt.Sprint("keys ", strings.Join(keys, ", "))
	}
	return []grant.Right{{Subject: spec.SecretRef.Name, Access: "push", Resource: spec.Path, Detail: detail}}, nil
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
