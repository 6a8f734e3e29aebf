// Package stack runs the servers Credkeel talks to as plain processes on free
// loopback ports: a Kubernetes control plane, RabbitMQ, Vault, and moto in place
// of AWS.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// FileVariable names the environment variable that holds the path of a running
// stack's description.
const FileVariable = "CREDKEEL_STACK"

// Stack says where the servers are and how to administer them.
type Stack struct {
	Kubernetes Kubernetes `json:"kubernetes"`
	RabbitMQ   RabbitMQ   `json:"rabbitmq"`
	Vault      Vault      `json:"vault"`
	AWS        AWS        `json:"aws"`
}

// Start installs what is missing and starts every server, with Credkeel's CRDs
// applied. It reports progress to out.
func (h *Host) Start(ctx context.Context, out io.Writer) (Stack, error) {
	var s Stack
	if err := h.Tools.Install(ctx, out, "conda", "etcd"); err != nil {
		return s, err
	}
	crds, err := filepath.Glob(filepath.Join(h.Tools.Root, "config", "crd", "bases", "*.yaml"))
	if err != nil {
		return s, err
	}
	fmt.Fprintln(out, "==> Starting the local servers")
	began := time.Now()
	var printing sync.Mutex
	report := func(name, url string, err error) error {
		if err != nil {
			return fmt.Errorf("starting %s: %w", name, err)
		}
		printing.Lock()
		defer printing.Unlock()
		fmt.Fprintf(out, "    %-11s %-24s up after %.0fs\n", name, url, time.Since(began).Seconds())
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Kubernetes, err = h.StartKubernetes(ctx, KubernetesOptions{CRDs: crds})
		return report("Kubernetes", s.Kubernetes.URL, err)
	})
	group.Go(func() (err error) {
		s.RabbitMQ, err = h.StartRabbitMQ(ctx)
		return report("RabbitMQ", s.RabbitMQ.URL, err)
	})
	group.Go(func() (err error) {
		s.Vault, err = h.StartVault(ctx, nil)
		return report("Vault", s.Vault.URL, err)
	})
	group.Go(func() (err error) {
		s.AWS, err = h.StartAWS(ctx)
		return report("moto (AWS)", s.AWS.URL, err)
	})
	err = group.Wait()
	return s, err
}

// Save writes the description for other processes to Load.
func (s Stack) Save(path string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

// Load reads the description of a running stack.
func Load(path string) (Stack, error) {
	var s Stack
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		return s, fmt.Errorf("%w; run `make stack`, or unset %s", err, FileVariable)
	}
	return s, nil
}
