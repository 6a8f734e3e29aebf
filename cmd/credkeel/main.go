// Command credkeel is a Kubernetes operator for RabbitMQ users, AWS IAM groups and
// Secrets drawn from a secret store.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	err := chooseCommand(os.Args[1:]).ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		printer := terminal.New(os.Stderr)
		for line := range strings.SplitSeq("credkeel: "+err.Error(), "\n") {
			printer.Line(terminal.Plain, strings.ReplaceAll(line, "\t", "  "))
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "credkeel",
		Short:         "Keep RabbitMQ users, IAM groups and synced Secrets equal to what is declared",
		Version:       describeBuild(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("credkeel {{.Version}}\n")
	root.AddCommand(newRunCommand(), newVersionCommand())
	root.AddCommand(newValidateCommand(), newPlanCommand(), newStatusCommand(), newDoctorCommand(), newAuditCommand(), newMigrateCommand(), newImportCommand())
	return root
}
