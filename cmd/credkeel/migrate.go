package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

type migrateFlags struct {
	migrate.ClusterOptions

	connection                      kube.Flags
	files                           []string
	inPlace, cluster, allNamespaces bool
}

func newMigrateCommand() *cobra.Command {
	var f migrateFlags
	command := &cobra.Command{
		Use:   "migrate (-f FILE|DIR|- | --cluster)",
		Short: "Convert other operators' manifests, or hand their live objects over",
		Long: "Convert the manifests of secrets-manager, RabbitMQ's topology operator, ACK's iam-controller,\n" +
			"External Secrets and the Vault Secrets Operator, or hand their live objects over.\n" +
			"The exit code is 0 if all could be carried over, 2 if some was left as it is, and 1 for an error.",
		Example: "  credkeel migrate -f manifests/ --in-place\n  credkeel migrate --cluster -A -o migrated/\n  credkeel migrate --cluster -A --apply",
		RunE: func(command *cobra.Command, args []string) error {
			run := f.migrateFiles
			if f.cluster {
				run = f.migrateCluster
			}
			err := run(command, args)
			if errors.Is(err, migrate.ErrIncomplete) {
				return exitChanges
			}
			return err
		},
	}
	set := command.Flags()
	set.StringArrayVarP(&f.files, "filename", "f", nil, "a file, a directory with all below it, or - for standard input; may be repeated")
	set.BoolVarP(&f.inPlace, "in-place", "i", false, "with -f: rewrite the files instead of printing them")
	set.BoolVar(&f.cluster, "cluster", false, "hand over the objects in the cluster; a dry run without --apply")
	set.BoolVar(&f.Apply, "apply", false, "with --cluster: make the changes")
	set.BoolVar(&f.AllowChanges, "allow-changes", false, "with --apply: go ahead even where Credkeel would change more than who owns things; never a broker user's password, a generated value or others' fields in a store")
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "with --cluster: work in every namespace")
	set.StringVarP(&f.Directory, "output-dir", "o", "", "with --cluster: write manifests with the live usernames, and their grants, to this directory")
	set.DurationVar(&f.Timeout, "timeout", time.Minute, "with --apply: how long to wait for each answer from the operator")
	set.StringSliceVar(&f.Kinds, "kinds", nil, "the kinds to migrate (default secretdefinition,user,group, and with -f all): "+strings.Join(migrate.Kinds(), ", "))
	set.StringVar(&f.OperatorNamespace, "operator-namespace", install.DefaultNamespace, "the namespace whose Backends are shared")
	f.connection.Register(command)
	command.MarkFlagsMutuallyExclusive("filename", "cluster")
	command.MarkFlagsMutuallyExclusive("in-place", "cluster")
	cobra.CheckErr(errors.Join(command.MarkFlagFilename("filename", "yaml", "yml", "json"), command.MarkFlagDirname("output-dir"),
		command.RegisterFlagCompletionFunc("kinds", cobra.FixedCompletions(migrate.Kinds(), cobra.ShellCompDirectiveNoFileComp))))
	return command
}

// migrateFiles takes arguments for more files, which is what the shell makes of -f *.yaml.
func (f *migrateFlags) migrateFiles(command *cobra.Command, args []string) error {
	if len(f.files) == 0 {
		return errors.New("name manifests with -f FILE, -f DIR or -f -, or work on live objects with --cluster")
	}
	for _, name := range []string{"apply", "allow-changes", "all-namespaces", "namespace", "output-dir", "timeout"} {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s goes with --cluster; -f prints its result, or rewrites the files with --in-place", name)
		}
	}
	files, err := manifest.Read(append(f.files, args...), command.InOrStdin())
	if err != nil {
		return err
	}
	if len(f.Kinds) == 0 {
		f.Kinds = migrate.Kinds()
	}
	out := command.OutOrStdout()
	if f.Report = terminal.New(command.ErrOrStderr()); f.inPlace {
		out = nil
	}
	return migrate.Files(command.Context(), files, out, f.Options)
}

func (f *migrateFlags) migrateCluster(command *cobra.Command, args []string) error {
	switch {
	case len(args) > 0:
		return fmt.Errorf("--cluster takes no argument such as %q; choose objects with --namespace and --kinds", args[0])
	case f.Directory == "yaml" || f.Directory == "json":
		return fmt.Errorf("-o names a directory here, not a format; write ./%s if you mean one", f.Directory)
	case f.Timeout <= 0:
		return errors.New("--timeout must be more than 0")
	}
	config, err := f.connection.Config()
	if err != nil {
		return err
	}
	if !f.allNamespaces {
		f.Namespace, _ = f.connection.Namespace()
	}
	// The Vault operators have much that Credkeel does not replace, so nobody loses them unasked.
	if len(f.Kinds) == 0 {
		f.Kinds = []string{"secretdefinition", "user", "group"}
	}
	f.Report, f.Plan = terminal.New(command.OutOrStdout()), f.planner(command.Context(), config)
	return migrate.Cluster(command.Context(), config, f.ClusterOptions)
}

// planner does for one User what the command plan does. The operator's settings are read on first use.
func (f *migrateFlags) planner(ctx context.Context, config *rest.Config) func(context.Context, *brokerv1alpha1.User, bool) ([]string, error) {
	settings := sync.OnceValues(func() (controllers.Options, error) {
		_, api, err := f.connection.Connect()
		if err != nil {
			return controllers.Options{}, err
		}
		// The notes are about flags that migrate does not have.
		var operator operatorFlags
		quiet := &cobra.Command{}
		quiet.SetContext(ctx)
		quiet.SetErr(io.Discard)
		operator.register(quiet)
		operator.namespace = f.OperatorNamespace
		options, _, err := operator.complete(quiet, api)
		return options, err
	})
	return func(ctx context.Context, user *brokerv1alpha1.User, unowned bool) ([]string, error) {
		options, err := settings()
		if err != nil {
			return nil, err
		}
		// The cluster's name matters only to a user that has an ownership tag.
		if unowned {
			options.ClusterName = cmp.Or(options.ClusterName, "any")
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(user)
		if err != nil {
			return nil, err
		}
		outcomes, err := controllers.Plan(ctx, config, controllers.PlanOptions{Options: options}, []*unstructured.Unstructured{{Object: fields}})
		if err != nil {
			return nil, err
		}
		return outcomes[0].Changes, outcomes[0].Err
	}
}
