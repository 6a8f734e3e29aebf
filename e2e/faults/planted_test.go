package faults

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	vault "github.com/hashicorp/vault/api"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// A planted fault is a wrong that the operator could do, done by the test. It is not undone.
type planted struct {
	name  string
	plant func()
	// want are patterns for what the check must say after it, and must not say before.
	want []string
}

func says(patterns ...string) []string { return patterns }

func TestEveryCheckFailsOnAPlantedFault(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rand.New(rand.NewPCG(1, 0)))
	w.await("the first objects", w.asDeclared)
	w.await("the load at rest", func() (err error) {
		w.atRest, err = w.operator.load()
		return err
	})
	history := func() error {
		_, err := w.operator.load()
		w.checkHistory()
		return err
	}
	w.await("an event", func() error { return atLeast(1, w.toAPI.Count(harness.Path("/events"))) })
	w.expectFindings(history, slices.Concat(w.wrongsInHistory(), w.wrongsInKeyHistory()))
	w.await("the repairs", w.asDeclared)
	w.expectFindings(w.nothingPiledUp, w.pileUps())

	var secrets corev1.SecretList
	w.Must(w.Client.List(w.Context(), &secrets))
	var ended []corev1alpha1.Object
	for _, s := range accessSorts() {
		w.expectFindings(func() error { return w.haveNoAccess(ended, byName(secrets)) },
			[]planted{{"access that has not ended", func() { ended = w.all(s)[:1] }, says(string(s) + `-\d+ still has access`)}})
		ended = nil
	}

	// What follows must not be repaired.
	revive := func() error {
		w.operator.revive()
		return nil
	}
	w.expectFindings(revive, []planted{{"a crash", w.operator.leader.Kill, says("was not killed")}})
	// Each of these lists hides the wrongs of the one before from the check.
	w.expectFindings(w.asDeclared, slices.Concat(w.wrongsInPrincipals(), w.wrongsInTheStore(), w.wrongsInBackends(), w.wrongsInSecrets(), w.wrongsInObjects()))
}

// expectFindings requires check to pass at first, and then to name each fault once it is planted.
func (w *world) expectFindings(check func() error, faults []planted) {
	w.t.Helper()
	before := w.findings(check)
	if before != "" {
		w.t.Fatalf("the check fails with nothing planted:\n%s", before)
	}
	for _, fault := range faults {
		w.note("planted: %s", fault.name)
		fault.plant()
		after := w.findings(check)
		for _, want := range fault.want {
			if pattern := regexp.MustCompile(want); pattern.MatchString(before) || !pattern.MatchString(after) {
				w.t.Errorf("%s: want %q to be found anew\nbefore: %.3000s\nafter: %.3000s", fault.name, want, before, after)
			}
		}
		before = after
	}
}

// findings is what check returns or fails the test with.
func (w *world) findings(check func() error) string {
	own := w.t
	defer func() { w.t = own }()
	return harness.Failures(own, func(t testing.TB) {
		w.t = t
		if err := check(); err != nil {
			t.Error(err)
		}
	})
}

// secretOf returns the Secret of the first object of a sort.
func (w *world) secretOf(s sort) *corev1.Secret { return w.secretAt(secretOf(w.all(s)[0])) }

func (w *world) secretAt(key string) *corev1.Secret {
	ns, name, _ := strings.Cut(key, "/")
	secret := &corev1.Secret{ObjectMeta: harness.Meta(ns, name)}
	w.Must(w.Get(secret))
	return secret
}

func (w *world) setKey(s sort, key, value string) func() {
	return func() {
		secret := w.secretOf(s)
		w.Update(secret, func() { secret.Data[key] = []byte(value) })
	}
}

// send makes a request that passes for the operator's, and that the backend refuses.
func (w *world) send(proxy *harness.Proxy, method, path, body string) func() {
	return func() {
		request, err := http.NewRequestWithContext(w.Context(), method, proxy.URL+path, strings.NewReader(body))
		w.Must(err)
		w.Must(closed(http.DefaultClient.Do(request)))
	}
}

