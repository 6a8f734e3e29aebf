package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

const (
	exitFailed  exitCode = 1
	exitChanges exitCode = 2
)

func (c exitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

// conclude prints a result in the chosen format, and fails if it holds errors.
func conclude(command *cobra.Command, format *terminal.Format, result interface{ Print(*terminal.Printer) }, failed bool) (err error) {
	switch table, tabular := result.(interface{ CSV(io.Writer) error }); {
	case format.String() == "json":
		err = terminal.JSON(command.OutOrStdout(), result)
	case format.String() == "csv" && tabular:
		err = table.CSV(command.OutOrStdout())
	default:
		printer := terminal.New(command.OutOrStdout())
		result.Print(printer)
		err = printer.Err()
	}
	if err == nil && failed {
		return exitFailed
	}
	return err
}

// note tells the user something on standard error, where it does not disturb JSON.
func note(command *cobra.Command, message string) {
	terminal.New(command.ErrOrStderr()).Line(terminal.Yellow, "note: "+message)
}
