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
	"github.com/credkeel/credkeel/controllers/internal/dropin"
	"github.com/credkeel/credkeel/controllers/internal/event"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// Run reconciles until ctx ends. It is called once per process.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	mgr, err := newReplica(config, &options)
	if err != nil {
		return err
	}
	env, err := newEnv(mgr, &options)
	if err != nil {
		return err
	}
	if options.ClusterName, err = nameCluster(ctx, mgr.GetClient(), &options); err != nil {
		return err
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
	return mgr.Start(ctx)
}

// newEnv builds what the reconcilers share.
func newEnv(mgr *replica, options *Options) (*loop.Env, error) {
	namespaces, err := options.namespaces()
	if err != nil {
		return nil, err
	}
	env := &loop.Env{
		API:             mgr.api,
		Metrics:         metrics.New(runtimemetrics.Registry),
		Events:          event.NewRecorder(mgr.api, options.Log),
		Log:             options.Log,
		Run:             mgr.Add,
		RefreshInterval: options.RefreshInterval,
		Concurrency:     options.Concurrency,
	}
	env.Scope = scope.New(mgr, env.API, namespaces, options.Namespace, env.Metrics.NamespaceReadable, options.Log)
	if env.Secrets, err = secret.NewTracker(env.API, env.Scope, scope.Tenants|scope.Operator); err != nil {
		return nil, err
	}
	if env.Backends, err = newRegistry(mgr.GetConfig(), env, options, mgr.awaitLease); err != nil {
		return nil, err
	}
	return env, errors.Join(mgr.Add(env.Scope), mgr.Add(env.Events), mgr.Add(env.Backends))
}

func newRegistry(config *rest.Config, env *loop.Env, options *Options, awaitLease func(context.Context) error) (*backend.Registry, error) {
	hosts, err := options.hosts()
	if err != nil {
		return nil, err
	}
	flags := map[corev1alpha1.Kind]backend.Flags{}
	for kind, given := range options.FlagBackends {
		if slices.Contains(options.Kinds, kind) {
			flags[kind] = backend.Flags(given)
			options.Log.Info("Warning: the backend given by flags grants everything to every watched namespace. For tenants you do not trust, make a shared Backend the default", "kind", kind)
		}
	}
	registry := backend.NewRegistry(backend.Config{
		API: env.API, REST: config, Scope: env.Scope, Secrets: env.Secrets,
		Metrics: env.Metrics, Events: env.Events, Log: env.Log,
		Open:            options.Providers.openers(),
		Flags:           flags,
		TenantBackends:  options.TenantBackends,
		AllowedHosts:    hosts,
		ConsentSuffices: options.dropsIn(corev1alpha1.KindUser),
		AwaitLease:      awaitLease,
		TokenFile:       options.ServiceAccountTokenFile,
		CheckInterval:   options.RefreshInterval,
		Concurrency:     options.Concurrency,
	})

	kind := corev1alpha1.GroupVersion.WithKind("Backend")
	if _, err := env.API.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
		options.Log.Info("The Backend CRD is not installed, so only backends given by flags are used. Restart the operator after installing it")
		return registry, nil
	} else if err != nil {
		return nil, fmt.Errorf("asking the API server which kinds it serves: %w", err)
	}
	return registry, registry.Watch()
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
