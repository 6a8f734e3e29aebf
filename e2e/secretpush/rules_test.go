package secretpush

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	vaultapi "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// TestRules covers what is the same in every store.
func TestRules(t *testing.T) {
	f := start(t)
	for name, test := range map[string]func(fixture){
		"a source that fails removes nothing":          sourceFails,
		"a Secret that may not leave stays unknown":    sourceStaysUnknown,
		"IfAbsent writes once":                         writesOnce,
		"Observe writes nothing":                       observes,
		"only writePaths allows a write":               needsItsGrant,
		"status proves nothing":                        statusProvesNothing,
		"path and Backend hold still once it is owned": holdsStill,
		"a push that is gone can be adopted from":      adoptsFromTheGone,
		"a renamed push follows at once":               renamed,
		"of many at once, one gets it":                 race,
		"the longest name has a mark of its own":       longNames,
		"KV v1 is refused":                             refusesKV1,
		"a cycle is refused while it lasts":            cycleComesAndGoes,
		"another tenant cannot make up a cycle":        cycleNeedsGrants,
	} {
		f.run(name, onVault, test)
	}

	proxy := f.Proxy(f.Stack.Vault.URL)
	f.run("drift is found by itself, and idle is silent", func(h *harness.Harness) farSide { return vaultStore{h, proxy.URL} }, func(f fixture) {
		spec := pushSpec{}
		spec.RefreshInterval = &metav1.Duration{Duration: 5 * time.Second}
		push := f.push(f.source(data{"a": "1"}), spec)
		f.WaitReady(push)
		version := push.ResourceVersion
		proxy.Reset()
		f.Eventually(func() error {
			if !slices.ContainsFunc(proxy.Requests(harness.Path(push.Spec.Path)), func(r harness.Request) bool { return r.Status != 0 }) {
				return errors.New("there has been no drift check")
			}
			return nil
		})
		f.store.write(push.Spec.Path, `{"a": "2"}`)
		f.WaitEvent(push, "DriftRepaired")
		f.holds(push.Spec.Path, data{"a": "1"})
		if f.Must(f.Get(push)); proxy.Count(harness.Writes) != 1 || push.ResourceVersion != version {
			f.t.Errorf("the push went from version %s to %s, and wrote %v", version, push.ResourceVersion, proxy.Requests(harness.Writes))
		}
	})
}

func sourceFails(f fixture) {
	source := f.source(data{"tls.crt": "c", "tls.key": "k", "ca.crt": "\xff"})
	push := f.push(source, deleting(pushSpec{Fields: data{"cert": "tls.crt", "key": "tls.key"}}))
	f.WaitReady(push)
	held := f.holds(push.Spec.Path, data{"cert": "c", "key": "k"})

	f.Update(source, func() { source.Data = asBytes(data{"tls.crt": "new"}) })
	f.fails(push, corev1alpha1.ReasonNotFound, `has no key "tls.key"`)
	f.Update(source, func() { source.Data = nil })
	f.Update(push, func() { push.Spec.Fields = nil })
	f.fails(push, corev1alpha1.ReasonNotFound, "holds nothing to push")
	f.Update(source, func() { source.Annotations, source.Data = nil, asBytes(data{"other": "1"}) })
	f.fails(push, corev1alpha1.ReasonDenied, "is not exportable")
	f.remove(source)
	f.fails(push, corev1alpha1.ReasonNotFound, "does not exist")
	f.is(push.Spec.Path, held)

	back := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, source.Name), StringData: data{"cert": "back"}}
	back.Annotations = map[string]string{secretsv1alpha1.ExportableAnnotation: "true"}
	f.Create(back)
	f.holds(push.Spec.Path, data{"cert": "back"})
}

func sourceStaysUnknown(f fixture) {
	private := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("private")), Data: asBytes(data{"planted-key": "planted-\xff"})}
	token := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("token")), Type: corev1.SecretTypeServiceAccountToken, Data: private.Data}
	token.Annotations = map[string]string{secretsv1alpha1.ExportableAnnotation: "true", corev1.ServiceAccountNameKey: "default"}
	f.Create(private, token)
	for push, message := range map[*secretsv1alpha1.SecretPush]string{
		f.push(private, pushSpec{}):                           "is not exportable",
		f.push(private, pushSpec{Fields: data{"a": "guess"}}): "is not exportable",
		f.push(token, pushSpec{}):                             "ServiceAccount token",
	} {
		f.fails(push, corev1alpha1.ReasonDenied, message)
		f.NoLeak(f.op, push, "planted-")
		f.is(push.Spec.Path, stored{})
	}
}

