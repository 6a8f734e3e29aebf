package stack

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// RabbitMQCluster is a broker of several nodes, which share their administrator.
type RabbitMQCluster []RabbitMQ

// StartRabbitMQCluster starts a broker of this many nodes, and waits until all have joined.
func (h *Host) StartRabbitMQCluster(ctx context.Context, size int) (RabbitMQCluster, error) {
	site, err := h.startRabbitMQSite(ctx)
	if err != nil {
		return nil, err
	}
	site.config = "cluster_formation.peer_discovery_backend = classic_config\n"
	names := make([]string, size)
	for i := range names {
		names[i] = fmt.Sprintf("node%d@localhost", i+1)
		site.config += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s\n", i+1, names[i])
	}
	cluster := make(RabbitMQCluster, size)
	for i, name := range names {
		if cluster[i], err = h.prepareRabbitMQ(ctx, site, name); err != nil {
			return nil, err
		}
	}
	return cluster, cluster.Start(ctx)
}

// Start starts all nodes at once, since none is ready without a majority.
func (c RabbitMQCluster) Start(ctx context.Context) error {
	failures := make([]error, len(c))
	var starting sync.WaitGroup
	for i, broker := range c {
		starting.Go(func() { failures[i] = broker.Node.Start(ctx) })
	}
	starting.Wait()
	if err := errors.Join(failures...); err != nil || len(c) == 1 {
		return err
	}
	// The management API learns of the nodes some seconds after they have joined.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return c[0].Node.process.Await(ctx, func(context.Context) error { return c.joined() })
}

func (c RabbitMQCluster) joined() error {
	admin, err := c[0].Client()
	if err != nil {
		return err
	}
	nodes, err := admin.ListNodes()
	if err == nil && len(nodes) != len(c) {
		return fmt.Errorf("%d of %d nodes have joined the cluster", len(nodes), len(c))
	}
	return err
}
