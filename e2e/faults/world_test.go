package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/stack"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const (
	backendTimeout = 5 * time.Second
	overlap        = time.Second

	// bystander names the broker user, the IAM group, user and role, the Secrets and the stored secrets that are not the operator's.
	bystander = "bystander"
	// readers is an IAM group that is not the operator's either, but that Memberships join.
	readers = "readers"

	leasedPath = "rabbitmq/creds/app"
)

var (
	vhosts  = []string{"red", "green", "blue"}
	people  = []string{"ann", "bob", "cyd", "dee", "eve", "fay"}
	kvNames = []string{"one", "two", "three"}
)

// world is a cluster, a broker, a Vault and an IAM account of the test's own, with a proxy
// before each, and what is declared in them.
type world struct {
	*harness.Harness
	t      testing.TB
	random *rand.Rand
	began  time.Time

	iam   *strictiam.Server
	nodes stack.RabbitMQCluster
	// lostNode is the number, from 1, of the node that the balancer knows to be down.
	lostNode atomic.Int64
	// leasing is the broker for which Vault issues credentials. It is never wiped.
	leasing                         stack.RabbitMQ
	toAPI, toBroker, toVault, toIAM *harness.Proxy

	operator *replicas
	witness  *witness
	atRest   load
	// logins is how many Vault tokens the faults so far excuse.
	logins atomic.Int64

	// home is the operator's namespace.
	home        string
	tenants     []string
	declared    []corev1alpha1.Object
	rivalFanout *fanout
	// stored is the stamp of each KV secret's current values.
	stored map[string]string
	// unowned is the resource version of each tenant's bystander Secret.
	unowned       map[string]string
	unownedGroups map[string]strictiam.Group
	// foreignKeys has, by user, the access keys that the operator did not make.
	foreignKeys map[string]strictiam.AccessKey
	sealed      bool
	serial      int
}

func newWorld(t *testing.T, random *rand.Rand) *world {
	shared := harness.New(t)
	w := &world{
		t: t, random: random, began: time.Now(), iam: strictiam.Start(t), leasing: shared.Stack.RabbitMQ,
		stored: map[string]string{}, unowned: map[string]string{}, unownedGroups: map[string]strictiam.Group{},
	}
	w.Harness, w.nodes = shared.PrivateBrokerCluster(brokerSize())
	w.Harness = w.PrivateVault().PrivateCluster("*")
	w.toAPI, w.toBroker, w.toVault = w.KubernetesProxy(), w.Proxy(w.balance()), w.Proxy(w.Stack.Vault.URL)
	w.toIAM = w.Proxy(w.iam.URL, harness.KeepHost())
	w.witness = watchSecrets(t, w.Stack.Kubernetes)

	w.home = w.Namespace()
	w.seedBroker()
	w.seedIAM()
	w.shareBackends(w.seedVault())
	w.seedPrincipals()
	w.rivalFanout = rivalFanout(w.home)
	w.declare(w.rivalFanout)
	w.addTenant()
	w.addTenant()
	w.operator = startReplicas(w)
	w.note("the servers are up")
	return w
}

func (w *world) seedIAM() {
	w.iam.AddUsers(people...)
	for _, name := range []string{bystander, readers} {
		w.iam.PutGroup(strictiam.Group{Name: name, Path: "/", Members: []string{bystander}, Policies: []string{readOnly}})
		w.unownedGroups[name], _ = w.iam.Group(name)
	}
}

// seedVault returns the operator's login.
func (w *world) seedVault() map[string]string {
	root := w.Vault()
	write := func(path string, data map[string]any) *vault.Secret {
		reply, err := root.Logical().Write(path, data)
		w.Must(err)
		return reply
	}
	for _, name := range kvNames {
		w.store(name)
	}
	for _, folder := range []string{seededFolder, pushedFolder} {
		w.PutKV(folder+bystander, map[string]any{"key": "value"})
	}
	w.Must(root.Sys().Mount("rabbitmq", &vault.MountInput{Type: "rabbitmq"}))
	write("rabbitmq/config/connection", map[string]any{"connection_uri": w.leasing.URL, "username": w.leasing.Username, "password": w.leasing.Password})
	write("rabbitmq/roles/app", map[string]any{"vhosts": `{"/": {"configure": "^$", "write": "^$", "read": "^$"}}`})
	w.t.Cleanup(func() { _ = root.Sys().RevokePrefix(leasedPath) })

	w.Must(root.Sys().PutPolicy("operator", fmt.Sprintf(`
		path "secret/data/*" { capabilities = ["read"] }
		path "secret/data/%[2]s*" { capabilities = ["create", "read", "update"] }
		path "secret/data/%[3]s*" { capabilities = ["create", "read", "update", "delete"] }
		path "secret/metadata/%[3]s*" { capabilities = ["create", "read", "update", "patch"] }
		path "%[1]s" { capabilities = ["read"] }
		path "sys/leases/revoke/%[1]s/*" { capabilities = ["update"] }`, leasedPath, seededFolder, pushedFolder)))
	w.Must(root.Sys().EnableAuthWithOptions("approle", &vault.EnableAuthOptions{Type: "approle"}))
	write("auth/approle/role/operator", map[string]any{"role_id": "operator", "token_policies": "operator", "token_period": "24h"})
	return map[string]string{"role_id": "operator", "secret_id": write("auth/approle/role/operator/secret-id", nil).Data["secret_id"].(string)}
}

