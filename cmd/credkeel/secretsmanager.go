package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/credkeel/credkeel/controllers"
)

// secretsManagerVariables maps the flags of secrets-manager to the variables that win over them.
var secretsManagerVariables = map[string]string{
	"vault.url":                    "VAULT_ADDR",
	"vault.role-id":                "VAULT_ROLE_ID",
	"vault.secret-id":              "VAULT_SECRET_ID",
	"azure-kv.name":                "AZURE_KV_NAME",
	"azure-kv.tenant-id":           "AZURE_TENANT_ID",
	"azure-kv.client-id":           "AZURE_CLIENT_ID",
	"azure-kv.client-secret":       "AZURE_CLIENT_SECRET",
	"azure-kv.managed-client-id":   "AZURE_MANAGED_CLIENT_ID",
	"azure-kv.managed-resource-id": "AZURE_MANAGED_RESOURCE_ID",
}

// secretsManagerIgnored says why each of these flags of secrets-manager no longer matters.
var secretsManagerIgnored = map[string]string{
	"config.backend-timeout":     "every request has a time limit, and is retried",
	"vault.engine":               "Vault is asked for each mount's KV version",
	"vault.max-token-ttl":        "the token is renewed by its own lifetime",
	"vault.token-polling-period": "the token is renewed by its own lifetime",
	"vault.renew-ttl-increment":  "the token is renewed by its own lifetime",
}

// chooseCommand returns the root command, unless args or a pod's environment are those of secrets-manager.
func chooseCommand(args []string) *cobra.Command {
	root := newRootCommand()
	if !meantForSecretsManager(root, args) {
		return root
	}
	return &cobra.Command{
		Use: "credkeel", SilenceUsage: true, SilenceErrors: true,
		// One dash before a long name is the flag package's syntax.
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, _ []string) error {
			flags := newSecretsManagerFlags()
			if err := flags.set.Parse(args); errors.Is(err, flag.ErrHelp) {
				return root.Help()
			} else if err != nil {
				return fmt.Errorf("reading the command line as secrets-manager's (for Credkeel's own, start with run): %w", err)
			}
			if flags.version {
				fmt.Fprintln(command.OutOrStdout(), "credkeel", describeBuild())
				return nil
			}
			options, err := flags.complete()
			if err != nil {
				return err
			}
			return runOperator(command.Context(), options)
		},
	}
}

func meantForSecretsManager(root *cobra.Command, args []string) bool {
	if len(args) == 0 {
		// At a terminal, a bare `credkeel` asks for help whatever the environment holds.
		return inPod() && os.Getenv("VAULT_ADDR")+os.Getenv("VAULT_ROLE_ID") != ""
	}
	if slices.Contains(args, "-h") || slices.Contains(args, "--help") || !strings.HasPrefix(args[0], "-") {
		return false
	}
	// Cobra does not know flags with one dash, and would take the value of one for a subcommand.
	if set := newSecretsManagerFlags().set; set.Parse(args) == nil && set.NArg() == 0 {
		return true
	}
	found, _, _ := root.Find(args)
	return found == root
}

func inPod() bool { return os.Getenv("KUBERNETES_SERVICE_HOST") != "" }

// secretsManagerFlags is the command line of secrets-manager. It also takes the flags of `credkeel run`.
type secretsManagerFlags struct {
	set *flag.FlagSet
	run runFlags

	backend, controllerName string
	debug, version          bool
}