func writesOnce(f fixture) {
	source := f.source(data{"a": "1"})
	push := f.push(source, pushSpec{UpdatePolicy: secretsv1alpha1.UpdateIfAbsent})
	f.WaitReady(push)
	f.holds(push.Spec.Path, data{"a": "1"})
	f.store.write(push.Spec.Path, `{"a": "rotated"}`)
	f.Update(source, func() { source.Data = asBytes(data{"a": "2"}) })
	f.Reconcile(push)
	f.WaitReady(push)
	f.is(push.Spec.Path, stored{value: `{"a":"rotated"}`, mark: markOf("owned", "blue", push), versions: 2})
}

func observes(f fixture) {
	spec := deleting(pushSpec{})
	spec.Mode = corev1alpha1.ModeObserve
	push := f.push(f.source(data{"a": "1"}), spec)
	f.fails(push, corev1alpha1.ReasonDrifted, "would create secret")
	f.is(push.Spec.Path, stored{})

	f.Update(push, func() { push.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitReady(push)
	held := f.store.read(push.Spec.Path)
	f.Update(push, func() { push.Spec.Mode = corev1alpha1.ModeObserve })
	f.remove(push)
	f.is(push.Spec.Path, held)
}

func needsItsGrant(f fixture) {
	source := f.source(data{"a": "1"})
	owner := f.push(source, deleting(pushSpec{}))
	f.WaitReady(owner)
	held := f.store.read(owner.Spec.Path)

	f.Update(f.backend, func() { f.backend.Spec.Grants[0].Secrets.Adopt = false })
	f.fails(f.push(source, pushSpec{Adopt: true}), corev1alpha1.ReasonDenied, "adoption is outside")

	all := corev1alpha1.Patterns{"**"}
	f.Update(f.backend, func() {
		f.backend.Spec.Grants[0].Secrets = &corev1alpha1.SecretsGrant{Paths: all, DynamicPaths: all, CertificatePaths: all}
	})
	f.fails(owner, corev1alpha1.ReasonDenied, "write to")
	push := f.push(source, pushSpec{})
	f.fails(push, corev1alpha1.ReasonDenied, "write to")
	f.Update(push, func() { push.Spec.BackendRef = nil })
	f.fails(push, corev1alpha1.ReasonDenied, "the operator's flags")
	f.is(push.Spec.Path, stored{})

	f.remove(owner)
	f.WaitEvent(owner, "Abandoned")
	f.is(owner.Spec.Path, held)
}

func statusProvesNothing(f fixture) {
	owner := f.push(f.source(data{"a": "1"}), pushSpec{})
	f.WaitReady(owner)
	held := f.store.read(owner.Spec.Path)

	f.ns = f.other
	rival := f.push(f.source(data{"a": "2"}), deleting(pushSpec{Path: owner.Spec.Path, Adopt: true}))
	f.fails(rival, corev1alpha1.ReasonConflict, "a SecretPush of another namespace")
	f.NotShown(f.op, rival, owner.Namespace)
	rival.Status.Path, rival.Status.Conditions = owner.Status.Path, owner.Status.Conditions
	f.Must(f.Client.Status().Update(f.Context(), rival))
	f.remove(rival)
	f.is(owner.Spec.Path, held)
}

func holdsStill(f fixture) {
	push := f.push(f.source(data{"a": "1"}), pushSpec{Path: "secret/data/mistyped"})
	f.WaitReason(push, corev1alpha1.ReasonDenied)
	f.Update(push, func() { push.Spec.Path = f.store.path(push.Name) })
	f.WaitReady(push)
	for _, edit := range []func(){
		func() { push.Spec.Path += "-2" },
		func() { push.Spec.BackendRef.Name = "another" },
		func() { push.Spec.BackendRef.Scope = corev1alpha1.ScopeLocal },
		func() { push.Spec.BackendRef = nil },
	} {
		if err := f.TryUpdate(push, edit); err == nil || !strings.Contains(err.Error(), "cannot change while the push owns a secret") {
			f.t.Errorf("the edit to %+v gave %v", push.Spec, err)
		}
	}
}

func adoptsFromTheGone(f fixture) {
	source := f.source(data{"a": "1"})
	gone := f.push(source, pushSpec{})
	f.WaitReady(gone)
	f.Update(gone, func() { gone.Spec.Mode = corev1alpha1.ModeObserve })
	f.remove(gone)

	heir := f.push(source, pushSpec{Path: gone.Spec.Path})
	f.fails(heir, corev1alpha1.ReasonConflict, gone.Name)
	f.Update(heir, func() { heir.Spec.Adopt = true })
	f.WaitReady(heir)
	f.is(gone.Spec.Path, stored{value: `{"a":"1"}`, mark: markOf("owned", "blue", heir), versions: 1})
}

func renamed(f fixture) {
	source := f.source(data{"a": "1"})
	old := f.push(source, pushSpec{})
	f.WaitReady(old)
	heir := f.push(source, pushSpec{Path: old.Spec.Path, Adopt: true})
	f.WaitReason(heir, corev1alpha1.ReasonConflict)
	f.Delete(old)
	f.WaitReady(heir)
	f.is(old.Spec.Path, stored{value: `{"a":"1"}`, mark: markOf("owned", "blue", heir), versions: 1})
}

func race(f fixture) {
	path, source := f.store.path(harness.Name("raced")), f.source(data{"a": "1"})
	f.Update(f.backend, func() { f.backend.Spec.Mode = corev1alpha1.ModeSuspend })
	var pushes []*secretsv1alpha1.SecretPush
	for range 4 {
		pushes = append(pushes, f.push(source, pushSpec{Path: path, Adopt: true}))
	}
	f.Update(f.backend, func() { f.backend.Spec.Mode = corev1alpha1.ModeEnforce })
	var winner stored
	f.Eventually(func() error {
		if winner = f.store.read(path); winner.versions == 0 || !strings.HasPrefix(winner.mark, "owned:blue/") {
			return fmt.Errorf("%s is %+v", path, winner)
		}
		return nil
	})
	for _, push := range pushes {
		if markOf("owned", "blue", push) == winner.mark {
			f.WaitReady(push)
		} else {
			f.WaitReason(push, corev1alpha1.ReasonConflict)
		}
	}
	f.is(path, stored{value: `{"a":"1"}`, mark: winner.mark, versions: 1})
}

func longNames(f fixture) {
	model := &secretsv1alpha1.SecretPush{Spec: pushSpec{SecretRef: corev1alpha1.SecretRef{Name: f.source(data{"a": "1"}).Name}, Path: f.store.path(harness.Name("long")), Adopt: true}}
	model.Spec.BackendRef = &corev1alpha1.BackendRef{Name: f.backend.Name}
	model.ObjectMeta = harness.Meta(f.ns, strings.Repeat("a", 252)+"1")
	f.WaitReady(f.again(model))
	model.Name = strings.Repeat("a", 252) + "2"
	f.WaitReason(f.again(model), corev1alpha1.ReasonConflict)
}

func refusesKV1(f fixture) {
	mount := harness.Name("kv1")
	f.Must(f.Vault().Sys().Mount(mount, &vaultapi.MountInput{Type: "kv", Options: data{"version": "1"}}))
	f.Update(f.backend, func() { f.backend.Spec.Grants[0].Secrets.WritePaths = corev1alpha1.Patterns{mount + "/*"} })
	f.fails(f.push(f.source(data{"a": "1"}), pushSpec{Path: mount + "/db"}), corev1alpha1.ReasonInvalidSpec, "KV v1")
	if secret, err := f.Vault().Logical().Read(mount + "/db"); secret != nil || err != nil {
		f.t.Errorf("the mount holds %v (%v)", secret, err)
	}
}

func (f fixture) define(path string) *secretsv1alpha1.SecretDefinition {
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, harness.Name("app"))}
	definition.Spec.BackendRef, definition.Spec.Exportable = &corev1alpha1.BackendRef{Name: f.backend.Name}, true
	definition.Spec.DataFrom = []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: path}}}
	f.Create(definition)
	return definition
}

