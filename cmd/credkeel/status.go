package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/overview"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func newStatusCommand() *cobra.Command {
	var (
		cluster             kube.Flags
		format              terminal.Format
		access, all, strict bool
		member              string
	)
	command := &cobra.Command{
		Use:   "status",
		Short: "Show every object and Backend, failures first, or who has access to what",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if member = strings.TrimSpace(member); member == "" && command.Flags().Changed("member") {
				return errors.New("--member needs the name of an IAM user")
			}
			_, api, err := cluster.Connect()
			if err != nil {
				return err
			}
			own, given := cluster.Namespace()
			namespace := ""
			if given && !all {
				namespace = own
			}
			objects, notes, err := overview.List(command.Context(), api, namespace)
			if apierrors.IsForbidden(err) && namespace == "" && !all {
				note(command, "you may not list all namespaces, so this shows only "+own)
				objects, notes, err = overview.List(command.Context(), api, own)
			}
			if err != nil {
				return err
			}
			for _, message := range notes {
				note(command, message)
			}

			table := overview.Health(objects)
			if member != "" {
				table = overview.Member(objects, member)
			} else if access {
				table = overview.Access(objects)
			}
			return conclude(command, &format, table, strict && (len(notes) > 0 || !overview.AllReady(objects)))
		},
	}
	cluster.Register(command)
	format.Register(command, "table", "json", "csv")
	command.Flags().BoolVarP(&all, "all-namespaces", "A", false, "show all namespaces, and fail if that is not allowed (default all that may be listed)")
	command.Flags().BoolVar(&access, "access", false, "list each namespace's broker permissions, IAM groups and secret paths")
	command.Flags().BoolVar(&strict, "strict", false, "exit with 1 unless every kind could be listed and every object is Ready")
	command.Flags().StringVar(&member, "member", "", "list the groups of this IAM user, and who claims each")
	return command
}
