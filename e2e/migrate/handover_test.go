package migrate_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func (f *fixture) tree(dir string) map[string]string {
	files := map[string]string{}
	f.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir+"/")] = string(text)
		return err
	}))
	return files
}

// sharedBackends gives the operator's namespace a Backend of each type, with no grant.
func (f *fixture) sharedBackends(own string) {
	stack := f.Stack
	f.Must(f.Apply(fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {name: logins},
 stringData: {token: %q, username: %q, password: %q, AWS_ACCESS_KEY_ID: %q, AWS_SECRET_ACCESS_KEY: %q}}
---
{apiVersion: credkeel.io/v1alpha1, kind: Backend, metadata: {name: vault},
 spec: {defaultFor: [SecretDefinition], vault: {url: %q, auth: {token: {secretRef: {name: logins}}}}}}
---
{apiVersion: credkeel.io/v1alpha1, kind: Backend, metadata: {name: broker}, spec: {rabbitmq: {url: %q, secretRef: {name: logins}}}}
---
{apiVersion: credkeel.io/v1alpha1, kind: Backend, metadata: {name: aws},
 spec: {defaultFor: [Group], qps: 0, aws: {region: %q, endpoint: %q, secretRef: {name: logins}}}}
`, stack.Vault.Token, stack.RabbitMQ.Username, stack.RabbitMQ.Password, stack.AWS.AccessKeyID, stack.AWS.SecretAccessKey,
		stack.Vault.URL, stack.RabbitMQ.URL, stack.AWS.Region, f.iam.URL), "-n", own))
}

func TestHandOver(t *testing.T) {
	f := newFixture(t)
	own := f.Namespace()
	f.sharedBackends(own)
	elsewhere := originals.Broker(f.Harness, own)
	elsewhere.Namespace = own
	consenting := &corev1.Secret{ObjectMeta: harness.Meta(own, elsewhere.ConnectionSecret.Name)}
	f.Update(consenting, func() { consenting.Annotations = map[string]string{"rabbitmq.com/topology-allowed-namespaces": f.ns} })

	legacy := f.oldUser("legacy", f.importing("legacy", "password", "first"))
	password := originals.UserBefore120(f.Harness, legacy)
	f.edit("legacy", "password", "never imported")
	remote := f.user("remote", func(user *rabbitmq.User) { user.Spec.RabbitmqClusterReference = elsewhere })
	needGrants := []relic{remote, f.definition("database"), f.group("developers", "alice", "bob"), f.group("unlisted")}
	all := append([]relic{f.user("orders"), f.user("billing", f.importing("billing", "password", "first")), f.inService(legacy, password)}, needGrants...)
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own))
	proxy := f.throughProxy()

	t.Log("a dry run writes manifests, and nothing to the cluster")
	before, after := t.TempDir(), t.TempDir()
	f.migrate(0, []string{"-o", before, "--operator-namespace", own}, "15 would be handed over, 0 left", "the import is dropped", "add --apply")
	f.equal("writes", 0, proxy.Count(realWrite))
	manifests := f.tree(before)
	username := remote.old[0].(*rabbitmq.User).Status.Username
	if !strings.Contains(manifests[f.ns+"/user-remote.yaml"], "username: "+username) || strings.Contains(manifests[f.ns+"/secretdefinition-database.yaml"], "instance") {
		t.Fatalf("want the username pinned, and no label that Argo CD prunes by: %v", manifests)
	}

	t.Log("what has no grant stays with its operator")
	f.migrate(2, apply(), "9 handed over, 6 left", "Denied")
	for _, r := range needGrants {
		f.wantUntouched(r)
	}

	t.Log("the grants that were written are enough")
	_, err := f.Kubectl("apply", "-f", filepath.Join(before, own))
	f.Must(err)
	for _, name := range []string{"vault", "broker", "aws"} {
		f.WaitReady(&corev1alpha1.Backend{ObjectMeta: harness.Meta(own, name)})
	}
	f.migrate(0, apply(), "6 handed over, 0 left")
	for _, r := range all {
		f.wantHandedOver(r)
	}
	f.equal("writes to IAM", 0, len(f.iam.Writes()))

	t.Log("another run does nothing, and writes the same manifests, which change nothing")
	proxy.Reset()
	f.migrate(0, apply("-o", after, "--operator-namespace", own), "0 handed over, 0 left")
	f.equal("writes", 0, proxy.Count(realWrite))
	for name, text := range f.tree(after) {
		f.equal(name, manifests[name], text)
	}
	f.equal("manifests", len(manifests), len(f.tree(after)))
	_, err = f.Kubectl("apply", "--recursive", "-f", after)
	f.Must(err)
	for _, r := range all {
		generation := r.successor.GetGeneration()
		f.Must(f.Get(r.successor))
		f.equal("the generation of "+r.successor.GetName(), generation, r.successor.GetGeneration())
	}

	t.Log("deletion deletes, as it did before")
	f.Delete(remote.successor)
	f.WaitGone(remote.successor)
	if _, err := f.Broker().GetUser(username); err == nil {
		t.Error("the broker user outlived its User")
	}
}

func TestInterruptedAfterEveryWrite(t *testing.T) {
	shared := newFixture(t)
	shared.startWithFlags()
	for kind, leave := range map[string]func(*fixture, string) relic{
		"user":             func(f *fixture, name string) relic { return f.user(name) },
		"secretdefinition": (*fixture).definition,
		"group":            func(f *fixture, name string) relic { return f.group(name, "member-"+name) },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := *shared
			f.Harness, f.t = shared.For(t), t
			proxy, args := f.throughProxy(), apply("--kinds", kind)
			writes := int32(0)
			for killed := true; killed; {
				writes++
				r := leave(&f, fmt.Sprintf("%s-%d", kind, writes))
				if killed = f.killAfter(proxy, writes, args); killed {
					f.migrate(0, args)
				}
				f.wantHandedOver(r)
				if user, ok := r.successor.(*brokerv1alpha1.User); ok {
					f.equal("the folded entries", []int{1, 1}, []int{len(user.Spec.Permissions), len(user.Spec.TopicPermissions)})
				}
			}
			if writes < 5 {
				t.Errorf("the hand-over took only %d writes", writes-1)
			}
		})
	}
}

// killAfter runs migrate and kills it once its nth write has been made, if it gets that far.
func (f *fixture) killAfter(proxy *harness.Proxy, n int32, args []string) (killed bool) {
	var (
		command = f.command(args...)
		writes  atomic.Int32
		started sync.WaitGroup
	)
	started.Add(1)
	defer proxy.After(func(harness.Request) {
		if started.Wait(); writes.Add(1) == n {
			_ = command.Process.Kill()
		}
	}, realWrite)()
	err := command.Start()
	started.Done()
	f.Must(err)
	if err := command.Wait(); writes.Load() < n {
		f.Must(err)
	}
	return writes.Load() >= n
}

// The topology operator stays on for those who have queues. Were a User ever terminating, it would delete the broker's.
func TestAFinalizerThatIsPutBackNeverRuns(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	proxy := f.throughProxy()
	r := f.user("orders")
	var restored atomic.Int32
	proxy.After(func(harness.Request) {
		if restored.Add(1) <= 3 {
			user := &rabbitmq.User{ObjectMeta: harness.Meta(f.ns, "orders")}
			if err := f.TryUpdate(user, func() { user.Finalizers = []string{rabbitmq.Finalizer} }); err != nil {
				t.Error(err)
			}
		}
	}, realWrite, harness.Method(http.MethodPatch), harness.Path("/rabbitmq.com/v1beta1/namespaces/"+f.ns+"/users/"))
	f.migrate(0, apply())
	f.equal("times that the finalizer was removed", int32(4), restored.Load())
	f.wantHandedOver(r)
}

// Losing its finalizer makes the topology operator write the user once more, with its own tags alone.
func TestALastWriteOfTheTopologyOperatorIsUndone(t *testing.T) {
	f := newFixture(t)
	f.Operator(harness.Watch(f.ns), harness.Controllers("user"), harness.Flags("--refresh-interval=1h"))
	proxy, old := f.throughProxy(), f.oldUser("orders")
	password := originals.User(f.Harness, old)
	var rewritten atomic.Bool
	proxy.After(func(harness.Request) {
		response, err := f.Broker().PutUser(old.Status.Username, rabbithole.UserSettings{Password: password, Tags: old.Spec.Tags})
		rewritten.Store(err == nil && response.Body.Close() == nil)
	}, realWrite, harness.Method(http.MethodDelete))
	f.migrate(0, apply())
	f.equal("that the user was written again", true, rewritten.Load())
	user, err := f.Broker().GetUser(old.Status.Username)
	f.Must(err)
	if !strings.Contains(strings.Join(user.Tags, ","), "credkeel:") {
		t.Errorf("the user has the tags %q, want an ownership tag", user.Tags)
	}
}

func TestABackendThatFailsOnceIsAskedAgain(t *testing.T) {
	f := newFixture(t)
	broker := f.Proxy(f.Stack.RabbitMQ.URL)
	f.edit(f.broker.ConnectionSecret.Name, "uri", broker.URL)
	f.startWithFlags()
	r := f.user("orders")
	recovers := broker.Fail(http.StatusInternalServerError, "", harness.Path("/api/users/"+r.old[0].(*rabbitmq.User).Status.Username))
	// The successor is updated only after its first verdict.
	f.throughProxy().Intercept(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		recovers()
		forward.ServeHTTP(w, request)
	}, harness.Method(http.MethodPut), harness.Path("/broker.credkeel.io/"))
	f.migrate(0, apply())
	f.wantHandedOver(r)
}
