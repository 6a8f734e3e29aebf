package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/preview"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

func newPlanCommand() *cobra.Command {
	var (
		cluster  kube.Flags
		files    manifest.Flags
		format   terminal.Format
		operator operatorFlags
		options  controllers.PlanOptions
		pruning  pruneFlags
	)
	command := &cobra.Command{
		Use:   "plan (-f FILE|DIR|- | -k DIR)",
		Short: "Show what applying manifests would change in each backend",
		Long: "Show what applying manifests would change in each backend. Nothing is written and no value is shown.\n" +
			"A changed Backend or Namespace label is shown with the live objects that it would deny, revoke or allow.\n" +
			"The exit code is 0 for no change, 2 for changes and 1 for an error.\n\n" + operatorHelp,
		Args: files.Args,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var input preview.Input
			if input.Prune, err = pruning.parse(); err != nil {
				return err
			}
			input.Namespace, input.Given = cluster.Namespace()
			input.Documents, input.Unreadable = files.Documents(command.InOrStdin())
			config, api, err := cluster.Connect()
			if err != nil {
				return err
			}
			if options.Options, _, err = operator.complete(command, api); err != nil {
				return err
			}
			plan, err := preview.NewPlan(command.Context(), input, config, api, options)
			if err != nil {
				return err
			}
			if err := conclude(command, &format, plan, plan.Errors > 0); err != nil || plan.Changes == 0 {
				return err
			}
			return exitChanges
		},
	}
	cluster.Register(command)
	files.Register(command)
	format.Register(command, "text", "json")
	operator.register(command)
	pruning.register(command)
	command.Flags().BoolVar(&options.TrustBackends, "trust-backends", false, "send credentials to Backends in the input whose address or login is not in the cluster yet")
	return command
}

type pruneFlags struct {
	prune, allNamespaces bool
	selector             string
}

func (f *pruneFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.BoolVar(&f.prune, "prune", false, "also show the deletion of the live objects that the input lacks, in the namespaces that it or -n names")
	set.StringVarP(&f.selector, "selector", "l", "", "with --prune, count only the live objects with these labels, such as app=shop")
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "with --prune, count the live objects of every namespace that the operator watches")
}

// parse returns nil without --prune.
func (f *pruneFlags) parse() (*preview.Prune, error) {
	if !f.prune {
		if f.selector != "" || f.allNamespaces {
			return nil, errors.New("--selector and --all-namespaces choose what is pruned; add --prune")
		}
		return nil, nil
	}
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	return &preview.Prune{Selector: selector, AllNamespaces: f.allNamespaces}, nil
}
