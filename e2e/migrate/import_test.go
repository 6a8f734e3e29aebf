package migrate_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// importing creates a Secret with a fresh username and the given keys and values, and returns the edit that imports it.
func (f *fixture) importing(secret string, pairs ...string) func(*rabbitmq.User) {
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, secret), StringData: map[string]string{"username": harness.Name(secret)}})
	f.edit(secret, pairs...)
	return func(user *rabbitmq.User) { user.Spec.ImportCredentialsSecret = &rabbitmq.SecretRef{Name: secret} }
}

func (f *fixture) edit(name string, pairs ...string) {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, name)}
	f.Update(secret, func() {
		for i := 0; i < len(pairs); i += 2 {
			secret.Data[pairs[i]] = []byte(pairs[i+1])
		}
	})
}

func (f *fixture) setOnBroker(user *rabbitmq.User, password string) {
	response, err := f.Broker().PutUser(user.Status.Username, rabbithole.UserSettings{Password: password, Tags: user.Spec.Tags})
	f.Must(err)
	f.Must(response.Body.Close())
}

// importsLater leaves a User that was generated, and then given an import of the same username with the password "new".
func (f *fixture) importsLater(name string) (old *rabbitmq.User, former string) {
	old = f.oldUser(name)
	former = originals.User(f.Harness, old)
	imports := f.importing(name, "username", old.Status.Username, "password", "new")
	f.Update(old, func() { imports(old) })
	originals.Follow(f.Harness, old)
	return old, former
}

// statusIsWrong leaves a User whose status names its import, though the broker still has the generated password.
func (f *fixture) statusIsWrong(name string) relic {
	old, former := f.importsLater(name)
	f.setOnBroker(old, former)
	return f.inService(old, former)
}

func hash(password string) string { return rabbithole.Base64EncodedSaltedPasswordHashSHA512(password) }

func TestImportsAreHandedOver(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	// Each is keyed by what its manifest is to import afterwards.
	relics := map[string][]relic{}
	add := func(imports string, old *rabbitmq.User, password string) {
		relics[imports] = append(relics[imports], f.inService(old, password))
	}
	for version, sync := range map[string]func(*harness.Harness, *rabbitmq.User) string{"new": originals.User, "old": originals.UserBefore120} {
		leave := func(name, secret, password string, pairs ...string) {
			old := f.oldUser(version+name, f.importing(version+secret, pairs...))
			sync(f.Harness, old)
			add(version+secret, old, password)
		}
		leave("-plain", "-plain", "p", "password", "p")
		leave("-hashed", "-hashed", "p", "passwordHash", hash("p"), "password", "unused")
		leave("-none", "-none", "", "passwordHash", "")
		leave("-self", "-self-user-credentials", "p", "password", "p")
	}
	before120 := func(name string, pairs ...string) (*rabbitmq.User, string) {
		old := f.oldUser(name, f.importing(name, pairs...))
		return old, originals.UserBefore120(f.Harness, old)
	}

	old, password := before120("name-only")
	add("name-only", old, password)

	old, password = before120("never-renamed", "password", "p")
	f.edit(old.Name, "username", "somebody-else")
	add("", old, password)

	old, _ = before120("never-rehashed", "passwordHash", hash("p"))
	f.edit(old.Name, "passwordHash", hash("never imported"))
	add("never-rehashed-user-credentials", old, "p")

	old, _ = before120("by-hand", "password", "p")
	f.edit(old.Name, "password", "new")
	f.setOnBroker(old, "new")
	add("by-hand", old, "new")

	old, _ = before120("upgraded", "password", "p")
	f.edit(old.Name, "password", "new")
	add("upgraded", old, originals.Follow(f.Harness, old))

	old, _ = f.importsLater("renamed")
	f.edit(old.Name, "username", harness.Name("renamed"))
	add("renamed", old, originals.Follow(f.Harness, old))

	old = f.oldUser("stranger", f.importing("stranger", "password", "p"))
	f.importing("stranger-user-credentials", "password", "theirs")
	add("stranger", old, originals.User(f.Harness, old))

	// An earlier attempt has offered the stale copy for adoption.
	old, _ = f.importsLater("later")
	stale := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "later-user-credentials")}
	f.Update(stale, func() { metav1.SetMetaDataAnnotation(&stale.ObjectMeta, corev1alpha1.AdoptAnnotation, "true") })
	add("later", old, "new")

	relics[""] = append(relics[""], f.statusIsWrong("unsynced"))

	dir := t.TempDir()
	f.migrate(0, apply("--allow-changes", "-o", dir), "51 handed over, 0 left", `Secret "later-user-credentials" holds others`)
	manifests := f.tree(dir)
	for imports, relics := range relics {
		for _, r := range relics {
			f.wantHandedOver(r)
			manifest := manifests[f.ns+"/user-"+r.successor.GetName()+".yaml"]
			_, got, _ := strings.Cut(manifest, "importCredentialsSecret:\n    name: ")
			got, _, _ = strings.Cut(got, "\n")
			f.equal("the import in "+manifest, imports, got)
		}
	}
	f.Must(f.Get(stale))
	f.equal("the annotations of a stale copy", 0, len(stale.Annotations))

	t.Log("an import is followed from then on")
	f.edit("later", "password", "newer")
	f.Eventually(func() error { return f.Login(old.Status.Username, "newer", f.vhost) })
}

