package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// commandReference tabulates the help of each subcommand.
func (out output) commandReference(binary string) error {
	help := func(args ...string) (string, error) {
		text, err := exec.CommandContext(context.Background(), binary, append(args, "--help")...).Output()
		if err != nil {
			return "", fmt.Errorf("%s %s --help: %w", binary, strings.Join(args, " "), err)
		}
		return string(text), nil
	}
	top, err := help()
	if err != nil {
		return err
	}
	p := newPage("Commands and flags", "cmd/credkeel", "A flag of type list takes names with commas between them, and repeating it adds to the list.")
	commandLine := regexp.MustCompile(`(?m)^  ([a-z-]+) +([A-Z].*)$`)
	flagLine := regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+)(?: (\S+))?  +(.*)$`)
	for _, command := range commandLine.FindAllStringSubmatch(top, -1) {
		if command[1] == "help" {
			continue
		}
		text, err := help(command[1])
		if err != nil {
			return err
		}
		p.paragraph("## credkeel " + command[1])
		p.paragraph(plain(command[2]) + ".")
		flags := flagLine.FindAllStringSubmatch(text, -1)
		if len(flags) > 1 { // every command has --help
			p.table("Flag", "Type", "Meaning")
		}
		for _, flag := range flags {
			if !strings.HasSuffix(flag[1], "--help") {
				p.row(code(flag[1]), flag[2], plain(flag[3]))
			}
		}
	}
	out["docs/reference/cli.md"] = p.Bytes()
	return nil
}
