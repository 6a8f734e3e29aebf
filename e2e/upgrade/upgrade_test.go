package upgrade_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/compat"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/released"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

func TestUpgrade(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release released.Release) {
		tree, binary := release.Tree(t), release.Binary(t)
		c := newCluster(t)

		c.install(tree)
		c.run(binary)
		c.working, c.revoked = c.own.setUpOwnKinds()
		maps.Copy(c.working, c.dropIn.setUpDropIn())
		c.checkLogins()
		metrics := c.scrape()
		c.stop()

		c.takeOver("on the released CRDs and RBAC")
		c.checkMetrics(tree, metrics)
		// A running operator might look for a new kind between its CRD and its rights, and be refused.
		c.stop()
		c.install(c.Root)
		c.takeOver("on its own CRDs and RBAC")

		c.carryOn()
		c.deleteAll()
	})
}

// cluster has two installations, since a kind is served either as Credkeel's own or as a drop-in.
// The first is cluster-wide, and the second has only Roles.
type cluster struct {
	*harness.Harness

	t           *testing.T
	own, dropIn *installation
	working     map[string]login
	revoked     []login
}

func newCluster(t *testing.T) *cluster {
	h := harness.New(t).PrivateCluster()
	dropIn := newInstallation(t, h, `{watchNamespaces: [shop], crds: {enabled: false},
  controllers: {user: {dropIn: true}, group: {dropIn: true}, secretdefinition: {dropIn: true}}}`)
	own := newInstallation(t, h, "{excludeNamespaces: ["+dropIn.Home+"]}")
	return &cluster{Harness: h, t: t, own: own, dropIn: dropIn}
}

func (c *cluster) both() []*installation { return []*installation{c.own, c.dropIn} }

func (c *cluster) install(tree string) {
	c.t.Helper()
	for _, in := range c.both() {
		in.applyChart(tree)
	}
	// This comes last, so that its wait covers the chart's CRDs too.
	c.InstallCRDs(filepath.Join(tree, "config", "crd", "drop-in"))
}

func (c *cluster) run(binary string) {
	c.t.Helper()
	for _, in := range c.both() {
		in.run(binary)
	}
}

func (c *cluster) stop() {
	for _, in := range c.both() {
		in.operator.Stop()
		in.operator = nil
		in.forgetRequests()
	}
}

// takeOver starts the binary under test, which must find nothing to do.
func (c *cluster) takeOver(when string) {
	c.t.Helper()
	c.run(c.Binary)
	for _, in := range c.both() {
		in.Settle(in.operator, in.objects...)
		in.checkOnlyRead(when)
		in.Must(in.synced())
		in.checkNothingForbidden()
	}
	c.checkLogins()
}

// checkLogins tries them side by side, since RabbitMQ takes three seconds to refuse one.
func (c *cluster) checkLogins() {
	c.t.Helper()
	var logins sync.WaitGroup
	for name, l := range c.working {
		logins.Go(func() {
			if err := c.Login(l.username, l.password, l.vhost); err != nil {
				c.t.Errorf("the login %q does not work: %v", name, err)
			}
		})
	}
	for _, l := range c.revoked {
		logins.Go(func() {
			if err := c.Login(l.username, l.password, l.vhost); !errors.Is(err, amqp.ErrCredentials) {
				c.t.Errorf("logging in as %s with a password that has ended: got %v, want it refused", l.username, err)
			}
		})
	}
	logins.Wait()
}

// end moves logins from those that must work to those that must not.
func (c *cluster) end(names ...string) {
	for _, name := range names {
		c.revoked = append(c.revoked, c.working[name])
		delete(c.working, name)
	}
}

func (c *cluster) scrape() []string {
	return []string{c.own.operator.Metrics(), c.dropIn.operator.Metrics()}
}

// checkMetrics also fails if the released processes never exported a metric of their manual's,
// which would then go unchecked.
func (c *cluster) checkMetrics(tree string, before []string) {
	c.t.Helper()
	for _, page := range []string{"monitoring.md", "drop-in.md"} {
		text, err := os.ReadFile(filepath.Join(tree, "docs", page))
		c.Must(err)
		rows := regexp.MustCompile("(?m)^\\| `((?:credkeel|secrets_manager)_\\w+)`").FindAllSubmatch(text, -1)
		if len(rows) == 0 {
			c.t.Errorf("%s lists no metric", page)
		}
		for _, row := range rows {
			if !strings.Contains(strings.Join(before, ""), fmt.Sprintf("# TYPE %s ", row[1])) {
				c.t.Errorf("nothing in this test has the release export %s", row[1])
			}
		}
	}
	var all []string
	for i, after := range c.scrape() {
		breaks, err := compat.Metrics(before[i], after)
		c.Must(err)
		all = append(all, breaks...)
	}
	slices.Sort(all)
	judge(c.t)(slices.Compact(all), nil)
}