// cycleComesAndGoes edits only a definition at the far end of a chain, which changes no Secret.
func cycleComesAndGoes(f fixture) {
	origin := f.store.path(harness.Name("origin"))
	f.store.write(origin, `{"a": "1"}`)
	far := f.define(origin)
	first := f.push(far, pushSpec{})
	f.WaitReady(first)
	f.ns = f.other
	second := f.push(f.define(first.Spec.Path), pushSpec{})
	f.WaitReady(second)
	f.holds(second.Spec.Path, data{"a": "1"})

	f.Update(far, func() { far.Spec.DataFrom[0].Path = second.Spec.Path })
	f.fails(second, corev1alpha1.ReasonInvalidSpec, "through a SecretDefinition of another namespace, a SecretPush of another namespace, SecretDefinition")
	f.fails(first, corev1alpha1.ReasonInvalidSpec, "would flow back")
	f.Update(far, func() { far.Spec.DataFrom[0].Path = origin })
	f.WaitReady(second)
	f.WaitReady(first)
}

func cycleNeedsGrants(f fixture) {
	f.Update(f.backend, func() { f.backend.Spec.Grants[0].Namespaces = corev1alpha1.Patterns{f.ns} })
	origin := f.store.path(harness.Name("origin"))
	f.store.write(origin, `{"a": "1"}`)
	push := f.push(f.define(origin), pushSpec{})
	f.WaitReady(push)

	f.ns = f.other
	closing := f.define(push.Spec.Path)
	f.WaitReason(closing, corev1alpha1.ReasonDenied)
	f.WaitReason(f.push(closing, pushSpec{Path: origin}), corev1alpha1.ReasonDenied)
	f.Reconcile(push)
	f.WaitReady(push)
}
