package secretpush

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/store"
)

// task is one sync of one push.
type task struct {
	target
	kind   *kind
	source source
	// obstacle is why there is nothing to push. It is reported only if the grant allows the push.
	obstacle error
	// awaited is set in a preview if all that is amiss is a Secret that another object is going to write.
	awaited bool
}

func (t *task) Authorize(grants grant.Set) error {
	if err := grants.AllowSecrets(grant.Secrets{WritePaths: []string{t.path}, Adopt: t.pass.Object.Spec.Adopt}); err != nil {
		return err
	}
	// `credkeel validate` stops here, and need not be given the Secret.
	if errors.Is(t.obstacle, errNoSecret) {
		return nil
	}
	return t.obstacle
}

// Observe asks the store nothing unless there is something to push.
func (t *task) Observe(ctx context.Context, provider store.Provider, _ loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	asOf = time.Now()
	if t.obstacle != nil && !t.awaited {
		return nil, asOf, t.obstacle
	}
	key := client.ObjectKeyFromObject(t.pass.Object)
	pushed, _ := t.kind.pushed.Load(key)
	o := observation{
		target: t.target, source: t.source, awaited: t.awaited,
		edited:  pushed != t.source.version,
		mayRead: t.pass.Preview || t.pass.Backend.Grants.AllowSecrets(grant.Secrets{Paths: []string{t.path}}) == nil,
		matched: func() { t.kind.pushed.Store(key, t.source.version) },
	}
	if o.writer, o.stored, err = t.inspect(ctx, provider); err != nil {
		return nil, asOf, err
	}
	if o.holder = t.claimant.judge(o.stored.Mark); o.holder == otherPush && t.pass.Object.Spec.Adopt {
		// When a push is renamed, the new one may come before the old one has gone.
		t.kind.upstream.add(key, pathTopic(t.path))
		o.holder, err = t.recheck(ctx, o.stored.Mark)
	}
	return o, asOf, err
}

// recheck finds out whether the push that a mark names has gone without giving up its secret, as
// one does that is deleted during an outage. That can be known only in this cluster.
func (t *task) recheck(ctx context.Context, text string) (holder, error) {
	m, ok := parseMark(text)
	if !ok || m.cluster != t.claimant.own.cluster {
		return otherPush, nil
	}
	// It lists, because a long name cannot be told from its mark.
	var pushes secretsv1alpha1.SecretPushList
	if err := t.kind.env.API.List(ctx, &pushes, client.InNamespace(m.namespace)); apierrors.IsForbidden(err) {
		return otherPush, nil
	} else if err != nil {
		return otherPush, failure.New(corev1alpha1.ReasonKubernetesUnavailable, "looking for the push that owns %s", t.target)
	}
	naming := store.NamingOf(*t.pass.Backend.Spec)
	if slices.ContainsFunc(pushes.Items, func(push secretsv1alpha1.SecretPush) bool {
		return fitName(push.Name) == m.name && naming.Pattern(push.Spec.Path) == t.path
	}) {
		return otherPush, nil
	}
	return formerPush, nil
}
