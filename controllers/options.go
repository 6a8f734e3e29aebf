package controllers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/cluster"
	"github.com/credkeel/credkeel/controllers/internal/egress"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/store"
)

// Options configures Run. Most fields mirror a flag of `credkeel run`, and errors name that flag.
type Options struct {
	// Kinds are the reconcilers to run.
	Kinds []corev1alpha1.Kind
	// Without names the optional kinds to leave out, such as SecretPush.
	Without []string
	// DropIn names those of Kinds that are served under their original API group, in place of Credkeel's.
	DropIn []corev1alpha1.Kind
	// Providers make the clients. All three are needed, to check the health of any Backend.
	Providers Providers
	// FlagBackends serve every watched namespace, for kinds that have no shared default.
	FlagBackends map[corev1alpha1.Kind]FlagBackend

	// Namespace is the operator's own.
	Namespace string
	// WatchNamespaces is nil to watch all. An empty list is an error.
	WatchNamespaces   []string
	ExcludeNamespaces []string

	// TenantBackends allows local Backends, at AllowedBackendHosts if that is not nil.
	TenantBackends      bool
	AllowedBackendHosts []string
	// ServiceAccountTokenFile holds the token for Vault logins as the operator itself.
	ServiceAccountTokenFile string

	RefreshInterval time.Duration
	Concurrency     int
	// ClusterName is generated once if it is empty.
	ClusterName  string
	TakeOverFrom string

	LeaderElect            bool
	LeaderElectionID       string
	MetricsBindAddress     string
	HealthProbeBindAddress string
	PprofBindAddress       string
	Log                    logr.Logger
	// AuditLog takes the line for each change, and must neither filter nor sample. If it is unset, Log does.
	AuditLog logr.Logger
}

// Providers makes a client of each contract from a connection.
type Providers struct {
	Broker func(providers.Connection) (broker.Provider, error)
	IAM    func(providers.Connection) (iam.Provider, error)
	Store  func(providers.Connection) (store.Provider, error)
}

// FlagBackend is a Backend that exists only in memory.
type FlagBackend struct {
	Spec corev1alpha1.BackendSpec
	// Credentials takes the place of the Secret that Spec would name.
	Credentials map[string]string
}

func (p Providers) openers() map[corev1alpha1.Kind]backend.Opener {
	return map[corev1alpha1.Kind]backend.Opener{
		corev1alpha1.KindUser:             func(c providers.Connection) (providers.Client, error) { return p.Broker(c) },
		corev1alpha1.KindGroup:            func(c providers.Connection) (providers.Client, error) { return p.IAM(c) },
		corev1alpha1.KindSecretDefinition: func(c providers.Connection) (providers.Client, error) { return p.Store(c) },
	}
}

// Validate reports what is wrong with the options, without any I/O.
func (o *Options) Validate() error {
	_, _, err := o.parse()
	return err
}

// parse validates the options, and returns the namespaces to watch and the hosts that local Backends may name.
func (o *Options) parse() (scope.Namespaces, egress.Hosts, error) {
	namespaces, namespacesErr := scope.Select(o.WatchNamespaces, o.ExcludeNamespaces)
	hosts, hostsErr := o.hosts()
	problems := []error{namespacesErr, hostsErr}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	refuse(len(o.Kinds) == 0, "--controllers leaves no reconciler to run")
	for _, kind := range o.DropIn {
		refuse(!slices.Contains(o.Kinds, kind), "--drop-in names %s, which --controllers switches off; drop it from one of them", strings.ToLower(string(kind)))
	}
	for _, name := range o.Without {
		refuse(!slices.ContainsFunc(table, func(kind Kind) bool { return kind.Optional && kind.Kind == name }), "%q is not a kind that can be left out", name)
	}
	refuse(o.RefreshInterval < time.Second, "--refresh-interval is %s, and must be at least 1s", o.RefreshInterval)
	refuse(o.Concurrency < 1 || o.Concurrency > 1024, "--concurrency is %d, and must be from 1 to 1024", o.Concurrency)
	if err := scope.CheckName(o.Namespace); err != nil {
		refuse(true, "--namespace: %w", err)
	}
	if err := cluster.CheckName(o.ClusterName); err != nil {
		refuse(o.ClusterName != "", "--cluster-name: %w", err)
	}
	if err := cluster.CheckName(o.TakeOverFrom); err != nil {
		refuse(o.TakeOverFrom != "", "--take-over-from: %w", err)
	}
	return namespaces, hosts, errors.Join(problems...)
}

// Served returns what is served for a kind: the kind itself, its original, or nothing.
func (o *Options) Served(kind Kind) schema.GroupVersionKind {
	switch {
	case !slices.Contains(o.Kinds, kind.Reconciler), slices.Contains(o.Without, kind.Kind):
		return schema.GroupVersionKind{}
	case o.dropsIn(kind.Reconciler):
		return kind.Original
	default:
		return kind.GroupVersionKind
	}
}

// dropsIn reports whether a kind is served under its original API group.
func (o *Options) dropsIn(kind corev1alpha1.Kind) bool { return slices.Contains(o.DropIn, kind) }

// dropInFor returns dropIn for a kind that drops in, and otherwise nil.
func dropInFor[E any](o *Options, kind corev1alpha1.Kind, dropIn *E) *E {
	if o.dropsIn(kind) {
		return dropIn
	}
	return nil
}

func (o *Options) hosts() (egress.Hosts, error) {
	if o.AllowedBackendHosts != nil && len(o.AllowedBackendHosts) == 0 {
		return egress.Hosts{}, errors.New("--allowed-backend-hosts names no host; leave it out to allow all, or set --tenant-backends=false to allow none")
	}
	hosts, err := egress.ParseHosts(o.AllowedBackendHosts)
	if err != nil {
		return hosts, fmt.Errorf("--allowed-backend-hosts: %w", err)
	}
	return hosts, nil
}