func (w *world) wrongsInHistory() []planted {
	// spoil has a Secret pass through a wrong version, which the operator then repairs.
	spoil := func(s sort, edit func(*corev1.Secret)) func() {
		return func() {
			secret := w.secretOf(s)
			w.Update(secret, func() { edit(secret) })
			w.await("the repair", func() error { return errors.Join(w.asDeclared(), usable(w.secretOf(s))) })
		}
	}
	// redraw takes away the place where a password is kept.
	redraw := func(s sort) func() {
		return func() {
			w.Delete(w.secretAt(keeperOf(w.all(s)[0])))
			w.await("another password", w.asDeclared)
		}
	}
	return []planted{
		{"nothing to look at", func() {}, says("no Secret was seen", "nothing was overheard in /configmaps")},
		{"an empty Secret", spoil(storedSecret, func(s *corev1.Secret) { s.Data = nil }), says(`stored-\S+ lacked credentials`)},
		{"a URI with another password", spoil(generatedUser, func(s *corev1.Secret) { s.Data["uri"] = []byte("amqp://who:stale@broker") }), says(`generated-\S+ was half updated`)},
		{"a username of another version", spoil(storedSecret, func(s *corev1.Secret) {
			s.Data["username"], s.Data["uri"] = []byte("stale"), append([]byte("stale:"), s.Data["password"]...)
		}), says(`stored-\S+ was half updated`)},
		{"a password in an annotation", spoil(generatedUser, func(s *corev1.Secret) {
			s.Annotations["note"] = string(s.Data["password"])
		}), says("is in the metadata of Secret generated")},
		{"a password in base64 in an annotation", spoil(storedSecret, func(s *corev1.Secret) {
			s.Annotations["note"] = base64.StdEncoding.EncodeToString(s.Data["password"])
		}), says("is in the metadata of Secret stored")},
		{"a value in a label", spoil(leasedSecret, func(s *corev1.Secret) { s.Labels = map[string]string{"note": w.plant()} }), says("is in the metadata of Secret leased")},
		{"a value that the operator repeats everywhere", func() {
			name := w.create(ownGroup, w.tenants[0]).GetName()
			w.witness.plant(name)
			w.await("the Group and its event", func() error {
				return errors.Join(w.asDeclared(), atLeast(1, w.toAPI.Count(harness.Path("/events"), harness.Body(name))))
			})
		}, says("is in the log", "is in the metrics", `is in POST \S+/events`, `is in \w+ \S+/status`, `is in \w+ \S+/configmaps`)},
		{"a write to the unowned broker user", w.send(w.toBroker, http.MethodDelete, "/api/users/"+bystander, ""), says("bystander's: DELETE")},
		{"a write to the unowned IAM group", w.send(w.toIAM, http.MethodPost, "/", "Action=DeleteGroup&GroupName="+bystander), says("bystander's: POST / DeleteGroup")},
		{"a write to the unowned stored secret", w.send(w.toVault, http.MethodDelete, "/v1/secret/data/"+pushedFolder+bystander, ""), says("bystander's: DELETE /v1/secret")},
		{"a definition's password drawn twice", redraw(drawnSecret), says(`drawn-\d+ has had 2 passwords, and asked for 1`)},
		{"a fanout's password drawn twice", redraw(fannedSecret), says(`fanned-\d+ has had 2 passwords, and asked for 1`)},
		{"a password that the store never had", spoil(seededSecret, func(s *corev1.Secret) {
			s.Data["password"] = []byte(w.plant())
		}), says(`seeded-\d+ has had 2 passwords`)},
		{"a panic in the log", func() {
			quoted := &definition{ObjectMeta: harness.Meta(w.tenants[0], "quoted")}
			quoted.Spec.KeysMap = keys("panic:")
			w.Create(quoted)
			w.await("the path to be logged", func() error { return w.operator.leader.Logged("panic:") })
			w.Delete(quoted)
		}, says("(?m)^panic:")},
	}
}

func (w *world) pileUps() []planted {
	return []planted{
		{"connections", func() {
			for range 200 {
				conn, err := new(net.Dialer).DialContext(w.Context(), "tcp", strings.TrimPrefix(w.operator.leader.MetricsURL, "http://"))
				w.Must(err)
				w.t.Cleanup(func() { _ = conn.Close() })
			}
		}, says("open files, want at most", "goroutines, want at most")},
		{"logins", func() {
			for range 10 {
				_, err := w.Vault().Auth().Token().Create(&vault.TokenCreateRequest{})
				w.Must(err)
			}
		}, says("Vault tokens, want at most")},
	}
}