func TestNoFlagReplacesThePasswordInUse(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	two, _ := f.importsLater("two")
	one := f.oldUser("one")
	originals.User(f.Harness, one)
	var relics []relic
	for _, old := range []*rabbitmq.User{one, two} {
		f.setOnBroker(old, "in no Secret")
		relics = append(relics, f.inService(old, "in no Secret"))
	}
	f.migrate(2, apply("--allow-changes"), "0 handed over, 6 left", "the broker accepts no password that its Secrets hold")
	for _, r := range relics {
		f.wantUntouched(r)
	}

	t.Log("the remedy works")
	f.edit("two", "password", "in no Secret")
	f.edit("one-user-credentials", "password", "in no Secret")
	for i := range relics {
		relics[i].before = relics[i].state()
	}
	f.migrate(0, apply(), "6 handed over, 0 left")
	for _, r := range relics {
		f.wantHandedOver(r)
	}
}

// Manifests that were applied too early wait for their Secrets, and must not enforce a stale one.
func TestSuccessorsThatWereAppliedFirstAreTriedToo(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	stale, sound := f.oldUser("stale", f.importing("stale", "password", "old")), f.oldUser("sound", f.importing("sound", "password", "only"))
	originals.UserBefore120(f.Harness, stale)
	originals.UserBefore120(f.Harness, sound)
	f.edit(stale.Name, "password", "new")
	f.setOnBroker(stale, "new")
	relics := []relic{f.inService(stale, "new"), f.inService(sound, "only")}

	dir := t.TempDir()
	f.migrate(0, []string{"--cluster", "-o", dir})
	for _, r := range relics {
		_, err := f.Kubectl("apply", "-f", filepath.Join(dir, f.ns, "user-"+r.successor.GetName()+".yaml"))
		f.Must(err)
		f.WaitReason(r.successor, corev1alpha1.ReasonConflict)
	}
	f.migrate(0, apply(), "6 handed over, 0 left")
	for _, r := range relics {
		f.wantHandedOver(r)
	}
}

// The one that stayed would take the ownership tag off, and its deletion the broker user.
func TestUsersOfOneBrokerUserStayTogether(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	imports := f.importing("shared", "password", "p")
	first, second := f.oldUser("first", imports), f.oldUser("second", imports)
	originals.User(f.Harness, first)
	originals.User(f.Harness, second)
	r := f.inService(first, "p")
	f.migrate(2, apply("--allow-changes"), "0 handed over, 4 left", "User "+f.ns+"/second is the same broker user")
	f.wantUntouched(r)
}

func TestInterruptedBetweenTwoPasswords(t *testing.T) {
	f := newFixture(t)
	f.startWithFlags()
	proxy := f.throughProxy()
	// These are the first trial, the offer of the Secret, the second trial, and the switch to Enforce.
	for writes := int32(1); writes <= 4; writes++ {
		r := f.statusIsWrong(fmt.Sprint("user-", writes))
		f.equal("that it was killed", true, f.killAfter(proxy, writes, apply()))
		f.migrate(0, apply())
		f.wantHandedOver(r)
	}
}
