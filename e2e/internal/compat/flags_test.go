package compat

import (
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	const sample = `
== credkeel
Available Commands:
  plan        Show changes

Flags:
  -h, --help   help for credkeel
== credkeel plan
Flags:
      --apply              make the changes
  -h, --help               help for plan
      --kinds list         the kinds (or some) to plan (default all of them)
  -o, --output format      how to print (default "text")
      --timeout duration   how long to wait (default 1m0s)`
	help := func(pages string) Help {
		return func(command ...string) (string, error) {
			_, rest, _ := strings.Cut(pages, strings.Join(append([]string{"== credkeel"}, command...), " ")+"\n")
			page, _, _ := strings.Cut(rest, "\n== ")
			return "\n" + page, nil
		}
	}
	plant(t, sample, []edit{
		{"new flag", "      --apply", "      --more   more\n      --apply", ""},
		{"new shorthand", "      --apply", "  -a, --apply", ""},
		{"new command", "  plan  ", "  more        More\n  plan  ", ""},
		{"new words", "all of them", "every one", ""},
		{"removed command", "  plan  ", "  show  ", "plan: was removed"},
		{"removed flag", "--timeout", "--wait", "plan --timeout: was removed"},
		{"removed shorthand", "-o, ", "    ", `plan --output: shorthand changed from "-o" to ""`},
		{"switch that takes a value", "--apply ", "--apply string", `plan --apply: type changed from "" to "string"`},
		{"changed default", "1m0s", "5s", `plan --timeout: default changed from "1m0s" to "5s"`},
		{"switch that is on", "make the changes", "make the changes (default true)", `plan --apply: default changed from "" to "true"`},
	}, func(_ *testing.T, before, after string) ([]string, error) { return Flags(help(before), help(after)) })
}
