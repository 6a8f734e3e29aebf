package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/collector"
	"github.com/credkeel/credkeel/controllers"
)

// runFlags is the command line of `credkeel run`.
type runFlags struct {
	options     controllers.Options
	controllers []string
	dropIn      []string
	backends    backendFlags
	log         zap.Options
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the operator",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("run takes only flags, and got %q; put quotes around a list that holds spaces", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := flags.complete()
			if err != nil {
				return err
			}
			return runOperator(command.Context(), options)
		},
	}
	flags.register(command.Flags())
	return command
}

func runOperator(ctx context.Context, options controllers.Options) error {
	if os.Getenv("GOGC") == "" {
		collector.Pace()
	}
	// The samples of a heap profile that nobody can fetch would take two megabytes.
	if options.PprofBindAddress == "0" {
		runtime.MemProfileRate = 0
	}
	log.SetLogger(options.Log)
	klog.SetLogger(options.Log)
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster (set --kubeconfig or KUBECONFIG): %w", err)
	}
	err = controllers.Run(ctx, cluster, options)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (f *runFlags) register(set *pflag.FlagSet) {
	o := &f.options
	set.Var((*list)(&f.controllers), "controllers", "reconcilers to run: "+strings.Join(reconcilerNames(), ", ")+"; * is all, and -name takes away one of them, or one of the kinds "+strings.Join(optionalNames(), ", ")+" (default *)")
	set.Var((*list)(&f.dropIn), "drop-in", "kinds to serve under their original operator's API group, in place of Credkeel's: secretdefinition, user, group; only these run unless --controllers is given")
	set.Var((*list)(&o.WatchNamespaces), "watch-namespaces", "namespaces to serve, so that Roles suffice (default all)")
	set.Var((*list)(&o.ExcludeNamespaces), "exclude-namespaces", "namespaces never to touch; wins over --watch-namespaces")
	set.StringVar(&o.Namespace, "namespace", "", "the operator's own namespace (default POD_NAMESPACE, else credkeel-system)")
	set.DurationVar(&o.RefreshInterval, "refresh-interval", time.Minute, "how often to check for drift; at least 1s")
	set.IntVar(&o.Concurrency, "concurrency", 16, "objects reconciled at once, per reconciler and Backend")
	set.StringVar(&o.ClusterName, "cluster-name", "", "tells apart clusters that share a broker or push to one store (default generated once, and kept in the operator's namespace)")
	set.StringVar(&o.TakeOverFrom, "take-over-from", "", "name of another cluster, whose broker users and pushed secrets pass to this one")
	set.BoolVar(&o.TenantBackends, "tenant-backends", true, "let namespaces have local Backends of their own")
	set.Var((*list)(&o.AllowedBackendHosts), "allowed-backend-hosts", "where local Backends may point: host, host:port or *.domain (default anywhere but link-local addresses)")
	set.StringVar(&o.ServiceAccountTokenFile, "service-account-token-file", "/var/run/secrets/kubernetes.io/serviceaccount/token", "the token for Vault logins as the operator itself")
	set.BoolVar(&o.LeaderElect, "leader-elect", false, "elect one leader among replicas; the others keep warm caches")
	set.StringVar(&o.LeaderElectionID, "leader-election-id", "credkeel", "name of the election's Lease")
	set.StringVar(&o.MetricsBindAddress, "metrics-bind-address", "127.0.0.1:8080", "address of /metrics; 0 is off")
	set.StringVar(&o.HealthProbeBindAddress, "health-probe-bind-address", "127.0.0.1:8081", "address of /healthz and /readyz; 0 is off")
	set.StringVar(&o.PprofBindAddress, "pprof-bind-address", "0", "address of /debug/pprof, which asks for no login; 0 is off")
	f.backends.register(set)

	inherited := flag.NewFlagSet("", flag.ContinueOnError)
	config.RegisterFlags(inherited)
	f.log.BindFlags(inherited)
	set.AddGoFlagSet(inherited)
}

// complete turns the flags and the environment into options.
func (f *runFlags) complete() (controllers.Options, error) {
	options := f.options
	options.Namespace = cmp.Or(options.Namespace, os.Getenv("POD_NAMESPACE"), "credkeel-system")
	options.Providers = newProviders()
	options.Log = zap.New(zap.UseFlagOptions(&f.log), quietLog)
	// From this level on nothing is sampled, which would drop lines in a burst.
	options.AuditLog = zap.New(zap.UseFlagOptions(&f.log), quietLog, zap.Level(zapcore.Level(-2)))

	err := f.chooseKinds(&options)
	if err != nil {
		return options, err
	}
	if options.FlagBackends, err = f.backends.complete(options.Kinds); err != nil {
		return options, err
	}
	return options, options.Validate()
}

// chooseKinds sets the reconcilers to run, the kinds to leave out, and those that are drop-in.
func (f *runFlags) chooseKinds(options *controllers.Options) error {
	without, reconcilers, err := cutOptional(f.controllers)
	if err == nil {
		options.Without = without
		options.Kinds, err = selectKinds(reconcilers)
	}
	if err != nil {
		return fmt.Errorf("--controllers: %w", err)
	}
	if len(f.dropIn) == 0 {
		return nil
	}
	if options.DropIn, err = selectKinds(f.dropIn); err != nil {
		return fmt.Errorf("--drop-in: %w", err)
	}
	// The other kinds' CRDs need not be installed.
	if f.controllers == nil {
		options.Kinds = options.DropIn
	}
	return nil
}

// quietLog leaves out stack traces unless they are asked for, and caps the verbosity below
// the level at which client-go logs the bodies of requests, Secrets among them.
func quietLog(o *zap.Options) {
	const mostVerbose = zapcore.Level(-7)
	if o.StacktraceLevel == nil {
		o.StacktraceLevel = zapcore.PanicLevel
	}
	if o.Level != nil && o.Level.Enabled(mostVerbose) {
		o.Level = mostVerbose
	}
}
