package faults

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// This file has what is particular to the values that are generated, pushed and fanned out.

// The operator may write in these folders of the KV mount. Each has a secret of the bystander's:
// definitions add fields to the one, and rivals claim the other.
const seededFolder, pushedFolder = "seeded/", "pushed/"

func password(length int32) secretsv1alpha1.Generator {
	return secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorPassword, Length: length}
}

// seededKeys names the fields after the definition, so that several can race for one secret.
func seededKeys(kvName, definitionName string) map[string]secretsv1alpha1.KeySource {
	seeded := keys(seededFolder + kvName)
	for name, from := range seeded {
		from.Key, from.Generate = definitionName+"-"+name, new(password(32))
		seeded[name] = from
	}
	return seeded
}

func pushSpec(source, kvName string) secretsv1alpha1.SecretPushSpec {
	return secretsv1alpha1.SecretPushSpec{
		SyncSpec:  corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyDelete},
		SecretRef: corev1alpha1.SecretRef{Name: source}, Path: "secret/data/" + pushedFolder + kvName,
	}
}

// exportable returns a Secret for a push to take.
func (w *world) exportable(ns, name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(ns, name), StringData: map[string]string{"password": w.plant()}}
	secret.Annotations = map[string]string{secretsv1alpha1.ExportableAnnotation: "true"}
	return secret
}

// rivalFanout claims the bystander's Secret in each namespace that addTenant gives it. With a pattern, it could get there first.
func rivalFanout(home string) *fanout {
	return &fanout{ObjectMeta: harness.Meta(home, rival), Spec: secretsv1alpha1.SecretFanoutSpec{
		Namespaces: corev1alpha1.Patterns{"nowhere"},
		Secret:     secretsv1alpha1.FanoutSecret{Name: bystander, KeysMap: keys(kvNames[0]), Template: loginTemplate()},
	}}
}

// keeperOf is the namespace and name of the Secret in which an object keeps what it has generated.
func keeperOf(object corev1alpha1.Object) string {
	return object.GetNamespace() + "/" + secretsv1alpha1.GeneratedSecretName(object.GetName())
}

// copiesOf is the namespace and name of each copy that a fanout is to have.
func (w *world) copiesOf(f *fanout) (copies []string) {
	for _, ns := range w.tenants {
		if slices.Contains(f.Spec.Namespaces, everyTenant) || slices.Contains(f.Spec.Namespaces, ns) {
			copies = append(copies, ns+"/"+f.Spec.Secret.Name)
		}
	}
	return copies
}

// overwrite spares a secret that the push has yet to create, which would become somebody else's.
func (w *world) overwrite(p *push) {
	if w.sealed {
		return
	}
	kv := w.Vault().KVv2("secret")
	if _, err := kv.Get(w.Context(), pushedFolder+p.Name); err == nil {
		w.PutKV(pushedFolder+p.Name, map[string]any{"intruder": "here"})
	}
}

// A point is a write after which to kill.
type point = func(harness.Request) bool

// killAmidFlows kills at the writes after which a value is in one place and not yet in the next.
func (w *world) killAmidFlows() {
	creates := func(part string) point {
		return func(r harness.Request) bool { return createsSecret(r) && harness.Body(part)(r) }
	}
	var (
		aCopy  = creates("SecretFanout/" + w.home)
		aPush  = harness.Path("/data/" + pushedFolder)
		keeper = func(r harness.Request) bool { return strings.HasSuffix(r.Path, keeperSuffix) }
	)
	points := [][]point{
		{creates(keeperSuffix), harness.Path("/data/" + seededFolder), harness.Path("/metadata/" + pushedFolder), aPush, aCopy},
		{aCopy},
		{keeper},
		{harness.Path("/secrets/" + string(fannedSecret)), aPush},
	}
	for i, step := range w.lifecycle(drawnSecret, seededSecret, pushedSecret, fannedSecret, keyedUser, trustingRole) {
		points[i] = append(points[i], keyKills()[i]...)
		var kills atomic.Int64
		undo := w.killWhen(func(r harness.Request) bool {
			at := slices.IndexFunc(points[i], func(reached point) bool { return reached(r) })
			if at >= 0 {
				points[i] = slices.Delete(points[i], at, at+1)
				kills.Add(1)
			}
			return at >= 0
		})
		step()
		w.await("the step to be done in spite of kills", func() error { return errors.Join(atLeast(1, int(kills.Load())), w.asDeclared()) })
		undo()
	}
}