// carryOn has the new binary continue what the release began. Since that takes writes of every
// sort, it also shows that the proxies would have seen them.
func (c *cluster) carryOn() {
	c.t.Helper()
	own := c.own
	if own.isRevoked(own.serialIn("annotated-certificate")) {
		c.t.Error("the certificate in use is revoked")
	}
	own.checkOnlyRead("while idle")
	c.dropIn.checkOnlyRead("while idle")

	own.passTime("rotating-user-credentials", 24*time.Hour)
	c.end("previous")
	// The release added bob, and dave was there before it.
	own.Put(own.Object("Group", "additive", `{adopt: true, users: [alice], membershipPolicy: Additive}`))
	own.PutKV(own.Expand("shop/db"), shop.Fields{"password": "second", "port": 5432})
	own.Delete(own.SecretNamed("lease"))
	own.Delete(own.SecretNamed("certificate"))
	// New requests reach what the release issued.
	certificate := own.serialIn("annotated-certificate")
	for _, name := range []string{"annotated-lease", "annotated-certificate"} {
		own.Annotate(own.Object("SecretDefinition", name, "{}"), brokerv1alpha1.RevokeAtAnnotation, "2")
	}
	c.end("annotated-lease")
	own.settle()
	c.working["second lease"], c.working["annotated-lease"] = own.loginIn("lease", "/"), own.loginIn("annotated-lease", "/")
	if !own.isRevoked(certificate) {
		c.t.Error("the certificate that the release was issued is not revoked")
	}

	// The release copied this password to a second Secret.
	imported := c.dropIn.SecretNamed("import")
	c.Update(imported, func() { imported.Data["password"] = []byte("second") })
	c.dropIn.settle()
	c.end("drop-in imported")
	c.working["drop-in imported"] = c.dropIn.loginIn("import", "shop")
	c.working["drop-in copy"] = c.dropIn.loginIn("imported-user-credentials", "shop")

	c.checkLogins()
	writes := strings.Join(own.writes(), "\n") + "\n"
	for _, want := range []string{
		"RabbitMQ: DELETE /api/users/shop.rotating\n",
		"IAM: POST / RemoveUserFromGroup\n",
		"Vault: GET /v1/shop/rabbitmq/creds/app\n",
		"Vault: POST /v1/shop/pki/issue/app\n",
		"Secret: PUT /api/v1/namespaces/shop/secrets/adopted\n",
	} {
		if !strings.Contains(writes, own.Expand(want)) {
			c.t.Errorf("the writes lack %q:\n%s", want, writes)
		}
	}
}

// deleteAll checks that only what is retained, adopted or not the operator's outlives the objects.
func (c *cluster) deleteAll() {
	c.t.Helper()
	for _, in := range c.both() {
		in.deleteAll()
		in.checkNothingForbidden()
	}
	c.end(slices.DeleteFunc(slices.Collect(maps.Keys(c.working)), func(name string) bool { return name == "adopted" || name == "retained" })...)
	c.checkLogins()

	// A certificate's record is cleared up at the start.
	c.own.run(c.Binary)
	c.own.waitLeft(
		"ConfigMap credkeel-cluster",
		"IAM group shop.additive [alice dave]", "IAM group shop.adopted [alice dave]", "IAM group shop.joined [dave]", "IAM group shop.retained [bob]",
		"Secret adopted", "Secret adopted-user-credentials", "Secret broker", "Secret import", "Secret leaked", "Secret retained", "Secret retained-user-credentials",
		"broker user shop.adopted []", "broker user shop.retained []",
	)
	c.dropIn.waitLeft("ConfigMap credkeel-cluster", "Secret broker", "Secret import")
}

// waitLeft waits for Kubernetes' garbage collector too.
func (in *installation) waitLeft(want ...string) {
	in.t.Helper()
	in.Eventually(func() error {
		if diff := cmp.Diff(want, in.left()); diff != "" {
			return errors.New("left behind (-want +got):\n" + diff)
		}
		return nil
	})
}

func (in *installation) left() []string {
	in.t.Helper()
	var all []string
	note := func(format string, args ...any) {
		all = append(all, strings.ReplaceAll(fmt.Sprintf(format, args...), in.Name, "shop"))
	}
	var records corev1.ConfigMapList
	in.Must(in.Client.List(in.Context(), &records, client.InNamespace(in.Home)))
	for _, record := range records.Items {
		if record.Name != "kube-root-ca.crt" {
			note("ConfigMap %s", record.Name)
		}
	}
	for _, secret := range in.Secrets() {
		note("Secret %s", secret.Name)
	}
	for _, group := range in.Account.Groups() {
		note("IAM group %s %v", group.Name, group.Members)
	}
	broker := in.Broker()
	broker.Endpoint = in.BrokerProxy.URL
	users, err := broker.ListUsers()
	in.Must(err)
	for _, user := range users {
		if strings.HasPrefix(user.Name, in.Name) {
			note("broker user %s %v", user.Name, user.Tags)
		}
	}
	// Vault lists nothing where no lease is left.
	leases, err := in.Vault().Logical().List(in.Expand("sys/leases/lookup/shop/rabbitmq/creds/app"))
	in.Must(err)
	if leases != nil {
		note("leases %v", leases.Data["keys"])
	}
	slices.Sort(all)
	return all
}
