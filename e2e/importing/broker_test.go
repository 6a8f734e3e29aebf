package importing

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (w *world) did(res *http.Response, err error) {
	w.t.Helper()
	w.Must(err)
	w.Must(res.Body.Close())
}

func (w *world) brokerBackend(namespace, url, more string) {
	w.t.Helper()
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
stringData: {username: %[2]q, password: %[3]q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: mq, namespace: %[1]s}
spec: {rabbitmq: {url: %[4]q, secretRef: {name: login}}, %[5]s}
`, namespace, w.Stack.RabbitMQ.Username, w.Stack.RabbitMQ.Password, url, more)))
}

func (w *world) plantVhost(name string, settings rabbithole.VhostSettings) {
	w.t.Helper()
	w.did(w.Broker().PutVhost(name, settings))
	w.t.Cleanup(func() { w.did(w.Broker().DeleteVhost(name)) })
}

func (w *world) plantUser(name, vhost string, tags ...string) {
	w.t.Helper()
	w.did(w.Broker().PutUser(name, rabbithole.UserSettings{Password: "by-hand", Tags: tags}))
	w.did(w.Broker().UpdatePermissionsIn(vhost, name, rabbithole.Permissions{Configure: "", Write: `^a\.b$`, Read: ".*"}))
}

// holdings describes users and vhosts as the broker has them, but for their ownership tags.
func (w *world) holdings(users, vhosts []string) (facts []string) {
	w.t.Helper()
	add := func(fact any, err error) {
		w.Must(err)
		facts = append(facts, fmt.Sprintf("%+v", fact))
	}
	plain := func(tags []string) []string {
		return slices.DeleteFunc(slices.Sorted(slices.Values(tags)), func(tag string) bool { return tag == "" || strings.HasPrefix(tag, "credkeel:") })
	}
	for _, name := range users {
		user, err := w.Broker().GetUser(name)
		w.Must(err)
		if user.Tags = plain(user.Tags); user.PasswordHash == "" {
			user.HashingAlgorithm = ""
		}
		add(*user, nil)
		add(w.Broker().ListPermissionsOf(name))
		add(w.Broker().ListTopicPermissionsOf(name))
		add(w.Broker().GetUserLimits(name))
	}
	for _, name := range vhosts {
		vhost, err := w.Broker().GetVhost(name)
		w.Must(err)
		add([]any{vhost.Description, plain(vhost.Tags), vhost.DefaultQueueType}, nil)
		add(w.Broker().GetVhostLimits(name))
		add(w.Broker().ListPoliciesIn(name))
	}
	return facts
}

func TestImportABroker(t *testing.T) {
	w := newWorld(t)
	proxy, id := w.Proxy(w.Stack.RabbitMQ.URL), harness.Name("i")
	w.brokerBackend(w.home, proxy.URL, "defaultFor: [User], grants: [{namespaces: ['*'], users: {names: ['{namespace}.*']}}]")
	w.operator("user")

	shop, odd := id+"-shop", id+"/注文 #1"
	w.plantVhost(shop, rabbithole.VhostSettings{Description: "Orders: \"new\"\nand old", Tags: []string{"prod", "eu"}, DefaultQueueType: "quorum"})
	w.plantVhost(odd, rabbithole.VhostSettings{})
	w.did(w.Broker().PutVhostLimits(shop, rabbithole.VhostLimitsValues{"max-queues": 50}))
	w.did(w.Broker().PutPolicy(shop, "keep: yes", rabbithole.Policy{
		Pattern: "^orders", ApplyTo: "queues", Priority: 2,
		Definition: rabbithole.PolicyDefinition{"max-length-bytes": 10_000_000_000, "dead-letter-exchange": "no", "queue-leader-locator": "balanced"},
	}))
	users := []string{id + "-app", id + "-App", id + "/app", id + " zoë\u202e", id + "-admin", id + "-certificate", id + "-unlimited"}
	for _, name := range users {
		w.plantUser(name, shop)
	}
	w.plantUser(id+"-admin", odd, "management", "administrator")
	w.did(w.Broker().PutUserWithoutPassword(id+"-certificate", rabbithole.UserSettings{}))
	w.did(w.Broker().UpdateTopicPermissionsIn(odd, id+"-app", rabbithole.TopicPermissions{Exchange: "amq.topic", Write: "^no$", Read: ""}))
	w.did(w.Broker().PutUserLimits(id+"-app", rabbithole.UserLimitsValues{"max-connections": 7}))
	w.did(w.Broker().PutUserLimits(id+"-unlimited", rabbithole.UserLimitsValues{"max-channels": -1}))

	w.plantUser(id+"-star*", shop)
	w.plantUser(id+"-spaced", shop, "not plain")
	w.plantUser(id+"-theirs", shop, "credkeel:elsewhere:0123")
	namesake := &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.ns, id+"-admin")}
	w.Create(namesake)
	w.WaitReady(namesake)

	before := w.holdings(users, []string{shop, odd})
	proxy.Reset()
	command := w.importing("broker", "--name", "*"+id+"*", "--name", w.Stack.RabbitMQ.Username)
	manifests := w.run("", command, 2,
		fmt.Sprintf(`user "%s-app": User %s/%[1]s-app`+"\n", id, w.ns),
		"it is an administrator", "its limits stay unmanaged",
		`-star*": skipped: no grant can allow`,
		`-spaced": skipped: it does not fit the kind User: spec.tags[0]`,
		`-theirs": left alone: it has Credkeel's tag`,
		fmt.Sprintf("left alone: User %s/%s declares it", w.ns, namesake.Name),
		"left alone: the Backend logs in with it",
		"Imported 9 objects; 3 left alone, 2 skipped.")
	app, err := w.Broker().GetUser(id + "-app")
	w.Must(err)
	for _, unwanted := range []string{app.PasswordHash, w.Stack.RabbitMQ.Password, "kind: Secret", "-star", "-spaced", "\u202e"} {
		if strings.Contains(manifests, unwanted) {
			t.Errorf("the manifests hold %q", unwanted)
		}
	}

	objects := w.observe(manifests, 9, &brokerv1alpha1.UserList{}, &brokerv1alpha1.VhostList{})
	w.equal("writes before Enforce", 0, proxy.Count(harness.Writes))
	w.equal("a second import", "", w.run("", command, 2, "Imported 0 objects; 12 left alone, 2 skipped."))
	w.enforce(objects)
	w.equal("writes, one for each adoption", 9, proxy.Count(harness.Writes))
	w.equal("the broker", before, w.holdings(users, []string{shop, odd}))
	w.Must(w.Login(id+"/app", "by-hand", shop))

	// What was imported outlives its object.
	for _, object := range objects {
		w.Delete(object)
	}
	for _, object := range objects {
		w.WaitGone(object)
	}
	w.equal("the broker without the objects", before, w.holdings(users, []string{shop, odd}))
}

