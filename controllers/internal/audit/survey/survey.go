// Package survey reads what package audit judges: objects and records from the cluster, and
// everything from the backends. It only reads. What it cannot read becomes a gap, and holds up nothing else.
package survey

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// Config says what to read, and with what.
type Config struct {
	audit.Rules
	// Env has a loaded scope, and a client that cannot write.
	Env *loop.Env
	// Watched holds the operator's namespaces, and is nil if it watches all.
	Watched []string
	Kinds   []Kind
	// Inspect returns what judges the grants of some objects. It is nil for one that the operator does not serve.
	Inspect func(context.Context, []client.Object) (func(client.Object) loop.Inspector, error)

	// Only, unless it is empty, holds the Backends to read, each as <name> or as its label.
	Only []string
	// Local has local Backends read too.
	Local bool
	// OwnIdentity is set if the caller's login stands in for the operator's, and so is not Credkeel's.
	OwnIdentity bool
	// Progress is told what is being read, from any goroutine.
	Progress func(string)
}

// Kind is a kind in the form in which the operator serves it, or would.
type Kind struct {
	schema.GroupVersionKind
	Reconciler corev1alpha1.Kind
	Served     bool
}

// Survey is one reading.
type Survey struct {
	Config

	// mu guards what is read side by side.
	mu        sync.Mutex
	inventory audit.Inventory
	// identities holds that of each Backend that answered, by label.
	identities map[string]string
}

// New reads nothing yet.
func New(config Config) *Survey {
	return &Survey{Config: config, identities: map[string]string{}, inventory: audit.Inventory{
		Objects: map[audit.Object]audit.Declared{}, Listed: map[string]audit.Coverage{},
	}}
}

// Inventory reads everything that the checks need. It fails if Only names no Backend, or ctx ends.
func (s *Survey) Inventory(ctx context.Context) (audit.Inventory, error) {
	objects := s.listObjects(ctx, s.Kinds)
	uses := s.resolve(ctx, objects)
	if err := s.checkBackends(ctx); err != nil {
		return audit.Inventory{}, err
	}
	if s.Wants(audit.Unmanaged, audit.Orphaned, audit.OtherCluster, audit.Administrator, audit.OldCredential, audit.UnknownAge) {
		s.readBrokers(ctx)
		s.readAccounts(ctx)
	}
	if s.Wants(audit.OrphanedPush) {
		s.readStores(ctx)
	}
	if s.Wants(audit.Unmanaged, audit.Orphaned) {
		s.readRecords(ctx)
	}
	if s.Wants(audit.OrphanedSecret, audit.OldCredential, audit.UnknownAge) {
		s.listSecrets(ctx)
	}
	// An object that came or went while the backends were read still explains what was seen there.
	for _, o := range append(objects, s.listObjects(ctx, s.Kinds)...) {
		declared := declaredBy(o.view)
		declared.Identity = s.identities[uses[o.key]]
		s.inventory.Objects[o.key] = declared
	}
	if s.Wants(audit.UnusedGrant) {
		s.readGrants(ctx, objects)
	}
	return s.inventory, ctx.Err()
}

// keep changes the inventory, from any goroutine.
func (s *Survey) keep(change func(*audit.Inventory)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.inventory)
}

func (s *Survey) gap(subject, format string, args ...any) {
	s.keep(func(i *audit.Inventory) {
		i.Gaps = append(i.Gaps, audit.Gap{Subject: subject, Message: fmt.Sprintf(format, args...)})
	})
}

// each visits items side by side, and tells how far it has got. It stops at the first error.
func each[T any](ctx context.Context, s *Survey, what string, items []T, visit func(context.Context, T) error) error {
	workers, visiting := errgroup.WithContext(ctx)
	workers.SetLimit(s.Env.Concurrency)
	for i, item := range items {
		if visiting.Err() != nil {
			break
		}
		s.Progress(fmt.Sprintf("%s: %d of %d", what, i+1, len(items)))
		workers.Go(func() error { return visit(visiting, item) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// unread reports whether err says that this caller could not look, and not that an object is wrong.
func unread(err error) bool {
	return err != nil && (apierrors.IsForbidden(err) || failure.Interrupted(err))
}
