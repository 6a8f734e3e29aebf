package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/preview"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

func newValidateCommand() *cobra.Command {
	var (
		files     manifest.Flags
		format    terminal.Format
		namespace string
		dropIn    list
		options   = controllers.Options{TenantBackends: true, RefreshInterval: time.Minute, Concurrency: 1}
	)
	command := &cobra.Command{
		Use:   "validate (-f FILE|DIR|- | -k DIR)",
		Short: "Check manifests without a cluster",
		Long: "Check manifests without a cluster: the API server's schema and rules, duplicate claims,\n" +
			"and the grants of the Backends among them. The exit code is 1 if there are errors.",
		Args: files.Args,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Kinds, err = selectKinds(nil); err != nil {
				return err
			}
			if len(dropIn) > 0 {
				if options.DropIn, err = selectKinds(dropIn); err != nil {
					return fmt.Errorf("--drop-in: %w", err)
				}
			}
			namespace = strings.ToLower(strings.TrimSpace(namespace))
			input := preview.Input{Namespace: cmp.Or(namespace, "default"), Given: namespace != ""}
			input.Documents, input.Unreadable = files.Documents(command.InOrStdin())
			result, err := preview.Validate(command.Context(), input, options)
			if err != nil {
				return err
			}
			return conclude(command, &format, result, result.Errors > 0)
		},
	}
	files.Register(command)
	format.Register(command, "text", "json")
	command.Flags().StringVarP(&namespace, "namespace", "n", "", "the namespace of objects that name none")
	command.Flags().StringVar(&options.Namespace, "operator-namespace", install.DefaultNamespace, "the namespace whose Backends are shared")
	command.Flags().Var(&dropIn, "drop-in", "kinds that the operator serves under their original API group, in place of Credkeel's: secretdefinition, user, group")
	return command
}
