package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
)

// Format is the value of --output.
type Format struct {
	chosen  string
	choices []string
}

// Register adds -o to a command, with its completion. The first choice is the default.
func (f *Format) Register(command *cobra.Command, choices ...string) {
	f.chosen, f.choices = choices[0], choices
	command.Flags().VarP(f, "output", "o", "how to print: "+strings.Join(choices, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if f.chosen = strings.ToLower(strings.TrimSpace(value)); !slices.Contains(f.choices, f.chosen) {
		return fmt.Errorf("choose one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f *Format) String() string { return f.chosen }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// JSON writes indented JSON, with escapes for whatever a terminal would act on.
func JSON(out io.Writer, value any) error {
	var encoded, escaped strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(out, escaped.String())
	return err
}

// Count is "1 error" or "2 errors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