func (w *world) wrongsInTheStore() []planted {
	pushed := w.all(pushedSecret)[0].(*push)
	put := func(kvName, field, value string) func() {
		return func() { w.PutKV(kvName, map[string]any{field: value}) }
	}
	return []planted{
		{"a pushed secret that outlives its push", put(pushedFolder+"outlived", "key", "value"), says(`(?s)pushed secrets.*"outlived"`)},
		{"a pushed secret with the wrong mark", func() {
			mark := vault.KVMetadataPatchInput{CustomMetadata: map[string]any{"credkeel-owner": "retained:other/a/b"}}
			w.Must(w.Vault().KVv2("secret").PatchMetadata(w.Context(), pushedFolder+pushed.Name, mark))
		}, says("retained by a/b")},
		{"a source that is not followed", w.setKey(pushedSecret, "password", "unpushed"), says("unpushed")},
		{"drift that is not repaired", func() { w.overwrite(pushed) }, says("intruder=here")},
		{"a write to the unowned stored secret", put(pushedFolder+bystander, "usurper", "here"), says("usurper")},
		{"a password that differs from the store's", w.setKey(seededSecret, "password", "unkept"), says(`(?s)the stored field seeded-\d+-password.*unkept`)},
		{"a field that is lost to a generated one", put(seededFolder+bystander, "other", "value"), says("the stored field key")},
	}
}

func (w *world) wrongsInBackends() []planted {
	importer, owned := w.all(importedUser)[0].(*user).Spec.Username, w.all(ownGroup)[0].(*group).Spec.Name
	iam := func(name string, edit func(*strictiam.Group)) func() { return func() { w.iam.EditGroup(name, edit) } }
	return []planted{
		{"a record left over", func() {
			record := &corev1.ConfigMap{ObjectMeta: harness.Meta(w.home, "leftover")}
			record.Labels = map[string]string{"credkeel.io/record": "group"}
			w.Create(record)
		}, says(`(?s)want \d+ records.*leftover`)},
		{"a record of access left over", func() {
			record := &corev1.ConfigMap{ObjectMeta: harness.Meta(w.home, "outliving"), Data: map[string]string{"record.json": `{"namespace": "gone", "name": "outliving"}`}}
			record.Labels = map[string]string{"credkeel.io/record": "access"}
			w.Create(record)
		}, says(`(?s)records of access.*gone/outliving`)},
		{"an orphaned vhost", func() { w.Must(closed(w.Broker().PutVhost("deserted", rabbithole.VhostSettings{}))) }, says(`(?s)vhosts.*"deserted"`)},
		{"a wrong limit on a vhost", func() {
			w.Must(closed(w.Broker().PutVhostLimits(defaultName(w.all(ownVhost)[0]), rabbithole.VhostLimitsValues{"max-queues": 9})))
		}, says("max-queues 9")},
		{"a lease that outlives its definition", func() {
			secret := w.secretOf(leasedSecret)
			secret.Annotations[corev1alpha1.OwnerAnnotation] = "SecretDefinition/deleted"
			w.witness.see(secret)
		}, says("SecretDefinition/deleted is gone, and its leased user")},
		{"an orphaned broker user", func() {
			w.Must(closed(w.Broker().PutUser("orphan", rabbithole.UserSettings{Password: "x"})))
		}, says(`(?s)broker users.*"orphan"`)},
		{"a permission too many", func() {
			w.Must(closed(w.Broker().UpdatePermissionsIn("/", importer, rabbithole.Permissions{Read: "surplus"})))
		}, says("surplus")},
		{"a wrong limit", func() {
			w.Must(closed(w.Broker().PutUserLimits(importer, rabbithole.UserLimitsValues{"max-channels": 7})))
		}, says("max-channels 7")},
		{"a wrong tag", func() {
			w.Must(closed(w.Broker().PutUser(bystander, rabbithole.UserSettings{Password: bystander, Tags: rabbithole.UserTags{"policymaker"}})))
		}, says("policymaker")},
		{"a stale username in a User's Secret", w.setKey(generatedUser, "username", "former"), says("the username of")},
		{"an orphaned IAM group", func() { w.iam.PutGroup(strictiam.Group{Name: "stray", Path: "/"}) }, says(`(?s)IAM groups.*"stray"`)},
		{"a member too many", iam(owned, func(g *strictiam.Group) { g.Members = append(g.Members, "intruder") }), says(`"intruder"`)},
		{"a member added to the unowned IAM group", iam(bystander, func(g *strictiam.Group) { g.Members = append(g.Members, "gatecrasher") }), says("gatecrasher")},
		// These come late, since the broker takes seconds to refuse a login.
		{"a dead lease", func() { w.Must(w.Vault().Sys().RevokePrefix(leasedPath)) }, says("logging in for")},
		{"a stale password in a User's Secret", w.setKey(generatedUser, "password", "stale"), says("logging in as generated")},
		{"a member taken out of a joined IAM group", iam(readers, func(g *strictiam.Group) { g.Members = nil }), says("the unowned group readers was touched")},
	}
}

