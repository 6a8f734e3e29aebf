package controllers

import (
	"context"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/credkeel/credkeel/controllers/internal/leader"
)

// Leader election:
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=credkeel-system
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch,namespace=credkeel-system

// replica is the manager of this process, and its part in the election.
type replica struct {
	manager.Manager
	// api writes only while the lease is held. The manager's own client does not wait for that.
	api client.Client
	// awaitLease is nil without an election.
	awaitLease func(context.Context) error
}

func newReplica(config *rest.Config, options *Options) (*replica, error) {
	scheme, err := NewScheme()
	if err != nil {
		return nil, err
	}
	lease := leader.NewLease()
	mgr, err := manager.New(config, manager.Options{
		Scheme:                              scheme,
		Logger:                              options.Log,
		Metrics:                             metricsserver.Options{BindAddress: options.MetricsBindAddress},
		HealthProbeBindAddress:              options.HealthProbeBindAddress,
		PprofBindAddress:                    options.PprofBindAddress,
		LeaderElection:                      options.LeaderElect,
		LeaderElectionID:                    options.LeaderElectionID,
		LeaderElectionResourceLockInterface: lease,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       new(leader.LeaseDuration),
		RenewDeadline:                       new(leader.RenewDeadline),
		// The manager's own cache stays empty. Package scope holds the caches.
		NewClient: func(config *rest.Config, o client.Options) (client.Client, error) {
			o.Cache = nil
			return client.New(config, o)
		},
	})
	if err != nil {
		return nil, err
	}
	if !options.LeaderElect {
		return &replica{Manager: mgr, api: mgr.GetClient()}, nil
	}

	if lease.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(config), mgr, leaderelection.Options{
		LeaderElection:          true,
		LeaderElectionID:        options.LeaderElectionID,
		LeaderElectionNamespace: options.Namespace,
		RenewDeadline:           leader.RenewDeadline,
	}); err != nil {
		return nil, err
	}
	api, err := client.New(config, client.Options{HTTPClient: lease.Guard(mgr.GetHTTPClient()), Scheme: scheme, Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	return &replica{Manager: mgr, api: api, awaitLease: lease.Await}, mgr.Add(lease)
}
