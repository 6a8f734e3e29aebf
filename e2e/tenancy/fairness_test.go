package tenancy

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (c *cluster) waitRequests(proxy *harness.Proxy, atLeast int, match ...harness.Match) {
	c.t.Helper()
	c.Eventually(func() error {
		if got := proxy.Count(match...); got < atLeast {
			return fmt.Errorf("%d requests, want %d", got, atLeast)
		}
		return nil
	})
}

func TestAHangingBackendHoldsNoWorkerOfAnother(t *testing.T) {
	c := start(t, harness.Flags("--concurrency=2"))
	proxy := c.Proxy(c.Stack.Vault.URL)
	hanging := c.vault(c.operator.Namespace, "hanging", proxy.URL)
	hanging.Spec.Timeout = &metav1.Duration{Duration: time.Minute}
	c.WaitReady(c.share(hanging))
	healthy := c.share(c.vault(c.operator.Namespace, "healthy", c.Stack.Vault.URL))

	reads := harness.Path("/v1/secret/data/")
	proxy.Hang(reads)
	for i := range 5 {
		for _, tenant := range []string{c.shop, c.bank} {
			c.Create(through(hanging, definition(tenant, fmt.Sprint("stuck", i), fmt.Sprint("secret/data/", tenant, "/", i))))
		}
	}
	c.waitRequests(proxy, 2, reads)
	c.createReady(through(healthy, definition(c.shop, "db", c.stored(c.shop, "v"))))
	if got := proxy.Count(reads); got != 2 {
		t.Errorf("%d reads reached the hanging Backend, want only the 2 that fill its workers", got)
	}
}

func TestEachBackendHasItsOwnTimeout(t *testing.T) {
	c := start(t)
	proxy := c.Proxy(c.Stack.Vault.URL)
	resume := proxy.Hang()
	vault := c.vault(c.operator.Namespace, "vault", proxy.URL)
	vault.Spec.Timeout = &metav1.Duration{Duration: time.Second}
	db := through(c.share(vault), definition(c.shop, "db", c.stored(c.shop, "v")))
	c.Create(db)
	c.wantFailure(vault, corev1alpha1.ReasonBackendUnavailable, "did not answer in time")
	c.wantFailure(db, corev1alpha1.ReasonBackendUnavailable, "did not answer in time")
	c.Eventually(func() error {
		if early, _ := c.operator.Metric("credkeel_backend_request_duration_seconds_bucket", "le=10"); early == 0 {
			return errors.New("no request was given up before the default of 10s")
		}
		return nil
	})
	resume()
	c.WaitReady(vault)
	c.WaitReady(db)
}

// At two requests a second, shop's backlog lasts for minutes. The test counts turns, not time.
func TestOneNamespaceCannotUseUpASharedBackend(t *testing.T) {
	const backlog, qps = 200, 2
	c := start(t, harness.Flags("--concurrency=4"))
	proxy := c.Proxy(c.Stack.Vault.URL)
	vault := c.vault(c.operator.Namespace, "vault", proxy.URL)
	vault.Spec.QPS = new(int32(qps))
	began := time.Now()
	c.WaitReady(c.share(vault, corev1alpha1.KindSecretDefinition))
	for i := range backlog {
		c.Create(definition(c.shop, fmt.Sprint("flood", i), fmt.Sprint("secret/data/", c.shop, "/", i)))
	}
	flood := harness.Path("/v1/secret/data/" + c.shop)
	c.waitRequests(proxy, 1, flood)

	db := definition(c.bank, "db", c.stored(c.bank, "v"))
	c.Create(db)
	before := proxy.Count(flood)
	c.WaitReady(db)
	reads := proxy.Requests(harness.Path("/v1/secret/data/"))
	// In one line, bank would wait for the whole backlog, which shop's retries keep full.
	if overtook := slices.IndexFunc(reads, harness.Not(flood)) - before; overtook > backlog/2 {
		t.Errorf("bank waited for %d of shop's reads", overtook)
	}
	// The first second's worth may go at once.
	if elapsed := time.Since(began); float64(len(reads)) > qps*(elapsed.Seconds()+1) {
		t.Errorf("%d reads in %s are more than %d a second", len(reads), elapsed, qps)
	}
}
