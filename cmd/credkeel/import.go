package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/importer"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func newImportCommand() *cobra.Command {
	var (
		cluster            kube.Flags
		operator           operatorFlags
		options            importer.Options
		kinds              list
		backend, directory string
	)
	command := &cobra.Command{
		Use:   "import (broker | iam)",
		Short: "Write manifests, and their grants, for what is in a broker or an AWS account",
		Long: "Write manifests, and the grants they need, for the users and vhosts of a broker, or the groups, users and\n" +
			"roles of an AWS account. They have adopt and mode Observe, and hold no password. Nothing is changed.\n" +
			"The exit code is 0 if all is imported or has an object already, 2 if some was skipped, and 1 for an error.\n\n" + operatorHelp,
		Example: "  credkeel import broker -n shop --name 'shop*' > shop.yaml\n  credkeel import iam -n shop --kinds group --backend aws -o manifests/",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("say what to read, broker or iam, and choose things with --name; put a pattern in quotes")
			}
			return nil
		},
		ValidArgs: []string{"broker", "iam"},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if directory == "yaml" || directory == "json" {
				return fmt.Errorf("-o names a directory here, not a format; write ./%s if you mean one", directory)
			}
			if options.Selection, err = importer.Select(args[0], kinds, options.Names); err != nil {
				return err
			}
			options.Namespace, _ = cluster.Namespace()
			if options.Config, options.API, err = cluster.Connect(); err != nil {
				return err
			}
			if options.Operator, _, err = operator.complete(command, options.API); err != nil {
				return err
			}
			if options.Backend, err = importBackend(backend, options.Operator.Namespace, options.Namespace); err != nil {
				return err
			}
			report := terminal.New(command.ErrOrStderr())
			options.Progress = func(line string) { report.Line(terminal.Plain, line) }
			result, err := importer.Import(command.Context(), options)
			if err != nil {
				return err
			}
			if directory == "" {
				err = result.Write(command.OutOrStdout())
			} else {
				err = result.Save(directory)
			}
			if err != nil {
				return err
			}
			if result.Print(report); result.Skipped() > 0 {
				return exitChanges
			}
			return nil
		},
	}
	cluster.Register(command)
	command.Flags().Lookup("namespace").Usage = "the namespace that is to own what is imported"
	operator.register(command)
	set := command.Flags()
	set.StringVar(&backend, "backend", "", "the Backend to read, as NAME or NAMESPACE/NAME (default the one that objects get by default)")
	set.Var(&kinds, "kinds", "the kinds to write (default all): user and vhost, or group, iamuser and iamrole")
	set.StringArrayVar(&options.Names, "name", nil, "import only what has this name, in which * matches any run of characters; may be repeated")
	set.StringVarP(&directory, "output-dir", "o", "", "write one file for each object to this directory instead of printing them")
	cobra.CheckErr(errors.Join(command.MarkFlagDirname("output-dir"),
		command.RegisterFlagCompletionFunc("kinds", cobra.FixedCompletions(importer.Kinds(), cobra.ShellCompDirectiveNoFileComp))))
	return command
}

// importBackend returns how the objects of a namespace refer to a Backend, or nil for the default one.
func importBackend(text, operatorNamespace, namespace string) (*corev1alpha1.BackendRef, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	switch in, name, qualified := strings.Cut(text, "/"); {
	case text == "":
		return nil, nil
	case !qualified:
		return &corev1alpha1.BackendRef{Name: text}, nil
	case in == operatorNamespace && name != "":
		return &corev1alpha1.BackendRef{Name: name}, nil
	case in == namespace && name != "":
		return &corev1alpha1.BackendRef{Name: name, Scope: corev1alpha1.ScopeLocal}, nil
	default:
		return nil, fmt.Errorf("objects in namespace %s cannot use Backend %q; name one in that namespace or in %s", namespace, text, operatorNamespace)
	}
}
