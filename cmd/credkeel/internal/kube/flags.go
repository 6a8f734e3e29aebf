// Package kube connects the command line to a cluster the way kubectl does.
package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Flags are kubectl's --kubeconfig, --context, --namespace and --request-timeout.
type Flags struct {
	kubeconfig, context, namespace, timeout string
}

// Register adds the flags to a command, with their completion.
func (f *Flags) Register(command *cobra.Command) {
	set := command.Flags()
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "path to the kubeconfig file (default KUBECONFIG, else ~/.kube/config)")
	set.StringVar(&f.context, "context", "", "the kubeconfig context to use")
	set.StringVarP(&f.namespace, "namespace", "n", "", "the namespace to work in")
	set.StringVar(&f.timeout, "request-timeout", "30s", "how long to wait for one request to the API server; 0 is for ever")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("context", f.contexts))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("namespace", cobra.NoFileCompletions))
}

// Config finds the cluster. Requests made with it are not throttled, and print no warnings.
func (f *Flags) Config() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set --kubeconfig or KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

// Namespace is --namespace, else the context's, else "default". Given reports whether it was the flag.
func (f *Flags) Namespace() (namespace string, given bool) {
	if namespace = strings.ToLower(strings.TrimSpace(f.namespace)); namespace != "" {
		return namespace, true
	}
	// Config reports a kubeconfig that cannot be read.
	if namespace, _, err := f.loader().Namespace(); err == nil {
		return namespace, false
	}
	return "default", false
}

func (f *Flags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context, Timeout: f.timeout})
}

func (f *Flags) contexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, err := f.loader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
