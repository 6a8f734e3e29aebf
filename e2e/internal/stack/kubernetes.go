package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/credkeel/credkeel/e2e/internal/pki"
	"github.com/credkeel/credkeel/e2e/internal/process"
)

// Kubernetes is a control plane without nodes: objects are stored, authorized
// and garbage-collected, but no pod runs.
type Kubernetes struct {
	URL   string `json:"url"`
	CAPEM string `json:"caPEM"`
	// Token and Kubeconfig belong to the cluster's administrator.
	Token      string `json:"token"`
	Kubeconfig string `json:"kubeconfig"`
	// AuditLog is the path of the audit log, if one was asked for.
	AuditLog string `json:"auditLog,omitempty"`
	// APIServer keeps its objects across a restart, since etcd goes on running.
	APIServer *Restartable `json:"-"`
}

// KubernetesOptions shape a control plane.
type KubernetesOptions struct {
	// CRDs are the paths of manifests to establish.
	CRDs []string
	// Audit logs every request but the control plane's own.
	Audit bool
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [system:apiserver, controller-manager]}
- {level: Metadata}
`

// Config is the administrator's client configuration, without a rate limit.
func (k Kubernetes) Config() *rest.Config {
	return &rest.Config{
		Host:            k.URL,
		BearerToken:     k.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(k.CAPEM)},
		QPS:             -1,
	}
}

// WriteKubeconfig writes a kubeconfig that logs in with token.
func (k Kubernetes) WriteKubeconfig(path, token string) error {
	const name = "credkeel-local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: k.URL, CertificateAuthorityData: []byte(k.CAPEM)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// StartKubernetes starts etcd, kube-apiserver and kube-controller-manager.
func (h *Host) StartKubernetes(ctx context.Context, opts KubernetesOptions) (Kubernetes, error) {
	etcd, err := h.startEtcd(ctx)
	if err != nil {
		return Kubernetes{}, err
	}
	managerToken := rand.Text()
	k, err := h.startAPIServer(ctx, etcd, managerToken, opts.Audit)
	if err != nil {
		return k, err
	}
	// CRDs go first: the garbage collector looks for new kinds only twice a minute.
	if len(opts.CRDs) > 0 {
		if err := h.InstallCRDs(ctx, k, opts.CRDs...); err != nil {
			return k, err
		}
	}
	return k, h.startControllerManager(ctx, k, managerToken)
}

// Kubectl runs kubectl as the administrator of k and returns what it printed.
func (h *Host) Kubectl(ctx context.Context, k Kubernetes, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, h.Tools.Bin("kubectl"), args...)
	cmd.Dir, cmd.Env = h.Tools.Root, []string{"HOME=" + h.Dir, "KUBECONFIG=" + k.Kubeconfig}
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

func (h *Host) startEtcd(ctx context.Context) (string, error) {
	ports, err := process.FreePorts(ctx, 2)
	if err != nil {
		return "", err
	}
	dir, err := h.prepare("etcd", nil)
	if err != nil {
		return "", err
	}
	client, peer := "http://"+ports[0].Addr(), "http://"+ports[1].Addr()
	return client, h.run(ctx, server{
		dir: dir,
		argv: []string{
			h.Tools.Bin("etcd"), "--data-dir=data", "--unsafe-no-fsync", "--log-level=warn",
			"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		},
		ready: process.Answers(http.DefaultClient, client+"/health"),
	})
}

func (h *Host) startAPIServer(ctx context.Context, etcd, managerToken string, audit bool) (Kubernetes, error) {
	var k Kubernetes
	ports, err := process.FreePorts(ctx, 1)
	if err != nil {
		return k, err
	}
	ca, err := pki.NewCA()
	if err != nil {
		return k, err
	}
	serving, err := ca.Issue("kube-apiserver")
	if err != nil {
		return k, err
	}
	k = Kubernetes{URL: "https://" + ports[0].Addr(), CAPEM: string(ca.CertPEM), Token: rand.Text()}
	dir, err := h.prepare("kube-apiserver", map[string][]byte{
		"tls.crt":    serving.CertPEM,
		"tls.key":    serving.KeyPEM,
		"tokens.key": ca.KeyPEM,
		"audit.yaml": []byte(auditPolicy),
		"users.csv":  fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,controller-manager,2,system:masters\n", k.Token, managerToken),
	})
	if err != nil {
		return k, err
	}
	k.Kubeconfig = filepath.Join(dir, "kubeconfig")
	if err := k.WriteKubeconfig(k.Kubeconfig, k.Token); err != nil {
		return k, err
	}
	argv := []string{
		h.Tools.Conda("bin", "kube-apiserver"), "--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1", "--secure-port=" + ports[0].String(),
		// The reconciler of the "kubernetes" Service refuses a loopback address.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--token-auth-file=users.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=" + k.URL,
		"--service-account-key-file=tokens.key", "--service-account-signing-key-file=tokens.key",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-cluster-ip-range=10.0.0.0/16", "--enable-priority-and-fairness=false",
	}
	if audit {
		k.AuditLog = filepath.Join(dir, "audit.log")
		argv = append(argv, "--audit-policy-file=audit.yaml", "--audit-log-path="+k.AuditLog)
	}
	client, err := rest.HTTPClientFor(k.Config())
	if err != nil {
		return k, err
	}
	k.APIServer = &Restartable{host: h, ports: ports, server: server{dir: dir, argv: argv, ready: process.Answers(client, k.URL+"/readyz")}}
	return k, k.APIServer.Start(ctx)
}

func (h *Host) startControllerManager(ctx context.Context, k Kubernetes, token string) error {
	dir, err := h.prepare("kube-controller-manager", nil)
	if err != nil {
		return err
	}
	if err := k.WriteKubeconfig(filepath.Join(dir, "kubeconfig"), token); err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(k.Config())
	if err != nil {
		return err
	}
	return h.run(ctx, server{
		dir: dir,
		argv: []string{
			h.Tools.Conda("bin", "kube-controller-manager"), "--kubeconfig=kubeconfig",
			"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000",
			"--controllers=garbage-collector-controller,namespace-controller,serviceaccount-controller,clusterrole-aggregation-controller",
		},
		// It serves nothing, so its first piece of work stands in for a probe.
		ready: process.Answers(client, k.URL+"/api/v1/namespaces/default/serviceaccounts/default"),
	})
}
