// Command demo runs bin/credkeel against the local servers, applies the samples
// and shows the result from each backend's side.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/credkeel/credkeel/e2e/internal/process"
	"github.com/credkeel/credkeel/e2e/internal/stack"
)

const (
	operatorNamespace = "credkeel-system"
	tenantNamespace   = "shop"
	secondNamespace   = "billing"
)

type demo struct {
	host    *stack.Host
	servers stack.Stack
	client  client.Client
	samples samples
}

func main() {
	once := flag.Bool("once", false, "exit after showing the proof")
	flag.Parse()
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *once)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\n==> Everything is stopped")
}

func run(ctx context.Context, once bool) error {
	host, err := stack.NewHost()
	if err != nil {
		return err
	}
	defer host.Close()
	d := &demo{host: host}
	if d.samples, err = readSamples(host.Tools.Root); err != nil {
		return err
	}
	if d.servers, err = host.Start(ctx, os.Stdout); err != nil {
		return err
	}
	if d.client, err = d.servers.Kubernetes.Client(); err != nil {
		return err
	}
	for _, name := range []string{operatorNamespace, tenantNamespace, secondNamespace} {
		if err := d.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	if err := d.createBackends(ctx); err != nil {
		return err
	}
	if err := d.seed(ctx); err != nil {
		return err
	}
	operator, err := d.startOperator(ctx)
	if err != nil {
		return err
	}
	defer operator.Kill()
	if err := d.prove(ctx); err != nil {
		return fmt.Errorf("%w\nThe operator's log ends:\n%s", err, process.Tail(d.operatorLog(), 30))
	}
	if once {
		return nil
	}
	d.invite()
	select {
	case <-ctx.Done():
		return nil
	case <-operator.Exited():
		return fmt.Errorf("the operator ended:\n%s", process.Tail(d.operatorLog(), 30))
	}
}

func (d *demo) operatorLog() string { return filepath.Join(d.host.Dir, "credkeel.log") }

func (d *demo) startOperator(ctx context.Context) (*process.Process, error) {
	fmt.Println("\n==> Starting credkeel run")
	ports, err := process.FreePorts(ctx, 2)
	if err != nil {
		return nil, err
	}
	s, probes, metrics := d.servers, ports[0].Addr(), ports[1].Addr()
	env := []string{
		"HOME=" + d.host.Dir,
		"AWS_ACCESS_KEY_ID=" + s.AWS.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + s.AWS.SecretAccessKey,
		"AWS_ENDPOINT_URL=" + s.AWS.URL, "AWS_EC2_METADATA_DISABLED=true",
	}
	operator, err := process.Start(d.operatorLog(), env,
		filepath.Join(d.host.Tools.Root, "bin", "credkeel"), "run",
		"--kubeconfig="+s.Kubernetes.Kubeconfig, "--namespace="+operatorNamespace, "--refresh-interval=5s",
		"--aws.region="+s.AWS.Region,
		"--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)
	if err != nil {
		return nil, err
	}
	if err := operator.Await(ctx, process.Answers(http.DefaultClient, "http://"+probes+"/readyz")); err != nil {
		operator.Kill()
		return nil, err
	}
	fmt.Printf("    metrics at http://%s/metrics\n", metrics)
	return operator, nil
}

func (d *demo) invite() {
	s := d.servers
	fmt.Printf(`
==> Try it from another terminal

    export PATH="%s:$PATH" KUBECONFIG=%q
    export VAULT_ADDR=%s VAULT_TOKEN=%s
    kubectl -n %[5]s get credkeel
    vault kv patch secret/shop/db password=changed    # reaches the Secret in about 5s
    kubectl -n %[5]s get secret database -o go-template='{{.data.password | base64decode}}'
    tail -f %s

    RabbitMQ's console is at %s (%s, %s).

Ctrl-C stops everything.
`, d.host.Tools.Bin(""), s.Kubernetes.Kubeconfig, s.Vault.URL, s.Vault.Token, tenantNamespace, d.operatorLog(),
		s.RabbitMQ.URL, s.RabbitMQ.Username, s.RabbitMQ.Password)
}