func TestImportChoices(t *testing.T) {
	w := newWorld(t)
	proxy, id := w.Proxy(w.Stack.RabbitMQ.URL), harness.Name("i")
	w.brokerBackend(w.home, proxy.URL, "grants: [{namespaces: ['*'], vhosts: {names: ['*'], adopt: true, maxLimits: {queues: 5}}, users: {names: ['*'], vhosts: ['*'], adopt: true}}]")
	w.brokerBackend(w.ns, proxy.URL, "")
	w.plantVhost(id, rabbithole.VhostSettings{})
	w.plantUser(id, id)

	manifests := w.run("", w.importing("broker", "--backend", "mq", "--name", id), 2, "skipped: mode Enforce would set limit max-queues to 5", "Imported 1 object;")
	w.equal("a Backend whose grants suffice is written", false, strings.Contains(manifests, "kind: Backend"))

	local := w.importing("broker", "--backend", w.ns+"/mq", "--name", id, "--kinds", "Vhost", "-o", "out")
	w.run("", local, 0, "Imported 1 object;")
	w.run("", []string{"plan", "-f", "out", "--cluster-name", "here"}, 0, "through Backend "+w.ns+"/mq", `adopt vhost "`+id+`"`)
	w.run("", local, 0)
	file := filepath.Join(w.dir, "out", w.ns, "vhost-"+id+".yaml")
	w.Must(os.WriteFile(file, []byte("edited"), 0o600))
	w.run("", local, 1, "exists and says something else")
	text, err := os.ReadFile(file)
	w.Must(err)
	w.equal("the edited file", "edited", string(text))

	w.run("", w.importing("broker", "--backend", "mq", "--name", id+"-typo"), 1, "matches nothing")
	w.run("", w.importing("broker"), 1, "is the default for User", "--backend")
	w.run("", w.importing("iam", "--backend", "mq"), 1, "is of type rabbitmq")
	w.run("", w.importing("broker", "--backend", "other/mq"), 1, "cannot use Backend")
	w.run("", w.importing("broker", "--backend", "mq", "--name", id, "-n", "other"), 1, "does not watch namespace other")

	// A read that fails leaves nothing out: the import fails whole.
	proxy.Fail(http.StatusServiceUnavailable, "", harness.Path("/users/"+id))
	w.equal("manifests", "", w.run("", w.importing("broker", "--backend", "mq", "--name", id), 1, "planning user"))
	w.equal("writes", 0, proxy.Count(harness.Writes))
}

func TestNamesThatYAMLWouldMisreadStayText(t *testing.T) {
	w := newWorld(t)
	w.brokerBackend(w.home, w.Stack.RabbitMQ.URL, "defaultFor: [User]")
	vhost := w.ns + ": #a"
	w.plantVhost(vhost, rabbithole.VhostSettings{Description: "no", Tags: []string{"on", "0123"}})
	w.plantUser(w.ns+" \u202e'\"", vhost, "yes", "1e3", "1:30", "null", "0o7", "2001-01-01")
	w.did(w.Broker().UpdatePermissionsIn(vhost, w.ns+" \u202e'\"", rabbithole.Permissions{Configure: "~", Write: "y", Read: "a\n---\nb"}))
	manifests := w.run("", w.importing("broker", "--name", w.ns+"*"), 0, "Imported 2 objects")
	if strings.Contains(manifests, "\u202e") {
		t.Error("the manifests hold a character that turns the text around")
	}
	w.operator("user")
	w.observe(manifests, 2, &brokerv1alpha1.UserList{}, &brokerv1alpha1.VhostList{})
}
