package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/findings"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

type auditFlags struct {
	cluster      kube.Flags
	format       terminal.Format
	operator     operatorFlags
	options      controllers.AuditOptions
	maxAge       findings.Age
	skip, accept []string
}

func newAuditCommand() *cobra.Command {
	f := &auditFlags{maxAge: findings.Age(90 * findings.Day)}
	command := &cobra.Command{
		Use:   "audit",
		Short: "List what is in the backends that no object explains",
		Long: "Read the backends live, and list what no object explains: unmanaged users, vhosts, groups and members, what\n" +
			"deleted objects left behind, administrators, old keys and passwords, and unused grants. Nothing is changed.\n" +
			"The exit code is 0 for no findings, 2 for findings, and 1 for an error or if anything could not be read.\n\n" + operatorHelp,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.cluster.Register(command)
	f.format.Register(command, "table", "json", "csv")
	f.operator.register(command)
	checks, set := findings.Names(controllers.AuditChecks()), command.Flags()
	set.Lookup("namespace").Usage = "the same as --operator-namespace"
	set.StringVar(&f.options.Member, "member", "", "only ask IAM which groups this user is in")
	set.Var(&f.maxAge, "max-age", "report keys and passwords that are older than this")
	set.StringSliceVar(&f.skip, "skip", nil, "checks to leave out: "+strings.Join(checks, ", "))
	set.StringArrayVar(&f.accept, "accept", nil, "a YAML file that lists accepted findings, which are left out")
	set.StringSliceVar(&f.options.Backends, "backend", nil, "read only these Backends, each as NAME or NAMESPACE/NAME (default all)")
	set.BoolVar(&f.options.SharedOnly, "shared-only", false, "do not read tenants' local Backends")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(checks, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (f *auditFlags) run(command *cobra.Command) error {
	accepted, err := f.complete(command)
	if err != nil {
		return err
	}
	config, api, err := f.cluster.Connect()
	if err != nil {
		return err
	}
	options, operator, err := f.operator.complete(command, api)
	if err != nil {
		return err
	}
	var stop func()
	f.options.Options, f.options.OwnIdentity = options, f.operator.ownIdentity
	f.options.Progress, stop = findings.Progress(command.ErrOrStderr())
	all, err := controllers.Audit(command.Context(), config, f.options)
	stop()
	if err != nil {
		return err
	}
	all.Gaps = append(all.Gaps, f.hiddenBackends(operator != nil)...)

	report, idle := findings.NewReport(all, accepted)
	// Only a run that looked everywhere shows that an entry is of no more use.
	if report.Complete && f.options.Member == "" && len(f.options.Backends) == 0 && !f.options.SharedOnly {
		for _, entry := range idle {
			if !slices.Contains(f.options.Skip, entry.Check) {
				note(command, entry.Where+" accepts no finding")
			}
		}
	}
	if err := conclude(command, &f.format, report, !report.Complete); err != nil || len(report.Findings) == 0 {
		return err
	}
	return exitChanges
}

// complete checks what was typed, before anything is read, and returns the accepted findings.
func (f *auditFlags) complete(command *cobra.Command) (accepted []findings.Entry, _ error) {
	if namespace, given := f.cluster.Namespace(); given {
		if f.operator.namespace != "" && f.operator.namespace != namespace {
			return nil, errors.New("--namespace and --operator-namespace both name the operator's namespace; give one")
		}
		f.operator.namespace = namespace
	}
	f.options.Member, f.options.MaxAge = strings.TrimSpace(f.options.Member), time.Duration(f.maxAge)
	if command.Flags().Changed("member") && !regexp.MustCompile(`^[\w+=,.@-]{1,64}$`).MatchString(f.options.Member) {
		return nil, fmt.Errorf("--member %q is not the name of an IAM user; give the name alone, without a path or an ARN", f.options.Member)
	}
	if command.Flags().Changed("backend") && len(f.options.Backends) == 0 {
		return nil, errors.New("--backend names no Backend; leave it out to read all")
	}
	for i, name := range f.options.Backends {
		f.options.Backends[i] = strings.TrimSpace(name)
	}
	for _, typed := range f.skip {
		check, err := findings.Choose("check", typed, controllers.AuditChecks())
		if err != nil {
			return nil, fmt.Errorf("--skip: %w", err)
		}
		f.options.Skip = append(f.options.Skip, check)
	}
	if f.options.Member != "" && slices.Contains(f.options.Skip, "member") {
		return nil, errors.New("with --skip member, --member could not fail for a user who is in a group; leave one out")
	}
	for _, file := range f.accept {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--accept: %w", err)
		}
		entries, err := findings.ParseAccepted(file, content)
		if err != nil {
			return nil, err
		}
		accepted = append(accepted, entries...)
	}
	return accepted, nil
}

// hiddenBackends says where the operator's flags may give it a broker or an account that was not read.
func (f *auditFlags) hiddenBackends(deploymentSeen bool) (gaps []controllers.AuditGap) {
	if len(f.options.Backends) > 0 {
		return nil
	}
	described := deploymentSeen
	f.operator.shared.VisitAll(func(flag *pflag.Flag) { described = described || flag.Changed })
	if !described {
		gaps = append(gaps, controllers.AuditGap{Subject: "operator", Message: "its Deployment cannot be seen, so its flags may give backends that were not read; " +
			"set --operator-namespace, or give its flags to this command, --controllers at least"})
	}
	for _, kind := range f.options.Kinds {
		needed := kind == corev1alpha1.KindGroup || kind == corev1alpha1.KindUser && f.options.Member == ""
		if _, err := f.operator.run.backends.complete([]corev1alpha1.Kind{kind}); err != nil && needed {
			gaps = append(gaps, controllers.AuditGap{Subject: "operator", Message: fmt.Sprintf("the %s backend given by flags: %v", kind, err)})
		}
	}
	return gaps
}