func (w *world) shareBackends(vaultLogin map[string]string) {
	broker := w.Stack.RabbitMQ
	w.witness.plant(vaultLogin["secret_id"], broker.Password, strictiam.SecretAccessKey)
	for _, backend := range []*corev1alpha1.Backend{
		vaultBackend(w.Harness, w.home, w.toVault.URL, vaultLogin),
		brokerBackend(w.Harness, w.home, w.toBroker.URL),
		iamBackend(w.Harness, w.home, w.toIAM.URL),
	} {
		backend.Spec.Timeout = duration(backendTimeout)
		if aws := backend.Spec.AWS; aws != nil {
			aws.OIDCProviderARN = oidcProvider
		}
		backend.Spec.Grants = grantsFor("*")
		w.Create(backend)
	}
}

// grantsFor grants everything to some namespaces, and to the strict ones among them under mustCleanUp.
func grantsFor(namespaces ...string) []corev1alpha1.Grant {
	all, stored := corev1alpha1.Patterns{"*"}, corev1alpha1.Patterns{"secret/data/**"}
	lax := corev1alpha1.Grant{
		Namespaces: namespaces,
		Secrets:    &corev1alpha1.SecretsGrant{Paths: stored, WritePaths: stored, DynamicPaths: corev1alpha1.Patterns{leasedPath}},
		Users:      &corev1alpha1.UsersGrant{Names: all, VHosts: all, Tags: all},
		Groups:     &corev1alpha1.GroupsGrant{Names: all, Members: all, Policies: corev1alpha1.Patterns{readOnly}, InlinePolicies: true},
		IAMUsers:   &corev1alpha1.IAMUsersGrant{PrincipalsGrant: principalsGrant(), AccessKeys: true},
		IAMRoles:   &corev1alpha1.IAMRolesGrant{PrincipalsGrant: principalsGrant()},
		VHosts:     &corev1alpha1.VHostsGrant{Names: all},
	}
	strict := lax
	strict.MustCleanUp, strict.Namespaces = true, corev1alpha1.Patterns{strictTenant + "-*"}
	if !slices.Contains(namespaces, "*") {
		strict.Namespaces = append(slices.DeleteFunc(slices.Clone(namespaces), func(ns string) bool { return !strings.HasPrefix(ns, strictTenant) }), strictTenant)
	}
	return []corev1alpha1.Grant{strict, lax}
}

// addTenant makes a namespace with an object of every sort, and with a rival of each kind,
// which claims what is the bystander's.
func (w *world) addTenant() {
	prefix := strictTenant
	if len(w.tenants) > 0 && strings.HasPrefix(w.tenants[len(w.tenants)-1], strictTenant) {
		prefix = "tenant"
	}
	ns := w.name(prefix)
	unowned := &corev1.Secret{ObjectMeta: harness.Meta(ns, bystander), StringData: map[string]string{"key": "value"}}
	w.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", ns)}, unowned, w.exportable(ns, rival))
	w.tenants, w.unowned[ns] = append(w.tenants, ns), unowned.ResourceVersion
	w.patch(w.rivalFanout, func(corev1alpha1.Object) { w.rivalFanout.Spec.Namespaces = slices.Clone(w.tenants) })
	w.declare(fixtures(ns)...)
	for _, s := range sorts() {
		w.create(s, ns)
	}
}

// await retries check until it passes, and meanwhile restarts an operator that has ended.
func (w *world) await(what string, check func() error) {
	w.t.Helper()
	// Only a failing run spends it.
	patience := 3 * time.Minute
	if *soak > 0 {
		patience += 5 * time.Minute // A definition may use up its issues, and wait this long for the next.
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if w.operator != nil {
			w.operator.revive()
		}
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("waited %s for %s:\n%v", patience, what, err)
		}
	}
}

// awaitReason waits until some objects have come to rest with a reason.
func (w *world) awaitReason(reason string, objects ...corev1alpha1.Object) {
	w.t.Helper()
	for _, declared := range objects {
		w.await(describe(declared)+" to be "+reason, func() error {
			object := declared.DeepCopyObject().(corev1alpha1.Object)
			if err := w.Get(object); err != nil {
				return err
			}
			return differ("its state", reason, verdict(object, reason))
		})
	}
}

func (w *world) note(format string, args ...any) {
	w.t.Helper()
	w.t.Logf("%5.1fs %s", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

// name is never given twice, and is the same on each run of a seed.
func (w *world) name(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s-%d", prefix, w.serial)
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

// some returns a subset, in order and never nil: an absent list would not be managed.
func some[T any](w *world, from []T) []T {
	chosen := []T{}
	for _, item := range from {
		if w.random.IntN(2) == 0 {
			chosen = append(chosen, item)
		}
	}
	return chosen
}
