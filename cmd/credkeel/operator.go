package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/controllers"
)

const operatorHelp = "The operator's namespace, scope, backends and their credentials are read from its Deployment.\n" +
	"Flags that are named like those of `credkeel run` take the place of what is found there."

// operatorFlags describes the installed operator to a command that acts as it would.
type operatorFlags struct {
	run         runFlags
	shared      *pflag.FlagSet
	namespace   string
	ownIdentity bool
}

// sharedFlags returns the flags of run that bear on what the operator makes of an object.
func sharedFlags(run *runFlags) *pflag.FlagSet {
	all, shared := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	run.register(all)
	all.VisitAll(func(flag *pflag.Flag) {
		// The flags of backends are those with a dot.
		if strings.Contains(flag.Name, ".") || slices.Contains([]string{
			"controllers", "drop-in", "watch-namespaces", "exclude-namespaces", "cluster-name", "take-over-from",
			"tenant-backends", "allowed-backend-hosts", "service-account-token-file",
		}, flag.Name) {
			shared.AddFlag(flag)
		}
	})
	return shared
}

func (f *operatorFlags) register(command *cobra.Command) {
	f.shared = sharedFlags(&f.run)
	set := command.Flags()
	set.AddFlagSet(f.shared)
	set.StringVar(&f.namespace, "operator-namespace", "", "where the operator runs (default credkeel-system, else wherever its Deployment is)")
	set.BoolVar(&f.ownIdentity, "own-identity", false, "log in with this shell's credentials wherever the operator uses its own")
}

// complete returns the operator's options, and the operator if its Deployment was found.
func (f *operatorFlags) complete(command *cobra.Command, api client.Reader) (options controllers.Options, found *install.Operator, err error) {
	f.namespace = strings.ToLower(strings.TrimSpace(f.namespace))
	if found, err = install.Find(command.Context(), api, f.namespace); err != nil {
		return options, nil, err
	}
	ambient := install.Ambient{
		AWS:    f.ownIdentity || found == nil && f.shared.Changed("aws.region"),
		Azure:  f.ownIdentity || found == nil && f.shared.Changed("azure-kv.name"),
		Vault:  f.ownIdentity || f.shared.Changed("service-account-token-file"),
		Others: f.ownIdentity,
	}
	if found == nil {
		f.namespace = cmp.Or(f.namespace, os.Getenv("POD_NAMESPACE"), install.DefaultNamespace)
		note(command, fmt.Sprintf("no Deployment of the operator can be seen, so its namespace is taken to be %s and its settings come from this command's flags and environment", f.namespace))
	} else {
		if f.namespace == "" && found.Namespace != install.DefaultNamespace && ambient != (install.Ambient{}) {
			return options, nil, fmt.Errorf("the Deployment %s/%s would decide where your credentials go; if it is the operator, set --operator-namespace=%[1]s", found.Namespace, found.Name)
		}
		if err := f.adopt(command, api, found); err != nil {
			return options, nil, fmt.Errorf("reading the settings of Deployment %s/%s: %w", found.Namespace, found.Name, err)
		}
		ambient.AWS = ambient.AWS || os.Getenv("AWS_ACCESS_KEY_ID") != "" && os.Getenv("AWS_SECRET_ACCESS_KEY") != ""
	}

	options = f.run.options
	options.Namespace, options.Providers = f.namespace, ambient.Guard(newProviders())
	if err := f.run.chooseKinds(&options); err != nil {
		return options, nil, err
	}
	// One backend that cannot be had must not hold up the kinds that do not need it.
	options.FlagBackends = map[corev1alpha1.Kind]controllers.FlagBackend{}
	for _, kind := range options.Kinds {
		backends, err := f.run.backends.complete([]corev1alpha1.Kind{kind})
		if err != nil {
			note(command, fmt.Sprintf("the %s backend given by flags is left out: %v; with --own-identity, credentials come from this shell", kind, err))
		}
		maps.Copy(options.FlagBackends, backends)
	}
	return options, found, nil
}

// adopt takes over the operator's flags where this command has none, and its variables.
func (f *operatorFlags) adopt(command *cobra.Command, api client.Reader, found *install.Operator) error {
	theirs := sharedFlags(&runFlags{})
	namespace := theirs.String("namespace", found.Namespace, "")
	theirs.ParseErrorsAllowlist.UnknownFlags = true
	theirs.SetOutput(io.Discard)
	err := theirs.Parse(found.Args())
	f.namespace = *namespace
	theirs.Visit(func(flag *pflag.Flag) {
		if ours := f.shared.Lookup(flag.Name); ours != nil && !ours.Changed && install.Copies(flag.Name, f.ownIdentity) {
			err = errors.Join(err, ours.Value.Set(flag.Value.String()))
		}
	})
	notes, unset := found.Impersonate(command.Context(), api, f.ownIdentity)
	for _, message := range notes {
		note(command, message)
	}
	return errors.Join(err, unset)
}
