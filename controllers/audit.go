package controllers

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/audit/survey"
	"github.com/credkeel/credkeel/controllers/internal/cluster"
	"github.com/credkeel/credkeel/controllers/internal/loop"
)

type (
	// AuditReport is what an audit has found, and what it could not read.
	AuditReport = audit.Report
	// AuditFinding is one thing that fails a check.
	AuditFinding = audit.Finding
	// AuditGap is one thing that could not be read.
	AuditGap = audit.Gap
	// AuditCheck names a check.
	AuditCheck = audit.Check
	// AuditType names a type of thing.
	AuditType = audit.Type
)

// AuditChecks returns the checks that an audit can make.
func AuditChecks() []AuditCheck { return audit.Checks() }

// AuditTypes returns the types of thing that it reports.
func AuditTypes() []AuditType { return audit.Types() }

// AuditOptions configures Audit.
type AuditOptions struct {
	// Options are those that the operator runs with.
	Options
	// Member, if set, asks only for the groups of this IAM user.
	Member string
	// MaxAge is how old a key or a password may be.
	MaxAge time.Duration
	// Skip holds the checks to leave out. What only they need is not read.
	Skip []AuditCheck
	// Backends, unless it is empty, holds the only ones to read. SharedOnly leaves out the local ones.
	Backends   []string
	SharedOnly bool
	// OwnIdentity is set if the caller's login stands in for the operator's.
	OwnIdentity bool
	// Progress, if set, is told what is being read, from any goroutine.
	Progress func(string)
}

// Audit reads the backends live, and reports what no object explains. It writes nothing there or to
// the cluster. What it cannot read is a gap in the report, and no error.
func Audit(ctx context.Context, config *rest.Config, options AuditOptions) (AuditReport, error) {
	s, err := newSession(config, &options.Options)
	if err != nil {
		return AuditReport{}, err
	}
	defer s.Backends.Close()
	if options.ClusterName == "" && options.Member == "" {
		if options.ClusterName, err = cluster.Kept(ctx, s.api, options.Namespace); err != nil {
			return AuditReport{}, err
		}
	}
	if err := s.Scope.Load(ctx, nil); err != nil {
		return AuditReport{}, err
	}
	reading := survey.New(options.survey(config, &s.Env))
	if options.Member != "" {
		inventory, err := reading.Member(ctx, options.Member)
		return audit.JudgeMember(options.Member, inventory, reading.Rules), err
	}
	inventory, err := reading.Inventory(ctx)
	inventory.Cluster, inventory.Predecessor = options.ClusterName, options.TakeOverFrom
	return audit.Judge(inventory, reading.Rules, time.Now()), err
}

func (o AuditOptions) survey(config *rest.Config, env *loop.Env) survey.Config {
	c := survey.Config{
		Rules: audit.Rules{MaxAge: o.MaxAge, Skip: o.Skip}, Env: env, Watched: o.WatchNamespaces,
		Only: o.Backends, Local: o.TenantBackends && !o.SharedOnly, OwnIdentity: o.OwnIdentity, Progress: o.Progress,
		Inspect: func(ctx context.Context, objects []client.Object) (func(client.Object) loop.Inspector, error) {
			return inspectors(ctx, config, o.Options, objects)
		},
	}
	if c.Progress == nil {
		c.Progress = func(string) {}
	}
	for _, kind := range table {
		listed := survey.Kind{GroupVersionKind: kind.GroupVersionKind, Reconciler: kind.Reconciler}
		if served := o.Served(kind); !served.Empty() {
			listed.GroupVersionKind, listed.Served = served, true
		}
		c.Kinds = append(c.Kinds, listed)
	}
	return c
}

// inspectors sets up the reconcilers in a session of its own, since they need rights that the rest
// of an audit does without. It opens no Backend.
func inspectors(ctx context.Context, config *rest.Config, options Options, objects []client.Object) (func(client.Object) loop.Inspector, error) {
	s, err := newSession(config, &options)
	if err != nil {
		return nil, err
	}
	return func(object client.Object) loop.Inspector {
		l, _ := s.loopFor(object) // An object that has none uses no grant.
		inspector, _ := l.(loop.Inspector)
		return inspector
	}, s.load(ctx, options, objects)
}
