package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the linker. `go install` leaves it empty, and records the module's instead.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this build",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "credkeel", describeBuild())
			return err
		},
	}
}

func describeBuild() string {
	name, details := version, []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		name = cmp.Or(name, strings.Trim(info.Main.Version, "()"))
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				details = append(details, fmt.Sprintf("commit %.12s", setting.Value))
			case setting.Key == "vcs.modified" && setting.Value == "true":
				details = append(details, "modified")
			}
		}
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(name, "devel"), strings.Join(details, ", "))
}