func (w *world) wrongsInSecrets() []planted {
	aCopy := w.copiesOf(w.all(fannedSecret)[0].(*fanout))[0]
	clone := func(key, ns, name string) func() {
		return func() {
			secret := w.secretAt(key)
			secret.Namespace, secret.Name, secret.ResourceVersion = ns, name, ""
			w.Create(secret)
		}
	}
	return []planted{
		{"a stale Secret", func() { w.store(kvNameOf(w.all(storedSecret)[0].(*definition))) }, says(`(?s)^Secrets.*planted-`)},
		{"a missing Secret", func() { w.Delete(w.secretOf(leasedSecret)) }, says(`(?m)^-.*/leased-`)},
		{"an orphaned Secret", clone(secretOf(w.all(storedSecret)[0]), w.tenants[0], "orphan"), says(`(?m)^\+.*/orphan`)},
		{"generated values that outlive their object", clone(keeperOf(w.all(drawnSecret)[0]), w.tenants[0], "gone"+keeperSuffix), says(`(?m)^\+.*/gone-generated`)},
		{"a password that is not kept", w.setKey(drawnSecret, "password", "unkept"), says(`(?m)^\+.*/drawn-.*unkept`)},
		{"a copy in a namespace that does not match", clone(aCopy, "default", "fanned"), says(`(?m)^\+.*default/fanned`)},
		{"a stale copy", func() {
			stale := w.secretAt(aCopy)
			w.Update(stale, func() { stale.Data["uri"] = []byte("outdated") })
		}, says(`(?m)^\+.*/fanned-.*outdated`)},
		{"a write to the unowned Secret", func() {
			unowned := &corev1.Secret{ObjectMeta: harness.Meta(w.tenants[0], bystander)}
			w.Update(unowned, func() { unowned.Labels = map[string]string{"touched": "true"} })
		}, says("the bystander's Secret in .* was touched")},
	}
}

func (w *world) wrongsInObjects() []planted {
	return []planted{
		{"an object that is passed over", func() { w.create(seat, w.tenants[0]) }, says("no status")},
		{"an edit that is passed over", func() { w.edit(w.all(ownGroup)[0]) }, says("behind its spec")},
		{"a rotation that is passed over", func() { w.rotate(w.all(generatedUser)[0]) }, says(`generated-\d+.*rotating for`)},
		{"a draw that is passed over", func() { w.rotate(w.all(drawnSecret)[0]) }, says(`drawn-\d+.*rotating for`)},
		{"a key rotation that is passed over", func() { w.rotate(w.all(keyedUser)[0]) }, says(`keyed-\d+.*rotating for`)},
		{"a failing object", func() {
			failing := w.all(storedSecret)[0].DeepCopyObject().(*definition)
			w.Must(w.Get(failing))
			meta.FindStatusCondition(failing.Status.Conditions, corev1alpha1.ConditionReady).Reason = corev1alpha1.ReasonNotFound
			w.Must(w.Client.Status().Update(w.Context(), failing))
		}, says("NotFound")},
		{"a stuck deletion", func() { w.undeclare(w.all(importedUser)[0]) }, says(`(?m)^\+.*/imported-`)},
		{"a stuck push", func() { w.remove(w.all(pushedSecret)[0]) }, says(`(?m)^\+.*/pushed-`)},
		{"a stuck fanout", func() { w.remove(w.all(fannedSecret)[0]) }, says(`(?m)^\+.*/fanned-`)},
		{"a stuck role", func() { w.undeclare(w.all(trustingRole)[0]) }, says(`(?m)^\+.*/trusting-`)},
		{"a stuck namespace", func() { w.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", w.tenants[1])}) }, says("terminating")},
	}
}
