package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/doctor"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/kube"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

func newDoctorCommand() *cobra.Command {
	var (
		cluster  kube.Flags
		format   terminal.Format
		operator operatorFlags
		account  string
		strict   bool
	)
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the CRDs, the operator's RBAC and every Backend",
		Long: "Check the CRDs, the operator's RBAC in each watched namespace, and whether each Backend answers\n" +
			"and allows what is asked of it. Nothing is changed. The exit code is 1 if a check fails.\n\n" + operatorHelp,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if namespace, given := cluster.Namespace(); given {
				if operator.namespace != "" && operator.namespace != namespace {
					return errors.New("--namespace and --operator-namespace both name the operator's namespace; give one")
				}
				operator.namespace = namespace
			}
			var patient doctor.Patient
			if patient.Config, patient.API, err = cluster.Connect(); err != nil {
				return err
			}
			if patient.Options, patient.Operator, err = operator.complete(command, patient.API); err != nil {
				return err
			}
			if account != "" {
				patient.Account = client.ObjectKey{Namespace: patient.Options.Namespace, Name: account}
			} else if patient.Operator != nil {
				patient.Account = patient.Operator.Account()
			}
			if namespace, name, ok := strings.Cut(account, "/"); ok {
				patient.Account = client.ObjectKey{Namespace: namespace, Name: name}
			}
			report, err := doctor.Examine(command.Context(), patient)
			if err != nil {
				return err
			}
			return conclude(command, &format, report, report.Failed > 0 || strict && report.Unknown > 0)
		},
	}
	cluster.Register(command)
	command.Flags().Lookup("namespace").Usage = "the same as --operator-namespace"
	format.Register(command, "table", "json")
	operator.register(command)
	command.Flags().BoolVar(&strict, "strict", false, "also exit with 1 if a check could not be made")
	command.Flags().StringVar(&account, "service-account", "", "the operator's ServiceAccount, as NAME or NAMESPACE/NAME (default its Deployment's)")
	return command
}