func newSecretsManagerFlags() *secretsManagerFlags {
	f := &secretsManagerFlags{set: flag.NewFlagSet("", flag.ContinueOnError)}
	set, o := f.set, &f.run.options
	set.SetOutput(io.Discard)
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.run.register(own)

	// secrets-manager has no probes, and in a pod it is scraped from outside.
	o.HealthProbeBindAddress = "0"
	if inPod() {
		o.MetricsBindAddress = ":8080"
	}
	set.StringVar(&o.MetricsBindAddress, "metrics-addr", o.MetricsBindAddress, "")
	set.DurationVar(&o.RefreshInterval, "reconcile-period", 5*time.Second, "")
	set.BoolVar(&o.LeaderElect, "enable-leader-election", false, "")
	set.StringVar(&f.backend, "backend", "vault", "")
	set.StringVar(&f.controllerName, "controller-name", "", "")
	set.BoolVar(&f.debug, "enable-debug-log", false, "")
	set.BoolVar(&f.version, "version", false, "")
	for name := range secretsManagerVariables {
		set.String(name, "", "")
	}
	for name := range secretsManagerIgnored {
		set.String(name, "", "")
	}
	own.VisitAll(func(given *pflag.Flag) {
		if set.Lookup(given.Name) == nil && given.Name != "controllers" && given.Name != "drop-in" {
			set.Var(given.Value, given.Name, "")
		}
	})
	return f
}

// complete turns the flags and the environment into the options for secrets-manager's drop-in alone.
func (f *secretsManagerFlags) complete() (controllers.Options, error) {
	if f.set.NArg() > 0 {
		return controllers.Options{}, errors.New("secrets-manager's command line takes only flags; write a switch as -name=true, and put a subcommand first")
	}
	if err := f.exportStore(); err != nil {
		return controllers.Options{}, err
	}
	o := &f.run.options
	f.run.controllers, f.run.dropIn = []string{"secretdefinition"}, []string{"secretdefinition"}
	if len(o.WatchNamespaces) == 0 {
		o.WatchNamespaces = nil
	}
	// Its Deployment need not set POD_NAMESPACE.
	mounted, _ := os.ReadFile(filepath.Join(filepath.Dir(o.ServiceAccountTokenFile), "namespace"))
	o.Namespace = cmp.Or(o.Namespace, os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(mounted)))
	if f.controllerName != "" {
		// It was free text there, and names a Lease here.
		words := strings.FieldsFunc(strings.ToLower(f.controllerName), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		o.LeaderElectionID = cmp.Or(strings.Join(words, "-"), o.LeaderElectionID)
	}
	if f.debug {
		f.run.log.Level = zapcore.DebugLevel
	}
	tooOften := o.RefreshInterval < time.Second
	o.RefreshInterval = max(o.RefreshInterval, time.Second)

	options, err := f.run.complete()
	if err != nil {
		return options, err
	}
	options.Log.Info("No subcommand was given, so Credkeel runs in place of secrets-manager")
	if tooOften {
		options.Log.Info("Notice: the reconcile period is raised to 1s, the shortest there is")
	}
	f.set.Visit(func(given *flag.Flag) {
		if why, ignored := secretsManagerIgnored[given.Name]; ignored {
			options.Log.Info("Notice: this flag no longer matters", "flag", given.Name, "reason", why)
		}
	})
	return options, nil
}

// exportStore leaves the chosen store's settings in the environment, where `run` reads them.
func (f *secretsManagerFlags) exportStore() error {
	var errs []error
	for name, variable := range secretsManagerVariables {
		if value := f.set.Lookup(name).Value.String(); value != "" && os.Getenv(variable) == "" {
			errs = append(errs, os.Setenv(variable, value))
		}
	}
	switch strings.ToLower(strings.TrimSpace(f.backend)) {
	case "vault":
		// This default suits a Vault agent in the same pod.
		errs = append(errs, os.Setenv("VAULT_ADDR", cmp.Or(os.Getenv("VAULT_ADDR"), "https://127.0.0.1:8200")), os.Unsetenv("AZURE_KV_NAME"))
	case "azure-kv":
		if os.Getenv("AZURE_KV_NAME") == "" {
			return errors.New("-backend=azure-kv needs -azure-kv.name or AZURE_KV_NAME")
		}
		errs = append(errs, os.Unsetenv("VAULT_ADDR"))
	default:
		return fmt.Errorf("-backend is %q, and must be vault or azure-kv", f.backend)
	}
	return errors.Join(errs...)
}