// pushesAsDeclared compares every secret of the folder that is not deleted, each as a list of facts.
func (w *world) pushesAsDeclared(secrets map[string]*corev1.Secret) error {
	want, got := map[string][]string{bystander: {"key=value"}}, map[string][]string{}
	for _, o := range w.all(pushedSecret) {
		want[o.GetName()] = []string{"owned by " + o.GetNamespace() + "/" + o.GetName()}
		for field, key := range o.(*push).Spec.Fields {
			want[o.GetName()] = append(want[o.GetName()], field+"="+string(secrets[secretOf(o)].Data[key]))
		}
	}
	listed, err := w.Vault().Logical().List("secret/metadata/" + pushedFolder)
	if err != nil {
		return err
	}
	for _, key := range listed.Data["keys"].([]any) {
		name := key.(string)
		stored, err := w.Vault().KVv2("secret").Get(w.Context(), pushedFolder+name)
		if errors.Is(err, vault.ErrSecretNotFound) {
			continue
		} else if err != nil {
			return err
		}
		for field, value := range stored.Data {
			got[name] = append(got[name], fmt.Sprint(field, "=", value))
		}
		if mark, ok := stored.CustomMetadata["credkeel-owner"].(string); ok && stored.Data != nil {
			state, _, _ := strings.Cut(mark, ":")
			_, owner, _ := strings.Cut(mark, "/")
			got[name] = append(got[name], state+" by "+owner)
		}
	}
	return differ("pushed secrets", want, got)
}

// seedsAsDeclared requires the store to have each password that was generated for it, and to have
// kept the bystander's field beside them.
func (w *world) seedsAsDeclared(secrets map[string]*corev1.Secret) error {
	var failures []error
	expect := func(kvName, field, want string) {
		stored, err := w.Vault().KVv2("secret").Get(w.Context(), seededFolder+kvName)
		if err == nil {
			err = differ("the stored field "+field, any(want), stored.Data[field])
		}
		failures = append(failures, err)
	}
	expect(bystander, "key", "value")
	for _, o := range w.all(seededSecret) {
		from := o.(*definition).Spec.KeysMap["password"]
		expect(path.Base(from.Path), from.Key, string(secrets[secretOf(o)].Data["password"]))
	}
	return errors.Join(failures...)
}

const keeperSuffix = "-generated"

// draws is the passwords that have been seen of one object that generates, and how many it may have.
type draws struct {
	seen    map[string]bool
	allowed int
}

// allowDraw is called before an object is created, and before each request to draw again.
func (wit *witness) allowDraw(name string) {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	if wit.draws[name] == nil {
		wit.draws[name] = &draws{seen: map[string]bool{}}
	}
	wit.draws[name].allowed++
}

// countDraw counts a password in any of an object's Secrets: the keeper, the one that is used, and the copies.
func (wit *witness) countDraw(secret *corev1.Secret) {
	name := strings.TrimSuffix(path.Base(secret.Annotations[corev1alpha1.OwnerAnnotation]), ":generated")
	value := string(secret.Data["password"])
	wit.mu.Lock()
	defer wit.mu.Unlock()
	d := wit.draws[name]
	if d == nil || value == "" || d.seen[value] {
		return
	}
	if d.seen[value] = true; len(d.seen) > d.allowed {
		wit.broken = append(wit.broken, fmt.Errorf("%s has had %d passwords, and asked for %d; the last is in Secret %s", name, len(d.seen), d.allowed, secret.Name))
	}
}
