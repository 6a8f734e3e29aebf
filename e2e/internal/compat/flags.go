package compat

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// Help returns the help of a program's subcommand, or with no arguments its own.
type Help func(command ...string) (string, error)

// HelpOf asks a binary that was written with cobra.
func HelpOf(ctx context.Context, binary string) Help {
	return func(command ...string) (string, error) {
		cmd := exec.CommandContext(ctx, binary, slices.Concat(command, []string{"--help"})...)
		cmd.Env = []string{} // Variables could show as defaults.
		out, err := cmd.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		return string(out), nil
	}
}

// Flags compares the subcommands of two programs, and the name, shorthand, type and default of each flag.
func Flags(released, current Help) ([]string, error) {
	var b breaks
	err := b.command(released, current)
	return b.sorted(), err
}

func (b *breaks) command(released, current Help, command ...string) error {
	before, err := readHelp(released, command)
	if err != nil {
		return err
	}
	after, err := readHelp(current, command)
	if err != nil {
		return err
	}
	where := func(last string) string { return strings.Join(slices.Concat(command, []string{last}), " ") }
	for name, was := range before.flags {
		is, ok := after.flags[name]
		if !ok {
			b.add(where(name), "was removed")
			continue
		}
		b.same(where(name), "type", was.valueType, is.valueType)
		if was.shorthand != "" {
			b.same(where(name), "shorthand", was.shorthand, is.shorthand)
		}
		if !was.described && !is.described {
			b.same(where(name), "default", was.fallback, is.fallback)
		}
	}
	for _, name := range before.commands {
		if !slices.Contains(after.commands, name) {
			b.add(where(name), "was removed")
		} else if err := b.command(released, current, slices.Concat(command, []string{name})...); err != nil {
			return err
		}
	}
	return nil
}

type usage struct {
	commands []string
	flags    map[string]flag
}

type flag struct {
	shorthand, valueType, fallback string
	// described is set if the help gives the default in words, which may be reworded.
	described bool
}

var (
	commandLine = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--\S+)(?: (\S+))?  +.*?(?:\(default (.*)\))?$`)
)

func readHelp(help Help, command []string) (usage, error) {
	text, err := help(command...)
	if err != nil {
		return usage{}, err
	}
	u := usage{flags: map[string]flag{}}
	_, rest, _ := strings.Cut(text, "\nAvailable Commands:\n")
	commands, _, _ := strings.Cut(rest, "\n\n")
	for _, match := range commandLine.FindAllStringSubmatch(commands, -1) {
		u.commands = append(u.commands, match[1])
	}
	for _, match := range flagLine.FindAllStringSubmatch(text, -1) {
		u.flags[match[2]] = flag{shorthand: match[1], valueType: match[3], fallback: strings.Trim(match[4], `"`), described: strings.Contains(match[4], " ")}
	}
	if _, ok := u.flags["--help"]; !ok {
		return u, fmt.Errorf("no flags can be read from the help of %q:\n%s", command, text)
	}
	return u, nil
}
