// Command credkeel is a Kubernetes operator for RabbitMQ users, AWS IAM groups and
// Secrets drawn from a secret store.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "credkeel:", err)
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
	return root
}
