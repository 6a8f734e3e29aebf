package secretfanout

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// agreed waits until every tenant has the same data, which accept is content with, and returns it.
func (f *fixture) agreed(name string, accept func(texts) bool) (data texts) {
	f.t.Helper()
	f.Eventually(func() (err error) {
		if data, err = f.Secret(f.tenants[0], name); err != nil || !accept(data) {
			return errors.Join(err, fmt.Errorf("the first copy holds %q", data))
		}
		for _, namespace := range f.tenants[1:] {
			if other, err := f.Secret(namespace, name); err != nil || !maps.Equal(data, other) {
				return errors.Join(err, fmt.Errorf("the copy in %s holds %q, and the first %q", namespace, other, data))
			}
		}
		return nil
	})
	return data
}

func TestGeneratedValuesAndTemplatesNeedNoBackend(t *testing.T) {
	t.Parallel()
	f := prepare(t, harness.New(t), 2)
	f.allow(f.home, "operator", "core", "secretdefinition")
	for _, namespace := range f.tenants {
		f.allow(namespace, "tenant", "core", "secretdefinition")
	}
	f.operator = f.Operator(harness.Controllers("secretdefinition"), harness.InNamespace(f.home), harness.Watch(f.tenants...),
		harness.As(f.Token(f.home, "operator")), harness.Flags("--refresh-interval=1h"))

	layout := &corev1.ConfigMap{ObjectMeta: harness.Meta(f.home, "layout"), Data: texts{"config": "password={{ .password }}"}}
	f.Create(layout)
	fan, _ := f.draft(`secret:
  keysMap: null
  generate: {password: {type: Password}}
  template: {from: [{configMap: {name: layout}}], data: {hash: "{{ bcrypt .password }}"}}`)
	f.Create(fan)
	f.WaitReady(fan)
	first := f.agreed(fan.Name, func(data texts) bool {
		return len(data["password"]) == 32 && data["config"] == "password="+data["password"] && strings.HasPrefix(data["hash"], "$2")
	})
	f.NoLeak(f.operator, fan, first["password"])
	f.checkAbsent(fan.Name+"-generated", f.tenants...)

	t.Log("Neither a tenant's edit, a restart nor the loss of the original changes a value.")
	untouched, edited := f.secret(f.tenants[0], fan.Name), f.secret(f.tenants[1], fan.Name)
	f.operator.Stop()
	f.Update(edited, func() { edited.Data["password"] = []byte("chosen") })
	f.Delete(f.secret(f.home, fan.Name+"-original"))
	f.operator.Restart()
	f.agreed(fan.Name, func(data texts) bool { return maps.Equal(data, first) })
	f.checkUntouched(untouched)

	f.Update(layout, func() { layout.Data["config"] = "secret={{ .password }}" })
	f.agreed(fan.Name, func(data texts) bool { return data["config"] == "secret="+first["password"] })

	f.Update(fan, func() { fan.Annotations = texts{secretsv1alpha1.RotateAtAnnotation: "now"} })
	f.agreed(fan.Name, func(data texts) bool { return data["password"] != first["password"] && data["hash"] != first["hash"] })
	f.Eventually(func() error {
		if f.Must(f.Get(fan)); fan.Status.Rotation == nil || fan.Status.Rotation.Request != "now" {
			return fmt.Errorf("status.rotation is %v", fan.Status.Rotation)
		}
		return nil
	})

	saved := f.secret(f.home, fan.Name+"-generated")
	f.Delete(fan)
	f.WaitGone(fan)
	f.checkAbsent(fan.Name, f.tenants...)
	f.checkAbsent(fan.Name+"-generated", f.home)

	t.Log("Restored before its generated values, it hands out no others.")
	restored := &fanout{ObjectMeta: harness.Meta(f.home, fan.Name), Spec: fan.Spec}
	restored.Annotations = fan.Annotations
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.home, fan.Name+"-original")})
	f.Create(restored)
	f.waitFailure(restored, corev1alpha1.ReasonNotFound, saved.Name)
	f.checkAbsent(fan.Name, f.tenants...)
	saved.ResourceVersion, saved.UID = "", ""
	f.Create(saved)
	f.agreed(fan.Name, func(data texts) bool { return data["password"] == string(saved.Data["password"]) })
}

func TestContentFromTheStore(t *testing.T) {
	f := start(t, 2)
	backend := f.vaultBackend()
	f.each(map[string]func(*fixture){
		"a value that is generated there": func(f *fixture) {
			name := harness.Name("drawn")
			fan, _ := f.synced("backendRef: {name: %s}\nsecret: {keysMap: {password: {path: secret/data/%s, key: password, generate: {type: Password}}}}", backend.Name, name)
			stored, err := f.Vault().KVv2("secret").Get(f.Context(), name)
			f.Must(err)
			f.waitPassword(fan.Name, stored.Data["password"].(string), f.tenants...)
			if stored.VersionMetadata.Version != 1 {
				f.t.Errorf("the store has version %d, want one write", stored.VersionMetadata.Version)
			}
		},
		"what is found there": func(f *fixture) {
			folder := "secret/data/" + harness.Name("folder")
			f.put(folder+"/one", "1")
			f.put(folder+"/two", "2")
			fan, _ := f.synced("backendRef: {name: %s}\nsecret: {keysMap: null, dataFrom: [{path: %s, key: password, find: {}}]}", backend.Name, folder)
			f.agreed(fan.Name, func(data texts) bool { return maps.Equal(data, texts{"one": "1", "two": "2"}) })
		},
		"a value that is deleted there stays in every copy": func(f *fixture) {
			fan, _ := f.synced("")
			kept := f.secret(f.tenants[0], fan.Name)
			f.Must(f.Vault().KVv2("secret").DeleteMetadata(f.Context(), fan.Name))
			f.Reconcile(fan)
			f.WaitReason(fan, corev1alpha1.ReasonNotFound)
			f.waitStatus(fan, 2)
			f.checkUntouched(kept)
		},
	})
}
