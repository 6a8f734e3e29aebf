package secretpush

import (
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestEveryStore(t *testing.T) {
	azure := fakeazure.Start(t)
	f := start(t, harness.Env(azure.Env()...))
	for name, c := range map[string]struct {
		store                      func(*harness.Harness) farSide
		whole, binary, recoverable bool
		// tooLarge is a size that the store cannot hold and a Secret can.
		tooLarge int
	}{
		"Vault":           {store: onVault, recoverable: true, tooLarge: 1 << 20},
		"Secrets Manager": {store: onSecretsManager, whole: true, binary: true, recoverable: true, tooLarge: 65 << 10},
		"Parameter Store": {store: onParameterStore, whole: true, tooLarge: 9 << 10},
		"Key Vault":       {store: func(*harness.Harness) farSide { return keyVault{azure} }, whole: true, recoverable: true, tooLarge: 26 << 10},
	} {
		f.run(name+" follows its Secret", c.store, followsItsSecret)
		f.run(name+" has one owner", c.store, hasOneOwner)
		f.run(name+" deletes and recovers", c.store, func(f fixture) { deletesAndRecovers(f, c.recoverable) })

		f.run(name+" takes a value as it is, or refuses it", c.store, func(f fixture) {
			const text, binary = " line\r\n\té \n", "\x00\xff\xfe\n"
			source := f.source(data{"text": text, "keystore": binary})
			for _, value := range []struct {
				key, want string
				fits      bool
			}{{"text", text, c.whole}, {"keystore", binary, c.binary}} {
				push := f.push(source, pushSpec{Value: value.key})
				if !value.fits {
					f.fails(push, corev1alpha1.ReasonInvalidSpec, value.key)
					f.is(push.Spec.Path, stored{})
					continue
				}
				f.WaitReady(push)
				f.Reconcile(push)
				f.is(push.Spec.Path, stored{value: value.want, mark: markOf("owned", "blue", push), versions: 1})
			}
			f.fails(f.push(source, pushSpec{}), corev1alpha1.ReasonInvalidSpec, `key "keystore"`)
			f.fails(f.push(f.source(data{"k": strings.Repeat("x", c.tooLarge-1)}), pushSpec{}), corev1alpha1.ReasonInvalidSpec, "past its limit")
		})
	}
}

func followsItsSecret(f fixture) {
	values := data{"password": "planted-<&>\u2028\"1\n", "port": "5432", "empty": ""}
	source := f.source(values)
	push := f.push(source, pushSpec{})
	path := push.Spec.Path
	f.WaitReady(push)
	first := f.holds(path, values)
	if first.mark != markOf("owned", "blue", push) || first.versions != 1 {
		f.t.Errorf("the first write left %+v", first)
	}
	f.Reconcile(push)
	f.is(path, first)

	values = data{"password": "planted-2", "user": "app"}
	f.Update(source, func() { source.Data = asBytes(values) })
	f.holds(path, values)

	f.store.write(path, `{ "user": "\u0061pp", "password": "planted-2" }`)
	respelled := f.store.read(path)
	f.Reconcile(push)
	f.is(path, respelled)

	f.store.write(path, `{"password": "planted-drift", "extra": "1"}`)
	f.Reconcile(push)
	f.holds(path, values)
	f.NoLeak(f.op, push, "planted-")
}

func hasOneOwner(f fixture) {
	path, values := f.store.path(harness.Name("taken")), data{"a": "1"}
	f.store.write(path, `{"a":"1"}`)
	held := f.store.read(path)
	first := f.push(f.source(values), deleting(pushSpec{Path: path}))
	f.fails(first, corev1alpha1.ReasonConflict, "was not made by a SecretPush")
	f.remove(first)
	f.is(path, held)

	first.Spec.Adopt, first.Spec.DeletionPolicy = true, ""
	first = f.again(first)
	f.WaitReady(first)
	held.mark = markOf("owned", "blue", first)
	f.is(path, held)

	second := f.push(f.source(data{"b": "2"}), pushSpec{Path: path, Adopt: true})
	f.fails(second, corev1alpha1.ReasonConflict, "belongs to SecretPush \""+first.Name)
	f.Update(second, func() { second.Spec.Adopt = false })
	f.WaitReason(second, corev1alpha1.ReasonConflict)
	f.is(path, held)

	f.remove(first)
	f.is(path, stored{value: held.value, mark: markOf("retained", "blue", first), versions: held.versions})
	first.Spec.Adopt = false
	first = f.again(first)
	f.WaitReady(first)
	f.is(path, held)

	f.remove(first)
	f.Reconcile(second)
	f.fails(second, corev1alpha1.ReasonConflict, "was retained by")
	f.Update(second, func() { second.Spec.Adopt = true })
	f.WaitReady(second)
	if held = f.holds(path, data{"b": "2"}); held.mark != markOf("owned", "blue", second) {
		f.t.Errorf("the adopted secret is %+v", held)
	}
}

func deletesAndRecovers(f fixture, recoverable bool) {
	source := f.source(data{"a": "1"})
	push := f.push(source, deleting(pushSpec{}))
	path := push.Spec.Path
	f.WaitReady(push)
	if !recoverable {
		f.WaitEvent(push, "FinalDeletion")
	}
	f.remove(source)
	f.remove(push)

	source = f.source(data{"a": "2"})
	if recoverable {
		deleted := stored{mark: markOf("owned", "blue", push), versions: 1}
		f.is(path, deleted)
		f.fails(f.push(source, pushSpec{Path: path, Adopt: true}), corev1alpha1.ReasonConflict, "not this push's to recover")
		f.is(path, deleted)
	} else {
		f.is(path, stored{})
	}
	push.Spec.SecretRef.Name = source.Name
	f.WaitReady(f.again(push))
	f.holds(path, data{"a": "2"})
}
