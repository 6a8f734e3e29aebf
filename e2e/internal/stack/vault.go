package stack

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	vault "github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/e2e/internal/pki"
	"github.com/credkeel/credkeel/e2e/internal/process"
)

// Vault is an unsealed in-memory Vault with a KV v2 engine at secret/.
type Vault struct {
	URL string `json:"url"`
	// Token is a root token.
	Token     string `json:"token"`
	UnsealKey string `json:"unsealKey"`
	// CAPEM is set when URL is https.
	CAPEM string `json:"caPEM,omitempty"`
}

// Client is a root client that does not retry.
func (v Vault) Client() (*vault.Client, error) {
	client, err := vault.NewClient(&vault.Config{Address: v.URL, HttpClient: v.httpClient()})
	if err != nil {
		return nil, err
	}
	// Both are otherwise taken from the environment.
	client.SetToken(v.Token)
	client.ClearNamespace()
	return client, nil
}

func (v Vault) httpClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(v.CAPEM))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

const vaultTLSListener = `listener "tcp" {
  address         = %q
  cluster_address = %q
  tls_cert_file   = "tls.crt"
  tls_key_file    = "tls.key"
}
`

// StartVault starts Vault. Given a CA, it serves TLS with a certificate from
// that CA and asks clients for theirs, as the cert auth method needs.
func (h *Host) StartVault(ctx context.Context, ca *pki.CA) (Vault, error) {
	ports, err := process.FreePorts(ctx, 3)
	if err != nil {
		return Vault{}, err
	}
	v := Vault{URL: "http://" + ports[0].Addr(), Token: "root-" + rand.Text()}
	argv := []string{
		h.Tools.Conda("bin", "vault"), "server", "-dev", "-dev-no-store-token",
		"-dev-listen-address=" + ports[0].Addr(), "-dev-root-token-id=" + v.Token,
	}
	var files map[string][]byte
	if ca != nil {
		serving, err := ca.Issue("vault")
		if err != nil {
			return v, err
		}
		files = map[string][]byte{
			"tls.crt": serving.CertPEM,
			"tls.key": serving.KeyPEM,
			"tls.hcl": fmt.Appendf(nil, vaultTLSListener, ports[1].Addr(), ports[2].Addr()),
		}
		argv = append(argv, "-config=tls.hcl")
		v.URL, v.CAPEM = "https://"+ports[1].Addr(), string(ca.CertPEM)
	}
	dir, err := h.prepare("vault", files)
	if err != nil {
		return v, err
	}
	mounted := process.Answers(v.httpClient(), v.URL+"/v1/secret/config", "X-Vault-Token", v.Token)
	err = h.run(ctx, server{dir: dir, argv: argv, ready: func(ctx context.Context) (err error) {
		if v.UnsealKey, err = unsealKey(filepath.Join(dir, "vault.log")); err != nil {
			return err
		}
		return mounted(ctx)
	}})
	return v, err
}

// unsealKey reads the key from the banner, the only place a dev server gives it.
func unsealKey(log string) (string, error) {
	banner, err := os.ReadFile(log)
	if err != nil {
		return "", err
	}
	match := regexp.MustCompile(`Unseal Key: (\S+)\n`).FindSubmatch(banner)
	if match == nil {
		return "", errors.New("no unseal key was printed")
	}
	return string(match[1]), nil
}
