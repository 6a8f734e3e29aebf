package faults

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// replicas does for the operator what a Deployment and a kubelet would. The standby runs only
// for a handover.
type replicas struct {
	w       *world
	options harness.Option

	// mu guards leader and killed against the proxies' hooks.
	mu              sync.Mutex
	leader, standby *harness.Operator
	killed          bool
}

func startReplicas(w *world) *replicas {
	r := &replicas{w: w, options: harness.Options(harness.InNamespace(w.home), harness.Through(w.toAPI),
		harness.Flags("--leader-elect", "--leader-election-id=lead", "--refresh-interval=2s", "--concurrency=4", "--zap-log-level=debug"))}
	w.logins.Add(1)
	r.leader = w.Operator(r.options)
	return r
}

// kill may be called from any goroutine.
func (r *replicas) kill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.killed = true
	r.leader.Kill()
}

// revive restarts the leader if it has ended. Deleting its lease saves waiting for that to run out.
func (r *replicas) revive() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leader.Running() {
		return
	}
	if !r.killed {
		r.requireLostLease()
	}
	r.w.Must(client.IgnoreNotFound(r.w.Client.Delete(r.w.Context(), r.lease())))
	r.w.logins.Add(1)
	r.killed = false
	r.leader.Relaunch()
}

// requireLostLease accepts the one reason that a leader has to end by itself. A busy machine can give it at any time.
func (r *replicas) requireLostLease() {
	if log := r.leader.Log(); !strings.Contains(log[max(len(log)-8<<10, 0):], "leader election lost") {
		r.w.t.Fatalf("the operator exited with %d, though it was not killed and did not lose its lease", r.leader.Wait())
	}
}

func (r *replicas) lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: harness.Meta(r.w.home, "lead")}
}

// awaitLeader waits until the lease is next taken or renewed.
func (r *replicas) awaitLeader() {
	since, lease := time.Now(), r.lease()
	r.w.await("a leader", func() error {
		if err := r.w.Get(lease); err != nil {
			return err
		}
		if *lease.Spec.HolderIdentity == "" || lease.Spec.RenewTime.Time.Before(since) {
			return errors.New("nobody has renewed the lease")
		}
		return nil
	})
}

// handOver starts the standby, and has it take over from a leader that end stops in mid-work.
func (r *replicas) handOver(end func(*harness.Operator)) {
	r.startStandby()
	r.w.churn()
	if r.leader.Running() {
		end(r.leader)
	} else {
		r.requireLostLease()
	}
	r.mu.Lock()
	r.leader, r.standby = r.standby, r.leader
	r.mu.Unlock()
	r.w.churn()
	r.awaitLeader()
}

func (r *replicas) startStandby() {
	r.w.logins.Add(1)
	if r.standby == nil {
		r.standby = r.w.Operator(r.options)
	} else {
		r.standby.Restart()
	}
}

// freeze stops the leader in mid-work, and resumes it once the standby has changed what it was
// working on. The new leader is paused meanwhile, so that any write is the old one's.
func (r *replicas) freeze() {
	w, old := r.w, r.leader
	signal := func(replica *harness.Operator, signal syscall.Signal) { w.Must(syscall.Kill(replica.PID(), signal)) }
	writes := func() (all []harness.Request) {
		for _, proxy := range []*harness.Proxy{w.toAPI, w.toBroker, w.toVault, w.toIAM} {
			all = append(all, proxy.Requests(isWork)...)
		}
		return all
	}
	r.handOver(func(*harness.Operator) { signal(old, syscall.SIGSTOP) })
	w.judgeSoFar()
	w.churn()
	signal(r.leader, syscall.SIGSTOP)
	var before []harness.Request
	for calm := 0; calm < 3; time.Sleep(100 * time.Millisecond) {
		// What the new leader had sent is still arriving.
		now := writes()
		if calm++; len(now) != len(before) {
			before, calm = now, 0
		}
	}
	signal(old, syscall.SIGCONT)
	if code := old.Wait(); code != 1 || old.Logged("leader election lost") != nil {
		w.t.Errorf("the old leader exited with %d, want 1 for its lost lease", code)
	}
	if after := writes(); len(after) != len(before) {
		w.t.Errorf("the old leader wrote after it was resumed: %v", differ("writes", fmt.Sprintln(before), fmt.Sprintln(after)))
	}
	signal(r.leader, syscall.SIGCONT)
}

func (r *replicas) logs() string {
	if r.standby == nil {
		return r.leader.Log()
	}
	return r.leader.Log() + r.standby.Log()
}

// load is what a process holds. Its open files are nearly all connections.
type load struct{ goroutines, files int }

// load scrapes the leader, and hands the scrape to the witness.
func (r *replicas) load() (load, error) {
	if err := r.leader.Probe("/readyz"); err != nil {
		return load{}, err
	}
	scrape, err := r.leader.TryMetrics()
	if err != nil {
		return load{}, err
	}
	r.w.witness.overhear("the metrics", scrape)
	gauge := func(name string) (int, error) {
		match := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindStringSubmatch(scrape)
		if match == nil {
			return 0, fmt.Errorf("%s is not exported", name)
		}
		return strconv.Atoi(match[1])
	}
	goroutines, noGoroutines := gauge("go_goroutines")
	files, noFiles := gauge("process_open_fds")
	return load{goroutines, files}, errors.Join(noGoroutines, noFiles)
}
