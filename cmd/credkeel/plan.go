package main

import (
	"github.com/spf13/cobra"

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
	)
	command := &cobra.Command{
		Use:   "plan (-f FILE|DIR|- | -k DIR)",
		Short: "Show what applying manifests would change in each backend",
		Long: "Show what applying manifests would change in each backend. Nothing is written and no value is shown.\n" +
			"The exit code is 0 for no change, 2 for changes and 1 for an error.\n\n" + operatorHelp,
		Args: files.Args,
		RunE: func(command *cobra.Command, _ []string) error {
			var input preview.Input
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
	command.Flags().BoolVar(&options.TrustBackends, "trust-backends", false, "send credentials to Backends in the input whose address or login is not in the cluster yet")
	return command
}
