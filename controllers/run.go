// Package controllers runs Credkeel's reconcilers against a cluster. Read options.go, kinds.go and
// run.go for the operator, then session.go, review.go and plan.go for the commands that preview it.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/cluster"
	"github.com/credkeel/credkeel/controllers/internal/dropin"
	"github.com/credkeel/credkeel/controllers/internal/egress"
	"github.com/credkeel/credkeel/controllers/internal/event"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/resident"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// Run reconciles until ctx ends. It is called once per process.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	namespaces, hosts, err := options.parse()
	if err != nil {
		return err
	}
	mgr, err := newReplica(config, &options)
	if err != nil {
		return err
	}
	env := &loop.Env{API: mgr.api, Metrics: metrics.New(runtimemetrics.Registry), Run: mgr.Add}
	env.Scope = scope.New(mgr, env.API, namespaces, options.Namespace, env.Metrics.NamespaceReadable, options.Log)
	if err := completeEnv(env, mgr.GetConfig(), &options, hosts, mgr.awaitLease); err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(env.Scope), mgr.Add(env.Events), mgr.Add(env.Backends)); err != nil {
		return err
	}
	// secrets-manager's drop-in alone needs no name for the cluster, and has no right to the ConfigMap that keeps it.
	if len(options.Kinds) > 1 || !options.dropsIn(corev1alpha1.KindSecretDefinition) {
		if options.ClusterName, err = cluster.Name(ctx, mgr.GetClient(), options.Namespace, options.ClusterName); err != nil {
			return err
		}
	}
	if options.ClusterName != "" && options.ClusterName == options.TakeOverFrom {
		return fmt.Errorf("--take-over-from names this cluster itself, %q; give this one another name with --cluster-name", options.ClusterName)
	}

	if options.dropsIn(corev1alpha1.KindSecretDefinition) {
		dropin.ExportSecretsManagerMetrics(env.Metrics, runtimemetrics.Registry)
	}
	if err := setup(env, &options); err != nil {
		return err
	}

	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", started(env.Scope))); err != nil {
		return err
	}
	options.Log.Info("Starting", "reconcilers", options.Kinds, "namespaces", env.Scope.String(), "cluster", options.ClusterName)
	if err := resident.Release(); err != nil {
		options.Log.V(1).Info("The pages that only the start needed stay in memory", "cause", err.Error())
	}
	return mgr.Start(ctx)
}

// completeEnv adds what the operator and a preview have in common to an env that has its API,
// Scope and Metrics. awaitLease is nil without an election.
func completeEnv(env *loop.Env, config *rest.Config, options *Options, hosts egress.Hosts, awaitLease func(context.Context) error) (err error) {
	env.Log, env.RefreshInterval, env.Concurrency = options.Log, options.RefreshInterval, options.Concurrency
	if env.Audit.To = options.AuditLog; options.AuditLog.IsZero() {
		env.Audit.To = options.Log
	}
	env.Tenure = tenure.NewStore(env.API, options.Namespace, env.Log)
	env.Events = event.NewRecorder(env.API, env.Log)
	if env.Secrets, err = secret.NewTracker(env.API, env.Scope, scope.Tenants|scope.Operator); err != nil {
		return err
	}
	flags := map[corev1alpha1.Kind]backend.Flags{}
	for kind, given := range options.FlagBackends {
		if slices.Contains(options.Kinds, kind) {
			flags[kind] = backend.Flags(given)
			options.Log.Info("Warning: the backend given by flags gives its powers to every watched namespace, on any name. For tenants you do not trust, make a shared Backend the default", "kind", kind)
		}
	}
	env.Backends = backend.NewRegistry(backend.Config{
		API: env.API, REST: config, Scope: env.Scope, Secrets: env.Secrets,
		Metrics: env.Metrics, Events: env.Events, Log: env.Log,
		Open:             options.Providers.openers(),
		Flags:            flags,
		TenantBackends:   options.TenantBackends,
		AllowedHosts:     hosts,
		DirectReferences: options.dropsIn(corev1alpha1.KindUser),
		AwaitLease:       awaitLease,
		TokenFile:        options.ServiceAccountTokenFile,
		CheckInterval:    options.RefreshInterval,
		Concurrency:      options.Concurrency,
	})

	kind := corev1alpha1.GroupVersion.WithKind("Backend")
	if _, err := env.API.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
		options.Log.Info("The Backend CRD is not installed, so only backends given by flags are used. Restart the operator after installing it")
		return nil
	} else if err != nil {
		return fmt.Errorf("asking the API server which kinds it serves: %w", err)
	}
	return env.Backends.Watch()
}

func started(s *scope.Scope) healthz.Checker {
	return func(*http.Request) error {
		select {
		case <-s.Started():
			return nil
		default:
			return errors.New("the caches are still filling")
		}
	}
}
